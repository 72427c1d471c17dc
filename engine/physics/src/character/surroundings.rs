//! The colliders near a character, in its own axes and measured from it.

use farwater_core::Error;
use farwater_core::glam::{DQuat, DVec3, Quat, Vec3};
use farwater_core::math::Velocity;
use farwater_core::sim::Id;
use farwater_core::space::{FramePoses, Frames, Place};
use foldhash::HashMap;
use parry3d::math::Pose;
use parry3d::shape::SharedShape;

use crate::Character;
use crate::convert::{exact, floats, offset, relative};
use crate::scene::{Scene, Solid, Viewpoint, is_within};
use crate::terrain::Terrain;

/// How far beyond its own move a character looks.
const SIGHT: f64 = 0.5;
/// Other frames are searched as they stand, in a ball. It takes in at most this much of the character's move.
const MOST_TRAVEL_IN_OTHER_FRAMES: f64 = 32.0;
/// A character that leans by less than this, in radians, is left as it is.
const LEAST_LEAN: f64 = 1e-5;

/// Of another frame, a character ignores what is faster than this against it, unless it has nothing else near.
const MOST_SPEED_IN_OTHER_FRAMES: f64 = 100.0;
/// A dynamic body that is slower counts as still, so that it can fall asleep under a character.
const LEAST_SPEED: f64 = 0.001;

/// How an obstacle moves during the tick, as a character sees it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mover {
    /// It goes by its velocity, and pushes the character.
    Scenery,
    /// It is taken to stand still, as the solver stops it at the character.
    Dynamic,
    /// Another character, which goes by its velocity once it has taken its turn.
    Character { has_moved: bool },
}

#[derive(Clone)]
pub(super) struct Obstacle {
    pub(super) name: Id,
    pub(super) shape: SharedShape,
    pub(super) pose: Pose,
    /// The velocity in the character's frame of its point where the character is.
    pub(super) velocity: Velocity,
    pub(super) mover: Mover,
    is_in_other_frame: bool,
}

/// What the characters of a tick look at.
pub(super) struct Sight<'a, 'w, 's> {
    pub(super) scene: &'a Scene,
    pub(super) terrain: Terrain<'a>,
    pub(super) poses: &'a Frames<'w, 's>,
    pub(super) frames: &'a FramePoses<'w, 's>,
    /// The mean velocities of the characters that have taken their turns.
    pub(super) moved: HashMap<Id, Velocity>,
}

pub(super) struct Surroundings {
    pub(super) obstacles: Vec<Obstacle>,
    /// The character's rotation once it is upright, and whether that is new.
    pub(super) axes: DQuat,
    pub(super) has_turned: bool,
    /// In the character's frame.
    pub(super) gravity: DVec3,
    /// The velocity against which the character moves: that of its ground, or else of the scenery or the large body
    /// that it is slowest against. With none near, it flies freely.
    pub(super) base: Option<Velocity>,
}

