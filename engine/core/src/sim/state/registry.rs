//! What a game has registered, with the types erased.

use std::any::{Any, TypeId, type_name};
use std::sync::Arc;

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use serde::de::DeserializeOwned;

use super::column::{Column, Part, Singleton};
use super::history::{History, WrittenType};
use crate::Error;
use crate::format::Value;
use crate::format::decode::{Decoder, Resolve};
use crate::sim::tick::command::Boxed;
use crate::sim::tick::message::MessageType;
use crate::sim::{
    Edit, Id, Kind, Order, Payload, Refusal, Setup, StructuralChanges, Trace, ValueGenerator,
    catch_panic,
};

/// Checks that a pattern (the partial value of an expectation) fits a registered type.
pub(crate) type CheckPattern = fn(&Value, Resolve<'_>) -> Result<(), Error>;
/// A check from `Game::validate_spawned`, run once a whole batch of spawned entities has its components.
pub(crate) type CheckSpawned = fn(EntityRef, &World) -> Result<(), Error>;
/// A hook from `Game::admit_spawned`, which finishes or refuses an entity that was spawned from a table.
pub(crate) type Admit = fn(&mut EntityWorldMut) -> Result<(), Error>;
/// A validated change, such as inserting a component, that can be applied to any number of entities.
pub(crate) type EntityEdit = Box<dyn Fn(&mut EntityWorldMut) + Send + Sync>;

/// A check from `Game::validate` on a value from outside, with the value's type erased.
type Check = dyn Fn(&dyn Any, &World) -> Result<(), Error> + Send + Sync;
/// A rule from `Game::guard`, which may refuse an [`Edit`].
type Guard = dyn Fn(&Edit, &World) -> Result<(), Refusal> + Send + Sync;
/// A permission rule from `Game::open`: whether the player with this id may give this command.
pub(crate) type Right = dyn Fn(&dyn Any, Id, &World) -> Result<(), Refusal> + Send + Sync;
/// A rule from `Game::invariant`, which must hold after every tick.
type Invariant = dyn Fn(&World) -> Result<(), Refusal> + Send + Sync;
/// Computes a reading (a derived value) of an entity, or `None` if the entity has none.
type ReadEntity = dyn Fn(EntityRef, &World) -> Option<Result<Value, Error>> + Send + Sync;
/// Computes a reading (a derived value) of the world.
type ReadWorld = dyn Fn(&World) -> Result<Value, Error> + Send + Sync;
/// Answers a [`Probe`], given its argument.
pub(crate) type Ask = dyn Fn(&Value, &World) -> Result<Value, Error> + Send + Sync;
/// Loads a scenario's section or a data file into the starting world.
pub(crate) type Load = dyn Fn(&Value, &mut Setup) -> Result<(), Error> + Send + Sync;
/// A hook from `Game::on_setup`, run after every section has been loaded.
type SetUp = dyn Fn(&mut Setup) -> Result<(), Error> + Send + Sync;
/// Decodes the value of a spawn key into the edit that finishes each new entity.
type Prepare = dyn Fn(&Value, &World, Resolve<'_>) -> Result<EntityEdit, Error> + Send + Sync;
/// A change to the contents of a data file, made on their [`Value`].
type EditValue<'a> = dyn Fn(&mut Value) -> Result<(), Error> + 'a;
/// Decodes a [`Value`] into a boxed command of the registered type.
type Decode = fn(&Value, Resolve<'_>) -> Result<Boxed, Error>;

/// A registered command, with its type erased.
pub(crate) struct CommandType {
    pub(crate) name: &'static str,
    pub(crate) type_id: TypeId,
    /// Whether it was registered in [`Game::library`](crate::sim::Game::library).
    pub(crate) is_from_library: bool,
    /// Whether it was registered in [`Game::predicted`](crate::sim::Game::predicted).
    pub(crate) is_predicted: bool,
    pub(crate) decode: Decode,
    /// The inverse of `decode`.
    pub(crate) encode: fn(&dyn Any) -> Result<Value, Error>,
    /// Normalises a written command by decoding it as the type and encoding it again.
    pub(crate) retype: fn(&Value, Resolve<'_>) -> Result<Value, Error>,
    /// Makes up a command, for `explore`.
    pub(crate) arbitrary: fn(&mut ValueGenerator) -> Result<Value, Error>,
    /// Checks a command before its tick, beyond whether it decodes.
    pub(crate) check_ahead: fn(&Value, &World) -> Result<(), Error>,
    /// The rule for when a player (a restricted sender) may give the command. Without one, players never
    /// may.
    pub(crate) right: Option<Box<Right>>,
    /// For a command that is held: makes the edit that keeps it on its sender.
    pub(crate) hold: Option<fn(&dyn Any) -> EntityEdit>,
}

impl CommandType {
    /// The rule that a player's command must pass. It fails for one that players may not give.
    pub(crate) fn right(&self) -> Result<&Right, Error> {
        let closed = || Error::input(format_args!("`{}` needs the operator's right", self.name));
        self.right.as_deref().ok_or_else(closed)
    }
}

/// A registered event, with its type erased.
pub(crate) struct EventType {
    pub(crate) name: &'static str,
    pub(crate) type_id: TypeId,
    /// The resource `Events<E>`.
    pub(crate) resource: ComponentId,
    /// Whether it was registered in [`Game::library`](crate::sim::Game::library).
    pub(crate) is_from_library: bool,
    pub(crate) clear: fn(&mut World),
    pub(crate) count: fn(&World) -> usize,
    pub(crate) digest: fn(&World) -> u128,
    pub(crate) values: fn(&World) -> Result<Vec<Value>, Error>,
    pub(crate) emit: fn(&Value, &mut World) -> Result<(), Error>,
    pub(crate) check_pattern: CheckPattern,
}

/// A registered reading: a named function that derives a value from an entity or the world, for
/// expectations and `inspect`.
pub(crate) struct NamedQuery<F: ?Sized> {
    pub(crate) name: &'static str,
    pub(crate) answer: Box<F>,
    pub(crate) check_pattern: CheckPattern,
}

/// A question about the world that takes an argument.
pub(crate) struct Probe {
    pub(crate) name: &'static str,
    pub(crate) answer: Box<Ask>,
    /// Checks that an argument decodes, with its names looked up in the given way.
    pub(crate) check_argument: fn(&Value, Resolve<'_>) -> Result<(), Error>,
    /// Fails if the probe has nothing to answer from, as its feature is turned off.
    pub(crate) check_world: fn(&World) -> Result<(), Error>,
    /// Checks the fields that an expectation gives for the answer.
    pub(crate) check_pattern: fn(&Value, &World, Resolve<'_>) -> Result<(), Error>,
}

impl Probe {
    /// [`check_argument`](Self::check_argument) for an argument of the type `A`.
    pub(crate) fn decodes<A: DeserializeOwned>(
        argument: &Value,
        resolve: Resolve<'_>,
    ) -> Result<(), Error> {
        A::deserialize(Decoder::new(argument, resolve)).map(drop)
    }
}

/// More keys for a section that another feature has registered.
pub(crate) struct SectionExtension {
    pub(crate) written: WrittenType,
    pub(crate) load: Box<Load>,
}

/// A TOML file that is read into a resource before the first tick.
pub(crate) struct DataFile {
    pub(crate) name: &'static str,
    pub(crate) type_id: TypeId,
    pub(crate) default_path: String,
    pub(crate) load: Box<Load>,
    pub(crate) read: fn(&World) -> Result<Value, Error>,
    pub(crate) edit: fn(&mut World, &EditValue<'_>) -> Result<(), Error>,
}

/// All that a game has registered but its systems. It does not change once the simulation is built.
#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) names: Vec<(Kind, &'static str)>,
    /// The types of the names whose values scenarios write.
    pub(crate) written: Vec<WrittenType>,
    /// Names that are no longer registered, each with the one that has replaced it.
    pub(crate) former_names: Vec<(&'static str, Option<&'static str>)>,
    /// The version and migrations of each type that is stored in the archive, by its Rust type name.
    pub(crate) archived: Vec<(&'static str, History)>,
    pub(crate) entity_tables: Vec<&'static str>,
    /// The first is [`Id`](crate::sim::Id).
    pub(crate) columns: Vec<Column>,
    pub(crate) resources: Vec<Singleton>,
    pub(crate) commands: Vec<CommandType>,
    pub(crate) events: Vec<EventType>,
    /// The types of event and of system that `Game::emits` has paired.
    pub(crate) emitters: Vec<(TypeId, TypeId)>,
    pub(crate) messages: Vec<MessageType>,
    pub(crate) readings: Vec<NamedQuery<ReadEntity>>,
    pub(crate) world_readings: Vec<NamedQuery<ReadWorld>>,
    pub(crate) probes: Vec<Probe>,
    pub(crate) data: Vec<DataFile>,
    pub(crate) sections: Vec<(&'static str, Box<Load>)>,
    pub(crate) section_extensions: Vec<SectionExtension>,
    pub(crate) preparations: Vec<Box<SetUp>>,
    pub(crate) spawn_keys: Vec<(&'static str, Box<Prepare>)>,
    pub(crate) spawn_defaults: Vec<fn(&mut EntityWorldMut)>,
    pub(crate) admissions: Vec<Admit>,
    pub(crate) spawn_checks: Vec<CheckSpawned>,
    pub(crate) checks: Vec<(TypeId, Box<Check>)>,
    pub(crate) guards: Vec<Box<Guard>>,
    /// Whether a sender from outside needs a command's `right`.
    pub(crate) is_restricted: Option<fn(Id, &World) -> bool>,
    pub(crate) invariants: Vec<(&'static str, Box<Invariant>)>,
    pub(crate) waits: Vec<fn(&World) -> bool>,
    pub(crate) arrival_hooks: Vec<fn(&mut World, &[Id])>,
    /// Each reads again what one cache holds of the archive.
    pub(crate) archive_caches: Vec<fn(&World)>,
    /// Each empties a resource that holds the output of one tick.
    pub(crate) tick_resets: Vec<fn(&mut World)>,
    /// Each tells a cache that the next tick begins with the world as it is now. They are for a check that
    /// changes the world between ticks.
    pub(crate) rebaselines: Vec<fn(&mut World) -> Result>,
    /// The hooks of `Game::after_commands`.
    pub(crate) batch_hooks: Vec<fn(&mut World) -> Result<(), Error>>,
    pub(crate) caches: Vec<TypeId>,
    /// The caches, and the names of the state, that the game itself has registered, and no library.
    pub(crate) own_caches: Vec<TypeId>,
    pub(crate) own_state: Vec<&'static str>,
    pub(crate) read_only: Vec<TypeId>,
    /// The data files and resources, the sections and the random streams that clients are given.
    pub(crate) public_types: Vec<TypeId>,
    pub(crate) public_sections: Vec<&'static str>,
    pub(crate) public_streams: Vec<&'static str>,
    pub(crate) traces: Vec<(&'static str, Trace)>,
}

/// The registry, where command handlers can reach it.
#[derive(Resource)]
pub(crate) struct RegistryHandle(pub(crate) Arc<Registry>);

impl Registry {
    pub(crate) fn of(world: &World) -> Arc<Self> {
        world.resource::<RegistryHandle>().0.clone()
    }

    pub(crate) fn command_of(&self, wanted: TypeId) -> Option<usize> {
        self.commands.iter().position(|known| known.type_id == wanted)
    }

    pub(crate) fn order<C: Payload>(&self, command: &C) -> Result<Order, Error> {
        let known = self.command_of(TypeId::of::<C>()).map(|index| &self.commands[index]);
        let known = known.ok_or_else(|| {
            Error::input(format_args!("`{}` is not registered as a command", type_name::<C>()))
        })?;
        Ok(Order::new(known.name, Value::of(command)?))
    }

    /// Everything that is hashed, by name.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (&'static str, &Part)> {
        let columns = self.columns.iter().map(|column| (column.name, &column.part));
        columns.chain(self.resources.iter().map(|resource| (resource.name, &resource.part)))
    }

    /// The registered components: every column except that of the ids.
    pub(crate) fn components(&self) -> &[Column] {
        &self.columns[1..]
    }

    pub(crate) fn component(&self, name: &str) -> Option<&Column> {
        self.components().iter().find(|column| column.name == name)
    }

    pub(crate) fn resource(&self, name: &str) -> Option<&Singleton> {
        self.resources.iter().find(|resource| resource.name == name)
    }

    pub(crate) fn command(&self, name: &str) -> Result<usize, Error> {
        let found = self.commands.iter().position(|command| command.name == name);
        found.ok_or_else(|| self.unknown("command", name, &[Kind::Command]))
    }

    pub(crate) fn names<'a>(
        &'a self,
        kinds: &'a [Kind],
    ) -> impl Iterator<Item = &'static str> + 'a {
        self.names.iter().filter(|(kind, _)| kinds.contains(kind)).map(|(_, name)| *name)
    }

    pub(crate) fn unknown(&self, what: &str, name: &str, kinds: &[Kind]) -> Error {
        Error::unknown(what, name, self.names(kinds).map(|name| -> &str { name }))
    }

    pub(crate) fn validate(&self, value: &dyn Any, world: &World) -> Result<(), Error> {
        let own = value.type_id();
        let mut checks = self.checks.iter().filter(|(type_id, _)| *type_id == own);
        checks.try_for_each(|(_, check)| check(value, world))
    }

    pub(crate) fn guard(&self, edit: &Edit, world: &World) -> Result<(), Refusal> {
        self.guards.iter().try_for_each(|guard| guard(edit, world))
    }

    /// Reports what has gone wrong with the world's entities since the last call.
    pub(crate) fn audit(&self, world: &mut World) -> Result<(), String> {
        let suspects = world.resource_mut::<StructuralChanges>().take_suspects()?;
        let suspects = suspects.into_iter().filter_map(|entity| world.get_entity(entity).ok());
        for entity in suspects.filter(|entity| !entity.contains::<Id>()) {
            if let Some(column) = self.columns.iter().find(|it| entity.contains_id(it.component)) {
                return Err(format!(
                    "an entity has the component `{}` but no Id; spawn it through `Spawner`",
                    column.name
                ));
            }
        }
        Ok(())
    }

    /// Ends a batch of commands, which leaves the state whole again.
    pub(crate) fn end_batch(&self, world: &mut World) -> Result<(), String> {
        let ended = catch_panic(|| self.batch_hooks.iter().try_for_each(|hook| hook(world)));
        let ended = ended.and_then(|ended| ended.map_err(|error| format!("failed: {error}")));
        ended.map_err(|cause| format!("a hook after the commands {cause}"))
    }

    pub(crate) fn writable(&self, part: &Part) -> Result<(), Error> {
        if self.read_only.contains(&part.type_id) {
            return Err(Error::input("this can be read but not written"));
        }
        Ok(())
    }
}

impl Edit<'_> {
    /// Asks the game's guards.
    pub(crate) fn permit(&self, world: &World) -> Result<(), Refusal> {
        Registry::of(world).guard(self, world)
    }
}
