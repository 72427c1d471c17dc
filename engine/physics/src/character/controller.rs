//! One tick of a character's movement, through Rapier's character controller.
//!
//! It works in the character's own axes, measured from the character, so z is up and f32 is at its finest.

use farwater_core::glam::{DVec3, Vec3, Vec3Swizzles};
use farwater_core::math::{Fixed, Rotation, Vector, Velocity};
use farwater_core::sim::Id;
use parry3d::math::Pose;
use parry3d::partitioning::{Bvh, BvhBuildStrategy};
use parry3d::query::{DefaultQueryDispatcher, Ray, ShapeCastOptions, cast_shapes, contact};
use parry3d::shape::SharedShape;
use rapier3d::control::{CharacterLength, KinematicCharacterController};
use rapier3d::dynamics::RigidBodySet;
use rapier3d::geometry::{ColliderBuilder, ColliderSet};
use rapier3d::pipeline::{QueryFilter, QueryPipeline};

use super::surroundings::{Mover, Obstacle, Surroundings};
use crate::Character;
use crate::convert::{exact, floats, relative};
use crate::scene::Solid;

/// The gap that a character keeps from all else. It is more than that at which the solver makes a contact, so a
/// character neither holds up a body beside it nor pushes one.
const GAP: f32 = 0.025;
/// A character stands on what is at most this far away.
const GROUND_GAP: f32 = 2.0 * GAP;
/// A surface whose normal has less of z is upright.
const LEAST_RISE: f32 = 0.01;
/// A tick is taken in steps of at most this many seconds.
const LONGEST_STEP: f64 = 0.020_001;
/// Scenery that would get deep into a character in one step makes for more steps, up to this many.
const MOST_STEPS_FOR_SPEED: f64 = 16.0;

/// What a character does in a tick, in its frame's axes.
pub(super) struct Stride {
    /// That of its last step.
    pub(super) velocity: Velocity,
    /// What it moves beyond that velocity, such as up a stair or out of something that it overlaps.
    pub(super) correction: Vector,
    /// A new rotation.
    pub(super) rotation: Option<Rotation>,
    pub(super) ground: Option<Id>,
}

pub(super) fn stride(
    solid: &Solid,
    character: &Character,
    around: Surroundings,
    seconds: f64,
) -> Stride {
    let Surroundings { mut obstacles, axes, has_turned, gravity, base } = around;
    let rotation = has_turned.then(|| Rotation::from_dquat(axes)).flatten();
    let Some(base) = base else {
        let velocity = solid.velocity + Velocity::per_second(exact(gravity * seconds));
        return Stride { velocity, correction: Vector::ZERO, rotation, ground: None };
    };
    let to_own = axes.inverse();
    let drifts = Vec::from_iter(obstacles.iter().map(|obstacle| match obstacle.mover {
        Mover::Scenery | Mover::Character { has_moved: true } => {
            to_own * relative(obstacle.velocity, base)
        }
        _ => DVec3::ZERO,
    }));
    let fastest = drifts.iter().map(|drift| drift.length()).fold(0.0, f64::max);
    let for_speed = fastest * seconds / f64::from(solid.geometry().thickness / 2.0);
    let steps = (seconds / LONGEST_STEP).max(for_speed.min(MOST_STEPS_FOR_SPEED)).ceil();
    let step = seconds / steps;

    let mut walker = Walker {
        shape: &solid.geometry().query_shape,
        character: *character,
        at: Vec3::ZERO,
        velocity: to_own * relative(solid.velocity, base),
    };
    for _ in 0..steps as u32 {
        walker.advance(&obstacles, to_own * gravity, step);
        for (obstacle, drift) in obstacles.iter_mut().zip(&drifts) {
            obstacle.pose.translation += (*drift * step).as_vec3();
        }
    }
    let beyond = walker.at - (walker.velocity * seconds).as_vec3();
    Stride {
        velocity: base + Velocity::per_second(exact(axes * walker.velocity)),
        correction: exact(axes * beyond.as_dvec3()),
        rotation,
        ground: walker.character.ground,
    }
}

/// A character during a tick, against its base.
struct Walker<'a> {
    shape: &'a SharedShape,
    character: Character,
    at: Vec3,
    velocity: DVec3,
}

