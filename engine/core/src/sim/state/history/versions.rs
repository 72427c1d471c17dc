//! What a game's types were when it wrote a recording or a log.

use serde_json::Value as Json;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::WrittenType;
use super::types::namespace;
use crate::Error;
use crate::format::Value;
use crate::format::binary::{self, Reader, Writer};
use crate::sim::state::registry::Registry;
use crate::sim::{Kind, Simulation};

/// The kinds of name, by the numbers that files give them.
const NAMESPACES: [Kind; 4] = [Kind::Component, Kind::Command, Kind::Data, Kind::Section];
/// A larger default is left out.
const MAX_DEFAULT_BYTES: usize = 64 << 10;

/// What a recording or a log stores about one registered type, so that a later game can tell how it
/// changed.
#[derive(Clone)]
pub(super) struct TypeVersion {
    pub(super) namespace: Kind,
    pub(super) name: String,
    pub(super) version: u32,
    /// The type's [`field_digest`], which tells one set of fields from another. 0 if that is not known.
    pub(super) fields: u64,
    /// A component's or a resource's default, or a data file's default path.
    pub(super) default: Value,
}

/// The version of each type of a game. The default lists none, which is how version 1 of the formats
/// reads.
#[derive(Clone, Default)]
pub(crate) struct Versions {
    pub(super) types: Vec<TypeVersion>,
    /// How many migrations the types in the archive have between them.
    pub(super) archive: u64,
    /// Whether every type is listed, with its fields.
    pub(super) is_complete: bool,
}

/// A sum over the paths to a type's fields and variants, at any depth.
pub(super) fn field_digest(written: &WrittenType) -> u64 {
    fn sum(schema: &Json, path: u64) -> u64 {
        let fields = schema["properties"].as_object().into_iter().flatten().map(|(name, field)| {
            let path = xxh3_64_with_seed(name.as_bytes(), path);
            path.wrapping_add(sum(field, path))
        });
        let inner = ["items", "additionalProperties"].iter().filter_map(|key| schema.get(key));
        let inner = inner.chain(schema["anyOf"].as_array().into_iter().flatten());
        fields.chain(inner.map(|inner| sum(inner, path))).fold(0, u64::wrapping_add)
    }
    sum(&written.schema(), 0).wrapping_add(1)
}

/// `digest` without the paths that `default` shows. What is left is inside lists, options and variants.
#[cfg(feature = "recording")]
pub(super) fn hidden_fields(digest: u64, default: &Value) -> u64 {
    fn sum(value: &Value, path: u64) -> u64 {
        let fields = value.fields().unwrap_or_default().iter().map(|(name, field)| {
            let path = xxh3_64_with_seed(name.as_bytes(), path);
            path.wrapping_add(sum(field, path))
        });
        fields.fold(0, u64::wrapping_add)
    }
    digest.wrapping_sub(sum(default, 0))
}

pub(super) fn archive_migrations(registry: &Registry) -> u64 {
    registry.archived.iter().map(|(_, history)| u64::from(history.version.saturating_sub(1))).sum()
}

impl Versions {
    fn of(registry: &Registry) -> Self {
        let describe = |written: &WrittenType| {
            let path = registry.data.iter().find(|data| data.name == written.name);
            let default = match path.filter(|_| written.kind == Kind::Data) {
                Some(data) => Some(data.default_path.as_str().into()),
                None => (written.default)(),
            };
            let default = default.filter(|it| binary::to_bytes(it).len() <= MAX_DEFAULT_BYTES);
            TypeVersion {
                namespace: namespace(written.kind),
                name: written.name.to_owned(),
                version: written.history.version,
                fields: field_digest(written),
                default: default.unwrap_or_default(),
            }
        };
        let types = registry.written.iter().map(describe).collect();
        Self { types, archive: archive_migrations(registry), is_complete: true }
    }

    /// What can be told from the versions of a save's parts.
    #[cfg(feature = "recording")]
    pub(crate) fn of_save(save: &crate::sim::Save) -> Self {
        let describe = |(name, version): (&str, u32)| TypeVersion {
            namespace: Kind::Component,
            name: name.to_owned(),
            version,
            fields: 0,
            default: Value::Null,
        };
        Self { types: save.versions().into_iter().map(describe).collect(), ..Self::default() }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.list(&self.types, |out, it| {
            let namespace = NAMESPACES.iter().position(|known| *known == it.namespace);
            out.count(namespace.unwrap_or_default()).text(&it.name).number(it.version);
            out.raw(&it.fields.to_le_bytes()).value(&it.default)
        });
        out.number(self.archive);
        out.bytes
    }

    pub(crate) fn read(bytes: &[u8]) -> Result<Self, Error> {
        let mut from = Reader::new(bytes);
        let types = from.list(|from| {
            let namespace = NAMESPACES.get(from.number::<usize>()?);
            Ok(TypeVersion {
                namespace: *namespace.ok_or_else(|| Error::input("a kind of type is unknown"))?,
                name: from.text()?,
                version: from.number()?,
                fields: u64::from_le_bytes(from.raw()?),
                default: from.value()?,
            })
        });
        Ok(Self { types: types?, archive: from.number()?, is_complete: true })
    }
}

impl Simulation {
    pub(crate) fn versions(&self) -> Versions {
        Versions::of(&self.registry)
    }
}
