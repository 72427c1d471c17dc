//! State that is put away: out of the ECS, yet still hashed, saved and rolled back.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use immutable_chunkmap::map::Map;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use xxhash_rust::xxh3::xxh3_128;

use super::hash::entry_hash;
use super::{Extent, Files};
use crate::Error;
use crate::format::{Value, binary};

/// The name of the resource.
pub(super) const ARCHIVE: &str = "archive";

type Bytes = Arc<[u8]>;

/// What a [`Shelf`] has under a key.
pub(crate) struct Fetched {
    pub(crate) bytes: Bytes,
    /// Whether it was there before this run.
    pub(crate) is_inherited: bool,
}

/// A store's blobs as one commit left them. Later commits do not change it.
pub(crate) trait Shelf: Any + Send + Sync {
    fn get(&self, key: &str) -> Result<Option<Fetched>, String>;
    /// Every key, or those written in this run. `None` is one that was removed.
    fn entries(&self, extent: Extent) -> Result<BTreeMap<String, Option<Bytes>>, Error>;
    /// The sum of the blobs that this run began with.
    fn inherited_sum(&self) -> u128;
}

/// What lies under the changes.
#[derive(Clone, Default)]
enum Base {
    #[default]
    Empty,
    /// A store with this sum, of which a recording holds what was read.
    Recorded(u128),
    #[cfg_attr(not(feature = "sqlite"), expect(dead_code))]
    Stored(Arc<dyn Shelf>),
}

/// Blobs by key: a base, and what has changed since.
#[derive(Resource, Clone, Default)]
pub(crate) struct Blobs {
    base: Base,
    changed: Map<Arc<str>, Option<Bytes>, 32>,
    /// Over every key and the hash of its bytes.
    sum: u128,
}

/// The keys that the engine has written in the latest tick.
#[derive(Resource, Default)]
pub(crate) struct Touched(pub(crate) BTreeSet<String>);

fn term(key: &str, bytes: Option<&Bytes>) -> u128 {
    bytes.map_or(0, |bytes| entry_hash(&key, &xxh3_128(bytes)))
}

/// Where a recording holds a blob of the store with this sum. The empty key marks the store itself.
fn recorded_path(sum: u128, key: &str) -> String {
    format!(".store/{sum:032x}-{:032x}", xxh3_128(key.as_bytes()))
}

impl Blobs {
    pub(crate) fn is_empty(&self) -> bool {
        self.sum == 0
    }

    /// Whether it rests on the part of a store that a recording holds.
    pub(crate) fn is_recorded(&self) -> bool {
        matches!(self.base, Base::Recorded(_))
    }

    fn bytes(&self, key: &str, files: &Files) -> Result<Option<Bytes>, Error> {
        let found = match (self.changed.get(key), &self.base) {
            (Some(changed), _) => Ok(changed.clone()),
            (None, Base::Empty) => Ok(None),
            (None, Base::Recorded(sum)) => files.read_if_there(&recorded_path(*sum, key)),
            (None, Base::Stored(shelf)) => {
                let path = || recorded_path(shelf.inherited_sum(), key);
                let fetched = shelf.get(key);
                match &fetched {
                    Ok(Some(Fetched { bytes, is_inherited: true })) => {
                        files.note(&path(), || Ok(bytes.clone()))
                    }
                    Err(reason) => files.note(&path(), || Err(reason.clone())),
                    Ok(_) => {}
                }
                fetched.map(|fetched| fetched.map(|fetched| fetched.bytes))
            }
        };
        found.map_err(|reason| {
            Error::input(format_args!("cannot read {key:?} in the store: {reason}"))
        })
    }

    pub(crate) fn get(&self, key: &str, files: &Files) -> Result<Option<Value>, Error> {
        let bytes = if self.is_empty() { None } else { self.bytes(key, files)? };
        bytes.map(|bytes| binary::Reader::whole(&bytes).value()).transpose()
    }

    /// Puts or removes, and says whether there was anything.
    fn set(&mut self, key: &str, value: Option<&Value>, files: &Files) -> Result<bool, Error> {
        let (old, new) =
            (self.bytes(key, files)?, value.map(|value| binary::to_bytes(value).into()));
        if old != new {
            self.sum = self
                .sum
                .wrapping_sub(term(key, old.as_ref()))
                .wrapping_add(term(key, new.as_ref()));
            match (&new, &self.base) {
                (None, Base::Empty) => self.changed.remove_cow(&Arc::from(key)),
                _ => self.changed.insert_cow(key.into(), new),
            };
        }
        Ok(old.is_some())
    }

    pub(crate) fn get_in(world: &World, key: &str) -> Result<Option<Value>, Error> {
        world.resource::<Self>().get(key, world.resource())
    }

    pub(crate) fn set_in(world: &mut World, key: &str, value: Option<&Value>) -> Result<(), Error> {
        let mut blobs = std::mem::take(&mut *world.resource_mut::<Self>());
        let outcome = blobs.set(key, value, world.resource());
        *world.resource_mut::<Self>() = blobs;
        world.resource_mut::<Touched>().0.insert(key.to_owned());
        outcome.map(drop)
    }

