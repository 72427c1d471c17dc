//! An island: bodies that may touch, solved by Rapier in f32 coordinates of their own.
//!
//! Those coordinates are measured from the island's *anchor*, an exact position that moves at an exact velocity.
//! Both follow from the bodies alone. An island's *members* are its dynamic bodies. Its *obstacles* are the other solids
//! that they may touch, which any number of islands can share.

mod anchor;
mod contacts;
mod continuous;
mod parts;
mod sleep;
mod solver;
mod storage;

use std::collections::BTreeMap;
use std::sync::Arc;

use anchor::Anchor;
use bevy_ecs::prelude::*;
use contacts::ContactLog;
use continuous::Stage;
pub(crate) use continuous::first_hit;
use farwater_core::glam::{DVec3, Vec3};
use farwater_core::math::{Period, Position, Rotation, Vector, Velocity};
use farwater_core::sim::{Game, Id};
use serde::{Deserialize, Serialize};
use solver::Solver;

use crate::Body;
use crate::convert::{exact, offset};
use crate::geometry::MOST_REACH;
use crate::scene::Solid;

/// Two entities, the lower id first.
pub(crate) type Pair = [Id; 2];

pub(crate) fn pair(a: Id, b: Id) -> Pair {
    [a.min(b), a.max(b)]
}

/// The resource `physics_memory`: all that physics remembers from tick to tick.
///
/// It is saved and checkpointed, and not hashed. A checkpoint shares each island until the island is next solved.
#[derive(Resource, Clone, Default)]
pub(crate) struct Memory {
    pub(crate) awake: Vec<Arc<Island>>,
    /// By their [keys](Island::key).
    pub(crate) sleeping: BTreeMap<Id, Arc<Island>>,
    /// The sensors and what overlaps them, in order.
    pub(crate) overlaps: Arc<Vec<Pair>>,
}

#[derive(Clone, Default)]
pub(crate) struct Island {
    anchor: Anchor,
    /// What touches what, in order.
    pub(crate) touches: Vec<Pair>,
    solver: Solver,
}

/// What an island consists of on this tick. Each list is in the order of its ids.
pub(crate) struct Contents<'a> {
    pub(crate) members: Vec<&'a Solid>,
    pub(crate) obstacles: Vec<&'a Solid>,
}

/// Where the solver has left a member.
pub(crate) struct Solved {
    /// Its place among the members.
    pub(crate) member: usize,
    pub(crate) position: Position,
    pub(crate) velocity: Velocity,
    /// Its rotation and its angular velocity, unless it is a body that does not turn.
    pub(crate) turning: Option<(Rotation, Vector)>,
    /// How far it has moved.
    pub(crate) step: DVec3,
    /// Where it has been on the way, if that is not near a straight line.
    pub(crate) waypoints: Vec<Waypoint>,
}

/// How far a body has come by a fraction of the tick.
#[derive(Clone, Copy)]
pub(crate) struct Waypoint {
    pub(crate) time: f64,
    pub(crate) offset: DVec3,
}

/// What came of an island's tick.
pub(crate) struct Outcome {
    /// The members that something has acted on. The others move as if they were alone.
    pub(crate) solved: Vec<Solved>,
    /// Its touches before the tick, if they may have changed.
    pub(crate) former_touches: Option<Vec<Pair>>,
    /// The touches that began during the tick, even if they have ended.
    pub(crate) begun: Vec<Pair>,
    pub(crate) falls_asleep: bool,
}

/// Why a body cannot be solved, as the end of a sentence that starts with its name.
pub(crate) struct Failure(pub(crate) Id, pub(crate) String);

impl Island {
    /// The lowest id of its members, which no other island has.
    pub(crate) fn key(&self) -> Id {
        self.solver.members.first().map_or(Id::default(), |part| part.id)
    }

    pub(crate) fn members(&self) -> impl ExactSizeIterator<Item = Id> {
        self.solver.members.iter().map(|part| part.id)
    }

    /// Whether the member at this place had a contact or a joint in the last tick, and is still where that left it.
    pub(crate) fn still_holds(&self, member: usize, solid: &Solid) -> bool {
        let part = &self.solver.members[member];
        let left_at = self.solver.world.bodies[part.handle].translation();
        part.is_held
            && solid.frame == self.anchor.frame
            && self.anchor.locate(solid).distance_squared(left_at) < 1.0
    }

