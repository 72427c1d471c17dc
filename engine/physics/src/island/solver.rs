//! Rapier's world for one island.

use std::cell::RefCell;

use farwater_core::math::Vector;
use farwater_core::sim::Id;
use rapier3d::dynamics::{ImpulseJointHandle, RigidBodyHandle};
use rapier3d::pipeline::{EventHandler, PhysicsPipeline, PhysicsWorld};
use serde::{Deserialize, Serialize};

/// A solid as the solver has it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Part {
    pub(super) id: Id,
    pub(super) handle: RigidBodyHandle,
    /// The digests of the properties and of the joints that it was made from.
    pub(super) digest: u128,
    pub(super) joints_digest: u128,
    /// One for each of the solid's joints. It is `None` while the other end is not in the island.
    pub(super) joints: Vec<Option<ImpulseJointHandle>>,
    /// Whether it has a contact or a joint.
    pub(super) is_held: bool,
    /// The force over the mass with which it has fallen asleep.
    pub(super) thrust: Vector,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Solver {
    pub(super) world: Box<PhysicsWorld>,
    /// Each list is in the order of its ids.
    pub(super) members: Vec<Part>,
    pub(super) obstacles: Vec<Part>,
    /// For how long every member has been nearly at rest.
    pub(super) calm_seconds: f32,
    /// Whether any obstacle is terrain.
    pub(super) has_terrain: bool,
}

impl Default for Solver {
    fn default() -> Self {
        let mut world = Box::<PhysicsWorld>::default();
        world.integration_parameters.normalized_max_linear_velocity = f32::MAX;
        // Rapier's own continuous collision detection lets fast bodies pass through one another.
        world.integration_parameters.max_ccd_substeps = 0;
        Self {
            world,
            members: Vec::new(),
            obstacles: Vec::new(),
            calm_seconds: 0.0,
            has_terrain: false,
        }
    }
}

impl Clone for Solver {
    fn clone(&self) -> Self {
        let world = &self.world;
        let world = Box::new(PhysicsWorld {
            gravity: world.gravity,
            integration_parameters: world.integration_parameters,
            islands: world.islands.clone(),
            broad_phase: world.broad_phase.clone(),
            narrow_phase: world.narrow_phase.clone(),
            bodies: world.bodies.clone(),
            colliders: world.colliders.clone(),
            impulse_joints: world.impulse_joints.clone(),
            // The rest is unused, or is working space.
            ..PhysicsWorld::default()
        });
        Self { world, members: self.members.clone(), obstacles: self.obstacles.clone(), ..*self }
    }
}

fn find(parts: &[Part], id: Id) -> Option<&Part> {
    parts.binary_search_by_key(&id, |part| part.id).ok().map(|place| &parts[place])
}

thread_local! {
    /// Working space for all the islands without joints that a thread solves. It stays in the processor's cache.
    static SHARED_PIPELINE: RefCell<PhysicsPipeline> = RefCell::default();
}

impl Solver {
    /// One step of Rapier.
    pub(super) fn step(&mut self, events: &dyn EventHandler) {
        let world = &mut *self.world;
        let has_joints = !world.impulse_joints.is_empty();
        let mut step = |pipeline: &mut PhysicsPipeline| {
            pipeline.step(
                world.gravity,
                &world.integration_parameters,
                &mut world.islands,
                &mut world.broad_phase,
                &mut world.narrow_phase,
                &mut world.bodies,
                &mut world.colliders,
                &mut world.impulse_joints,
                &mut world.multibody_joints,
                &mut world.soft_bodies,
                &mut world.ccd_solver,
                &(),
                events,
            );
        };
        // A pipeline remembers how it has laid out joints, and no save holds that.
        if has_joints {
            step(&mut PhysicsPipeline::new())
        } else {
            SHARED_PIPELINE.with_borrow_mut(step)
        }
    }

    pub(super) fn member(&self, id: Id) -> Option<&Part> {
        find(&self.members, id)
    }

    pub(super) fn obstacle(&self, id: Id) -> Option<&Part> {
        find(&self.obstacles, id)
    }

    /// The members, then the obstacles.
    pub(super) fn parts(&self) -> impl Iterator<Item = &Part> {
        self.members.iter().chain(&self.obstacles)
    }
}
