//! What touches what in an island.

use std::sync::{Mutex, PoisonError};

use farwater_core::sim::Id;
use fixedbitset::FixedBitSet;
use rapier3d::dynamics::{RigidBodyHandle, RigidBodySet, SoftBodySet, SoftBodyTearEvent};
use rapier3d::geometry::{Collider, ColliderSet, CollisionEvent, ContactPair};
use rapier3d::pipeline::EventHandler;

use super::solver::Solver;
use super::{Pair, pair};

/// A set of the bodies of one solver.
#[derive(Default)]
struct Bodies(FixedBitSet);

impl Bodies {
    fn insert(&mut self, body: RigidBodyHandle) {
        self.0.grow_and_insert(body.into_raw_parts().0 as usize);
    }

    fn contains(&self, body: RigidBodyHandle) -> bool {
        self.0.contains(body.into_raw_parts().0 as usize)
    }
}

/// How an island's contacts have changed during a tick.
#[derive(Default)]
pub(super) struct ContactChanges {
    pub(super) has_changed: bool,
    pub(super) begun: Vec<Pair>,
    affected: Bodies,
}

impl ContactChanges {
    /// Whether a contact of the body has begun or ended, or the body has been stopped short.
    pub(super) fn has_affected(&self, body: RigidBodyHandle) -> bool {
        self.affected.contains(body)
    }
}

/// Gathers [`ContactChanges`] from Rapier, which calls it through a shared reference.
#[derive(Default)]
pub(super) struct ContactLog(Mutex<ContactChanges>);

impl ContactLog {
    pub(super) fn note_stopped(&self, body: RigidBodyHandle) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).affected.insert(body);
    }

    pub(super) fn finish(self) -> ContactChanges {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

fn names(a: &Collider, b: &Collider) -> Pair {
    pair(Id::from_bits(a.user_data), Id::from_bits(b.user_data))
}

impl EventHandler for ContactLog {
    fn handle_collision_event(
        &self,
        _: &RigidBodySet,
        colliders: &ColliderSet,
        event: CollisionEvent,
        _: Option<&ContactPair>,
    ) {
        let mut changes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        changes.has_changed = true;
        if let Some((a, b)) = colliders.get(event.collider1()).zip(colliders.get(event.collider2()))
        {
            a.parent().into_iter().chain(b.parent()).for_each(|body| changes.affected.insert(body));
            changes.begun.extend(event.started().then(|| names(a, b)));
        }
    }

    fn handle_contact_force_event(
        &self,
        _: f32,
        _: &RigidBodySet,
        _: &ColliderSet,
        _: &ContactPair,
        _: f32,
    ) {
    }

    fn handle_soft_body_tear_event(&self, _: &SoftBodySet, _: &SoftBodyTearEvent) {}
}

impl Solver {
    /// What touches what, in order. It also notes which parts are held.
    pub(super) fn find_touches(&mut self) -> Vec<Pair> {
        let world = &self.world;
        let mut held = Bodies::default();
        let mut touches = Vec::new();
        for contact in world.narrow_phase.contact_pairs().filter(|it| it.has_any_active_contact()) {
            let [a, b] = [contact.collider1, contact.collider2].map(|it| &world.colliders[it]);
            a.parent().into_iter().chain(b.parent()).for_each(|body| held.insert(body));
            touches.push(names(a, b));
        }
        for (_, joint) in world.impulse_joints.iter() {
            held.insert(joint.body1());
            held.insert(joint.body2());
        }
        for part in self.members.iter_mut().chain(&mut self.obstacles) {
            part.is_held = held.contains(part.handle);
        }
        touches.sort_unstable();
        touches.dedup();
        touches
    }
}
