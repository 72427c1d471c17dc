//! Orbits on rails. A game adds this [`feature`] by name.
//!
//! A position is worked out from the tick's number, and never from the position before. So no error builds
//! up, however long the run.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::frames::velocity_in;
use super::{Driven, Parent, Poses, Stationary};
use crate::Error;
use crate::math::{Angle, Fixed, Period, Position, Rotation, Vector, Velocity, ellipse_point};
use crate::sim::{ById, Clock, Edit, Game, Id, Ids, Phase, Refusal, Slot, get, is_in_play};

/// How many orbiting bodies can lie between an entity and one that does not orbit.
const MAX_DEPTH: usize = 64;
const MAX_AXIS: Fixed = Fixed::from_bits_unchecked(1_000_000_000_000_000_000_000_000_000 << 32);
/// In units a second.
const MAX_SPEED: f64 = 1e18;

/// The component `orbit`: Kepler's elements of an ellipse, which set the entity's position and velocity on each
/// tick. Angles are from the plane of x and y, and from the direction of x.
///
/// Without the component, the entity flies on at its latest velocity.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick, on_remove = leave_rails)]
#[require(Velocity, Driven)]
#[non_exhaustive]
pub struct Orbit {
    /// The body at the focus. It is in the same frame, and may itself orbit. It can also be the entity's
    /// [`Parent`], and the ellipse then turns as that does.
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

/// The feature that adds the component `orbit` and the reading `root_velocity`.
pub fn feature(game: &mut Game) {
    game.add(super::feature).library(|game| {
        game.component::<Orbit>("orbit").drives_position::<Orbit>().always_run_hooks::<Orbit>();
        game.validate(|orbit: &Orbit, _| orbit.checked_period().map(drop));
        game.validate_spawned(check_body).guard(guard);
        game.system_at(Phase::Motion, Slot::Last, follow_orbits).on_start(follow_orbits);
        game.reading("root_velocity", |entity, world| {
            let id = *entity.get()?;
            velocity_in(world, id, world.space_of(id))
        });
    });
}

fn leave_rails(mut world: DeferredWorld, context: HookContext) {
    if is_in_play(&world) {
        world.commands().entity(context.entity).try_remove::<Driven>();
    }
}

fn guard(edit: &Edit, _: &World) -> Result<(), Refusal> {
    let is_refused = match *edit {
        Edit::Teleport { entity, .. } | Edit::Reparent { entity, .. } => entity.contains::<Orbit>(),
        Edit::Spawn { components } => {
            components.get("orbit").and(components.get("stationary")).is_some()
        }
        Edit::Set { entity, components } => {
            components.get("orbit").is_some() && entity.contains::<Stationary>()
        }
        _ => false,
    };
    if is_refused {
        Err("an orbit sets its entity's position on every tick".into())
    } else {
        Ok(())
    }
}

fn check_body(entity: EntityRef, world: &World) -> Result<(), Error> {
    let Some(orbit) = entity.get::<Orbit>() else { return Ok(()) };
    let wrong = |cause: &str| Err(Error::input(cause).under("around").under("orbit"));
    let parent = entity.get::<Parent>();
    if parent == Some(&Parent(orbit.around)) {
        return Ok(());
    } else if get::<Position>(world, orbit.around).is_none()
        || get::<Parent>(world, orbit.around) != parent
    {
        return wrong("an orbit is `around` the entity's parent, or a body with the same parent");
    }
    let mut bodies = std::iter::successors(Some(orbit), |orbit| get::<Orbit>(world, orbit.around));
    if bodies.nth(MAX_DEPTH).is_some() {
        return wrong("these orbits form a cycle, or nest more than 64 deep");
    }
    Ok(())
}

/// A position with its velocity. It is absolute, or an offset from a body.
#[derive(Clone, Copy, Default)]
struct Motion {
    position: Position,
    velocity: Velocity,
}

impl Motion {
    fn plus(self, offset: Self) -> Self {
        let Position { x, y, z } = offset.position;
        Self {
            position: self.position.saturating_add(Vector { x, y, z }),
            velocity: self.velocity.checked_sum(offset.velocity).unwrap_or(self.velocity),
        }
    }
}

/// One orbiting entity during a tick.
struct Satellite {
    orbit: Orbit,
    parent: Option<Parent>,
    /// Where it was before this tick's motion.
    position: Position,
    /// From its body, with the mean velocity over the coming tick.
    offset: Motion,
}

impl Satellite {
    fn new(
        orbit: Orbit,
        position: Position,
        parent: Option<Parent>,
        clock: &Clock,
    ) -> Result<Self, Error> {
        let tick = clock.tick_length();
        let now = Position::ZERO + orbit.offset_at(clock.tick(), tick)?;
        let next = Position::ZERO + orbit.offset_at(clock.tick().saturating_add(1), tick)?;
        let velocity =
            Velocity::covering(next - now, tick.numerator().into(), tick.denominator().into());
        let offset = Motion { position: now, velocity: velocity.unwrap_or_default() };
        Ok(Self { orbit, parent, position, offset })
    }

    /// The focus that it had before this tick, for an orbit that has lost its body.
    fn last_focus(&self, clock: &Clock) -> Motion {
        let offset = self.orbit.offset_at(clock.tick().saturating_sub(1), clock.tick_length());
        Motion {
            position: self.position.saturating_add(-offset.unwrap_or_default()),
            ..Motion::default()
        }
    }
}

/// Query data for a body that does not orbit.
type Body =
    (&'static Position, Option<&'static Velocity>, Option<&'static Parent>, Has<Stationary>);

/// The motion of `start` in its parent: its offset, its body's and so on, to a body that does not orbit.
fn resolve(
    start: &Satellite,
    satellites: &HashMap<Id, Satellite>,
    bodies: &ById<Body, Without<Orbit>>,
    clock: &Clock,
) -> Motion {
    let mut offset = Motion::default();
    let mut satellite = start;
    for _ in 0..MAX_DEPTH {
        offset = offset.plus(satellite.offset);
        let around = satellite.orbit.around;
        if satellite.parent == Some(Parent(around)) {
            return offset;
        } else if let Some(body) =
            satellites.get(&around).filter(|body| body.parent == start.parent)
        {
            satellite = body;
        } else if let Ok((&position, velocity, parent, is_stationary)) = bodies.get(around)
            && parent == start.parent.as_ref()
        {
            let velocity = velocity.filter(|_| !is_stationary).copied().unwrap_or_default();
            return Motion { position, velocity }.plus(offset);
        } else {
            return satellite.last_focus(clock).plus(offset);
        }
    }
    start.last_focus(clock).plus(start.offset)
}

fn follow_orbits(
    mut orbiting: ById<(&Orbit, &mut Position, &mut Velocity, Option<&Parent>)>,
    bodies: ById<Body, Without<Orbit>>,
    clock: Res<Clock>,
    ids: Res<Ids>,
) -> Result {
    let mut satellites = HashMap::default();
    for (id, (orbit, position, _, parent)) in orbiting.iter() {
        let satellite = Satellite::new(*orbit, *position, parent.copied(), &clock);
        satellites.insert(
            id,
            satellite.map_err(|error| format!("the orbit of {}: {error}", ids.label(id)))?,
        );
    }
    for (id, (_, mut position, mut velocity, _)) in orbiting.iter_mut() {
        let motion = resolve(&satellites[&id], &satellites, &bodies, &clock);
        *position = motion.position;
        *velocity = motion.velocity;
    }
    Ok(())
}