impl Walker<'_> {
    fn advance(&mut self, obstacles: &[Obstacle], gravity: DVec3, seconds: f64) {
        let Character { walk, jump, air_control, ground, .. } = self.character;
        let walk = floats(walk).xy();
        let wanted = match ground {
            Some(_) if jump > Fixed::ZERO => walk.extend(jump.to_f64()) + gravity * seconds / 2.0,
            Some(_) => walk.extend(0.0),
            None => {
                let flight = self.velocity + gravity * seconds;
                flight.xy().move_towards(walk, air_control.to_f64() * seconds).extend(flight.z)
            }
        };
        let wanted = (wanted * seconds).as_vec3();
        self.escape(obstacles);
        let mut travel = slide(self.shape, self.at, wanted, &self.character, obstacles);
        if ground.is_some() && wanted.z == 0.0 {
            travel = self.climb(wanted, travel, obstacles).unwrap_or(travel);
        }
        self.at += travel;
        // A stair or a slope lifts it, and gives it no speed.
        let along = travel.xy().clamp_length_max(wanted.length());
        self.velocity = along.extend(travel.z.min(wanted.z.max(0.0))).as_dvec3() / seconds;
        self.character.ground = if wanted.z > 0.0 { None } else { self.find_ground(obstacles) };
        // A jump that is asked for in the air waits for the next tick.
        self.character.jump = Fixed::ZERO;
    }

    /// How far it would get on a move along z from a place, and the point that it would meet.
    fn meet(&self, from: Vec3, rise: f32, obstacles: &[Obstacle]) -> Option<(f32, Vec3)> {
        let most = ShapeCastOptions::with_max_time_of_impact(rise.abs());
        let options = ShapeCastOptions { target_distance: GAP, stop_at_penetration: false, ..most };
        let pose = Pose::from_translation(from);
        let direction = Vec3::Z * rise.signum();
        let hits = obstacles.iter().filter_map(|it| {
            let hit = cast_shapes(
                &pose,
                direction,
                &**self.shape,
                &it.pose,
                Vec3::ZERO,
                &*it.shape,
                options,
            )
            .ok()??;
            // A wall that it slides along is not in the way.
            let is_across = (it.pose.rotation * hit.normal2).dot(direction) < -LEAST_RISE;
            is_across.then(|| (hit.time_of_impact, it.pose * hit.witness2))
        });
        hits.min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// The move up, forwards and down again, if that gets further than the `level` move and ends on a stair.
    ///
    /// Rapier's own stepping takes an upright riser for a ceiling whenever rounding tilts it.
    fn climb(&self, wanted: Vec3, level: Vec3, obstacles: &[Obstacle]) -> Option<Vec3> {
        let (direction, length) = wanted.normalize_and_length();
        let step = self.character.step.to_f32();
        if step == 0.0 || level.dot(direction) >= 0.9 * length {
            return None;
        }
        let rise = self.meet(self.at, step, obstacles).map_or(step, |(rise, _)| rise);
        let raised = self.at + Vec3::Z * rise;
        // A slow walker must get far enough over the edge to stand on it.
        let is_stopped = level.dot(direction) < 0.1 * length;
        let onward = if is_stopped { direction * length.max(GROUND_GAP) } else { wanted };
        let over = raised + slide(self.shape, raised, onward, &self.character, obstacles);
        let (drop, contact) = self.meet(over, -rise, obstacles)?;
        let travel = over - Vec3::Z * drop - self.at;
        let floor = self.at.z + self.shape.compute_local_aabb().mins.z - GAP;
        let is_stair = (floor + GAP..=floor + step + GAP / 4.0).contains(&contact.z);
        let stands =
            || ground_under(self.shape, self.at + travel, &self.character, obstacles).is_some();
        (is_stair && (travel - level).dot(direction) > 0.05 * length && stands()).then_some(travel)
    }

    /// What it stands on. One that walks is set down a stair or a slope that it has gone over.
    fn find_ground(&mut self, obstacles: &[Obstacle]) -> Option<Id> {
        let most = self.character.ground.map_or(0.0, |_| self.character.step.to_f32());
        let (drop, _) = self.meet(self.at, -most.max(GAP), obstacles).unwrap_or_default();
        let lower = self.at - Vec3::Z * if drop > GAP / 4.0 { drop } else { 0.0 };
        ground_under(self.shape, lower, &self.character, obstacles).inspect(|_| self.at = lower)
    }

    /// Moves out of what has come into it. Rapier's controller does that only for one that stands still.
    fn escape(&mut self, obstacles: &[Obstacle]) {
        const PASSES: usize = 4;
        let pushes =
            |it: &&Obstacle| it.mover != Mover::Dynamic || Some(it.name) == self.character.ground;
        for _ in 0..PASSES {
            let start = self.at;
            for obstacle in obstacles.iter().filter(pushes) {
                let pose = Pose::from_translation(self.at);
                if let Ok(Some(near)) =
                    contact(&pose, &**self.shape, &obstacle.pose, &*obstacle.shape, GAP / 4.0)
                {
                    let most = if obstacle.mover == Mover::Scenery { f32::MAX } else { GAP };
                    self.at += near.normal2 * (GAP - near.dist).min(most);
                }
            }
            if self.at == start {
                break;
            }
        }
    }
}

