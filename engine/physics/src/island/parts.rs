//! Makes the solver agree with the exact state. What already agrees is left alone, and so keeps its contacts.

use farwater_core::glam::Vec3;
use farwater_core::math::Vector;
use parry3d::math::Pose;
use parry3d::shape::SharedShape;
use rapier3d::dynamics::{CoefficientCombineRule, RigidBody, RigidBodyBuilder, RigidBodyType};
use rapier3d::geometry::{ColliderBuilder, Group, InteractionGroups, InteractionTestMode};
use rapier3d::pipeline::{ActiveEvents, PhysicsWorld};

use super::Contents;
use super::anchor::Anchor;
use super::solver::{Part, Solver};
use crate::BodyKind;
use crate::convert::floats;
use crate::scene::{OWN_FRAME, Solid};

/// How far a number from the solver may be from itself after it has been made exact and read again.
const ROUNDING: f32 = 1e-9;
/// The same for a part of a quaternion, which is also normalised on the way.
const ROTATION_ROUNDING: f32 = 1e-6;

/// What [`Solver::update`] has done.
#[derive(Default)]
pub(super) struct Entered {
    /// How many members are new to the solver.
    pub(super) members: usize,
    /// Whether any part or joint has come or gone.
    pub(super) has_changed: bool,
}

pub(super) fn is_same_pose(a: &Pose, b: &Pose) -> bool {
    a.translation.abs_diff_eq(b.translation, ROUNDING)
        && a.rotation.abs_diff_eq(b.rotation, ROTATION_ROUNDING)
}

fn type_of(solid: &Solid, anchor: &Anchor) -> RigidBodyType {
    match solid.kind {
        BodyKind::Dynamic => RigidBodyType::Dynamic,
        BodyKind::Fixed if anchor.carries(solid) => RigidBodyType::Fixed,
        _ => RigidBodyType::KinematicVelocityBased,
    }
}

impl Part {
    fn new(solid: &Solid, anchor: &Anchor, has_terrain: bool, world: &mut PhysicsWorld) -> Self {
        let properties = &solid.properties;
        // Sleep is decided for the whole island, and a body that turns freely keeps its angular velocity.
        let mut body = RigidBodyBuilder::new(type_of(solid, anchor)).pose(anchor.pose_of(solid));
        body = body.can_sleep(false).gyroscopic_forces_enabled(false).allow_fast_rotation(true);
        if solid.is_dynamic() && !properties.turns {
            body = body.lock_rotations();
        }
        let groups = if properties.is_sensor { 0 } else { properties.groups };
        let [groups, touches] = [groups, properties.collides_with].map(Group::from_bits_retain);
        let mut shape = properties.geometry.shape.clone();
        if has_terrain && solid.is_dynamic() && properties.geometry.is_round() {
            // Rapier 0.36.1 keeps stale contacts between voxels and a bare ball.
            shape = SharedShape::compound(vec![(Pose::IDENTITY, shape)]);
        }
        let collider = ColliderBuilder::new(shape)
            .mass_properties(if solid.is_dynamic() {
                properties.inertia
            } else {
                Default::default()
            })
            .friction(properties.friction)
            .friction_combine_rule(CoefficientCombineRule::GeometricMean)
            .restitution(properties.restitution)
            .restitution_combine_rule(CoefficientCombineRule::Max)
            .collision_groups(InteractionGroups::new(groups, touches, InteractionTestMode::And))
            .active_events(ActiveEvents::COLLISION_EVENTS)
            .user_data(solid.name().to_bits());
        Self {
            id: solid.id,
            handle: world.insert(body, collider).0,
            digest: properties.digest,
            joints_digest: 0,
            joints: Vec::new(),
            is_held: false,
            thrust: Vector::ZERO,
        }
    }

    /// Whether it can stand for `solid`. A fixed body that has moved cannot, as Rapier would keep its old contacts.
    pub(super) fn fits(&self, solid: &Solid, anchor: &Anchor, body: &RigidBody) -> bool {
        self.digest == solid.properties.digest
            && body.body_type() == type_of(solid, anchor)
            && (!body.is_fixed() || is_same_pose(body.position(), &anchor.pose_of(solid)))
    }
}

