//! The scene: a cache with every body and collider, and which of them are near which.

mod broad_phase;
mod frames;
mod links;
mod solid;
mod source;
mod sync;
#[cfg(test)]
mod tests;
mod tree;
mod wrapped;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use broad_phase::BroadPhase;
pub(crate) use broad_phase::Slot;
use farwater_core::Error;
use farwater_core::glam::Vec3;
use farwater_core::math::{Vector, prefetch};
use farwater_core::sim::Id;
use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use frames::Carriers;
pub(crate) use frames::{Viewpoint, is_within};
pub(crate) use links::{Link, OWN_FRAME, Path};
pub(crate) use solid::{Properties, Solid};
pub(crate) use sync::{Restores, register};
pub(crate) use tree::{MovingBox, Tree};

use crate::gravity::Fields;

/// Every body and collider, as the ECS has them now.
///
/// It is brought up to date before each system that names it. What has changed is only ever a hint of where to look:
/// a result must be the same if everything counts as changed, as it does after a restore.
#[derive(Resource, Default)]
pub(crate) struct Scene {
    solids: Vec<Option<Solid>>,
    vacant: Vec<Slot>,
    by_id: HashMap<Id, Slot>,
    /// By the index of an `Entity`.
    by_entity: Vec<Option<(Entity, u32)>>,
    pub(crate) broad_phase: BroadPhase,
    pub(crate) fields: Fields,
    carriers: Carriers,
    /// For each entity, the bodies whose joints name it.
    joint_owners: HashMap<Id, BTreeSet<Id>>,
    /// By their digests.
    properties: HashMap<u128, Arc<Properties>>,
    /// What the next step must look at.
    pub(crate) changed: FixedBitSet,
    /// The slots that have been emptied since the last step, each with the entity that it had then.
    pub(crate) emptied: BTreeMap<Slot, Option<Entity>>,
    /// The dynamic bodies that need more than the engine's motion even when they touch nothing.
    pub(crate) loaded: FixedBitSet,
    pub(crate) sensors: FixedBitSet,
    /// The solids that are copies from other areas.
    copies: FixedBitSet,
    /// What systems have written beyond the limits, by entity. It fails the next step.
    faults: BTreeMap<Id, Error>,
    /// The same for gravity, where the root is `None`.
    field_fault: Option<(Option<Id>, Error)>,
    /// The tick's length.
    seconds: f64,
    /// Whether a step has run since the last update.
    has_stepped: bool,
    /// Whether a solid has gone in this update. A copy may then stand for it.
    has_lost_solids: bool,
}

impl std::ops::Index<Slot> for Scene {
    type Output = Solid;

    #[inline]
    fn index(&self, slot: Slot) -> &Solid {
        self.solids[slot].as_ref().expect("a slot is used only while it has a solid")
    }
}

impl Scene {
    /// How many slots there are, vacant or not.
    pub(crate) fn slots(&self) -> usize {
        self.solids.len()
    }

    pub(crate) fn get(&self, slot: Slot) -> Option<&Solid> {
        self.solids[slot].as_ref()
    }

    pub(crate) fn slot_of(&self, id: Id) -> Option<Slot> {
        self.by_id.get(&id).copied()
    }

    pub(crate) fn find(&self, id: Id) -> Option<&Solid> {
        self.slot_of(id).map(|slot| &self[slot])
    }

    pub(crate) fn slot_of_entity(&self, entity: Entity) -> Option<Slot> {
        let (known, slot) = (*self.by_entity.get(entity.index_u32() as usize)?)?;
        (known == entity).then_some(slot as Slot)
    }

    /// Starts to load what a move of the solid some slots on will touch. Entities mostly come in the order of their slots.
    #[inline]
    fn prefetch_after(&self, slot: Slot) {
        const AHEAD: usize = 12;
        if let Some(solid) = self.solids.get(slot + AHEAD) {
            prefetch(solid);
        }
        if let Some(Some(solid)) = self.solids.get(slot + AHEAD / 2) {
            prefetch(&solid.step);
        }
    }

    /// The first value that is beyond the limits, and its entity.
    pub(crate) fn fault(&self) -> Option<(Option<Id>, &Error)> {
        let of_solid = self.faults.first_key_value().map(|(id, error)| (Some(*id), error));
        of_solid.or(self.field_fault.as_ref().map(|(id, error)| (*id, error)))
    }

    /// The length of a tick.
    pub(crate) fn seconds(&self) -> f64 {
        self.seconds
    }

