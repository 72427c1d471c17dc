//! The component `vessel`, and what may not be done to it.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use serde::{Deserialize, Serialize};

use super::helm::{CYCLE, ticks_per_cycle};
use super::{Heading, Speed};
use crate::Error;
use crate::format::Value;
use crate::math::{Fixed, Position, Rotation, Velocity};
use crate::sim::{Clock, Edit, Refusal};
use crate::space::{Driven, Stationary};

/// The most that a vessel turns in one cycle.
const MAX_TURN_RATE: u16 = 128;

/// The component `vessel`: an entity that moves by its helm, once every 600 ms.
///
/// Its angle and speed change only through [`Steer`](super::Steer). The helm keeps its
/// [`Position`], [`Velocity`] and [`Rotation`].
#[derive(Component, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick, on_insert = face_forward)]
#[require(Position, Velocity, Rotation, Driven)]
pub struct Vessel {
    pub(super) angle: Heading,
    pub(super) speed: Speed,
    /// Whether `speed` is backwards.
    pub(super) backing: bool,
    /// The orders. Without one, it holds its angle or its speed.
    pub(super) heading: Option<Heading>,
    pub(super) ordered_speed: Option<Speed>,
    pub(super) astern: bool,
    turn_rate: u16,
    acceleration: Option<Speed>,
    drift: Velocity,
}

impl Default for Vessel {
    fn default() -> Self {
        Self::new(Heading::SOUTH)
    }
}

impl Vessel {
    /// A vessel at rest that turns at the full rate and changes speed at once.
    pub fn new(angle: Heading) -> Self {
        Self {
            angle,
            speed: Speed::STOP,
            backing: false,
            heading: None,
            ordered_speed: None,
            astern: false,
            turn_rate: MAX_TURN_RATE,
            acceleration: None,
            drift: Velocity::ZERO,
        }
    }

    /// Where the bow points.
    pub fn angle(&self) -> Heading {
        self.angle
    }

    /// Where it is turning to.
    pub fn heading(&self) -> Heading {
        self.heading.unwrap_or(self.angle)
    }

    /// How fast it goes, ahead or astern.
    pub fn speed(&self) -> Speed {
        self.speed
    }

    /// Whether it is going astern.
    pub fn is_backing(&self) -> bool {
        self.backing
    }

    /// The most that it turns in a cycle.
    pub fn turn_rate(&self) -> u16 {
        self.turn_rate
    }

    /// The most that its speed changes in a cycle, if there is a limit.
    pub fn acceleration(&self) -> Option<Speed> {
        self.acceleration
    }

    /// The wind or current that carries it, per second, apart from the helm's move.
    pub fn drift(&self) -> Velocity {
        self.drift
    }

    /// Sets the turn rate, from 1 to 128.
    pub fn set_turn_rate(&mut self, turn_rate: u16) -> Result<(), Error> {
        if !(1..=MAX_TURN_RATE).contains(&turn_rate) {
            let cause = format!("a turn rate is from 1 to {MAX_TURN_RATE}, not {turn_rate}");
            return Err(Error::input(cause));
        }
        self.turn_rate = turn_rate;
        Ok(())
    }

    /// Sets the acceleration, which cannot be zero.
    pub fn set_acceleration(&mut self, acceleration: Option<Speed>) -> Result<(), Error> {
        if acceleration == Some(Speed::STOP) {
            return Err(Error::input("this must be at least 0.5; leave it out for no limit"));
        }
        self.acceleration = acceleration;
        Ok(())
    }

    /// Sets the drift, which must be under 2^30 units a cycle along each axis.
    pub fn set_drift(&mut self, drift: Velocity) -> Result<(), Error> {
        let fits = |length: Fixed| length.abs() < Fixed::from_int(1 << 30);
        if !drift.over(*CYCLE).is_some_and(|step| [step.x, step.y, step.z].into_iter().all(fits)) {
            return Err(Error::input("this goes 2^30 units or more along an axis in one cycle"));
        }
        self.drift = drift;
        Ok(())
    }

    pub(super) fn check(&self, world: &World) -> Result<(), Error> {
        ticks_per_cycle(world.resource::<Clock>())?;
        let mut copy = self.clone();
        copy.set_turn_rate(self.turn_rate).map_err(|error| error.under("turn_rate"))?;
        copy.set_acceleration(self.acceleration).map_err(|error| error.under("acceleration"))?;
        copy.set_drift(self.drift).map_err(|error| error.under("drift"))?;
        if self.backing && self.speed != Speed(1) {
            return Err(Error::input("a vessel backs at a speed of 0.5").under("backing"));
        }
        Ok(())
    }
}

fn face_forward(mut world: DeferredWorld, context: HookContext) {
    let Some(vessel) = world.get::<Vessel>(context.entity) else { return };
    let facing = vessel.angle.rotation();
    if let Some(mut rotation) = world.get_mut::<Rotation>(context.entity) {
        *rotation = facing;
    }
}

fn first_of<'a>(table: Option<&Value>, keys: &[&'a str]) -> Option<&'a str> {
    keys.iter().copied().find(|key| table.is_some_and(|table| table.get(key).is_some()))
}

pub(super) fn guard(edit: &Edit, _: &World) -> Result<(), Refusal> {
    let is_stationary = match *edit {
        Edit::Spawn { components } => components.get("stationary").and(components.get("vessel")),
        Edit::Set { entity, components } => {
            let is_marked =
                entity.contains::<Stationary>() || components.get("stationary").is_some();
            components.get("vessel").filter(|_| is_marked)
        }
        _ => None,
    };
    if is_stationary.is_some() {
        return Err("a vessel cannot be stationary".into());
    }
    let refused = match *edit {
        Edit::Spawn { components } if components.get("vessel").is_some() => {
            let scatters_speed = first_of(components.get("scatter"), &["speed"]);
            first_of(Some(components), &["velocity", "rotation"]).or(scatters_speed)
        }
        Edit::Set { entity, components } if entity.contains::<Vessel>() => {
            first_of(Some(components), &["position", "velocity", "rotation"])
                .or_else(|| first_of(components.get("vessel"), &["angle", "speed", "backing"]))
        }
        Edit::Reparent { entity } if entity.contains::<Vessel>() => Some("rotation"),
        Edit::Remove { component: "vessel", .. } => {
            return Err("a vessel stays a vessel; despawn it instead".into());
        }
        _ => None,
    };
    refused.map_or(Ok(()), |key| {
        Err(format!("the helm sets a vessel's {key}; use `steer` or `teleport`").into())
    })
}
