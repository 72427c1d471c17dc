//! Which bodies are asleep, and which the engine's motion must pass over.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::sim::Id;
use farwater_core::space::SkipsMotion;
use fixedbitset::FixedBitSet;

use crate::island::Memory;
use crate::scene::{Restores, Scene, Slot};
use crate::terrain::Terrain;

/// A cache of what the [`Memory`] says of each slot of the [`Scene`].
#[derive(Resource, Default)]
pub(crate) struct Activity {
    sleeping: FixedBitSet,
    /// For a sleeping body, the key of its island.
    islands: Vec<Id>,
    /// The sleeping islands that may have been disturbed.
    suspects: BTreeSet<Id>,
    /// The bodies that the solver has moved in this tick.
    solved: FixedBitSet,
    /// The bodies that have [`SkipsMotion`].
    pub(super) marked: FixedBitSet,
    /// The restore that it is up to date with.
    seen: Option<Restores>,
}

impl Activity {
    pub(super) fn is_asleep(&self, slot: Slot) -> bool {
        self.sleeping.contains(slot)
    }

    /// Forgets the solids that have gone.
    pub(super) fn release_emptied(&mut self, scene: &mut Scene, commands: &mut Commands) {
        self.islands.resize(scene.slots(), Id::default());
        for set in [&mut self.sleeping, &mut self.solved, &mut self.marked] {
            set.grow(scene.slots());
        }
        for (slot, entity) in std::mem::take(&mut scene.emptied) {
            self.suspect(slot);
            self.sleeping.remove(slot);
            if let Some(entity) = entity.filter(|_| self.marked.contains(slot)) {
                commands.entity(entity).try_remove::<SkipsMotion>();
            }
            self.marked.remove(slot);
        }
    }

    fn suspect(&mut self, slot: Slot) {
        if self.is_asleep(slot) {
            self.suspects.insert(self.islands[slot]);
        }
    }

    /// Wakes each sleeping island that has been disturbed.
    pub(super) fn wake(
        &mut self,
        scene: &Scene,
        memory: &mut Memory,
        terrain: Terrain,
        restores: Restores,
    ) -> Result<(), Error> {
        if self.seen.replace(restores) != Some(restores) {
            self.sleeping.clear();
            self.suspects = memory.sleeping.keys().copied().collect();
        } else if !memory.sleeping.is_empty() {
            for slot in scene.changed.ones() {
                let Some(solid) = scene.get(slot) else { continue };
                self.suspect(slot);
                let near =
                    scene.broad_phase.neighbours(slot, |_| true).chain(scene.joint_partners(solid));
                near.for_each(|other| self.suspect(other));
            }
        }
        for key in std::mem::take(&mut self.suspects) {
            let Some(island) = memory.sleeping.get(&key) else { continue };
            let slots = Vec::from_iter(island.members().filter_map(|id| scene.slot_of(id)));
            if island.is_undisturbed(scene, terrain)? {
                self.put_to_sleep(&slots, key);
            } else {
                slots.into_iter().for_each(|slot| self.sleeping.remove(slot));
                memory.awake.extend(memory.sleeping.remove(&key));
            }
        }
        Ok(())
    }

    fn put_to_sleep(&mut self, members: &[Slot], key: Id) {
        for &slot in members {
            self.sleeping.insert(slot);
            self.islands[slot] = key;
        }
    }

    /// Notes an island that has just fallen asleep. It is looked at once more, where it has come to rest.
    pub(super) fn note_asleep(&mut self, members: &[Slot], key: Id) {
        self.put_to_sleep(members, key);
        self.suspects.insert(key);
    }

    pub(super) fn note_solved(&mut self, slot: Slot) {
        self.solved.insert(slot);
    }

    /// Has the engine's motion pass over the bodies that are solved or asleep, and no others.
    pub(super) fn mark_moved(&mut self, scene: &Scene, commands: &mut Commands) {
        self.solved.union_with(&self.sleeping);
        for slot in self.solved.symmetric_difference(&self.marked) {
            let Some(entity) = scene[slot].entity else { continue };
            if self.solved.contains(slot) {
                commands.entity(entity).insert(SkipsMotion);
            } else {
                commands.entity(entity).remove::<SkipsMotion>();
            }
        }
        std::mem::swap(&mut self.solved, &mut self.marked);
        self.solved.clear();
    }
}