impl Solver {
    pub(super) fn update(&mut self, contents: &Contents, anchor: &Anchor) -> Entered {
        let world = &mut *self.world;
        let mut entered = Entered::default();
        let has_terrain = contents.obstacles.iter().any(|obstacle| obstacle.is_terrain);
        let must_wrap_balls = has_terrain && !self.has_terrain;
        self.has_terrain = has_terrain;
        let lists =
            [(&mut self.members, &contents.members), (&mut self.obstacles, &contents.obstacles)];
        for (parts, solids) in lists {
            let fits = |part: &Part, solid: &Solid, world: &PhysicsWorld| {
                let is_bare_ball =
                    must_wrap_balls && solid.is_dynamic() && solid.geometry().is_round();
                part.id == solid.id
                    && !is_bare_ball
                    && part.fits(solid, anchor, &world.bodies[part.handle])
            };
            let is_whole = parts.len() == solids.len()
                && parts.iter().zip(solids).all(|(part, solid)| fits(part, solid, world));
            if is_whole {
                continue;
            }
            entered.has_changed = true;
            let mut former = std::mem::take(parts).into_iter().peekable();
            for solid in solids {
                while let Some(gone) =
                    former.next_if(|it| it.id <= solid.id && !fits(it, solid, world))
                {
                    world.remove_body(gone.handle);
                }
                parts.push(former.next_if(|part| part.id == solid.id).unwrap_or_else(|| {
                    entered.members += usize::from(solid.is_dynamic());
                    Part::new(solid, anchor, has_terrain, world)
                }));
            }
            former.for_each(|gone| _ = world.remove_body(gone.handle));
        }
        world.gravity = floats(contents.members[0].acceleration).as_vec3();
        let solids = contents.members.iter().chain(&contents.obstacles);
        for (part, solid) in self.members.iter().chain(&self.obstacles).zip(solids) {
            copy_motion(solid, anchor, part, world);
        }
        entered.has_changed |= self.update_joints(contents, entered.has_changed);
        entered
    }

    /// Returns whether any has come or gone.
    fn update_joints(&mut self, contents: &Contents, have_parts_changed: bool) -> bool {
        let mut has_changed = false;
        let solids = contents.members.iter().chain(&contents.obstacles);
        for (place, solid) in solids.enumerate() {
            let member_count = self.members.len();
            let part = self
                .members
                .get_mut(place)
                .unwrap_or_else(|| &mut self.obstacles[place - member_count]);
            let is_rewritten = part.joints_digest != solid.joints_digest();
            if !is_rewritten && (!have_parts_changed || part.joints.is_empty()) {
                continue;
            }
            has_changed = true;
            part.joints_digest = solid.joints_digest();
            let own = part.handle;
            let mut handles = std::mem::take(&mut part.joints);
            if is_rewritten {
                handles.drain(..).flatten().for_each(|it| _ = self.world.remove_impulse_joint(it));
                handles.resize(solid.joints().len(), None);
            }
            for (handle, joint) in handles.iter_mut().zip(solid.joints()) {
                // Rapier removes a joint with either of its bodies.
                if handle.is_none_or(|it| self.world.impulse_joints.get(it).is_none()) {
                    let to = if solid.frame == Some(joint.to) { OWN_FRAME } else { joint.to };
                    let obstacle = || self.obstacle(to).filter(|_| solid.is_dynamic());
                    let other = self.member(to).or_else(obstacle).map(|part| part.handle);
                    let other = other.filter(|other| *other != own);
                    *handle =
                        other.map(|it| self.world.insert_impulse_joint(it, own, joint.to_rapier()));
                }
            }
            let part = self
                .members
                .get_mut(place)
                .unwrap_or_else(|| &mut self.obstacles[place - member_count]);
            part.joints = handles;
        }
        has_changed
    }
}

fn copy_motion(solid: &Solid, anchor: &Anchor, part: &Part, world: &mut PhysicsWorld) {
    let body = &world.bodies[part.handle];
    if body.is_fixed() {
        return;
    }
    let pose = anchor.pose_of(solid);
    let velocity = anchor.velocity_of(solid);
    let is_moved = !is_same_pose(body.position(), &pose);
    let is_steered = !body.linvel().abs_diff_eq(velocity, ROUNDING)
        || !body.angvel().abs_diff_eq(solid.turn, ROUNDING);
    let [force, torque] = if solid.is_dynamic() {
        let beyond_gravity = floats(solid.acceleration).as_vec3() - world.gravity;
        [beyond_gravity * solid.properties.inertia.mass(), solid.torque()]
    } else {
        [Vec3::ZERO; 2]
    };
    let is_loaded = body.user_force() != force || body.user_torque() != torque;
    if !(is_moved || is_steered || is_loaded) {
        return;
    }
    let body = &mut world.bodies[part.handle];
    if is_moved {
        body.set_position(pose, false);
    }
    body.set_linvel(velocity, false);
    body.set_angvel(solid.turn, false);
    body.reset_forces(false);
    body.reset_torques(false);
    body.add_force(force, false);
    body.add_torque(torque, false);
}
