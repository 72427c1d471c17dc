//! Orbits on rails. A game adds this [`feature`] by name.
//!
//! A position is worked out from the tick's number, and never from the position before. So no error builds
//! up, however long the run.

mod follow;
mod rules;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use serde::{Deserialize, Serialize};

use self::follow::follow_orbits;
use super::frames::velocity_in;
use super::{Driven, Poses};
use crate::Error;
use crate::math::{Angle, Fixed, Period, Position, Rotation, Vector, Velocity, ellipse_point};
use crate::sim::{Game, Id, Phase, Slot, Trace, is_restoring};

/// How many orbiting bodies can lie between an entity and one that does not orbit.
pub(super) const MAX_DEPTH: usize = 64;
const MAX_AXIS: Fixed = Fixed::from_bits_unchecked(1_000_000_000_000_000_000_000_000_000 << 32);
/// In units a second.
const MAX_SPEED: f64 = 1e18;

/// The component `orbit`: Kepler's elements of an ellipse, which set the entity's position and velocity on each
/// tick. Angles are from the plane of x and y, and from the direction of x.
///
/// Without the component, the entity flies on at its latest velocity.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick, on_remove = leave_rails)]
#[require(Velocity, Driven, OrbitOffset)]
#[non_exhaustive]
pub struct Orbit {
    /// The body at the focus. It is in the same frame, and may itself orbit. It can also be the entity's
    /// [`Parent`](super::Parent), and the ellipse then turns as that does.
    ///
    /// While the body is gone or in another frame, the orbit goes on about the place where it was.
    pub around: Id,
    /// Half of the ellipse's length, up to 10²⁷.
    pub semi_major_axis: Fixed,
    /// From 0, a circle, to less than 1.
    pub eccentricity: Fixed,
    /// The tilt of the orbit. Below 90°, it goes anticlockwise seen from above.
    pub inclination: Angle,
    /// The direction in which it rises through the plane.
    pub ascending_node: Angle,
    /// The angle along the orbit from that node to the point that is nearest to the body.
    pub periapsis: Angle,
    /// How much of the period has passed on tick 0 since it was at that point, as an angle.
    pub mean_anomaly: Angle,
    /// The time of one orbit. It is required.
    pub period: Option<Period>,
}

impl Orbit {
    /// A level circle, which is on the x axis on tick 0. Set the other fields for any other orbit.
    pub fn new(around: Id, radius: impl Into<Fixed>, period: Period) -> Self {
        Self { around, semi_major_axis: radius.into(), period: Some(period), ..Self::default() }
    }

    /// The offset from the body on any `tick`. It fails for elements that are out of range.
    pub fn offset_at(&self, tick: u64, tick_length: Period) -> Result<Vector, Error> {
        let (orbits, divisor) = tick_length.count_in(tick, self.checked_period()?);
        let turned = (((orbits % divisor) << 64_u32) + divisor / 2) / divisor;
        let mean = self.mean_anomaly + Angle::from_bits(turned.as_u64());
        let tilt = Rotation::from_axis_angle(Vector::X, self.inclination).unwrap_or_default();
        let plane =
            Rotation::about_z(self.ascending_node) * tilt * Rotation::about_z(self.periapsis);
        let offset = ellipse_point(self.semi_major_axis, self.eccentricity, mean);
        offset
            .and_then(|offset| plane.rotate(offset))
            .ok_or_else(|| Error::input("the orbit is out of range"))
    }

    /// The offset from the body on `tick`, and the mean velocity over the tick after it.
    pub(super) fn motion_at(
        &self,
        tick: u64,
        tick_length: Period,
    ) -> Result<(Vector, Velocity), Error> {
        let now = self.offset_at(tick, tick_length)?;
        let next = self.offset_at(tick.saturating_add(1), tick_length)?;
        let covered = (Position::ZERO + next) - (Position::ZERO + now);
        let velocity = Velocity::covering(
            covered,
            tick_length.numerator().into(),
            tick_length.denominator().into(),
        );
        Ok((now, velocity.unwrap_or_default()))
    }

    /// The period, if all elements are in range.
    fn checked_period(&self) -> Result<Period, Error> {
        let wrong = |field: &str, cause: &str| Err(Error::input(cause).under(field));
        let Some(period) = self.period else {
            return Err(Error::input("an orbit needs a `period`"));
        };
        if !(Fixed::ZERO..=MAX_AXIS).contains(&self.semi_major_axis) {
            return wrong("semi_major_axis", "this must be from 0 to 1e27");
        } else if !(Fixed::ZERO..Fixed::ONE).contains(&self.eccentricity) {
            return wrong("eccentricity", "this must be at least 0 and less than 1");
        }
        // These operations are all rounded exactly, so every platform refuses the same orbits.
        let eccentricity = self.eccentricity.to_f64();
        let mean_speed =
            std::f64::consts::TAU * self.semi_major_axis.to_f64() / period.as_secs_f64();
        if mean_speed * ((1.0 + eccentricity) / (1.0 - eccentricity)).sqrt() > MAX_SPEED {
            return wrong("period", "the orbit would be faster than 1e18 units a second");
        }
        Ok(period)
    }
}

/// Where an orbit last put its entity. The tick's number cannot tell, as the entity may since have been put away.
#[derive(Component, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
pub(crate) struct OrbitOffset {
    pub(super) from_body: Vector,
    /// From the nearest of its bodies that does not orbit.
    pub(crate) from_centre: Vector,
}

/// The feature that adds the component `orbit` and the reading `root_velocity`.
pub fn feature(game: &mut Game) {
    game.add(super::feature).library(|game| {
        game.component::<Orbit>("orbit").drives_position::<Orbit>().always_run_hooks::<Orbit>();
        game.component::<OrbitOffset>("orbit_offset").read_only::<OrbitOffset>();
        game.trace("orbit_offset", Trace::Never);
        game.validate(|orbit: &Orbit, _| orbit.checked_period().map(drop));
        game.validate_spawned(rules::check_spawned).guard(rules::guard);
        game.predicted(|game| _ = game.system_at(Phase::Motion, Slot::Last, follow_orbits));
        game.on_start(follow_orbits);
        game.reading("root_velocity", |entity, world| {
            let id = *entity.get()?;
            velocity_in(world, id, world.space_of(id))
        });
    });
}

fn leave_rails(mut world: DeferredWorld, context: HookContext) {
    if !is_restoring(&world) {
        world.commands().entity(context.entity).try_remove::<(Driven, OrbitOffset)>();
    }
}
