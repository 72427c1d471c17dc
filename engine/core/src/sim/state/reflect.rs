//! Reading a simulation by name, as tools do. Ids in the values appear as names where they can.

use std::any::Any;

use bevy_ecs::world::World;
use serde::Deserialize;

use super::registry::{NamedQuery, Registry};
use crate::Error;
use crate::format::Value;
use crate::format::decode::Decoder;
use crate::sim::{Id, Ids, Kind, Order, Probe, Simulation, catch_panic};

fn find<'a, F: ?Sized>(questions: &'a [NamedQuery<F>], name: &str) -> Option<&'a NamedQuery<F>> {
    questions.iter().find(|question| question.name == name)
}

fn ask<T>(name: &str, answer: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_panic(answer).map_err(|cause| Error::failure(format_args!("reading `{name}` {cause}")))?
}

impl Simulation {
    /// What is registered of one kind, in the order of registration.
    pub fn names(&self, kind: Kind) -> Vec<&'static str> {
        self.registry.names(&[kind]).collect()
    }

    /// `value` with the names of entities in place of their ids.
    pub fn with_names(&self, mut value: Value) -> Value {
        let ids = self.ids();
        value.name_ids(&|bits| ids.name(Id::from_bits(bits)));
        value
    }

    /// The living entity with this name, or with this id written as `#7`.
    pub fn find(&self, name: &str) -> Option<Id> {
        let id = Id::from_bits(self.ids().resolve(name).ok()?);
        self.ids().entity(id).map(|_| id)
    }

    /// A component or a reading of an entity, if the entity exists and has it.
    pub fn read(&self, id: Id, name: &str) -> Result<Option<Value>, Error> {
        Ok(self.registry.read(id, name, &self.world)?.map(|value| self.with_names(value)))
    }

    /// A resource or a reading of the world.
    pub fn read_world(&self, name: &str) -> Result<Value, Error> {
        Ok(self.with_names(self.registry.read_world(name, &self.world)?))
    }

    /// The answer of a [probe](crate::sim::Game::probe).
    pub fn probe(&self, name: &str, argument: &Value) -> Result<Value, Error> {
        let probe = self.find_probe(name)?;
        Ok(self.with_names(ask(name, || (probe.answer)(argument, &self.world))?))
    }

    /// Fails if `argument` is not one for the probe `name`, which is not run. It may name an entity that a
    /// scenario's command will bring. It also fails if the world lacks what the probe
    /// [needs](crate::sim::Game::probe_needs).
    pub fn check_probe(&self, name: &str, argument: &Value) -> Result<(), Error> {
        let probe = self.find_probe(name)?;
        ask(name, || (probe.check_world)(&self.world))?;
        (probe.check_argument)(argument, &|name| self.ids().resolve_ahead(name))
    }

    pub(crate) fn find_probe(&self, name: &str) -> Result<&Probe, Error> {
        let probe = self.registry.probes.iter().find(|probe| probe.name == name);
        probe.ok_or_else(|| self.registry.unknown("probe", name, &[Kind::Probe]))
    }

    /// The latest tick's events of the type with this name.
    pub fn read_events(&self, name: &str) -> Result<Vec<Value>, Error> {
        let event = self.registry.events.iter().find(|event| event.name == name);
        let event = event.ok_or_else(|| self.registry.unknown("event", name, &[Kind::Event]))?;
        let values = (event.values)(&self.world).map_err(|error| error.under(name))?;
        Ok(values.into_iter().map(|value| self.with_names(value)).collect())
    }

    pub(crate) fn check_command(&self, name: &str) -> Result<(), Error> {
        self.registry.command(name).map(drop)
    }

    /// Checks what can be told of a command before its tick: names, types and ranges.
    pub fn check_order(&self, order: &Order) -> Result<(), Error> {
        let resolve = |name: &str| self.ids().resolve_ahead(name);
        let sender = match &order.sender {
            Value::Null => None,
            // The sender of a command that another area has forwarded.
            Value::Table(_) if order.sender.get("is_from_outside").is_some() => None,
            sender => Some(Decoder::new(sender, &resolve)),
        };
        sender.map(Id::deserialize).transpose().map_err(|error| error.under("from"))?;
        let check = || {
            let command = &self.registry.commands[self.registry.command(&order.name)?];
            let decoded = (command.decode)(&order.value, &resolve)?;
            self.registry.validate(&*decoded as &dyn Any, &self.world)?;
            (command.check_ahead)(&order.value, &self.world)
        };
        check().map_err(|error| error.under(&order.name))
    }
}

impl Registry {
    /// [`Simulation::read`], with ids left as they are.
    pub(crate) fn read(&self, id: Id, name: &str, world: &World) -> Result<Option<Value>, Error> {
        let entity = world.resource::<Ids>().entity(id).map(|entity| world.entity(entity));
        let value = if let Some(column) = self.component(name) {
            entity.and_then(column.read)
        } else if let Some(reading) = find(&self.readings, name) {
            ask(name, || Ok(entity.and_then(|entity| (reading.answer)(entity, world))))?
        } else {
            return Err(self.unknown_of_entity(name));
        };
        value.transpose().map_err(|error| error.under(name))
    }

    /// [`Simulation::read_world`], with ids left as they are.
    pub(crate) fn read_world(&self, name: &str, world: &World) -> Result<Value, Error> {
        let value = if let Some(resource) = self.resource(name) {
            (resource.read)(world)
        } else if let Some(reading) = find(&self.world_readings, name) {
            ask(name, || (reading.answer)(world))
        } else {
            return Err(self.unknown_of_world(name));
        };
        value.map_err(|error| error.under(name))
    }

    pub(crate) fn unknown_of_entity(&self, name: &str) -> Error {
        self.unknown("component", name, &[Kind::Component, Kind::Reading])
    }

    pub(crate) fn unknown_of_world(&self, name: &str) -> Error {
        if self.component(name).is_some() {
            return Error::input(format_args!("`{name}` is a component, so it needs an `entity`"));
        }
        self.unknown("key", name, &[Kind::Resource, Kind::WorldReading, Kind::Probe])
    }
}
