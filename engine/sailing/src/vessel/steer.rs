//! Orders to the helm.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::sim::{ById, Id, Refusal, Sent};
use serde::{Deserialize, Serialize};

use super::crew::{Crews, check_sender};
use super::{Course, Heading, Speed, Vessel};

/// The command `steer`: orders a vessel's heading or speed. An order that it leaves out stays in force,
/// and any [`Course`] ends.
///
/// An actor can send it only from aboard.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Steer {
    /// Which vessel.
    pub vessel: Id,
    /// The heading to turn to.
    pub heading: Option<Heading>,
    /// The speed to go ahead at.
    pub speed: Option<Speed>,
    /// Backs at 0.5 until the next order of speed.
    #[serde(default)]
    pub astern: bool,
}

impl Steer {
    /// A command to `vessel` that orders nothing yet.
    pub fn new(vessel: Id) -> Self {
        Self { vessel, heading: None, speed: None, astern: false }
    }

    /// Orders a heading.
    #[must_use]
    pub fn with_heading(self, heading: Heading) -> Self {
        Self { heading: Some(heading), ..self }
    }

    /// Orders a speed ahead.
    #[must_use]
    pub fn with_speed(self, speed: Speed) -> Self {
        Self { speed: Some(speed), astern: false, ..self }
    }

    /// Orders it astern.
    #[must_use]
    pub fn astern(self) -> Self {
        Self { speed: None, astern: true, ..self }
    }

    pub(super) fn check(&self, _: &World) -> Result<(), Error> {
        if self.astern && self.speed.is_some() {
            let cause = "a vessel backs at 0.5, so give `astern` or `speed`, not both";
            return Err(Error::input(cause).under("speed"));
        }
        Ok(())
    }
}

pub(super) fn steer(
    In(order): In<Sent<Steer>>,
    mut vessels: ById<(Entity, &mut Vessel, Has<Course>)>,
    crews: Crews,
    mut commands: Commands,
) -> Result<(), Refusal> {
    let (entity, mut vessel, has_course) = vessels.get_mut(order.vessel)?;
    check_sender(order.sender(), order.vessel, &crews)?;
    vessel.heading = order.heading.or(vessel.heading);
    if order.astern || order.speed.is_some() {
        vessel.astern = order.astern;
        vessel.ordered_speed = order.speed.or(vessel.ordered_speed);
    }
    if has_course {
        commands.entity(entity).remove::<Course>();
    }
    Ok(())
}
