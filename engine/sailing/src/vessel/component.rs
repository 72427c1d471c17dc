//! The component `vessel`.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use farwater_core::Error;
use farwater_core::math::{Fixed, Position, Rotation, Velocity};
use farwater_core::sim::{Clock, is_restoring};
use farwater_core::space::Driven;
use serde::{Deserialize, Serialize};

use super::{Deck, Heading, Hull, Speed};
use crate::Level;
use crate::census::note_newcomer;
use crate::cycle::{CYCLE, ticks_per_cycle};

/// The most that a hull drifts along an axis in one cycle, all of which is tested for land.
const MAX_HULL_DRIFT: i64 = 16;
/// The most that a vessel turns in one cycle.
pub(super) const MAX_TURN_RATE: u16 = 128;

/// The component `vessel`: an entity that moves by its helm, once every 600 ms.
///
/// Its angle and speed change only through [`Steer`](super::Steer). The helm keeps its
/// [`Position`], [`Velocity`] and [`Rotation`].
#[derive(Component, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick, on_add = note_newcomer, on_insert = rig)]
#[require(Position, Velocity, Rotation, Driven)]
pub struct Vessel {
    pub(super) angle: Heading,
    pub(super) speed: Speed,
    /// Whether `speed` is backwards.
    pub(super) backing: bool,
    /// The orders to the helm. Without an order, the vessel holds its angle or its speed.
    pub(super) heading: Option<Heading>,
    pub(super) ordered_speed: Option<Speed>,
    pub(super) astern: bool,
    pub(super) turn_rate: u16,
    pub(super) acceleration: Option<Speed>,
    pub(super) drift: Velocity,
    pub(super) hull: Option<Hull>,
    pub(super) deck: Option<Deck>,
    pub(super) level: Level,
    /// Counts the vessel's teleports, so that clients can tell even a short teleport from a move.
    pub(super) teleports: u32,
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
            hull: None,
            deck: None,
            level: Level::GROUND,
            teleports: 0,
        }
    }

    /// Returns this vessel with a hull, which collides with land. It fails if the drift is too great for
    /// a hull.
    pub fn with_hull(self, hull: Hull) -> Result<Self, Error> {
        let mut vessel = Self { hull: Some(hull), ..self };
        vessel.set_drift(vessel.drift).map(|()| vessel)
    }

    /// Returns this vessel with a deck, which makes it a world of its own.
    #[must_use]
    pub fn with_deck(self, deck: Deck) -> Self {
        Self { deck: Some(deck), ..self }
    }

    /// Returns this vessel on another level of its parent.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// The shape that collides with land, if it has one.
    pub fn hull(&self) -> Option<Hull> {
        self.hull
    }

    /// The world aboard it, if it has one.
    pub fn deck(&self) -> Option<&Deck> {
        self.deck.as_ref()
    }

    /// The level of its parent that it is on.
    pub fn level(&self) -> Level {
        self.level
    }

    pub(crate) fn teleports(&self) -> u32 {
        self.teleports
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

    /// Sets the drift, which must be under 2^30 units a cycle along each axis, or 16 with a hull.
    pub fn set_drift(&mut self, drift: Velocity) -> Result<(), Error> {
        let limit = if self.hull.is_some() { MAX_HULL_DRIFT } else { 1 << 30 };
        let fits = |length: Fixed| length.abs() < Fixed::from_int(limit);
        if !drift.over(CYCLE).is_some_and(|step| [step.x, step.y, step.z].into_iter().all(fits)) {
            let cause = format!("this goes {limit} units or more along an axis in one cycle");
            return Err(Error::input(cause));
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
        self.deck.iter().try_for_each(Deck::check).map_err(|error| error.under("deck"))?;
        if self.backing && self.speed != Speed(1) {
            return Err(Error::input("a vessel backs at a speed of 0.5").under("backing"));
        }
        Ok(())
    }
}

/// The insert hook: sets the entity's rotation from the vessel's angle, and makes a frame of its deck.
fn rig(mut world: DeferredWorld, context: HookContext) {
    let Some(vessel) = world.get::<Vessel>(context.entity) else { return };
    let facing = vessel.angle.rotation();
    let pivot = vessel.deck().map(Deck::frame_pivot);
    if let Some(mut rotation) = world.get_mut::<Rotation>(context.entity) {
        *rotation = facing;
    }
    if let Some(pivot) = pivot.filter(|pivot| world.get(context.entity) != Some(pivot))
        && !is_restoring(&world)
    {
        world.commands().entity(context.entity).try_insert(pivot);
    }
}