    /// Solves one tick.
    pub(crate) fn step(&mut self, contents: &Contents, tick: Period) -> Result<Outcome, Failure> {
        self.choose_anchor(contents);
        let entered = self.solver.update(contents, &self.anchor);
        let log = ContactLog::default();
        let stages = self.solver.advance(contents, tick.as_secs_f64(), entered.members > 1, &log);
        let start = self.anchor;
        self.anchor.advance(tick);

        let log = log.finish();
        let has_changed = entered.has_changed || log.has_changed;
        let former_touches = has_changed.then(|| {
            let touches = self.solver.find_touches();
            std::mem::replace(&mut self.touches, touches)
        });
        let falls_asleep = self.settle(contents, tick.as_secs_f64() as f32);
        let mut solved = Vec::with_capacity(contents.members.len());
        for (member, part) in self.solver.members.iter().enumerate() {
            if falls_asleep || part.is_held || log.has_affected(part.handle) {
                let solid = contents.members[member];
                let mut moved = self.read(member, solid)?;
                moved.waypoints = self.waypoints(&moved, solid, &stages, &start);
                solved.push(moved);
            }
        }
        Ok(Outcome { solved, former_touches, begun: log.begun, falls_asleep })
    }

    fn read(&self, member: usize, solid: &Solid) -> Result<Solved, Failure> {
        let part = &self.solver.members[member];
        let body = &self.solver.world.bodies[part.handle];
        let failure = |cause: &str| Failure(solid.id, cause.to_owned());
        // Rapier disables a body whose numbers are no longer finite.
        let is_finite =
            body.is_enabled() && body.linvel().length() < 1e12 && body.angvel().length() < 1e9;
        let rotation = Rotation::from_dquat(body.rotation().as_dquat()).filter(|_| is_finite);
        let rotation = rotation.ok_or_else(|| failure("has got a motion that f32 cannot hold"))?;
        let is_far = |at: Vec3| at.abs().max_element() > 2.0 * MOST_REACH;
        if part.is_held && is_far(body.translation()) && is_far(self.anchor.locate(solid)) {
            let width = 2.0 * MOST_REACH;
            return Err(failure(&format!(
                "is in an island over {width} units wide, which f32 cannot solve"
            )));
        }
        let position = self.anchor.position.saturating_add(exact(body.translation()));
        Ok(Solved {
            member,
            position,
            velocity: self.anchor.velocity + Velocity::per_second(exact(body.linvel())),
            turning: solid.properties.turns.then(|| (rotation, exact(body.angvel()))),
            step: offset(solid.position, position),
            waypoints: Vec::new(),
        })
    }

    fn waypoints(
        &self,
        solved: &Solved,
        solid: &Solid,
        stages: &[Stage],
        start: &Anchor,
    ) -> Vec<Waypoint> {
        let waypoints = stages.iter().map(|Stage { time, positions }| {
            let anchor = offset(solid.position, start.position)
                + offset(start.position, self.anchor.position) * time;
            Waypoint { time: *time, offset: anchor + positions[solved.member].as_dvec3() }
        });
        let near = f64::from(solid.geometry().thickness) / 2.0;
        let is_straight =
            waypoints.clone().all(|it| it.offset.distance(solved.step * it.time) <= near);
        if is_straight { Vec::new() } else { waypoints.collect() }
    }
}

/// The reading `islands`.
#[derive(Clone, Serialize, Deserialize)]
struct IslandCounts {
    awake: usize,
    sleeping: usize,
}

/// The reading `resting`.
fn is_resting(entity: EntityRef, world: &World) -> Option<bool> {
    let id = entity.get::<Id>().filter(|_| entity.contains::<Body>())?;
    let mut islands = world.resource::<Memory>().sleeping.range(..=id);
    Some(islands.any(|(_, island)| island.solver.member(*id).is_some()))
}

pub(crate) fn register(game: &mut Game) {
    game.unhashed_resource::<Memory>("physics_memory").reading("resting", is_resting);
    game.world_reading("islands", |world| {
        let Memory { awake, sleeping, .. } = world.resource();
        IslandCounts { awake: awake.len(), sleeping: sleeping.len() }
    });
}
