//! The registration that a feature needs beyond what most games do. `docs/extending.md` is its guide.

use std::any::{TypeId, type_name};

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::format::Value;
use crate::sim::state::history::WrittenType;
use crate::sim::state::registry::SectionExtension;
use crate::sim::{Game, Id, Kind, Setup, State, Trace};

impl Game {
    /// Runs `register`, whose commands then count as a library's and not as the game's own.
    /// `explore` gives half of its draws to the game's own, however many the libraries have.
    ///
    /// Only here may a name start with `farwater_`. That prefix is for Farwater's own crates.
    pub fn library(&mut self, register: impl FnOnce(&mut Game)) -> &mut Self {
        let was_in_library = std::mem::replace(&mut self.is_in_library, true);
        let was_predicted = std::mem::replace(&mut self.is_predicted, false);
        register(self);
        self.is_in_library = was_in_library;
        self.is_predicted = was_predicted;
        self
    }

    /// Adds a [resource](Self::resource) that scenarios cannot write and snapshots do not show.
    pub fn internal_resource<T: Resource + State>(&mut self, name: &'static str) -> &mut Self {
        self.resource::<T>(name).read_only::<T>().trace(name, Trace::Never)
    }

    /// Adds an [internal resource](Self::internal_resource) that is saved and checkpointed, but not hashed.
    ///
    /// It is for a solver's memory, which is large, changes on every tick, and shows any difference in other state.
    pub fn unhashed_resource<T: Resource + State>(&mut self, name: &'static str) -> &mut Self {
        self.internal_resource::<T>(name);
        if let Some(resource) = self.registry.resources.last_mut() {
            resource.part.leave_out_of_hash();
        }
        self
    }

    /// Adds a [cache](Self::cache) that has no default.
    pub fn insert_cache<T: Resource>(&mut self, cache: T) -> &mut Self {
        self.world.insert_resource(cache);
        self.cache_component::<T>()
    }

    /// A [cache](Self::cache) that registration fills, such as a feature's own list of hooks. It is
    /// added if it is not there.
    pub fn cache_mut<T: Resource<Mutability = Mutable> + Default>(&mut self) -> &mut T {
        self.cache::<T>().world.resource_mut::<T>().into_inner()
    }

    /// Declares a cache that holds what it has read from the [`Archive`](crate::sim::Archive).
    ///
    /// A recording embeds only the blobs that are read while it runs. So when one begins,
    /// `read_again` must read every blob that the cache still holds, or drop it from the cache.
    pub fn archive_cache(&mut self, read_again: fn(&World)) -> &mut Self {
        self.registry.archive_caches.push(read_again);
        self
    }

    /// Runs `prepare` once every section has been loaded, and before the scenario's spawns get their
    /// components.
    pub fn on_setup(
        &mut self,
        prepare: impl Fn(&mut Setup) -> Result<(), Error> + Send + Sync + 'static,
    ) -> &mut Self {
        self.registry.preparations.push(Box::new(prepare));
        self
    }

    /// Calls `hook` with the entities that have just come back from the archive or arrived from
    /// another area, so that a cache knows of them on that very tick.
    pub fn on_arrival(&mut self, hook: fn(&mut World, &[Id])) -> &mut Self {
        self.registry.arrival_hooks.push(hook);
        self
    }

    /// Makes [`Simulation::is_ready`](crate::sim::Simulation::is_ready) false whenever `is_late` says
    /// that the next tick would wait for a [job](crate::sim::Job).
    pub fn waits_while(&mut self, is_late: fn(&World) -> bool) -> &mut Self {
        self.registry.waits.push(is_late);
        self
    }

    /// Adds the fields of the struct `T` to the keys of another feature's [section](Self::section).
    ///
    /// `load` runs straight after the section's own, whether or not any of these keys is given. In a
    /// game that lacks the section, it never runs.
    pub fn extend_section<T: DeserializeOwned + 'static>(
        &mut self,
        name: &'static str,
        load: impl Fn(T, &mut Setup) -> Result<(), Error> + Send + Sync + 'static,
    ) -> &mut Self {
        let load = move |value: &Value, setup: &mut Setup| load(setup.decode(value)?, setup);
        let written = WrittenType::new::<T>(Kind::Section, name);
        self.registry.section_extensions.push(SectionExtension { written, load: Box::new(load) });
        self
    }

    /// Gives every entity that is spawned from a table this component, written or not.
    pub fn spawn_default<T: Component + Default>(&mut self) -> &mut Self {
        self.registry.spawn_defaults.push(|entity| _ = entity.insert(T::default()));
        self
    }

    /// Lets `admit` finish or refuse each entity from a table as soon as it has its components.
    pub fn admit_spawned(
        &mut self,
        admit: fn(&mut EntityWorldMut) -> Result<(), Error>,
    ) -> &mut Self {
        self.registry.admissions.push(admit);
        self
    }

    /// Checks each entity from a table once all that are spawned with it have their components.
    pub fn validate_spawned(
        &mut self,
        check: fn(EntityRef, &World) -> Result<(), Error>,
    ) -> &mut Self {
        self.registry.spawn_checks.push(check);
        self
    }

    /// Calls `finish` after each batch of commands: those from outside on one tick, or those that one system
    /// has given. A feature can then write once what many commands have changed.
    ///
    /// Nothing but command handlers runs in between. The checks end a batch after every command from
    /// outside, so where batches end must not change the state. An error fails the tick.
    pub fn after_commands(&mut self, finish: fn(&mut World) -> Result<(), Error>) -> &mut Self {
        self.registry.batch_hooks.push(finish);
        self
    }

    /// The name of a component, a command or an event. To ask before it has one is a
    /// [registration error](Self::registration_error).
    pub fn name_of<T: 'static>(&mut self) -> Option<&'static str> {
        let registry = &self.registry;
        let components = registry.components().iter().map(|it| (it.part.type_id, it.name));
        let events = registry.events.iter().map(|it| (it.type_id, it.name));
        let commands = registry.commands.iter().map(|it| (it.type_id, it.name));
        let mut all = components.chain(events).chain(commands);
        let name = all.find(|(type_id, _)| *type_id == TypeId::of::<T>()).map(|(_, name)| name);
        if name.is_none() {
            self.registration_error(format!("`{}` must be registered first", type_name::<T>()));
        }
        name
    }
}
