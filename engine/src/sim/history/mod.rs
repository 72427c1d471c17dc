//! How a game's types have changed, so that what earlier versions stored can still be read.

mod patch;
mod upgrade;
mod versions;

use std::any::{TypeId, type_name};

use serde::de::DeserializeOwned;

pub(crate) use self::upgrade::{InputUpgrade, Upgrade};
pub(crate) use self::versions::Versions;
use super::registry::{Kind, Registry};
use super::schedule::contain;
use super::{Game, State};
use crate::Error;
use crate::format::decode::Decoder;
use crate::format::{Value, schema_of};

/// A type's version, and the way to it from each earlier one.
#[derive(Clone, Copy)]
pub(super) struct History {
    pub(super) version: u32,
    migrate: fn(u32, Value) -> Result<Value, Error>,
}

impl Default for History {
    fn default() -> Self {
        Self { version: 1, migrate: |_, value| Ok(value) }
    }
}

impl History {
    pub(super) fn check_knows(self, stored: u32) -> Result<(), Error> {
        if (1..=self.version).contains(&stored) {
            return Ok(());
        }
        let newest = self.version;
        Err(Error::input(format_args!(
            "the save has version {stored}, and this game knows {newest}"
        )))
    }

    /// Takes a value of version `from` to the current one.
    pub(super) fn migrate(self, from: u32, value: Value) -> Result<Value, Error> {
        (from..self.version).try_fold(value, |value, from| {
            let panicked = |cause| Error::failure(format_args!("migrating version {from} {cause}"));
            contain(|| (self.migrate)(from, value)).map_err(panicked)?
        })
    }
}

/// A type that scenarios and recordings hold values of.
#[derive(Clone, Copy)]
pub(super) struct WrittenType {
    pub(super) kind: Kind,
    pub(super) name: &'static str,
    type_id: TypeId,
    history: History,
    pub(super) schema: fn() -> serde_json::Value,
    /// The value that supplies the fields that are left out, for a component or a resource.
    pub(super) default: fn() -> Option<Value>,
    /// Whether a value can be read over such a default, whatever entities it names.
    pub(super) check: fn(&Value, Option<&Value>) -> Result<(), Error>,
}

impl WrittenType {
    pub(super) fn new<T: DeserializeOwned + 'static>(kind: Kind, name: &'static str) -> Self {
        Self {
            kind,
            name,
            type_id: TypeId::of::<T>(),
            history: History::default(),
            schema: schema_of::<T>,
            default: || None,
            check: |value, base| {
                T::deserialize(Decoder::new(value, &|_| Ok(0)).over(base)).map(drop)
            },
        }
    }

    pub(super) fn of_state<T: State>(kind: Kind, name: &'static str) -> Self {
        Self { default: || Value::of(&T::default()).ok(), ..Self::new::<T>(kind, name) }
    }
}

/// Components, resources and the other keys of a spawn share their names.
fn namespace(kind: Kind) -> Kind {
    if matches!(kind, Kind::Resource | Kind::SpawnKey) { Kind::Component } else { kind }
}

/// What has become of a name.
enum Fate<'a> {
    Registered(&'a WrittenType),
    Removed,
    Unknown,
}

impl Registry {
    fn fate<'a>(&'a self, kind: Kind, mut name: &'a str) -> Fate<'a> {
        // Names that lead to one another in a circle end as unknown.
        for _ in 0..=self.former_names.len() {
            let is_it =
                |it: &&WrittenType| it.name == name && namespace(it.kind) == namespace(kind);
            if let Some(written) = self.written.iter().find(is_it) {
                return Fate::Registered(written);
            }
            match self.former_names.iter().find(|(former, _)| *former == name) {
                Some((_, Some(later))) => name = later,
                Some((_, None)) => return Fate::Removed,
                None => break,
            }
        }
        Fate::Unknown
    }

    /// What a stored component or resource is now called, or `None` if it has been removed.
    pub(super) fn stored_name(
        &self,
        kind: Kind,
        name: &str,
    ) -> Result<Option<&'static str>, Error> {
        let what = if kind == Kind::Resource { "stored resource" } else { "stored component" };
        match self.fate(kind, name) {
            Fate::Registered(written) if written.kind == kind => Ok(Some(written.name)),
            Fate::Removed => Ok(None),
            _ => Err(self.unknown(what, name, &[kind]).advising(
                "if the game has dropped or renamed it, say so with `removed` or `renamed`",
            )),
        }
    }

    /// The history of a type whose values are put in the archive, if it has one.
    pub(super) fn archive_history<T: ?Sized>(&self) -> History {
        let name = type_name::<T>().trim_start_matches('&');
        let known = self.archived.iter().find(|(known, _)| *known == name);
        known.map(|(_, history)| *history).unwrap_or_default()
    }
}

impl Game {
    /// Gives a registered component, resource, command, data file, section or spawn key a version
    /// above the first, 1. `migrate(n, value)` turns a value of version n into one of n + 1.
    ///
    /// It applies to all that an earlier version stored: saves, stores and recordings.
    pub fn version<T: 'static>(
        &mut self,
        version: u32,
        migrate: fn(u32, Value) -> Result<Value, Error>,
    ) -> &mut Self {
        let history = self.checked_history::<T>(version, migrate);
        let Registry { columns, resources, written, .. } = &mut self.registry;
        let columns = columns.iter_mut().map(|column| &mut column.part);
        let parts = columns.chain(resources.iter_mut().map(|resource| &mut resource.part));
        for part in parts.filter(|part| part.type_id == TypeId::of::<T>()) {
            part.history = history;
        }
        let own = written.iter_mut().filter(|written| written.type_id == TypeId::of::<T>());
        if own.map(|written| written.history = history).count() == 0 {
            self.mistake(format!("`{}` has a version but no name", type_name::<T>()));
        }
        self
    }

    /// The same for a type whose values the game puts in the [`Archive`](super::Archive).
    pub fn archive_version<T: DeserializeOwned>(
        &mut self,
        version: u32,
        migrate: fn(u32, Value) -> Result<Value, Error>,
    ) -> &mut Self {
        let history = self.checked_history::<T>(version, migrate);
        self.registry.archived.insert(0, (type_name::<T>(), history));
        self
    }

    fn checked_history<T>(
        &mut self,
        version: u32,
        migrate: fn(u32, Value) -> Result<Value, Error>,
    ) -> History {
        if version == 0 {
            self.mistake(format!("`{}` has version 0, and the first is 1", type_name::<T>()));
        }
        History { version, migrate }
    }

    /// Says that the game no longer has what it registered as `name`. Saves, stores and
    /// recordings that hold it are read without it.
    pub fn removed(&mut self, name: &'static str) -> &mut Self {
        self.registry.former_names.push((name, None));
        self
    }

    /// Says that what the game registered as `old` is now `new`. Saves, stores and recordings
    /// are read as if it had always been.
    pub fn renamed(&mut self, old: &'static str, new: &'static str) -> &mut Self {
        self.registry.former_names.push((old, Some(new)));
        self
    }

    /// Says that the tables at `path` in a scenario describe entities, as `[[spawn]]` does, so
    /// that a recording's are migrated.
    pub(crate) fn entity_tables(&mut self, path: &'static str) -> &mut Self {
        self.registry.entity_tables.push(path);
        self
    }
}
