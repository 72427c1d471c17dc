//! The world before its first tick.

use std::sync::Arc;

use bevy_ecs::prelude::*;

use crate::Error;
use crate::format::toml_text;
use crate::sim::{Clock, Files, Id, Ids, Notice, Report};

/// How many ticks a scenario without `ticks` runs, as its sections ask, or the error that says why it
/// needs `ticks`.
pub(crate) type NaturalLength = Result<Option<u64>, Error>;

/// Fills a world before its first tick. Ids count up from 1 in the order of spawning.
pub struct Setup<'w> {
    pub(super) world: &'w mut World,
    pub(super) spawned: u64,
    /// Whether the entities of `[[spawn]]` are left out.
    pub(super) skips_spawns: bool,
    pub(crate) natural_length: NaturalLength,
}

impl<'w> Setup<'w> {
    pub(crate) fn new(world: &'w mut World) -> Self {
        Self { world, spawned: 0, skips_spawns: false, natural_length: Ok(None) }
    }

    /// The world so far.
    pub fn world(&self) -> &World {
        self.world
    }

    /// The world so far, for changing resources. Spawn through [`spawn`](Self::spawn), which gives ids.
    pub fn world_mut(&mut self) -> &mut World {
        self.world
    }

    /// The seed and the tick length.
    pub fn clock(&self) -> &Clock {
        self.world.resource()
    }

    /// Spawns an entity.
    pub fn spawn(&mut self, bundle: impl Bundle) -> Id {
        self.spawned += 1;
        let id = Id::nth(self.spawned);
        self.world.spawn((id, bundle));
        id
    }

    /// Gives more components to an entity that has been spawned.
    pub fn insert(&mut self, id: Id, bundle: impl Bundle) -> Result<(), Error> {
        let entity = self.world.resource::<Ids>().living(id).map_err(Error::input)?;
        self.world.entity_mut(entity).insert(bundle);
        Ok(())
    }

    /// Sets a resource. One that is not registered must never change afterwards.
    pub fn insert_resource(&mut self, resource: impl Resource) {
        self.world.insert_resource(resource);
    }

    /// Reads a file of at most `limit_bytes`. Recordings hold it.
    pub fn read_file(&mut self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, Error> {
        self.world.resource::<Files>().read(path, limit_bytes)
    }

    /// Reads a text file, of at most the size of a scenario and in its encodings. Recordings hold it.
    pub fn read_text(&mut self, path: &str) -> Result<String, Error> {
        let bytes = self.read_file(path, toml_text::MAX_BYTES)?;
        toml_text::text(&bytes).map_err(|error| error.in_file(path))
    }

    /// Lets scenarios use the name of an entity that a system will spawn.
    pub fn promise_name(&mut self, name: impl Into<String>) {
        self.world.resource_mut::<Ids>().promise(name.into());
    }

    /// Tells the user something.
    pub fn notice(&mut self, notice: Notice) {
        self.world.resource_mut::<Report>().notice(notice);
    }

    /// Makes a scenario without `ticks` run at least this long.
    pub(crate) fn last_at_least(&mut self, ticks: Result<u64, Error>) {
        if let Ok(longest) = self.natural_length {
            self.natural_length = ticks.map(|ticks| longest.max(Some(ticks)));
        }
    }
}

/// The id of the existing entity with this name. The error suggests a similar name.
pub(crate) fn resolve_now(world: &World, name: &str) -> Result<u128, Error> {
    let ids = world.resource::<Ids>();
    ids.resolve(name).map_err(|missing| ids.resolve_ahead(name).err().unwrap_or(missing))
}