/// How far a shape gets of the move that it wants.
fn slide(
    shape: &SharedShape,
    from: Vec3,
    wanted: Vec3,
    character: &Character,
    obstacles: &[Obstacle],
) -> Vec3 {
    if wanted == Vec3::ZERO {
        return wanted;
    }
    let mut colliders = ColliderSet::new();
    let mut bounds = Vec::new();
    for obstacle in obstacles {
        colliders.insert(ColliderBuilder::new(obstacle.shape.clone()).position(obstacle.pose));
        bounds.push(obstacle.shape.compute_aabb(&obstacle.pose));
    }
    let queries = QueryPipeline {
        dispatcher: &DefaultQueryDispatcher,
        bvh: &Bvh::from_leaves(BvhBuildStrategy::Binned, &bounds),
        bodies: &RigidBodySet::new(),
        colliders: &colliders,
        filter: QueryFilter::default(),
    };
    let slope = character.slope.to_radians().to_f32();
    let controller = KinematicCharacterController {
        up: Vec3::Z,
        offset: CharacterLength::Absolute(GAP),
        max_slope_climb_angle: slope,
        min_slope_slide_angle: slope,
        snap_to_ground: None,
        ..KinematicCharacterController::default()
    };
    // It uses the time only to carry a character with kinematic bodies, of which it is given none.
    controller
        .move_shape(0.0, &queries, &**shape, &Pose::from_translation(from), wanted, drop)
        .translation
}

/// What a shape stands on at a place: the nearest of the surfaces under it that are level enough.
fn ground_under(
    shape: &SharedShape,
    at: Vec3,
    character: &Character,
    obstacles: &[Obstacle],
) -> Option<Id> {
    let least_rise = character.slope.cos().to_f32();
    let support = |obstacle: &Obstacle| {
        let is_level = |x: f32, y: f32, from_z: f32| {
            let ray = Ray::new(Vec3::new(x, y, from_z), -Vec3::Z);
            let hit = obstacle.shape.cast_ray_and_get_normal(
                &obstacle.pose,
                &ray,
                2.0 * GROUND_GAP,
                true,
            );
            hit.is_some_and(|hit| hit.time_of_impact > 0.0 && hit.normal.z >= least_rise)
        };
        let supports = |(pose, part): (Pose, &SharedShape)| {
            let near = contact(&Pose::from_translation(at), &**shape, &pose, &**part, GROUND_GAP)
                .ok()??;
            // As it walks over the edge of a step, the contact is steep and the surface just beyond is level.
            let beyond = near.point2 - near.normal2.with_z(0.0) * GAP;
            let is_on_edge = character.ground.is_some()
                && near.normal2.z > LEAST_RISE
                && is_level(beyond.x, beyond.y, beyond.z + GROUND_GAP);
            (near.normal2.z >= least_rise || is_on_edge).then_some(near.dist)
        };
        // A wall of the same compound may be nearer than its floor.
        let distance = match obstacle.shape.as_compound() {
            Some(compound) => {
                let reach = shape.compute_aabb(&obstacle.pose.inv_mul(&Pose::from_translation(at)));
                let parts = compound
                    .bvh()
                    .intersect_aabb(&reach.add_half_extents(Vec3::splat(GROUND_GAP)))
                    .collect::<Vec<_>>();
                let parts = parts.into_iter().map(|part| &compound.shapes()[part as usize]);
                parts
                    .filter_map(|(pose, part)| supports((obstacle.pose * *pose, part)))
                    .min_by(f32::total_cmp)
            }
            None => supports((obstacle.pose, &obstacle.shape)),
        };
        Some((obstacle.name, distance?))
    };
    // It keeps its ground while it can, so that it does not go back and forth between two frames.
    let rank = |it: &(Id, f32)| Some(it.0) != character.ground;
    let best = obstacles
        .iter()
        .filter_map(support)
        .min_by(|a, b| rank(a).cmp(&rank(b)).then(a.1.total_cmp(&b.1)));
    best.map(|(name, _)| name)
}
