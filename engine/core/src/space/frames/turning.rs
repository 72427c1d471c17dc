//! The component `angular_velocity`, which counts in the motion of a frame.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::Spin;
use crate::Error;
use crate::math::{Fixed, Period, Rotation, Vector};
use crate::sim::Clock;
use crate::space::{SkipsMotion, Stationary};

/// In radians a second.
const MAX_RATE: Fixed = Fixed::from_int(1_000_000_000);

/// The component `angular_velocity`: it turns the entity's [`Rotation`] on each tick.
///
/// The vector is in the parent's axes. Its length is the rate in radians a second, up to 10⁹, and the turn is
/// anticlockwise seen from its tip. For a rate that never changes, a [`Spin`] has an exact period.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Rotation, CachedTurn)]
#[serde(transparent)]
pub struct AngularVelocity(pub Vector);

impl AngularVelocity {
    /// The turn that it makes in `period`.
    pub fn over(self, period: Period) -> Rotation {
        Rotation::at_rate(self.0.clamp_length_max(MAX_RATE), period).unwrap_or_default()
    }
}

/// An angular velocity with its turn in one tick, which takes trigonometry to work out.
#[derive(Component, Default)]
pub(in crate::space) struct CachedTurn {
    rate: AngularVelocity,
    turn: Rotation,
}

pub(in crate::space) fn check_rate(rate: &AngularVelocity, _: &World) -> Result<(), Error> {
    if rate.0.magnitude() > MAX_RATE {
        return Err(Error::input("an angular velocity is at most 1e9 radians a second"));
    }
    Ok(())
}

/// `rotation` after a `turn` in the parent's axes. A spin lies between those axes and the rotation.
pub(in crate::space) fn turned(
    rotation: Rotation,
    turn: Rotation,
    spin: Option<&Spin>,
) -> Rotation {
    match spin.map(Spin::rotation) {
        Some(spin) => spin.inverse() * turn * spin * rotation,
        None => turn * rotation,
    }
}

pub(in crate::space) fn turn_entities(
    mut entities: Query<
        (&AngularVelocity, &mut CachedTurn, &mut Rotation, Option<&Spin>),
        (Without<Stationary>, Without<SkipsMotion>),
    >,
    clock: Res<Clock>,
) {
    for (&rate, mut cached, mut rotation, spin) in &mut entities {
        if rate.0 == Vector::ZERO {
            continue;
        }
        if cached.rate != rate {
            *cached = CachedTurn { rate, turn: rate.over(clock.tick_length()) };
        }
        *rotation = turned(*rotation, cached.turn, spin);
    }
}
