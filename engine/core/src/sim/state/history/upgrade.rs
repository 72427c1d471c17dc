//! Rewriting the inputs of a recorded run for the game as it is now: its scenario, its commands,
//! its scenes and its data files.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::WrittenType;
use super::patch::{migrate_change, overlay};
use super::registration::NameStatus;
use super::types::namespace;
use super::versions::{TypeVersion, Versions, field_digest};
#[cfg(feature = "recording")]
use super::versions::{archive_migrations, hidden_fields};
use crate::Error;
use crate::format::mend::{Missing, mend};
use crate::format::{Value, toml_text};
use crate::sim::state::registry::Registry;
use crate::sim::{Files, Kind, Order, Simulation};

/// How a written value is used, which decides what a migration does about the fields that it leaves out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// A complete value: omitted fields take their defaults.
    Whole,
    /// A change to an existing value: omitted fields keep their values.
    Change,
    /// An expectation: only the given fields are compared, and its numbers may be ranges.
    Pattern,
}

/// How one type differs between a recording and the current game, with what is needed to migrate its
/// values.
struct Change {
    now: WrittenType,
    /// The recorded version, or `None` where the recording does not say.
    from: Option<u32>,
    old_default: Value,
    default: Option<Value>,
    /// Whether it is known to have other fields now.
    has_other_fields: bool,
    /// What the recording has for its [`field_digest`].
    #[cfg(feature = "recording")]
    old_fields: u64,
    is_renamed: bool,
}

impl Change {
    fn is_migrated(&self) -> bool {
        self.now.history.version > self.from.unwrap_or(1)
    }

    fn is_known(&self) -> bool {
        self.is_migrated() || self.has_other_fields || self.is_renamed
    }

    fn apply(&self, written: &Value, role: Role) -> Result<Value, Error> {
        let newest = self.now.history.version;
        let Some(from) = self.from else {
            // The version is unknown, so take the latest one from which the value migrates and decodes.
            let mut earlier = (1..=newest).rev().map(|from| self.apply_from(from, written, role));
            return earlier
                .find(Result::is_ok)
                .unwrap_or_else(|| self.apply_from(1, written, role));
        };
        if from > newest {
            let cause = format!("it was written as version {from}, and this game knows {newest}");
            return Err(Error::input(cause));
        }
        self.apply_from(from, written, role)
    }

    fn apply_from(&self, from: u32, written: &Value, role: Role) -> Result<Value, Error> {
        let migrate = |value: Value| self.now.history.migrate(from, value);
        let mut value = match role {
            _ if from == self.now.history.version => Cow::Borrowed(written),
            Role::Whole => Cow::Owned(migrate(overlay(&self.old_default, written))?),
            _ => Cow::Owned(migrate_change(written, &self.old_default, &migrate)?),
        };
        if role != Role::Pattern {
            let mut read = |value: &Value| self.now.check(value, self.default.as_ref());
            mend(&mut value, Missing::Fill, &mut read)?;
        }
        Ok(value.into_owned())
    }

    /// Whether the same state now has another hash: names are in it, and a migration may change values.
    #[cfg(feature = "recording")]
    fn changes_hash(&self) -> bool {
        fn lacks_fields_of(new: Option<&Value>, old: &Value) -> bool {
            let mut fields = old.fields().unwrap_or_default().iter();
            fields.any(|(key, old)| {
                new.and_then(|new| new.get(key)).is_none_or(|new| lacks_fields_of(Some(new), old))
            })
        }
        // Where the default does not reach, an alias cannot be told from a new field.
        let has_other_hidden_fields = || {
            let default = self.default.clone().unwrap_or_default();
            hidden_fields(self.old_fields, &self.old_default)
                != hidden_fields(field_digest(&self.now), &default)
        };
        self.is_migrated()
            || self.is_renamed
            || self.has_other_fields
                && (lacks_fields_of(self.default.as_ref(), &self.old_default)
                    || has_other_hidden_fields())
    }
}

