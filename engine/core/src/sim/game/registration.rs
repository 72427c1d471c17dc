//! Registration: what exists in a game and what happens in it.

use std::any::{Any, TypeId, type_name};
use std::panic::Location;

use bevy_ecs::prelude::*;
use bevy_ecs::system::BoxedSystem;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::observers::NewObserver;
use crate::Error;
use crate::format::Value;
use crate::format::decode::{Decoder, Resolve};
use crate::format::pattern::check_pattern;
use crate::sim::state::column::{Column, Singleton};
use crate::sim::state::hash::field_sum;
use crate::sim::state::history::WrittenType;
use crate::sim::state::registry::{CommandType, DataFile, EventType, NamedQuery, Registry};
use crate::sim::state::storable::check_storable;
use crate::sim::tick::handlers::Handler;
use crate::sim::tick::message::{MessageType, Undelivered};
use crate::sim::tick::runner::Runner;
use crate::sim::tick::schedule::{Access, SystemGraphs};
use crate::sim::{
    Edit, Events, Ids, Kind, Payload, Probe, Refusal, Sent, Setup, State, StateComponent, Trace,
};

/// The sections that every game has.
pub(crate) const CORE_SECTIONS: [&str; 3] = ["spawn", "resources", "data"];
/// Keys that a scenario or the harness reads, and that no game may take.
pub(crate) const SCENARIO_KEYS: [&str; 9] =
    ["format", "ticks", "world", "save", "files", "at", "expect", "snapshot", "check"];

/// Keys that scenarios use beside the names of state, readings and commands.
const RESERVED: [&str; 11] = [
    "tick", "entity", "entities", "event", "where", "ticks", "count", "within", "exists", "always",
    "from",
];

/// Games may not use this prefix, so that a name that the engine adds never collides with a game's.
const ENGINE_PREFIX: &str = "farwater_";

/// A game's components, resources, commands, events and systems.
///
/// A game, or a feature of one, is a function that takes `&mut Game`. One line of registration
/// makes a type part of the hash, saves, scenarios, snapshots and `inspect`. A mistake, such as
/// a name used twice, is reported when the simulation is built.
pub struct Game {
    pub(crate) world: World,
    pub(crate) registry: Registry,
    pub(super) systems: SystemGraphs,
    pub(super) runner: Runner,
    pub(super) observers: Vec<NewObserver>,
    /// The first error in the registration, which `build` reports.
    pub(crate) error: Option<String>,
    features: Vec<TypeId>,
    /// Whether the game itself has a system that runs only [at the start](Self::on_start).
    pub(super) has_own_start: bool,
    /// Whether [`library`](Self::library) is running.
    pub(crate) is_in_library: bool,
    /// Whether [`predicted`](Self::predicted) is running.
    pub(crate) is_predicted: bool,
}

impl Game {
    /// A game with nothing in it, not even what every game has.
    pub(super) fn empty() -> Self {
        Self {
            world: World::new(),
            registry: Registry::default(),
            systems: SystemGraphs::default(),
            runner: Runner::default(),
            observers: Vec::new(),
            error: None,
            features: Vec::new(),
            has_own_start: false,
            is_in_library: false,
            is_predicted: false,
        }
    }

    /// Makes the build fail with `cause`, unless an earlier error will.
    pub fn registration_error(&mut self, cause: String) {
        self.error.get_or_insert(cause);
    }

    fn claim(&mut self, kind: Kind, name: &'static str) {
        let namespace = |kind| match kind {
            Kind::Command | Kind::Event | Kind::Data | Kind::Section => kind,
            _ => Kind::Component,
        };
        let reserved: &[&str] = match kind {
            Kind::Section => &[&CORE_SECTIONS[..], &SCENARIO_KEYS].concat(),
            Kind::Event | Kind::Data => &[],
            _ => &RESERVED,
        };
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
        let mut names = self.registry.names.iter();
        if name.is_empty() || !name.bytes().all(plain) {
            self.registration_error(format!(
                "the name {name:?} may hold only letters, digits, `_` and `-`"
            ));
        } else if name.starts_with(ENGINE_PREFIX) && !self.is_in_library {
            self.registration_error(format!(
                "the name `{name}` starts as only the engine's may; pick another"
            ));
        } else if reserved.contains(&name) {
            self.registration_error(format!(
                "the name `{name}` is a key of scenarios; pick another"
            ));
        } else if names.any(|&(k, taken)| taken == name && namespace(k) == namespace(kind)) {
            self.registration_error(format!("the name `{name}` is registered twice"));
        }
        self.registry.names.push((kind, name));
    }

