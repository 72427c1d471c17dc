//! One cycle of the helm: turn, change speed, move.

use std::sync::LazyLock;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Heading, Speed, Vessel};
use crate::Error;
use crate::math::{Fixed, Period, Position, Rotation, Vector, Velocity};
use crate::sim::{ById, Clock, Events, Id, Refusal, Sent};
use crate::space::ReachedEdge;

pub(super) static CYCLE: LazyLock<Period> =
    LazyLock::new(|| Period::from_ratio(3, 5).expect("600 ms is a period"));

/// The command `steer`. An order that it leaves out stands.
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
    pub fn heading(self, heading: Heading) -> Self {
        Self { heading: Some(heading), ..self }
    }

    /// Orders a speed ahead.
    #[must_use]
    pub fn speed(self, speed: Speed) -> Self {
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
    mut vessels: ById<&mut Vessel>,
) -> Result<(), Refusal> {
    let mut vessel = vessels.get_mut(order.vessel)?;
    vessel.heading = order.heading.or(vessel.heading);
    if order.astern || order.speed.is_some() {
        vessel.astern = order.astern;
        vessel.ordered_speed = order.speed.or(vessel.ordered_speed);
    }
    Ok(())
}

pub(super) fn ticks_per_cycle(clock: &Clock) -> Result<u64, Error> {
    clock.tick_length().times_in(*CYCLE).ok_or_else(|| {
        let tick = clock.tick_length();
        Error::input(format_args!("vessels need a tick that divides 600ms, and {tick} does not"))
    })
}

impl Vessel {
    /// Turns and changes speed, and returns the move.
    fn cycle(&mut self) -> Vector {
        self.angle = self.angle.towards(self.heading(), self.turn_rate());
        let halves = |speed: Speed| speed.0 as i8;
        let now = if self.backing { -halves(self.speed) } else { halves(self.speed) };
        let ordered = if self.astern { -1 } else { self.ordered_speed.map_or(now, halves) };
        let limit = self.acceleration().map_or(i8::MAX, halves);
        let next = now + (ordered - now).clamp(-limit, limit);
        (self.speed, self.backing) = (Speed(next.unsigned_abs()), next < 0);

        let (sin, cos) = self.angle.angle().sin_cos_q62();
        let along = |unit: i64| {
            // Half tiles in 62 fraction bits, to 128ths of a tile, to quarters.
            let quarters = round_away(round_away(-i128::from(unit) * i128::from(next), 56), 5);
            Fixed::from_bits_unchecked(quarters * (Fixed::ONE.to_bits() / 4))
        };
        Vector::new(along(sin), along(cos), 0)
    }
}

/// Drops `bits` low bits, halves going away from zero.
fn round_away(value: i128, bits: u32) -> i128 {
    value.signum() * ((value.abs() + (1 << (bits - 1))) >> bits)
}

pub(super) fn run_helms(
    mut vessels: Query<(&Id, &mut Vessel, &mut Position, &mut Velocity, &mut Rotation)>,
    mut edges: ResMut<Events<ReachedEdge>>,
    clock: Res<Clock>,
) -> Result {
    if vessels.is_empty() || !clock.tick().is_multiple_of(ticks_per_cycle(&clock)?) {
        return Ok(());
    }
    let mut stopped = Vec::new();
    for (&id, mut vessel, mut position, mut velocity, mut rotation) in &mut vessels {
        let mut next = vessel.clone();
        let drift = next.drift().over(*CYCLE).unwrap_or_default();
        let step = next.cycle().checked_add(drift).unwrap_or(drift);
        if position.checked_add(step).is_none() {
            (next.speed, next.ordered_speed) = (Speed::STOP, Some(Speed::STOP));
            (next.backing, next.astern) = (false, false);
            next.set_drift(Velocity::ZERO)?;
            stopped.push(id);
        }
        let arrival = position.saturating_add(step);
        velocity.set_if_neq(Velocity::covering(arrival - *position, 3, 5).unwrap_or_default());
        position.set_if_neq(arrival);
        if next.angle != vessel.angle {
            *rotation = next.angle.rotation();
        }
        vessel.set_if_neq(next);
    }
    stopped.sort_unstable();
    stopped.into_iter().for_each(|entity| edges.emit(ReachedEdge { entity }));
    Ok(())
}