impl Surroundings {
    pub(super) fn of(solid: &Solid, character: &Character, sight: &Sight) -> Result<Self, Error> {
        let Sight { scene, terrain, poses, .. } = *sight;
        let seconds = scene.seconds();
        let gravity = floats(scene.fields.acceleration(solid.frame, solid.position));
        let mut axes = solid.rotation.as_dquat().normalize();
        let own_up = axes * DVec3::Z;
        let up = (-gravity).normalize_or(own_up);
        let has_turned = own_up.distance(up) > LEAST_LEAN;
        if has_turned {
            axes = DQuat::from_rotation_arc(own_up, up) * axes;
        }

        let effort =
            floats(character.walk).length() + character.jump.to_f64() + gravity.length() * seconds;
        let radius =
            f64::from(solid.geometry().radius) + effort * seconds + character.step.to_f64() + SIGHT;
        let wide_radius = radius + solid.step.length().min(MOST_TRAVEL_IN_OTHER_FRAMES);
        let place = Place::new(solid.frame, solid.position);
        let own = Viewpoint::at(place);
        let others = scene.other_frames(place, DVec3::ZERO, wide_radius, poses);
        let others = others.into_iter().filter(|it| !is_within(it.frame, solid.id, poses));
        let searches = others.map(|it| (it, it.path(DVec3::ZERO, wide_radius), false));

        let mut obstacles = Vec::new();
        for (viewpoint, path, is_over_tick) in
            searches.chain([(own, own.path(solid.step, radius), true)])
        {
            for link in scene.along(&path, is_over_tick, terrain)? {
                let other = scene.solid(&link);
                // The solver knocks small things out of a character's way.
                let is_small =
                    other.is_dynamic() && other.geometry().radius < solid.geometry().thickness;
                if other.id == solid.id
                    || is_small
                    || !solid.properties.collides(&other.properties)
                    || Scene::is_hull_around(other, &viewpoint, place, poses)
                {
                    continue;
                }
                let Some(velocity) = sight.velocity_of(other, &viewpoint, solid.frame) else {
                    continue;
                };
                let (at, rotation) = viewpoint.pose_of(other);
                let to_own = axes.inverse();
                let reach = wide_radius + relative(velocity, solid.velocity).length() * seconds;
                let (shape, pose) = near_part(other, to_own * at, to_own * rotation, reach);
                let mover = match (other.is_character, other.is_dynamic()) {
                    (true, _) => {
                        Mover::Character { has_moved: sight.moved.contains_key(&other.id) }
                    }
                    (_, true) => Mover::Dynamic,
                    _ => Mover::Scenery,
                };
                let is_in_other_frame = other.frame != solid.frame;
                obstacles.push(Obstacle {
                    name: other.name(),
                    shape,
                    pose,
                    velocity,
                    mover,
                    is_in_other_frame,
                });
            }
        }
        let base = base_velocity(&obstacles, solid.velocity, character.ground);
        let speed = |it: &Obstacle| relative(it.velocity, base.unwrap_or(solid.velocity)).length();
        obstacles.retain(|it| !it.is_in_other_frame || speed(it) <= MOST_SPEED_IN_OTHER_FRAMES);
        // Scenery comes last, so that no crowd pushes a character into a wall.
        obstacles.sort_by_key(|obstacle| std::cmp::Reverse(obstacle.mover));
        Ok(Self { obstacles, axes, has_turned, gravity, base })
    }
}

impl Sight<'_, '_, '_> {
    /// The velocity in `frame` of a solid's point that is at a viewpoint.
    fn velocity_of(
        &self,
        solid: &Solid,
        viewpoint: &Viewpoint,
        frame: Option<Id>,
    ) -> Option<Velocity> {
        let from_turning = solid.turn.as_dvec3().cross(offset(solid.position, viewpoint.position));
        let own = self.moved.get(&solid.id).unwrap_or(&solid.velocity);
        let mut velocity = own.checked_add(exact(from_turning))?;
        if solid.is_dynamic() && floats(velocity.to_vector()).length() < LEAST_SPEED {
            velocity = Velocity::ZERO;
        }
        self.frames.velocity_in(Place::new(viewpoint.frame, viewpoint.position), velocity, frame)
    }
}

fn base_velocity(obstacles: &[Obstacle], own: Velocity, ground: Option<Id>) -> Option<Velocity> {
    let rank = |it: &&Obstacle| (Some(it.name) != ground, it.mover);
    let speed = |it: &&Obstacle| relative(own, it.velocity).length_squared();
    let best =
        obstacles.iter().min_by(|a, b| rank(a).cmp(&rank(b)).then(speed(a).total_cmp(&speed(b))));
    best.map(|obstacle| obstacle.velocity)
}

/// A solid's shape and pose. Of a box it is only the part within `reach`, as casts against a wide floor are coarse.
fn near_part(solid: &Solid, at: DVec3, rotation: DQuat, reach: f64) -> (SharedShape, Pose) {
    let shape = &solid.geometry().query_shape;
    let pose = |at: DVec3| Pose::from_parts(at.as_vec3(), Quat::normalize(rotation.as_quat()));
    let Some(cuboid) =
        shape.as_cuboid().filter(|it| f64::from(it.half_extents.max_element()) > reach)
    else {
        return (shape.clone(), pose(at));
    };
    let half = cuboid.half_extents.as_dvec3();
    let nearest = (rotation.inverse() * -at).clamp(-half, half);
    let low = (nearest - reach).max(-half);
    let high = (nearest + reach).min(half);
    let Vec3 { x, y, z } = ((high - low) / 2.0).as_vec3();
    (SharedShape::cuboid(x, y, z), pose(at + rotation * ((low + high) / 2.0)))
}