    /// Claims a name, and records that scenarios write its values as a `T`.
    fn claim_as<T: DeserializeOwned + 'static>(&mut self, kind: Kind, name: &'static str) {
        self.claim(kind, name);
        self.registry.written.push(WrittenType::new::<T>(kind, name));
    }

    fn claim_state<T: State>(&mut self, kind: Kind, name: &'static str) {
        self.claim(kind, name);
        self.registry.written.push(WrittenType::of_state::<T>(kind, name));
        if self.registry.parts().any(|(_, part)| part.type_id == TypeId::of::<T>()) {
            self.registration_error(format!("`{}` is registered twice", type_name::<T>()));
        }
        // A library's types are the same in every game, so they are not tried again at each start.
        if !self.is_in_library {
            self.registry.own_state.push(name);
            if let Err(error) = check_storable::<T>() {
                self.registration_error(format!("`{}` cannot be state: {error}", type_name::<T>()));
            }
        }
    }

    /// Adds a feature, unless it has been added before.
    pub fn add<F: FnOnce(&mut Game) + 'static>(&mut self, feature: F) -> &mut Self {
        // Only a function item or a closure without captures is identified by its type.
        let is_known_by_type = size_of::<F>() == 0;
        if !(is_known_by_type && self.features.contains(&TypeId::of::<F>())) {
            self.features.push(TypeId::of::<F>());
            feature(self);
        }
        self
    }

    /// Makes a component part of the state.
    pub fn component<T: StateComponent>(&mut self, name: &'static str) -> &mut Self {
        self.claim_state::<T>(Kind::Component, name);
        self.registry.columns.push(Column::new::<T>(name, &mut self.world));
        self
    }

    /// Makes a resource part of the state. It starts as its default.
    pub fn resource<T: Resource + State>(&mut self, name: &'static str) -> &mut Self {
        self.claim_state::<T>(Kind::Resource, name);
        self.registry.resources.push(Singleton::new::<T>(name));
        self.world.init_resource::<T>();
        self
    }

    /// Adds a resource that is not state: it is neither hashed nor saved, so it must follow
    /// from the state. Rebuild it in [`on_restore`](Self::on_restore).
    pub fn cache<T: Resource + Default>(&mut self) -> &mut Self {
        self.world.init_resource::<T>();
        self.cache_component::<T>()
    }

    /// Declares that a component is not state, so that it may change without being registered. An entity
    /// that a restore or a load brings back comes without it.
    pub fn cache_component<T: Component>(&mut self) -> &mut Self {
        let Registry { caches, own_caches, .. } = &mut self.registry;
        if !caches.contains(&TypeId::of::<T>()) {
            caches.push(TypeId::of::<T>());
            if !self.is_in_library {
                own_caches.push(TypeId::of::<T>());
            }
        }
        self
    }

    /// Adds a command. `handler` is a system whose input is `In<Sent<C>>`.
    #[track_caller]
    pub fn command<C: Payload, M>(
        &mut self,
        name: &'static str,
        handler: impl IntoSystem<In<Sent<C>>, Result<(), Refusal>, M>,
    ) -> &mut Self {
        self.claim_as::<C>(Kind::Command, name);
        if self.registry.command_of(TypeId::of::<C>()).is_some() {
            self.registration_error(format!("`{}` is registered twice", type_name::<C>()));
        }
        self.registry.commands.push(CommandType {
            name,
            type_id: TypeId::of::<C>(),
            is_from_library: self.is_in_library,
            is_predicted: self.is_predicted,
            decode: |value, resolve| Ok(Box::new(C::deserialize(Decoder::new(value, resolve))?)),
            encode: |command| {
                Value::of(command.downcast_ref::<C>().expect("commands are looked up by type"))
            },
            retype: |value, resolve| Value::of(&C::deserialize(Decoder::new(value, resolve))?),
            arbitrary: |generator| Value::of(&C::deserialize(generator)?),
            check_ahead: |_, _| Ok(()),
            right: None,
            hold: None,
        });
        let handler: BoxedSystem<_, _> = Box::new(IntoSystem::into_system(handler));
        let source = Location::caller();
        self.runner.handlers.push(Handler {
            system: Box::new(handler),
            access: Access::default(),
            source,
        });
        self
    }

    pub(crate) fn check_last_command_ahead(
        &mut self,
        check: fn(&Value, &World) -> Result<(), Error>,
    ) {
        if let Some(command) = self.registry.commands.last_mut() {
            command.check_ahead = check;
        }
    }

    /// Adds an event, which systems emit through the resource [`Events<E>`].
    pub fn event<E: Payload>(&mut self, name: &'static str) -> &mut Self {
        self.claim(Kind::Event, name);
        if self.world.contains_resource::<Events<E>>() {
            self.registration_error(format!("`{}` is registered twice", type_name::<E>()));
        }
        self.library(|game| _ = game.insert_cache(Events::<E>::new()));
        self.registry.events.push(EventType {
            name,
            type_id: TypeId::of::<E>(),
            resource: self.world.register_component::<Events<E>>(),
            is_from_library: self.is_in_library,
            clear: Events::<E>::clear,
            count: |world| Events::<E>::of(world).len(),
            digest: |world| field_sum(Events::<E>::of(world)),
            values: |world| Events::<E>::of(world).iter().map(Value::of).collect(),
            emit: |value, world| {
                value.decode().map(|event| world.resource_mut::<Events<E>>().emit(event))
            },
            check_pattern: check_pattern::<E>,
        });
        self
    }

    /// Adds one of Bevy's messages, for `MessageWriter`, `MessageReader` and `MessageMutator`.
    ///
    /// Each system is given each message once, when its turn next comes: on the same tick if it runs after
    /// the writer, and otherwise on the next. A message that is still on its way is state.
    pub fn message<M: Message + Payload>(&mut self, name: &'static str) -> &mut Self {
        self.internal_resource::<Undelivered<M>>(name);
        self.registry.messages.push(MessageType::new::<M>(name, &mut self.world));
        self.library(|game| _ = game.cache_component::<Messages<M>>())
    }

    /// Reads the TOML file at `default_path` into a resource before the first tick.
    ///
    /// A scenario's `[data]` table can give another path for `name`. Recordings hold the file.
    pub fn data<T: Resource + Serialize + DeserializeOwned>(
        &mut self,
        name: &'static str,
        default_path: &str,
    ) -> &mut Self {
        self.claim_as::<T>(Kind::Data, name);
        let load = |value: &Value, setup: &mut Setup| {
            let data: T = setup.decode(value)?;
            setup.insert_resource(data);
            Ok(())
        };
        let default_path = default_path.to_owned();
        self.registry.data.push(DataFile {
            name,
            type_id: TypeId::of::<T>(),
            default_path,
            load: Box::new(load),
            read: |world| Value::of(world.resource::<T>()),
            edit: |world, edit| {
                let mut value = Value::of(world.resource::<T>())?;
                edit(&mut value)?;
                value.decode::<T>().map(|data| world.insert_resource(data))
            },
        });
        self
    }

    /// Gives scenarios a top-level key. `load` runs before the first tick if the key is there.
    pub fn section<T: DeserializeOwned + 'static>(
        &mut self,
        name: &'static str,
        load: impl Fn(T, &mut Setup) -> Result<(), Error> + Send + Sync + 'static,
    ) -> &mut Self {
        self.claim_as::<T>(Kind::Section, name);
        let load = move |value: &Value, setup: &mut Setup| load(setup.decode(value)?, setup);
        self.registry.sections.push((name, Box::new(load)));
        self
    }

    /// Adds a rule that the harness checks after every tick.
    pub fn invariant(
        &mut self,
        name: &'static str,
        holds: impl Fn(&World) -> Result<(), Refusal> + Send + Sync + 'static,
    ) -> &mut Self {
        self.registry.invariants.push((name, Box::new(holds)));
        self
    }

    /// Lets expectations and `inspect` see a value worked out from an entity.
    pub fn reading<R: Payload>(
        &mut self,
        name: &'static str,
        read: impl Fn(EntityRef, &World) -> Option<R> + Send + Sync + 'static,
    ) -> &mut Self {
        self.claim(Kind::Reading, name);
        self.registry.readings.push(NamedQuery {
            name,
            answer: Box::new(move |entity, world| read(entity, world).as_ref().map(Value::of)),
            check_pattern: check_pattern::<R>,
        });
        self
    }

    /// Lets expectations and `inspect` see a value worked out from the world.
    pub fn world_reading<R: Payload>(
        &mut self,
        name: &'static str,
        read: impl Fn(&World) -> R + Send + Sync + 'static,
    ) -> &mut Self {
        self.claim(Kind::WorldReading, name);
        self.registry.world_readings.push(NamedQuery {
            name,
            answer: Box::new(move |world| Value::of(&read(world))),
            check_pattern: check_pattern::<R>,
        });
        self
    }

    /// Lets expectations ask about something that is no entity: `name = ARGUMENT` picks it, and
    /// their other keys are fields of the answer.
    pub fn probe<A: DeserializeOwned, R: Payload>(
        &mut self,
        name: &'static str,
        ask: impl Fn(A, &World) -> Result<R, Error> + Send + Sync + 'static,
    ) -> &mut Self {
        let answer = move |argument: &Value, world: &World| {
            let resolve = |name: &str| world.resource::<Ids>().resolve(name);
            Value::of(&ask(A::deserialize(Decoder::new(argument, &resolve))?, world)?)
        };
        let check_pattern =
            |pattern: &Value, _: &World, resolve: Resolve<'_>| check_pattern::<R>(pattern, resolve);
        let check_argument = Probe::decodes::<A>;
        let check_world = |_: &World| Ok(());
        self.add_probe(Probe {
            name,
            answer: Box::new(answer),
            check_argument,
            check_world,
            check_pattern,
        })
    }

    /// Refuses an expectation of the [probe](Self::probe) `name` before the first tick, if `check` fails.
    /// It suits a probe that needs a section of the scenario.
    pub fn probe_needs(&mut self, name: &str, check: fn(&World) -> Result<(), Error>) -> &mut Self {
        match self.registry.probes.iter_mut().find(|probe| probe.name == name) {
            Some(probe) => probe.check_world = check,
            None => self.registration_error(format!("there is no probe `{name}`")),
        }
        self
    }

    pub(crate) fn add_probe(&mut self, probe: Probe) -> &mut Self {
        self.claim(Kind::Probe, probe.name);
        self.registry.probes.push(probe);
        self
    }

    /// Gives spawns a key that is no component. `finish` runs on each new entity once it has
    /// its components.
    pub fn spawn_key<T: Payload>(
        &mut self,
        name: &'static str,
        finish: fn(&T, &mut EntityWorldMut),
    ) -> &mut Self {
        self.claim_as::<T>(Kind::SpawnKey, name);
        self.registry.spawn_keys.push((
            name,
            Box::new(move |value, world, resolve| {
                let key = T::deserialize(Decoder::new(value, resolve))?;
                Registry::of(world).validate(&key as &dyn Any, world)?;
                Ok(Box::new(move |entity| finish(&key, entity)))
            }),
        ));
        self
    }

    /// Checks every `T` that comes from outside: a component, resource, command, data file or
    /// section. [`Error::under`] names the field, so that the message points at its line.
    pub fn validate<T: 'static>(
        &mut self,
        check: impl Fn(&T, &World) -> Result<(), Error> + Send + Sync + 'static,
    ) -> &mut Self {
        let check = move |value: &dyn Any, world: &World| {
            value.downcast_ref().map_or(Ok(()), |value| check(value, world))
        };
        self.registry.checks.push((TypeId::of::<T>(), Box::new(check)));
        self
    }

    /// Lets `guard` refuse a `spawn`, `set`, `teleport`, `reparent` or `remove`.
    pub fn guard(
        &mut self,
        guard: impl Fn(&Edit, &World) -> Result<(), Refusal> + Send + Sync + 'static,
    ) -> &mut Self {
        self.registry.guards.push(Box::new(guard));
        self
    }

    /// Keeps `spawn`, `set`, `remove` and `[resources]` from writing a component or resource.
    pub fn read_only<T: State>(&mut self) -> &mut Self {
        self.registry.read_only.push(TypeId::of::<T>());
        self
    }

    /// Says when snapshots show `path`: a name such as `fuel`, or a field such as `fuel.used`.
    pub fn trace(&mut self, path: &'static str, trace: Trace) -> &mut Self {
        self.registry.traces.push((path, trace));
        self
    }
}