/// Migrates a recording's inputs from the types that wrote them to the game's current types.
#[derive(Default)]
pub(crate) struct Upgrade {
    /// By namespace and recorded name. `None` is a type that has been removed.
    types: BTreeMap<(u8, String), Option<Change>>,
    /// Whether there is a recording at all. A world that is built afresh has the default.
    is_of_recording: bool,
    /// Whether any of the types is known to have changed.
    is_known: bool,
    #[cfg(feature = "recording")]
    entity_tables: Vec<&'static str>,
    /// Whether a type in the archive has another version.
    #[cfg(feature = "recording")]
    has_other_archive: bool,
    /// The data files whose default path was another.
    moved_data: Vec<(&'static str, Value)>,
}

/// The [`Upgrade`] for the files that a world reads, if they are a recording's.
#[derive(Resource, Default)]
pub(crate) struct InputUpgrade(pub(crate) Arc<Upgrade>);

impl Simulation {
    pub(crate) fn upgrade_from(&self, recorded: &Versions) -> Upgrade {
        Upgrade::new(recorded, &self.registry)
    }
}

/// The names that may be in a recording that does not list its types.
fn possible_names(registry: &Registry) -> Vec<(Kind, &'static str)> {
    let kinds = [Kind::Component, Kind::Command, Kind::Data, Kind::Section];
    let former = registry.former_names.iter().flat_map(|(name, _)| kinds.map(|kind| (kind, *name)));
    registry.written.iter().map(|it| (namespace(it.kind), it.name)).chain(former).collect()
}

impl Upgrade {
    pub(crate) fn new(recorded: &Versions, registry: &Registry) -> Self {
        let mut upgrade = Self { is_of_recording: true, ..Self::default() };
        #[cfg(feature = "recording")]
        {
            upgrade.entity_tables.clone_from(&registry.entity_tables);
            upgrade.has_other_archive = recorded.archive != archive_migrations(registry);
        }
        if !recorded.is_complete {
            for name in possible_names(registry) {
                upgrade.add(name, None, registry);
            }
        }
        for then in &recorded.types {
            upgrade.add((then.namespace, &then.name), Some(then), registry);
        }
        if recorded.is_complete {
            upgrade.types.retain(|_, change| change.as_ref().is_none_or(Change::is_known));
        }
        upgrade.is_known =
            upgrade.types.values().any(|it| it.as_ref().is_none_or(Change::is_known));
        upgrade
    }

    fn add(&mut self, (kind, name): (Kind, &str), then: Option<&TypeVersion>, registry: &Registry) {
        let key = (kind as u8, name.to_owned());
        let now = match registry.name_status(kind, name) {
            NameStatus::Registered(now) => now,
            NameStatus::Removed => return drop(self.types.insert(key, None)),
            NameStatus::Unknown => return,
        };
        // Only state had versions before recordings listed them.
        let is_state = registry.parts().any(|(_, part)| part.type_id == now.type_id);
        let old_default = then.map(|then| then.default.clone()).unwrap_or_default();
        let path = registry.data.iter().find(|data| kind == Kind::Data && data.name == now.name);
        if path
            .is_some_and(|it| matches!(&old_default, Value::Text(old) if *old != it.default_path))
        {
            self.moved_data.push((now.name, old_default.clone()));
        }
        let change = Change {
            now: now.clone(),
            from: then.map(|then| then.version).or((!is_state).then_some(1)),
            old_default: if kind == Kind::Data { Value::Null } else { old_default },
            default: (now.default)(),
            has_other_fields: then
                .is_some_and(|it| it.fields != 0 && it.fields != field_digest(now))
                || then.is_some_and(|it| it.version > now.history.version),
            #[cfg(feature = "recording")]
            old_fields: then.map_or(0, |then| then.fields),
            is_renamed: now.name != name,
        };
        self.types.insert(key, Some(change));
    }

    fn get(&self, kind: Kind, name: &str) -> Option<&Option<Change>> {
        self.types.get(&(kind as u8, name.to_owned()))
    }

    /// Whether every command means what it did.
    pub(crate) fn keeps_commands(&self) -> bool {
        !self.is_known
    }

    /// The components and resources whose recorded hashes this game cannot have, each by its
    /// recorded name and its present one.
    #[cfg(feature = "recording")]
    pub(crate) fn rehashed(&self) -> Vec<(&str, Option<&'static str>)> {
        let state = self.types.iter().filter(|((kind, _), _)| *kind == Kind::Component as u8);
        let changed = state.filter(|(_, change)| change.as_ref().is_none_or(Change::changes_hash));
        let names = changed.map(|((_, name), it)| (&**name, it.as_ref().map(|it| it.now.name)));
        names.chain(self.has_other_archive.then_some((crate::sim::ARCHIVE, None))).collect()
    }

    /// Upgrades each field of `table` that is named after a type of this kind.
    ///
    /// What may have been refused when it was recorded must be refused again. So unless the table
    /// `was_accepted`, only types that are known to have changed are touched.
    fn fields(
        &self,
        table: Value,
        kind: Kind,
        role: Role,
        was_accepted: bool,
    ) -> Result<Value, Error> {
        let Value::Table(fields) = table else { return Ok(table) };
        let mut upgraded = Vec::new();
        for (key, value) in fields {
            match self.get(kind, &key) {
                Some(None) => {}
                Some(Some(change)) if was_accepted || change.is_known() => {
                    let value = change.apply(&value, role).map_err(|error| error.under(&key))?;
                    upgraded.push((change.now.name.to_owned(), value));
                }
                _ => upgraded.push((key, value)),
            }
        }
        Ok(Value::Table(upgraded))
    }

