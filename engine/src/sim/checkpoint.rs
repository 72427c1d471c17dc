//! Going back in memory.

use std::any::TypeId;
use std::sync::{Arc, PoisonError};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::world::WorldId;

use super::captured::Captured;
use super::{Clock, Id, Ids, Layout, Name, Simulation};
use crate::Error;

/// A copy of a simulation's state, to [`restore`](Simulation::restore). Clones share it.
#[derive(Clone)]
pub struct Checkpoint {
    pub(super) clock: Clock,
    pub(super) roster: Arc<Roster>,
    /// The components, then the resources.
    pub(super) parts: Arc<[Box<dyn Captured>]>,
    pub(super) taken: Tick,
}

/// Counts restores, so that an invariant which compares ticks can tell one history from another.
#[derive(Resource, Default)]
pub(crate) struct Restores(pub(crate) u64);

impl Restores {
    /// Two moments are neighbours in one history if they differ only in that the tick is one more.
    pub(crate) fn moment(world: &World) -> u128 {
        u128::from(world.resource::<Self>().0) << 65 | u128::from(world.resource::<Clock>().tick())
    }
}

/// Which entities there are and what each has. Checkpoints share it for as long as that holds.
pub(super) struct Roster {
    /// The world, and the version of its layout, whose storage order this is.
    pub(super) layout: Option<(WorldId, u64)>,
    /// In order.
    pub(super) ids: Vec<Id>,
    pub(super) holders: Vec<(TypeId, Vec<Id>)>,
}

impl Checkpoint {
    /// The tick at which it was taken.
    pub fn tick(&self) -> u64 {
        self.clock.tick()
    }
}

impl Simulation {
    fn layout(&self) -> Option<(WorldId, u64)> {
        Some((self.world.id(), self.world.resource::<Layout>().version()))
    }

    pub(super) fn roster(&self) -> Arc<Roster> {
        let mut cached = self.roster.lock().unwrap_or_else(PoisonError::into_inner);
        cached.take_if(|roster| roster.layout != self.layout());
        let roster = cached.get_or_insert_with(|| {
            let parts = self.registry.parts().skip(1);
            let holders = parts.map(|(_, part)| (part.type_id, (part.holders)(&self.world)));
            let (layout, ids) = (self.layout(), self.ids().all());
            Arc::new(Roster { layout, ids, holders: holders.collect() })
        });
        roster.clone()
    }

    /// Copies the state. It fails only after a failed tick.
    pub fn checkpoint(&self) -> Result<Checkpoint, Error> {
        self.check_whole()?;
        let roster = self.roster();
        let parts = self.registry.parts().skip(1).zip(&roster.holders);
        let parts = parts.map(|((_, part), (_, ids))| (part.capture)(&self.world, ids.len()));
        let (parts, taken) = (parts.collect(), self.world.read_change_tick());
        Ok(Checkpoint { clock: self.clock().clone(), roster, parts, taken })
    }

    /// Goes to the state of `checkpoint`, which must come from the same game with the same seed
    /// and tick length. Queued commands are dropped.
    ///
    /// An entity that exists in both states keeps its `Entity` and its unregistered components.
    /// If no entity or component has come or gone since, this only copies columns.
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<(), Error> {
        let ours = self.registry.parts().skip(1).map(|(_, part)| part.type_id);
        if !ours.eq(checkpoint.roster.holders.iter().map(|(type_id, _)| *type_id)) {
            return Err(Error::input("the checkpoint comes from another game"));
        }
        self.check_clock(&checkpoint.clock)?;
        self.abandon_tick();
        let is_in_place = checkpoint.roster.layout == self.layout()
            && checkpoint
                .parts
                .iter()
                .all(|part| part.overwrite(&mut self.world, checkpoint.taken));
        if !is_in_place {
            self.rebuild(checkpoint);
        }
        // A fault here is left from the failed tick that is being undone.
        drop(Layout::audit(&mut self.world, &self.registry));
        self.resume()
    }

    /// Refuses a state whose world has another seed or tick length.
    pub(super) fn check_clock(&self, theirs: &Clock) -> Result<(), Error> {
        let ours = self.clock();
        if ours.seed() != theirs.seed() {
            return Err(Error::input("the state comes from a world with another seed"));
        }
        if ours.tick_length() != theirs.tick_length() {
            let (ours, theirs) = (ours.tick_length(), theirs.tick_length());
            return Err(Error::input(format_args!("the state has ticks of {theirs}, not {ours}")));
        }
        Ok(())
    }

    pub(super) fn rebuild(&mut self, checkpoint: &Checkpoint) {
        let world = &mut self.world;
        world.resource_mut::<Layout>().is_rebuilding = true;
        let absent = despawn_others(world, &checkpoint.roster.ids);
        world.spawn_batch(absent);
        let parts: Vec<_> = checkpoint.parts.iter().zip(&checkpoint.roster.holders).collect();
        let (components, resources) = parts.split_at(self.registry.components().len());
        // Hooks write to what was registered before their component, and to resources. Those go
        // last, which undoes it.
        components.iter().rev().for_each(|(part, (_, ids))| part.write(ids, world));
        world.flush();
        components.iter().for_each(|(part, (_, ids))| part.prune(ids, world));
        world.resource_mut::<Layout>().is_rebuilding = false;
        resources.iter().for_each(|(part, (_, ids))| part.write(ids, world));
    }
}

/// Leaves only the entities `wanted`, which are in order, and returns those that are absent.
/// They are left without names, which may be about to change hands.
pub(super) fn despawn_others(world: &mut World, wanted: &[Id]) -> Vec<Id> {
    let mut present = world.query::<(Entity, &Id, Has<Name>)>();
    let ids = world.resource::<Ids>();
    let mut next = 0;
    let mut changes = Vec::new();
    for (entity, id, is_named) in present.iter(world) {
        // Entities are often stored in the order of their ids, which saves a search.
        let place = if wanted.get(next) == Some(id) { Ok(next) } else { wanted.binary_search(id) };
        next = place.map_or(next, |place| place + 1);
        let stays = place.is_ok() && ids.entity(*id) == Some(entity);
        changes.extend((!stays || is_named).then_some((entity, stays)));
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
