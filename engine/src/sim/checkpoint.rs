//! Going back in memory.

use std::any::TypeId;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use foldhash::HashSet;

use super::column::Captured;
use super::{Clock, Id, Ids, Layout, Name, Simulation};
use crate::Error;

/// A copy of a simulation's state, to [`restore`](Simulation::restore). Clones share it.
#[derive(Clone)]
pub struct Checkpoint {
    pub(super) clock: Clock,
    pub(super) ids: Arc<[Id]>,
    /// The components, then the resources.
    pub(super) parts: Arc<[(&'static str, TypeId, Box<dyn Captured>)]>,
}

impl Checkpoint {
    /// The tick at which it was taken.
    pub fn tick(&self) -> u64 {
        self.clock.tick()
    }
}

impl Simulation {
    /// Copies the state. It fails only after a failed tick.
    pub fn checkpoint(&self) -> Result<Checkpoint, Error> {
        self.check_whole()?;
        let parts = self.registry.parts().skip(1);
        let parts = parts.map(|(name, part)| (name, part.type_id, (part.capture)(&self.world)));
        let ids = self.ids().all().into();
        Ok(Checkpoint { clock: self.clock().clone(), ids, parts: parts.collect() })
    }

    /// Goes to the state of `checkpoint`, which must come from the same game with the same seed
    /// and tick length. Queued commands are dropped.
    ///
    /// An entity that exists in both states keeps its `Entity` and its unregistered components.
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<(), Error> {
        let ours = self.registry.parts().skip(1).map(|(_, part)| part.type_id);
        if !ours.eq(checkpoint.parts.iter().map(|(_, type_id, _)| *type_id)) {
            return Err(Error::input("the checkpoint comes from another game"));
        }
        let (ours, theirs) = (self.clock(), &checkpoint.clock);
        if ours.seed() != theirs.seed() {
            return Err(Error::input("the state comes from a world with another seed"));
        }
        if ours.tick_length() != theirs.tick_length() {
            let (ours, theirs) = (ours.tick_length(), theirs.tick_length());
            return Err(Error::input(format_args!("the state has ticks of {theirs}, not {ours}")));
        }
        self.abandon_tick();
        let world = &mut self.world;
        match_entities(world, &checkpoint.ids);
        // Hooks write to what was registered before their component, and to resources. Those go
        // last, which undoes it.
        let (components, resources) = checkpoint.parts.split_at(self.registry.components().len());
        components.iter().rev().for_each(|(_, _, part)| part.write(world));
        world.flush();
        components.iter().for_each(|(_, _, part)| part.prune(world));
        resources.iter().for_each(|(_, _, part)| part.write(world));
        // A fault here is left from the failed tick that is being undone.
        drop(Layout::audit(world, &self.registry));
        self.resume()
    }
}

/// Leaves exactly the entities `wanted`, without names, which may be about to change hands.
fn match_entities(world: &mut World, wanted: &[Id]) {
    let mut missing: HashSet<Id> = wanted.iter().copied().collect();
    let mut present = world.query::<(Entity, &Id, Has<Name>)>();
    let present: Vec<_> = present.iter(world).map(|(e, id, named)| (e, *id, named)).collect();
    for (entity, id, named) in present {
        let is_indexed = world.resource::<Ids>().entity(id) == Some(entity);
        let Ok(mut entity) = world.get_entity_mut(entity) else { continue };
        if !(is_indexed && missing.remove(&id)) {
            entity.despawn();
        } else if named {
            entity.remove::<Name>();
        }
    }
    let ids = world.resource::<Ids>();
    let absent: Vec<Id> = wanted.iter().copied().filter(|id| ids.entity(*id).is_none()).collect();
    world.spawn_batch(absent);
}
