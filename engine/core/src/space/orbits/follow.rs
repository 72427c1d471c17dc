//! Putting each orbiting entity in its place for this tick.

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::{MAX_DEPTH, Orbit, OrbitOffset};
use crate::Error;
use crate::math::{Position, Vector, Velocity};
use crate::sim::{ById, Clock, Id, Ids};
use crate::space::{Parent, Stationary};

/// A position with its velocity. It is absolute, or an offset from a body.
#[derive(Clone, Copy, Default)]
struct Motion {
    position: Position,
    velocity: Velocity,
}

impl Motion {
    fn as_vector(self) -> Vector {
        let Position { x, y, z } = self.position;
        Vector { x, y, z }
    }

    fn plus(self, offset: Self) -> Self {
        Self {
            position: self.position.saturating_add(offset.as_vector()),
            velocity: self.velocity.checked_sum(offset.velocity).unwrap_or(self.velocity),
        }
    }
}

/// One orbiting entity during a tick.
struct Satellite {
    orbit: Orbit,
    parent: Option<Parent>,
    /// Where its body was when it last moved, for an orbit that has lost its body.
    last_focus: Motion,
    /// From its body, with the mean velocity over the coming tick.
    offset: Motion,
}

impl Satellite {
    fn new(
        orbit: Orbit,
        last_focus: Position,
        parent: Option<Parent>,
        clock: &Clock,
    ) -> Result<Self, Error> {
        let (offset, velocity) = orbit.motion_at(clock.tick(), clock.tick_length())?;
        let offset = Motion { position: Position::ZERO + offset, velocity };
        let last_focus = Motion { position: last_focus, ..Motion::default() };
        Ok(Self { orbit, parent, last_focus, offset })
    }
}

/// Query data for an entity that orbits.
type Orbiting = (
    &'static Orbit,
    &'static mut Position,
    &'static mut Velocity,
    &'static mut OrbitOffset,
    Option<&'static Parent>,
);

/// Query data for a body that does not orbit.
type Body =
    (&'static Position, Option<&'static Velocity>, Option<&'static Parent>, Has<Stationary>);

/// The motion of the nearest body of `start` that does not orbit, and the sum of the offsets from there.
fn resolve(
    start: &Satellite,
    satellites: &HashMap<Id, Satellite>,
    bodies: &ById<Body, Without<Orbit>>,
) -> (Motion, Motion) {
    let mut offset = Motion::default();
    let mut satellite = start;
    for _ in 0..MAX_DEPTH {
        offset = offset.plus(satellite.offset);
        let around = satellite.orbit.around;
        if satellite.parent == Some(Parent(around)) {
            return (Motion::default(), offset);
        } else if let Some(body) =
            satellites.get(&around).filter(|body| body.parent == start.parent)
        {
            satellite = body;
        } else if let Ok((&position, velocity, parent, is_stationary)) = bodies.get(around)
            && parent == start.parent.as_ref()
        {
            let velocity = velocity.filter(|_| !is_stationary).copied().unwrap_or_default();
            return (Motion { position, velocity }, offset);
        } else {
            return (satellite.last_focus, offset);
        }
    }
    (start.last_focus, start.offset)
}

pub(super) fn follow_orbits(
    mut orbiting: ById<Orbiting>,
    bodies: ById<Body, Without<Orbit>>,
    clock: Res<Clock>,
    ids: Res<Ids>,
) -> Result {
    let mut satellites = HashMap::default();
    for (id, (orbit, position, _, last, parent)) in orbiting.iter() {
        let last_focus = position.saturating_add(-last.from_body);
        let satellite = Satellite::new(*orbit, last_focus, parent.copied(), &clock);
        satellites.insert(
            id,
            satellite.map_err(|error| format!("the orbit of {}: {error}", ids.label(id)))?,
        );
    }
    for (id, (_, mut position, mut velocity, mut last, _)) in orbiting.iter_mut() {
        let satellite = &satellites[&id];
        let (centre, offset) = resolve(satellite, &satellites, &bodies);
        *last = OrbitOffset {
            from_body: satellite.offset.as_vector(),
            from_centre: offset.as_vector(),
        };
        let motion = centre.plus(offset);
        *position = motion.position;
        *velocity = motion.velocity;
    }
    Ok(())
}
