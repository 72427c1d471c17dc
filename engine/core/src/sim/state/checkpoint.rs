//! Checkpoints: in-memory copies of the state, and restoring them.

use std::sync::{Arc, PoisonError};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::world::WorldId;

use super::column_snapshot::ColumnSnapshot;
use super::manifest::EntityManifest;
use crate::Error;
use crate::sim::{Clock, Id, Ids, Name, Simulation, StructuralChanges};

/// A copy of a simulation's state, to [`restore`](Simulation::restore). Clones share it.
#[derive(Clone)]
pub struct Checkpoint {
    pub(crate) clock: Clock,
    pub(crate) manifest: Arc<EntityManifest>,
    /// The components, then the resources.
    pub(crate) parts: Arc<[Box<dyn ColumnSnapshot>]>,
    pub(crate) taken: Tick,
}

impl Checkpoint {
    /// The tick at which it was taken.
    pub fn tick(&self) -> u64 {
        self.clock.tick()
    }
}

impl Simulation {
    fn layout(&self) -> Option<(WorldId, u64)> {
        Some((self.world.id(), self.world.resource::<StructuralChanges>().version()))
    }

    pub(crate) fn manifest(&self) -> Arc<EntityManifest> {
        let mut cached = self.manifest.lock().unwrap_or_else(PoisonError::into_inner);
        cached.take_if(|manifest| manifest.layout != self.layout());
        let manifest = cached.get_or_insert_with(|| {
            let parts = self.registry.parts().skip(1);
            let holders = parts.map(|(_, part)| (part.type_id, (part.holders)(&self.world)));
            let layout = self.layout();
            let ids = self.ids().all();
            Arc::new(EntityManifest { layout, ids, holders: holders.collect() })
        });
        manifest.clone()
    }

    /// Copies the state. It fails only after a failed tick.
    pub fn checkpoint(&self) -> Result<Checkpoint, Error> {
        self.check_not_poisoned()?;
        let manifest = self.manifest();
        let parts = self.registry.parts().skip(1).zip(&manifest.holders);
        let parts = parts.map(|((_, part), (_, ids))| (part.capture)(&self.world, ids.len()));
        let parts = parts.collect();
        let taken = self.world.read_change_tick();
        Ok(Checkpoint { clock: self.clock().clone(), manifest, parts, taken })
    }

    /// Goes to the state of `checkpoint`, which must come from the same game with the same seed
    /// and tick length. Queued commands are dropped.
    ///
    /// An entity that exists in both states keeps its `Entity` and its unregistered components.
    /// If no entity or component has come or gone since, this only copies columns.
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<(), Error> {
        let ours = self.registry.parts().skip(1).map(|(_, part)| part.type_id);
        if !ours.eq(checkpoint.manifest.holders.iter().map(|(type_id, _)| *type_id)) {
            return Err(Error::input("the checkpoint comes from another game"));
        }
        self.check_clock(&checkpoint.clock)?;
        self.abandon_tick();
        let is_in_place = checkpoint.manifest.layout == self.layout()
            && checkpoint
                .parts
                .iter()
                .all(|part| part.overwrite(&mut self.world, checkpoint.taken));
        if !is_in_place {
            self.rebuild(checkpoint);
        }
        // A fault here is left from the failed tick that is being undone.
        drop(self.registry.audit(&mut self.world));
        self.resume()
    }

    /// Refuses a state whose world has another seed or tick length.
    pub(crate) fn check_clock(&self, theirs: &Clock) -> Result<(), Error> {
        let ours = self.clock();
        if ours.seed() != theirs.seed() {
            return Err(Error::input("the state comes from a world with another seed"));
        }
        if ours.tick_length() != theirs.tick_length() {
            let ours = ours.tick_length();
            let theirs = theirs.tick_length();
            return Err(Error::input(format_args!("the state has ticks of {theirs}, not {ours}")));
        }
        Ok(())
    }

    pub(crate) fn rebuild(&mut self, checkpoint: &Checkpoint) {
        let world = &mut self.world;
        world.resource_mut::<StructuralChanges>().is_rebuilding = true;
        let absent = despawn_others(world, &checkpoint.manifest.ids);
        world.spawn_batch(absent);
        let parts: Vec<_> = checkpoint.parts.iter().zip(&checkpoint.manifest.holders).collect();
        let (components, resources) = parts.split_at(self.registry.components().len());
        // A hook may write to components that were registered before its own, and to resources. Writing
        // those last undoes the hooks' changes.
        components.iter().rev().for_each(|(part, (_, ids))| part.write(ids, world));
        world.flush();
        components.iter().for_each(|(part, (_, ids))| part.prune(ids, world));
        world.resource_mut::<StructuralChanges>().is_rebuilding = false;
        resources.iter().for_each(|(part, (_, ids))| part.write(ids, world));
    }
}

/// Despawns every entity that is not in the sorted list `wanted`, and returns the wanted ids that are
/// absent. The entities that stay lose their names, which may be about to go to others.
pub(crate) fn despawn_others(world: &mut World, wanted: &[Id]) -> Vec<Id> {
    let mut present = world.query::<(Entity, &Id, Has<Name>)>();
    let ids = world.resource::<Ids>();
    let mut next = 0;
    let mut changes = Vec::new();
    for (entity, id, is_named) in present.iter(world) {
        // Entities are often stored in the order of their ids, which saves a search.
        let place = if wanted.get(next) == Some(id) { Ok(next) } else { wanted.binary_search(id) };
        next = place.map_or(next, |place| place + 1);
        let stays = place.is_ok() && ids.entity(*id) == Some(entity);
        if !stays || is_named {
            changes.push((entity, stays));
        }
    }
    for (entity, stays) in changes {
        let Ok(mut entity) = world.get_entity_mut(entity) else { continue };
        if stays {
            entity.remove::<Name>();
        } else {
            entity.despawn();
        }
    }
    let ids = world.resource::<Ids>();
    wanted.iter().copied().filter(|id| ids.entity(*id).is_none()).collect()
}