    /// A list of keys with their bytes; or, over a base, a table of that list and two sums.
    pub(super) fn to_value(&self, extent: Extent) -> Result<Value, Error> {
        let (mut entries, base) = match (&self.base, extent) {
            #[cfg(feature = "sqlite")]
            (_, Extent::Nothing) => return Ok(Value::List(Vec::new())),
            (Base::Empty, _) => (BTreeMap::new(), 0),
            (Base::Recorded(sum), _) => (BTreeMap::new(), *sum),
            (Base::Stored(shelf), Extent::Whole) => (shelf.entries(extent)?, 0),
            (Base::Stored(shelf), _) => (shelf.entries(extent)?, shelf.inherited_sum()),
        };
        entries.extend(self.changes().map(|(key, bytes)| (key.to_owned(), bytes.cloned())));
        let entries = entries.into_iter().filter(|(_, bytes)| base != 0 || bytes.is_some());
        let entry = |(key, bytes): (String, Option<Bytes>)| {
            Value::List(vec![
                Value::Text(key),
                bytes.map_or(Value::Null, |b| Value::Bytes(b.to_vec())),
            ])
        };
        let list = Value::List(entries.map(entry).collect());
        if base == 0 {
            return Ok(list);
        }
        let [base, sum] = [base, self.sum].map(|sum| Value::Int(sum.cast_signed()));
        Ok(Value::table([("base", base), ("sum", sum), ("changed", list)]))
    }

    pub(super) fn from_value(value: &Value) -> Result<Self, Error> {
        let mut blobs = Self::default();
        for entry in value.get("changed").unwrap_or(value).items()? {
            let (key, bytes) = match entry.items()? {
                [Value::Text(key), Value::Bytes(bytes)] => (key, Some(Bytes::from(&bytes[..]))),
                [Value::Text(key), Value::Null] => (key, None),
                _ => return Err(entry.mismatch("a key and its bytes")),
            };
            blobs.sum = blobs.sum.wrapping_add(term(key, bytes.as_ref()));
            blobs.changed.insert_cow(key.as_str().into(), bytes);
        }
        if let (Some(Value::Int(base)), Some(Value::Int(sum))) =
            (value.get("base"), value.get("sum"))
        {
            (blobs.base, blobs.sum) = (Base::Recorded(base.cast_unsigned()), sum.cast_unsigned());
        }
        Ok(blobs)
    }

    /// Without the recording's files, every blob of the base would seem never to have been there.
    pub(super) fn check_base(&self, files: &Files) -> Result<(), Error> {
        match self.base {
            Base::Recorded(sum)
                if !matches!(files.read_if_there(&recorded_path(sum, "")), Ok(Some(_))) =>
            {
                Err(Error::input(
                    "this save rests on a store, and opens only with the recording that it came from",
                ))
            }
            _ => Ok(()),
        }
    }

    /// From now on, what is first read from a store goes into `files`. Says whether there is one.
    #[cfg(feature = "recording")]
    pub(crate) fn start_recording(&self, files: &Files) -> bool {
        files.start_recording();
        let Base::Stored(shelf) = &self.base else { return false };
        files.note(&recorded_path(shelf.inherited_sum(), ""), || Ok(Bytes::default()));
        true
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = (&str, Option<&Bytes>)> {
        (&self.changed).into_iter().map(|(key, bytes)| (&**key, bytes.as_ref()))
    }
}

#[cfg(feature = "sqlite")]
impl Blobs {
    pub(crate) fn on_shelf(shelf: Arc<dyn Shelf>, sum: u128) -> Self {
        Self { base: Base::Stored(shelf), changed: Map::new(), sum }
    }

    pub(crate) fn sum(&self) -> u128 {
        self.sum
    }

    /// `None` if the changes are all there is.
    pub(crate) fn shelf(&self) -> Result<Option<&Arc<dyn Shelf>>, Error> {
        match &self.base {
            Base::Empty => Ok(None),
            Base::Stored(shelf) => Ok(Some(shelf)),
            Base::Recorded(_) => Err(Error::input("a replay holds only a part of its store")),
        }
    }
}

impl Serialize for Blobs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // The type is private, so the only binary serializer that it meets is the hasher.
        if serializer.is_human_readable() {
            self.to_value(Extent::Changes).map_err(ser::Error::custom)?.serialize(serializer)
        } else {
            serializer.serialize_u128(self.sum)
        }
    }
}

impl<'de> Deserialize<'de> for Blobs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_value(&Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// Keeps what is unloaded, by key. The engine's own keys start with `farwater/`.
///
/// However much it holds, it adds nothing to the cost of a tick's hash or of a checkpoint. With a
/// store it stays on disk, and any call can fail on a blob that is damaged there.
#[derive(SystemParam)]
pub struct Archive<'w> {
    blobs: ResMut<'w, Blobs>,
    files: Res<'w, Files>,
}

impl Archive<'_> {
    /// Puts `value` away under `key`, in place of what was there.
    pub fn put<T: Serialize>(&mut self, key: &str, value: &T) -> Result<(), Error> {
        if key.is_empty() {
            return Err(Error::input("a key in the archive cannot be empty"));
        }
        self.blobs.set(key, Some(&Value::of(value)?), &self.files).map(drop)
    }

    /// What is under `key`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        let value = self.blobs.get(key, &self.files)?;
        value.as_ref().map(Value::decode).transpose().map_err(|error| error.under(key))
    }

    /// Removes what is under `key`, and says whether there was anything.
    pub fn remove(&mut self, key: &str) -> Result<bool, Error> {
        self.blobs.set(key, None, &self.files)
    }
}
