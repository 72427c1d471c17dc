//! Filling the starting world from the tables of a scenario.

use std::any::Any;

use serde::de::DeserializeOwned;

use super::setup::resolve_now;
use crate::Error;
use crate::format::Value;
use crate::format::decode::Decoder;
use crate::sim::entity::blueprint::{Blueprint, checked_name};
use crate::sim::entity::id::check_room;
use crate::sim::{Id, Ids, Registry, Setup, check_spawned, spawned_names};

impl Setup<'_> {
    /// Spawns what a `[[spawn]]` table would.
    pub(crate) fn spawn_table(&mut self, spawn: &Value) -> Result<Vec<Id>, Error> {
        let ids = self.reserve(spawn)?;
        self.fill(spawn, &ids)?;
        check_spawned(self.world, &ids)?;
        Ok(ids)
    }

    /// Makes the entities of `spawn` with nothing but their names, so that others can refer to
    /// them.
    pub(crate) fn reserve(&mut self, spawn: &Value) -> Result<Vec<Id>, Error> {
        let names = spawned_names(spawn)?;
        check_room(self.world.resource::<Ids>().count(), names.len())?;
        let reserve = |name: Option<String>| {
            let Some(name) = name else { return Ok(self.spawn(())) };
            crate::sim::Reserved::check_free(self.world, &name)
                .map_err(|error| error.under("name"))?;
            Ok(self.spawn(checked_name(&name, self.world)?))
        };
        names.map(reserve).collect()
    }

    /// Uses up the ids of `spawn`, and keeps its names known to the other sections. A section may add to an entity
    /// that it names, so one that has a name and no count is still made.
    pub(super) fn skip(&mut self, spawn: &Value) -> Result<(), Error> {
        let name = spawn.get("name").map(Value::decode::<String>).transpose()?;
        if name.is_some() && spawn.get("count").is_none() {
            return self.reserve(spawn).map(drop);
        }
        let first = self.spawned + 1;
        self.spawned += spawned_names(spawn)?.len() as u64;
        let skipped = &mut self.world.resource_mut::<Ids>().skipped;
        skipped.extend(name.map(|name| (name, first..self.spawned + 1)));
        Ok(())
    }

    pub(crate) fn fill(&mut self, spawn: &Value, ids: &[Id]) -> Result<(), Error> {
        let resolve = |name: &str| resolve_now(self.world, name);
        let blueprint = Blueprint::read(spawn, self.world, &resolve)?;
        for &id in ids {
            if let Some(entity) = self.world.resource::<Ids>().entity(id) {
                blueprint.fill(&mut self.world.entity_mut(entity))?;
            }
        }
        Ok(())
    }

    pub(crate) fn decode<T: DeserializeOwned + 'static>(&self, value: &Value) -> Result<T, Error> {
        let decoded = T::deserialize(Decoder::new(value, &|name| resolve_now(self.world, name)))?;
        Registry::of(self.world).validate(&decoded as &dyn Any, self.world)?;
        Ok(decoded)
    }
}