    /// Upgrades a table of components, or each table in a list of them.
    fn entities(&self, tables: Value, was_accepted: bool) -> Result<Value, Error> {
        let upgrade = |table| self.fields(table, Kind::Component, Role::Whole, was_accepted);
        let Value::List(tables) = tables else { return upgrade(tables) };
        let each =
            tables.into_iter().enumerate().map(|(i, it)| upgrade(it).map_err(|e| e.at_index(i)));
        each.collect::<Result<_, _>>().map(Value::List)
    }

    /// What a type's name has become, or `None` if it has been removed.
    fn name(&self, kind: Kind, name: &str) -> Option<String> {
        match self.get(kind, name) {
            Some(change) => change.as_ref().map(|change| change.now.name.to_owned()),
            None => Some(name.to_owned()),
        }
    }

    /// Upgrades a recorded command. Returns `None` if the command has been removed, or refers only to
    /// types that have. A command that cannot be migrated stays as it is, and is refused on its tick.
    pub(crate) fn order(&self, mut order: Order) -> Option<Order> {
        if self.keeps_commands() {
            return Some(order);
        }
        let state = |role| self.fields(order.value.clone(), Kind::Component, role, false);
        let upgraded = match (order.name.as_str(), self.get(Kind::Command, &order.name)) {
            ("spawn", _) => state(Role::Whole),
            ("set", _) => {
                let sets_any = |set: &Value| {
                    set.fields().is_ok_and(|fields| fields.iter().any(|(key, _)| key != "entity"))
                };
                let set = state(Role::Change);
                if sets_any(&order.value) && set.as_ref().is_ok_and(|set| !sets_any(set)) {
                    return None;
                }
                set
            }
            ("remove", _) => {
                if let Some(Value::Text(component)) = order.value.field_mut("component") {
                    *component = self.name(Kind::Component, component)?;
                }
                return Some(order);
            }
            (_, Some(None)) => return None,
            (_, Some(Some(change))) if change.is_known() => {
                change.now.name.clone_into(&mut order.name);
                change.apply(&order.value, Role::Whole)
            }
            _ => return Some(order),
        };
        Some(Order { value: upgraded.unwrap_or(order.value), ..order })
    }

    /// Upgrades the top-level table of a scenario.
    #[cfg(feature = "recording")]
    pub(crate) fn scenario(&self, root: Value) -> Result<Value, Error> {
        let mut root = self.fields(root, Kind::Section, Role::Whole, true)?;
        for path in ["spawn", "resources"].iter().chain(&self.entity_tables) {
            root = root.converted(path, |tables| self.entities(tables, true))?;
        }
        if let Some(Value::Table(paths)) = root.field_mut("data") {
            let kept =
                paths.drain(..).filter_map(|(it, path)| Some((self.name(Kind::Data, &it)?, path)));
            *paths = kept.collect();
        }
        for (name, path) in &self.moved_data {
            if root.get("data").and_then(|paths| paths.get(name)).is_none() {
                root.put_field(&format!("data.{name}"), path.clone());
            }
        }
        if let Some(Value::List(names)) =
            root.field_mut("snapshot").and_then(|it| it.field_mut("parts"))
        {
            let now = |name: Value| self.name(Kind::Component, &name.decode::<String>().ok()?);
            *names = names.drain(..).filter_map(now).map(Value::Text).collect();
        }
        // A replay does not look at expectations, so one that cannot be migrated is no error here.
        for table in root.field_mut("expect").into_iter().flat_map(Value::children_mut) {
            if let Ok(upgraded) = self.fields(table.clone(), Kind::Component, Role::Pattern, false)
            {
                *table = upgraded;
            }
        }
        Ok(root)
    }

    /// Upgrades the contents of the data file that is now called `name`.
    pub(crate) fn data(&self, name: &str, value: &Value) -> Result<Value, Error> {
        let changes = self.types.values().flatten();
        let mut own = changes.filter(|it| it.now.kind == Kind::Data && it.now.name == name);
        own.next().map_or_else(|| Ok(value.clone()), |change| change.apply(value, Role::Whole))
    }
}

impl InputUpgrade {
    /// Whether the files of `world` are a recording's copies, which the user cannot correct.
    pub(crate) fn has_recorded_files(world: &World) -> bool {
        world.resource::<Self>().0.is_of_recording
    }

    /// The bytes of the TOML file at `path`, with the entities under its `key` upgraded. A file
    /// that cannot be upgraded stays as it is, for its reader to say what is wrong with it.
    pub(crate) fn entities_in_file(
        world: &World,
        path: &str,
        key: &str,
        bytes: Arc<[u8]>,
    ) -> Arc<[u8]> {
        let upgrade = &world.resource::<Self>().0;
        let rewrite = || {
            let written = toml_text::parse(&toml_text::text(&bytes).ok()?).ok()?;
            let upgraded = written.clone().converted(key, |it| upgrade.entities(it, false)).ok()?;
            (upgraded != written).then(|| world.resource::<Files>().rewrite(path, &upgraded))
        };
        let rewritten = if upgrade.is_known { rewrite() } else { None };
        rewritten.unwrap_or(bytes)
    }
}
