//! An index's contents, and how entities come, move and go.

use bevy_ecs::entity::Entity;
use foldhash::HashMap;

use super::leaf::Sphere;
use super::steps::rounded;
use super::tree::{Forest, TreeKey, tree_key};
use crate::math::{Period, Position, Vector};
use crate::sim::{Clock, Id};
use crate::space::frames::FrameTable;

const NO_SLOT: u32 = u32::MAX;

/// What is known of an indexed entity beside its sphere.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) id: Id,
    entity: Entity,
    pub(super) tree: TreeKey,
    /// Its move in the latest tick, in the root.
    pub(super) step: Vector,
}

/// Finds spheres by place. It has them as they were when the running system or handler began, and between
/// ticks as the latest has left them. So a system can query it while it moves things.
///
/// Every sphere counts at its position in the root of its space, whatever carries it. Spheres that only touch
/// overlap. One that does not move costs nothing on a tick, unless it is carried and some frame has moved.
pub struct SphereIndex {
    pub(super) forest: Forest,
    pub(super) frames: FrameTable,
    pub(super) tick_length: Period,
    /// By slot.
    members: Vec<Member>,
    free_slots: Vec<u32>,
    /// The slot of each entity, by the index of Bevy's `Entity`.
    by_entity: Vec<u32>,
    pub(super) by_id: HashMap<Id, u32>,
    /// The spheres of other areas of a cluster, if there are any.
    pub(super) copies: Option<Box<CopiedSpheres>>,
}

/// The spheres that other areas have sent copies of.
#[derive(Default)]
pub(super) struct CopiedSpheres {
    /// Where the previous tick has left them.
    pub(super) before_motion: SphereIndex,
    /// Where this tick's motion takes them.
    pub(super) after_motion: SphereIndex,
}

impl Default for SphereIndex {
    fn default() -> Self {
        Self {
            forest: Forest::default(),
            frames: FrameTable::default(),
            tick_length: Clock::default().tick_length(),
            members: Vec::new(),
            free_slots: Vec::new(),
            by_entity: Vec::new(),
            by_id: HashMap::default(),
            copies: None,
        }
    }
}

impl SphereIndex {
    /// How many spheres it holds.
    pub fn count(&self) -> usize {
        self.members.len() - self.free_slots.len()
    }

    #[inline]
    pub(super) fn member(&self, slot: u32) -> &Member {
        &self.members[slot as usize]
    }

    #[inline]
    pub(super) fn sphere(&self, slot: u32) -> &Sphere {
        &self.forest.spheres[slot as usize]
    }

    /// The slot of whichever entity has the index of `entity`.
    #[inline]
    fn slot_at(&self, entity: Entity) -> Option<u32> {
        self.by_entity.get(entity.index_u32() as usize).copied().filter(|slot| *slot != NO_SLOT)
    }

    /// Adds an entity, or changes it.
    pub(super) fn put(
        &mut self,
        entity: Entity,
        id: Id,
        space: Option<Id>,
        sphere: Sphere,
        step: Vector,
    ) {
        let member = Member { id, entity, tree: tree_key(space, &sphere), step };
        if let Some(slot) = self.slot_at(entity) {
            let old = self.member(slot);
            if (old.id, old.tree) == (id, member.tree) {
                self.members[slot as usize] = member;
                return self.forest.change(slot, member.tree, sphere, rounded(step));
            }
            self.remove(old.entity);
        }
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.members.push(member);
            self.members.len() as u32 - 1
        });
        self.members[slot as usize] = member;
        let index = entity.index_u32() as usize;
        self.by_entity.resize(self.by_entity.len().max(index + 1), NO_SLOT);
        self.by_entity[index] = slot;
        self.by_id.insert(id, slot);
        self.forest.insert(slot, member.tree, sphere, rounded(step));
    }

    /// Moves a living entity, if it is in the index.
    #[inline]
    pub(super) fn move_to(&mut self, entity: Entity, centre: Position) {
        if let Some(slot) = self.slot_at(entity) {
            self.forest.move_to(slot, centre, || self.members[slot as usize].tree);
        }
    }

    pub(super) fn remove(&mut self, entity: Entity) {
        let Some(slot) = self.slot_at(entity).filter(|slot| self.member(*slot).entity == entity)
        else {
            return;
        };
        // After a restore, its id may have another entity already.
        let id = self.member(slot).id;
        if self.by_id.get(&id) == Some(&slot) {
            self.by_id.remove(&id);
        }
        self.by_entity[entity.index_u32() as usize] = NO_SLOT;
        self.free_slots.push(slot);
        self.forest.remove(slot);
    }
}
