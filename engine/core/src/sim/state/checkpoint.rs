//! Checkpoints: in-memory copies of the state, and restoring them.

use std::sync::{Arc, PoisonError};

use bevy_ecs::change_detection::Tick;

use super::column_snapshot::ColumnSnapshot;
use super::manifest::EntityManifest;
use super::restore::Restore;
use crate::Error;
use crate::sim::{Clock, Simulation, StructuralChanges};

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
    fn manifest(&self) -> Arc<EntityManifest> {
        let mut manifests = self.manifests.lock().unwrap_or_else(PoisonError::into_inner);
        manifests.current(&self.world, &self.registry)
    }

    /// Copies the state. It fails only after a failed tick.
    pub fn checkpoint(&self) -> Result<Checkpoint, Error> {
        self.check_not_poisoned()?;
        let manifest = self.manifest();
        let parts = self.registry.parts().skip(1).zip(&manifest.holders);
        let parts = parts
            .map(|((_, part), (_, holders))| (part.capture)(&self.world, manifest.count(holders)));
        let parts = parts.collect();
        let taken = self.world.read_change_tick();
        Ok(Checkpoint { clock: self.clock().clone(), manifest, parts, taken })
    }

    /// Goes to the state of `checkpoint`, which must come from the same game with the same seed
    /// and tick length. Queued commands are dropped.
    ///
    /// An entity that exists in both states keeps its `Entity` and its unregistered components.
    /// This copies columns, and beyond that costs only as much as has been spawned, despawned,
    /// inserted or removed since. Components in sparse sets, and all of another simulation's checkpoint,
    /// are inserted again one by one.
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<(), Error> {
        let ours = self.registry.parts().skip(1).map(|(_, part)| part.type_id);
        if !ours.eq(checkpoint.manifest.holders.iter().map(|(type_id, _)| *type_id)) {
            return Err(Error::input("the checkpoint comes from another game"));
        }
        self.check_clock(&checkpoint.clock)?;
        self.abandon_tick();
        let EntityManifest { world, version, .. } = *checkpoint.manifest;
        // A failed tick may have left two entities with one id, which only a rebuild sorts out.
        let can_undo = world == self.world.id()
            && self.world.resource::<StructuralChanges>().remembers(version)
            && self.check_not_poisoned().is_ok();
        self.write_state(checkpoint, can_undo);
        // A fault here is left from the failed tick that is being undone.
        drop(self.registry.audit(&mut self.world));
        self.resume()
    }

    /// Refuses a state whose world has another seed or tick length.
    pub(crate) fn check_clock(&self, theirs: &Clock) -> Result<(), Error> {
        let ours = self.clock();
        if ours.seed != theirs.seed {
            return Err(Error::input("the state comes from a world with another seed"));
        }
        if ours.tick_length() != theirs.tick_length() {
            let ours = ours.tick_length();
            let theirs = theirs.tick_length();
            return Err(Error::input(format_args!("the state has ticks of {theirs}, not {ours}")));
        }
        Ok(())
    }

    /// Writes the state of `checkpoint` by inserting every component again.
    pub(crate) fn rebuild(&mut self, checkpoint: &Checkpoint) {
        self.write_state(checkpoint, false);
    }

    fn write_state(&mut self, checkpoint: &Checkpoint, can_undo: bool) {
        let Self { world, registry, manifests, .. } = self;
        let query = &mut manifests.get_mut().unwrap_or_else(PoisonError::into_inner).query;
        world.resource_mut::<StructuralChanges>().is_rebuilding = true;
        let mut restore = Restore { world, registry, checkpoint };
        if !(can_undo && restore.undo(query)) {
            restore.rebuild();
        }
        world.resource_mut::<StructuralChanges>().is_rebuilding = false;
        // A hook may have written to resources, so they come last.
        for resource in &checkpoint.parts[registry.components().len()..] {
            resource.write(&[], world);
        }
    }
}
