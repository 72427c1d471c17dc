//! How a game declares versions and former names, and how those are looked up.

use std::any::{TypeId, type_name};

use serde::de::DeserializeOwned;

use super::types::namespace;
use super::{History, WrittenType};
use crate::Error;
use crate::format::Value;
use crate::sim::{Game, Kind, Registry};

/// What a stored name refers to now, after following the game's `renamed` and `removed` declarations.
pub(super) enum NameStatus<'a> {
    Registered(&'a WrittenType),
    Removed,
    Unknown,
}

impl Registry {
    pub(super) fn name_status<'a>(&'a self, kind: Kind, mut name: &'a str) -> NameStatus<'a> {
        // Names that lead to one another in a circle end as unknown.
        for _ in 0..=self.former_names.len() {
            let is_it =
                |it: &&WrittenType| it.name == name && namespace(it.kind) == namespace(kind);
            if let Some(written) = self.written.iter().find(is_it) {
                return NameStatus::Registered(written);
            }
            match self.former_names.iter().find(|(former, _)| *former == name) {
                Some((_, Some(later))) => name = later,
                Some((_, None)) => return NameStatus::Removed,
                None => break,
            }
        }
        NameStatus::Unknown
    }

    /// What a stored component or resource is now called, or `None` if it has been removed.
    pub(crate) fn stored_name(
        &self,
        kind: Kind,
        name: &str,
    ) -> Result<Option<&'static str>, Error> {
        let what = if kind == Kind::Resource { "stored resource" } else { "stored component" };
        match self.name_status(kind, name) {
            NameStatus::Registered(written) if written.kind == kind => Ok(Some(written.name)),
            NameStatus::Removed => Ok(None),
            _ => Err(self.unknown(what, name, &[kind]).advising(
                "if the game has dropped or renamed it, say so with `removed` or `renamed`",
            )),
        }
    }

    /// Says whether the type is registered.
    fn set_history(&mut self, type_id: TypeId, history: History) -> bool {
        let columns = self.columns.iter_mut().map(|column| &mut column.part);
        let parts = columns.chain(self.resources.iter_mut().map(|resource| &mut resource.part));
        for part in parts.filter(|part| part.type_id == type_id) {
            part.history = history;
        }
        let own = self.written.iter_mut().filter(|written| written.type_id == type_id);
        own.map(|written| written.history = history).count() > 0
    }

    /// The history of a type whose values are put in the archive, if it has one.
    pub(crate) fn archive_history<T: ?Sized>(&self) -> History {
        let name = type_name::<T>().trim_start_matches('&');
        let known = self.archived.iter().find(|(known, _)| *known == name);
        known.map(|(_, history)| *history).unwrap_or_default()
    }
}

impl Game {
    /// Gives a registered component, resource, message, command, data file, section or spawn key a version
    /// above the first, 1. `migrate(n, value)` turns a value of version n into one of n + 1.
    ///
    /// It applies to all that an earlier version stored: saves, stores and recordings.
    pub fn version<T: 'static>(
        &mut self,
        version: u32,
        migrate: fn(u32, Value) -> Result<Value, Error>,
    ) -> &mut Self {
        let history = self.checked_history::<T>(version, migrate);
        let mut is_named = self.registry.set_history(TypeId::of::<T>(), history);
        let messages = &self.registry.messages;
        if let Some(message) = messages.iter().find(|it| it.type_id == TypeId::of::<T>()) {
            let history = History { field: Some("message"), ..history };
            is_named |= self.registry.set_history(message.state_type, history);
        }
        if !is_named {
            self.registration_error(format!("`{}` has a version but no name", type_name::<T>()));
        }
        self
    }

    /// Like [`version`](Self::version), for a type whose values the game puts in the
    /// [`Archive`](crate::sim::Archive).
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
            self.registration_error(format!(
                "`{}` has version 0, and the first is 1",
                type_name::<T>()
            ));
        }
        History { version, migrate, field: None }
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
    pub fn entity_tables(&mut self, path: &'static str) -> &mut Self {
        self.registry.entity_tables.push(path);
        self
    }
}
