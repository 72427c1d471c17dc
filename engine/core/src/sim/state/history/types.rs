//! The version and the written form of a registered type.

use std::any::TypeId;
use std::borrow::Cow;

use serde::de::DeserializeOwned;

use crate::Error;
use crate::format::decode::Decoder;
use crate::format::{Value, schema_of};
use crate::sim::{Kind, State, catch_panic};

/// A type's current version, and the function that migrates a value from each earlier version to the
/// next.
#[derive(Clone, Copy)]
pub(crate) struct History {
    pub(crate) version: u32,
    pub(super) migrate: fn(u32, Value) -> Result<Value, Error>,
    /// The field that holds the versioned values, in a type that only stores them.
    pub(super) field: Option<&'static str>,
}

impl Default for History {
    fn default() -> Self {
        Self { version: 1, migrate: |_, value| Ok(value), field: None }
    }
}

impl History {
    pub(crate) fn check_knows(self, stored: u32) -> Result<(), Error> {
        if (1..=self.version).contains(&stored) {
            return Ok(());
        }
        let newest = self.version;
        Err(Error::input(format_args!(
            "the save has version {stored}, and this game knows {newest}"
        )))
    }

    /// Takes a value of version `from` to the current one.
    pub(crate) fn migrate(self, from: u32, value: Value) -> Result<Value, Error> {
        (from..self.version).try_fold(value, |value, from| {
            let panicked = |cause| Error::failure(format_args!("migrating version {from} {cause}"));
            let step = |value| catch_panic(|| (self.migrate)(from, value)).map_err(panicked)?;
            match self.field {
                Some(field) => value.converted(field, step),
                None => step(value),
            }
        })
    }
}

/// A type-erased description of a registered type that scenarios and recordings hold values of: its name,
/// version, schema and default.
#[derive(Clone)]
pub(crate) struct WrittenType {
    pub(crate) kind: Kind,
    pub(crate) name: &'static str,
    pub(super) type_id: TypeId,
    pub(super) history: History,
    schema: fn() -> serde_json::Value,
    /// The value that supplies the fields that are left out, for a component or a resource.
    pub(crate) default: fn() -> Option<Value>,
    /// Whether a value can be read over such a default, whatever entities it names.
    check: fn(&Value, Option<&Value>) -> Result<(), Error>,
    /// For a section, the types that read its other keys.
    pub(crate) extensions: Vec<Self>,
}

impl WrittenType {
    pub(crate) fn new<T: DeserializeOwned + 'static>(kind: Kind, name: &'static str) -> Self {
        Self {
            kind,
            name,
            type_id: TypeId::of::<T>(),
            history: History::default(),
            schema: schema_of::<T>,
            default: || None,
            extensions: Vec::new(),
            check: |value, base| {
                T::deserialize(Decoder::new(value, &|_| Ok(0)).over(base)).map(drop)
            },
        }
    }

    pub(crate) fn of_state<T: State>(kind: Kind, name: &'static str) -> Self {
        Self { default: || Value::of(&T::default()).ok(), ..Self::new::<T>(kind, name) }
    }

    /// Its JSON Schema, with the keys of its extensions.
    pub(crate) fn schema(&self) -> serde_json::Value {
        let mut schema = (self.schema)();
        for extension in &self.extensions {
            for (key, field) in extension.properties() {
                schema["properties"][key] = field;
            }
        }
        schema
    }

    fn properties(&self) -> serde_json::Map<String, serde_json::Value> {
        (self.schema)()["properties"].as_object().cloned().unwrap_or_default()
    }

    /// Divides a table into the keys of the type itself, and then those of each extension.
    pub(crate) fn split<'a>(&self, table: &'a Value) -> Result<Vec<Cow<'a, Value>>, Error> {
        if self.extensions.is_empty() {
            return Ok(vec![Cow::Borrowed(table)]);
        }
        let readers = std::iter::once(self).chain(&self.extensions);
        let keys = Vec::from_iter(readers.map(Self::properties));
        let mut parts = vec![Vec::new(); keys.len()];
        for (key, value) in table.fields()? {
            let Some(reader) = keys.iter().position(|keys| keys.contains_key(key)) else {
                let known = keys.iter().flat_map(|keys| keys.keys().map(String::as_str));
                return Err(Error::unknown("key", key, known).under(key));
            };
            parts[reader].push((key.clone(), value.clone()));
        }
        Ok(parts.into_iter().map(|fields| Cow::Owned(Value::Table(fields))).collect())
    }

    /// Fails unless `value` can be read over `default`, whatever entities it names.
    pub(crate) fn check(&self, value: &Value, default: Option<&Value>) -> Result<(), Error> {
        let readers = std::iter::once(self).chain(&self.extensions);
        readers
            .zip(self.split(value)?)
            .try_for_each(|(reader, part)| (reader.check)(&part, default))
    }
}

/// The namespace of a kind of name. Components, resources and the other keys of a spawn share one.
pub(super) fn namespace(kind: Kind) -> Kind {
    if matches!(kind, Kind::Resource | Kind::SpawnKey) { Kind::Component } else { kind }
}
