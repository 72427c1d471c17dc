//! One value of the state, by name.

use bevy_ecs::prelude::*;

use super::Inspect;
use crate::Error;
use crate::format::{MAX_DEPTH, Value, parse_id};
use crate::sim::{Id, Ids, Kind, Registry, Simulation};

/// Names a value: a component or a reading of an entity, a resource or a reading of the world, or any field
/// within one of those.
#[derive(Clone, Debug)]
pub struct Field {
    /// A name, or an id such as `#7`.
    entity: Option<String>,
    part: String,
    keys: Vec<String>,
}

/// Splits `holds[2].tons` into `holds`, `2` and `tons`. A key in quotes may hold any sign but a quote.
fn split_keys(path: &str) -> Result<Vec<String>, Error> {
    let mut keys = Vec::new();
    let mut pieces = 0;
    for (number, piece) in path.split('"').enumerate() {
        pieces += 1;
        if number % 2 == 1 {
            keys.push(piece.to_owned());
        } else {
            let bare = piece.split(['.', '[', ']']).map(str::trim).filter(|key| !key.is_empty());
            keys.extend(bare.map(str::to_owned));
        }
    }
    if pieces % 2 == 0 || !(1..=MAX_DEPTH).contains(&keys.len()) {
        return Err(Error::input("a field is written as in `cargo.tons` or `holds[2].kind`"));
    }
    Ok(keys)
}

/// The item of a list that `key` stands for: a number from 0, or an axis.
fn index_of(key: &str) -> Option<usize> {
    ["x", "y", "z"].iter().position(|axis| *axis == key).or_else(|| key.parse().ok())
}

fn child<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    match value {
        Value::List(items) | Value::Position(items) => items.get(index_of(key)?),
        _ => value.get(key),
    }
}

impl Field {
    /// Reads a path such as `cargo.tons`, `holds[2].kind` or `position.x`. It fails if the game has no such
    /// component, resource or reading, or if its type has no such field.
    pub fn parse(entity: Option<&str>, path: &str, simulation: &Simulation) -> Result<Self, Error> {
        let mut keys = split_keys(path)?;
        let part = keys.remove(0);
        let field = Self { entity: entity.map(str::to_owned), part, keys };
        let registry = &simulation.registry;
        let kinds = match entity {
            Some(_) => [Kind::Component, Kind::Reading],
            None => [Kind::Resource, Kind::WorldReading],
        };
        if !registry.names(&kinds).any(|name| name == field.part) {
            return Err(match entity {
                Some(_) => registry.unknown_of_entity(&field.part),
                None => registry.unknown_of_world(&field.part),
            });
        }
        field.check_keys(kinds[0], simulation).map_err(|error| error.under(&field.part))?;
        Ok(field)
    }

    /// Offers the keys to the type as a pattern. That has no real value, so only an unknown key counts.
    fn check_keys(&self, kind: Kind, simulation: &Simulation) -> Result<(), Error> {
        let pattern =
            self.keys.iter().rfold(Value::Null, |inner, key| Value::table([(key, inner)]));
        let is_axis_or_index = |error: &Error| {
            let key = error.path().len().checked_sub(1).and_then(|last| self.keys.get(last));
            key.is_some_and(|key| index_of(key).is_some())
        };
        match simulation.check_pattern(kind, &self.part, &pattern) {
            Err(error) if error.message().starts_with("unknown ") && !is_axis_or_index(&error) => {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    /// Its value now, with names in place of ids. `None` if the entity, the part or the field is not there.
    pub fn read(&self, simulation: &Simulation) -> Result<Option<Value>, Error> {
        let value = self.read_in(&simulation.world, &simulation.registry)?;
        Ok(value.map(|value| simulation.with_names(value)))
    }

    /// Fails if the value that is there now could never have this field, as a number or a position cannot.
    pub fn check_fits(&self, simulation: &Simulation) -> Result<(), Error> {
        let mut outer = Self { keys: Vec::new(), ..self.clone() };
        for key in &self.keys {
            let Some(value) = outer.read(simulation)? else { break };
            let could_have = match &value {
                // An enum's other variants and a map's other keys may come.
                Value::Text(_) | Value::Map(_) => true,
                Value::Table(fields) => fields.len() < 2 || index_of(key).is_none(),
                Value::List(_) => index_of(key).is_some(),
                _ => false,
            };
            if !could_have && child(&value, key).is_none() {
                let cause =
                    format!("it is {value:.80}, and has no {key:?}", value = value.to_string());
                let placed =
                    outer.keys.iter().rfold(Error::input(cause), |error, key| error.under(key));
                return Err(placed.under(&self.part));
            }
            outer.keys.push(key.clone());
        }
        Ok(())
    }

    pub(super) fn read_in(
        &self,
        world: &World,
        registry: &Registry,
    ) -> Result<Option<Value>, Error> {
        let ids = world.resource::<Ids>();
        let whole = match &self.entity {
            None => Some(registry.read_world(&self.part, world)?),
            Some(name) => match ids.named(name).or_else(|| parse_id(name).map(Id::from_bits)) {
                Some(id) => registry.read(id, &self.part, world)?,
                None => None,
            },
        };
        // A map that is keyed by ids is written with the entities' names.
        let find = |value, key: &String| {
            child(value, key).or_else(|| child(value, &ids.named(key)?.to_string()))
        };
        let found = whole.as_ref().and_then(|whole| self.keys.iter().try_fold(whole, find));
        Ok(found.filter(|value| **value != Value::Null).cloned())
    }
}