    /// Notes that a step has dealt with all changes, and that the next is for the next tick.
    pub(crate) fn end_step(&mut self) {
        self.changed.clear();
        self.broad_phase.advance();
        self.has_stepped = true;
    }

    /// Adds a solid, or replaces the one with its id.
    fn insert(&mut self, solid: Solid) {
        if let Some(slot) = self.slot_of(solid.id).filter(|it| self[*it].entity != solid.entity) {
            self.remove(slot);
        }
        let slot = self.slot_of(solid.id).unwrap_or_else(|| self.vacant_slot());
        let old = self.solids[slot].take();
        if old.as_ref().is_none_or(|old| old.reacts() != solid.reacts()) {
            self.broad_phase.renew(slot);
        }
        if old.as_ref().is_none_or(|old| old.properties.digest != solid.properties.digest) {
            self.mark_children(solid.id);
        }
        if let Some(old) = &old {
            self.unregister(slot, old);
        }
        self.by_id.insert(solid.id, slot);
        if let Some(entity) = solid.entity {
            let index = entity.index_u32() as usize;
            self.by_entity.resize(self.by_entity.len().max(index + 1), None);
            self.by_entity[index] = Some((entity, slot as u32));
        }
        for joint in solid.joints() {
            self.joint_owners.entry(joint.to).or_default().insert(solid.id);
        }
        self.carriers.add(solid.frame, slot);
        self.sensors.set(slot, solid.properties.is_sensor);
        self.copies.set(slot, solid.entity.is_none());
        self.solids[slot] = Some(solid);
        self.measure(slot);
    }

    fn vacant_slot(&mut self) -> Slot {
        self.vacant.pop().unwrap_or_else(|| {
            self.solids.push(None);
            let slots = self.solids.len();
            self.broad_phase.grow(slots);
            for set in [&mut self.changed, &mut self.loaded, &mut self.sensors, &mut self.copies] {
                set.grow(slots);
            }
            slots - 1
        })
    }

    fn remove(&mut self, slot: Slot) {
        let Some(solid) = self.solids[slot].take() else { return };
        self.by_id.remove(&solid.id);
        // A new entity may have its index already.
        if let Some(entity) = solid.entity.filter(|entity| self.slot_of_entity(*entity).is_some()) {
            self.by_entity[entity.index_u32() as usize] = None;
        }
        self.mark_children(solid.id);
        self.unregister(slot, &solid);
        self.broad_phase.remove(slot, &self.solids, &mut self.changed);
        for set in [&mut self.changed, &mut self.loaded, &mut self.sensors, &mut self.copies] {
            set.remove(slot);
        }
        self.emptied.entry(slot).or_insert(solid.entity);
        self.has_lost_solids = true;
        self.vacant.push(slot);
    }

    /// Forgets a solid's frame and joints. The bodies at their other ends count as changed.
    fn unregister(&mut self, slot: Slot, solid: &Solid) {
        self.carriers.remove(solid.frame, slot);
        let partners = Vec::from_iter(self.joint_partners(solid));
        self.changed.extend(partners);
        for joint in solid.joints() {
            let owners = self.joint_owners.entry(joint.to).or_default();
            owners.remove(&solid.id);
            if owners.is_empty() {
                self.joint_owners.remove(&joint.to);
            }
        }
    }

    /// Has all that a frame carries count as changed, as it may rest on the frame's own collider.
    fn mark_children(&mut self, frame: Id) {
        self.changed.extend(self.carriers.carried_by(frame));
    }

    fn acceleration_of(&self, solid: &Solid) -> Vector {
        if !solid.is_dynamic() {
            return Vector::ZERO;
        }
        self.fields.acceleration(solid.frame, solid.position) + solid.thrust()
    }

    /// Works out all that follows from a solid's pose, motion and forces.
    fn measure(&mut self, slot: Slot) {
        let acceleration = self.acceleration_of(&self[slot]);
        let Some(solid) = &mut self.solids[slot] else { return };
        solid.acceleration = acceleration;
        solid.measure(self.seconds);
        let has_torque = solid.is_dynamic() && solid.torque() != Vec3::ZERO;
        self.loaded.set(slot, acceleration != Vector::ZERO || has_torque || solid.swings());
        self.note_move(slot);
    }

    #[inline(always)]
    fn note_move(&mut self, slot: Slot) {
        let Some(solid) = &self.solids[slot] else { return };
        self.broad_phase.update(slot, solid);
        self.carriers.extend_to(solid);
        self.changed.insert(slot);
    }
}
