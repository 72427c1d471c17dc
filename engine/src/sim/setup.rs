//! The world before its first tick.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use serde::de::DeserializeOwned;

use super::blueprint::{Blueprint, check_room, check_spawned, checked_name, spawned_names};
use super::registry::Registry;
use super::{Clock, Files, Id, Ids, Notice, Report};
use crate::Error;
use crate::format::Value;
use crate::format::decode::Decoder;

/// How long a scenario without `ticks` runs, or why it must say.
pub(super) type NaturalLength = Result<Option<u64>, Error>;

/// What stored state rests on beside the seed, such as a generator's version. A store or a save
/// opens only with the same.
#[derive(Resource, Default)]
pub(crate) struct Stamps(pub(crate) BTreeMap<String, String>);

impl Stamps {
    /// Refuses the stamps of a `file`, such as a save, unless this world has each of them.
    pub(crate) fn check<'a>(
        &self,
        file: &str,
        stamps: impl IntoIterator<Item = [&'a str; 2]>,
    ) -> Result<(), Error> {
        for [what, theirs] in stamps {
            let ours = self.0.get(what).map_or("none", String::as_str);
            if ours != theirs {
                let cause = format!("the {file}'s {what} is {theirs}, not {ours}");
                return Err(Error::input(cause));
            }
        }
        Ok(())
    }
}

/// Fills a world before its first tick. Ids count up from 1 in the order of spawning.
pub struct Setup<'w> {
    world: &'w mut World,
    spawned: u64,
    pub(super) natural_length: NaturalLength,
}

impl<'w> Setup<'w> {
    pub(super) fn new(world: &'w mut World) -> Self {
        Self { world, spawned: 0, natural_length: Ok(None) }
    }

    /// The world so far.
    pub fn world(&self) -> &World {
        self.world
    }

    pub(crate) fn world_mut(&mut self) -> &mut World {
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

    /// Spawns what a `[[spawn]]` table would.
    pub(crate) fn spawn_table(&mut self, spawn: &Value) -> Result<Vec<Id>, Error> {
        let ids = self.reserve(spawn)?;
        self.fill(spawn, &ids)?;
        check_spawned(self.world, &ids)?;
        Ok(ids)
    }

    /// Makes the entities of `spawn` with nothing but their names, so that others can refer to
    /// them.
    pub(super) fn reserve(&mut self, spawn: &Value) -> Result<Vec<Id>, Error> {
        let names = spawned_names(spawn)?;
        check_room(self.world.resource::<Ids>().count(), names.len())?;
        let reserve = |name: Option<String>| {
            let Some(name) = name else { return Ok(self.spawn(())) };
            super::Reserved::check_free(self.world, &name).map_err(|error| error.under("name"))?;
            Ok(self.spawn(checked_name(&name, self.world)?))
        };
        names.map(reserve).collect()
    }

    pub(super) fn fill(&mut self, spawn: &Value, ids: &[Id]) -> Result<(), Error> {
        let resolve = |name: &str| resolve_now(self.world, name);
        let blueprint = Blueprint::read(spawn, self.world, &resolve)?;
        for &id in ids {
            if let Some(entity) = self.world.resource::<Ids>().entity(id) {
                blueprint.fill(&mut self.world.entity_mut(entity))?;
            }
        }
        Ok(())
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

    pub(super) fn decode<T: DeserializeOwned + 'static>(&self, value: &Value) -> Result<T, Error> {
        let decoded = T::deserialize(Decoder::new(value, &|name| resolve_now(self.world, name)))?;
        Registry::of(self.world).validate(&decoded as &dyn Any, self.world)?;
        Ok(decoded)
    }
}

/// The id of an entity that exists, or a suggestion.
pub(super) fn resolve_now(world: &World, name: &str) -> Result<u128, Error> {
    let ids = world.resource::<Ids>();
    ids.resolve(name).map_err(|missing| ids.resolve_ahead(name).err().unwrap_or(missing))
}
