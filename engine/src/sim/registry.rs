//! What a game has registered, with the types erased.

use std::any::{Any, TypeId, type_name};
use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::column::{Column, Part, Singleton};
use super::history::{History, WrittenType};
use super::{Dice, Edit, Id, Order, Payload, Refusal, Setup};
use crate::Error;
use crate::format::Value;
use crate::format::decode::Resolve;

/// The kinds of thing that a game registers under a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// State of an entity.
    Component,
    /// State of the world.
    Resource,
    /// An input.
    Command,
    /// An output.
    Event,
    /// A value worked out from an entity.
    Reading,
    /// A value worked out from the world.
    WorldReading,
    /// A question about the world that takes an argument.
    Probe,
    /// A file that the game reads at the start.
    Data,
    /// A table of a scenario.
    Section,
    /// A key of a spawn that is not a component.
    SpawnKey,
}

/// When a snapshot shows a component, a resource or one of their fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trace {
    /// Whenever it changes.
    #[default]
    Changes,
    /// Only when something else of the same entity is shown. For what changes on most ticks.
    Alongside,
    /// Never. The hash still covers it.
    Never,
}

pub(super) type Boxed = Box<dyn Any + Send + Sync>;
pub(super) type CheckPattern = fn(&Value, Resolve<'_>) -> Result<(), Error>;
pub(super) type CheckSpawned = fn(EntityRef, &World) -> Result<(), Error>;
pub(super) type Admit = fn(&mut EntityWorldMut) -> Result<(), Error>;
pub(super) type EntityEdit = Box<dyn Fn(&mut EntityWorldMut) + Send + Sync>;

type Check = dyn Fn(&dyn Any, &World) -> Result<(), Error> + Send + Sync;
type Guard = dyn Fn(&Edit, &World) -> Result<(), Refusal> + Send + Sync;
type Right = dyn Fn(&dyn Any, Id, &World) -> Result<(), Refusal> + Send + Sync;
type Invariant = dyn Fn(&World) -> Result<(), Refusal> + Send + Sync;
type ReadEntity = dyn Fn(EntityRef, &World) -> Option<Result<Value, Error>> + Send + Sync;
type ReadWorld = dyn Fn(&World) -> Result<Value, Error> + Send + Sync;
type Ask = dyn Fn(&Value, &World) -> Result<Value, Error> + Send + Sync;
type Load = dyn Fn(&Value, &mut Setup) -> Result<(), Error> + Send + Sync;
type SetUp = dyn Fn(&mut Setup) -> Result<(), Error> + Send + Sync;
type Prepare = dyn Fn(&Value, &World, Resolve<'_>) -> Result<EntityEdit, Error> + Send + Sync;
type EditValue<'a> = dyn Fn(&mut Value) -> Result<(), Error> + 'a;
type Decode = fn(&Value, Resolve<'_>) -> Result<Boxed, Error>;

pub(super) struct CommandType {
    pub(super) name: &'static str,
    pub(super) type_id: TypeId,
    pub(super) is_built_in: bool,
    pub(super) decode: Decode,
    /// What was written, as the type itself would write it.
    pub(super) retype: fn(&Value) -> Result<Value, Error>,
    pub(super) invent: fn(&mut Dice) -> Result<Value, Error>,
    /// What can be told of a command before its tick, beyond its type.
    pub(super) check_ahead: fn(&Value, &World) -> Result<(), Error>,
    /// When a restricted sender may give it. Without one, never.
    pub(super) right: Option<Box<Right>>,
    pub(super) echo: Option<super::echo::Describe>,
}

pub(super) struct EventType {
    pub(super) name: &'static str,
    pub(super) type_id: TypeId,
    pub(super) clear: fn(&mut World),
    pub(super) digest: fn(&World) -> u128,
    pub(super) values: fn(&World) -> Result<Vec<Value>, Error>,
    pub(super) check_pattern: CheckPattern,
}

/// A function that answers with a value, and the shape of its answers.
pub(super) struct Question<F: ?Sized> {
    pub(super) name: &'static str,
    pub(super) answer: Box<F>,
    pub(super) check_pattern: CheckPattern,
}

pub(super) struct DataFile {
    pub(super) name: &'static str,
    pub(super) default_path: String,
    pub(super) load: Box<Load>,
    pub(super) edit: fn(&mut World, &EditValue<'_>) -> Result<(), Error>,
}

#[derive(Default)]
pub(super) struct Registry {
    pub(super) names: Vec<(Kind, &'static str)>,
    /// The types of those that scenarios write.
    pub(super) written: Vec<WrittenType>,
    /// Names that are no longer registered, each with the one that has replaced it.
    pub(super) former_names: Vec<(&'static str, Option<&'static str>)>,
    /// By the name of the type.
    pub(super) archived: Vec<(&'static str, History)>,
    pub(super) entity_tables: Vec<&'static str>,
    /// The first is [`Id`](super::Id).
    pub(super) columns: Vec<Column>,
    pub(super) resources: Vec<Singleton>,
    pub(super) commands: Vec<CommandType>,
    pub(super) events: Vec<EventType>,
    pub(super) readings: Vec<Question<ReadEntity>>,
    pub(super) world_readings: Vec<Question<ReadWorld>>,
    pub(super) probes: Vec<Question<Ask>>,
    pub(super) data: Vec<DataFile>,
    pub(super) sections: Vec<(&'static str, Box<Load>)>,
    pub(super) preparations: Vec<Box<SetUp>>,
    pub(super) spawn_keys: Vec<(&'static str, Box<Prepare>)>,
    pub(super) spawn_defaults: Vec<fn(&mut EntityWorldMut)>,
    pub(super) admissions: Vec<Admit>,
    pub(super) spawn_checks: Vec<CheckSpawned>,
    pub(super) checks: Vec<(TypeId, Box<Check>)>,
    pub(super) guards: Vec<Box<Guard>>,
    /// Whether a sender from outside needs a command's `right`.
    pub(super) is_restricted: Option<fn(Id, &World) -> bool>,
    pub(super) invariants: Vec<(&'static str, Box<Invariant>)>,
    pub(super) waits: Vec<fn(&World) -> bool>,
    pub(super) caches: Vec<TypeId>,
    pub(super) read_only: Vec<TypeId>,
    pub(super) traces: Vec<(&'static str, Trace)>,
}

/// The registry, where command handlers can reach it.
#[derive(Resource)]
pub(super) struct Shared(pub(super) Arc<Registry>);

impl Registry {
    pub(super) fn of(world: &World) -> Arc<Self> {
        world.resource::<Shared>().0.clone()
    }

    pub(super) fn command_of(&self, wanted: TypeId) -> Option<usize> {
        self.commands.iter().position(|known| known.type_id == wanted)
    }

    pub(super) fn order<C: Payload>(&self, command: &C) -> Result<Order, Error> {
        let known = self.command_of(TypeId::of::<C>()).map(|index| &self.commands[index]);
        let known = known.ok_or_else(|| {
            Error::input(format_args!("`{}` is not registered as a command", type_name::<C>()))
        })?;
        Ok(Order::new(known.name, Value::of(command)?))
    }

    /// Everything that is hashed, by name.
    pub(super) fn parts(&self) -> impl Iterator<Item = (&'static str, &Part)> {
        let columns = self.columns.iter().map(|column| (column.name, &column.part));
        columns.chain(self.resources.iter().map(|resource| (resource.name, &resource.part)))
    }

    /// The columns but for the ids.
    pub(super) fn components(&self) -> &[Column] {
        &self.columns[1..]
    }

    pub(super) fn component(&self, name: &str) -> Option<&Column> {
        self.components().iter().find(|column| column.name == name)
    }

    pub(super) fn resource(&self, name: &str) -> Option<&Singleton> {
        self.resources.iter().find(|resource| resource.name == name)
    }

    pub(super) fn command(&self, name: &str) -> Result<usize, Error> {
        let found = self.commands.iter().position(|command| command.name == name);
        found.ok_or_else(|| self.unknown("command", name, &[Kind::Command]))
    }

    pub(super) fn names<'a>(
        &'a self,
        kinds: &'a [Kind],
    ) -> impl Iterator<Item = &'static str> + 'a {
        self.names.iter().filter(|(kind, _)| kinds.contains(kind)).map(|(_, name)| *name)
    }

    pub(super) fn unknown(&self, what: &str, name: &str, kinds: &[Kind]) -> Error {
        Error::unknown(what, name, self.names(kinds).map(|name| -> &str { name }))
    }

    pub(super) fn validate(&self, value: &dyn Any, world: &World) -> Result<(), Error> {
        let own = value.type_id();
        let mut checks = self.checks.iter().filter(|(type_id, _)| *type_id == own);
        checks.try_for_each(|(_, check)| check(value, world))
    }

    pub(super) fn guard(&self, edit: &Edit, world: &World) -> Result<(), Refusal> {
        self.guards.iter().try_for_each(|guard| guard(edit, world))
    }

    pub(super) fn writable(&self, part: &Part) -> Result<(), Error> {
        if self.read_only.contains(&part.type_id) {
            return Err(Error::input("this can be read but not written"));
        }
        Ok(())
    }
}
