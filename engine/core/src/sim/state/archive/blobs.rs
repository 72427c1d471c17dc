//! The archive's bytes: a base that a store or a recording holds, and the changes since.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use bevy_ecs::prelude::*;
use immutable_chunkmap::map::Map;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use xxhash_rust::xxh3::xxh3_128;

use super::watch::Bytes;
use crate::Error;
use crate::format::Value;
use crate::format::binary::Reader;
use crate::sim::{Files, entry_hash};

/// The name of the resource.
pub(crate) const ARCHIVE: &str = "archive";

/// A read-only snapshot of the [archive](crate::sim::Archive)'s blobs in a store or a database, as of one commit.
/// Later commits do not change it.
#[cfg_attr(not(any(feature = "recording", feature = "sqlite")), expect(unreachable_pub))]
pub trait BlobSource: Any + Send + Sync {
    /// The blob under `key`, or why it cannot be read.
    fn get(&self, key: &str) -> Result<Option<Arc<[u8]>>, String>;
    /// Every key that has or has had a blob.
    fn keys(&self) -> Result<BTreeSet<String>, Error>;
}

/// Where [`Blobs`] finds a key that the run has not changed.
#[derive(Clone, Default)]
enum Base {
    #[default]
    Empty,
    /// An archive with this hash sum. A recording holds only those of its blobs that the run read.
    Recorded(u128),
    /// A store or a database.
    #[cfg_attr(not(any(feature = "recording", feature = "sqlite")), expect(dead_code))]
    Stored(Arc<dyn BlobSource>),
}

/// The resource that holds the archive's bytes by key: a read-only base, and an overlay of the changes
/// since.
#[derive(Resource, Clone, Default)]
pub(crate) struct Blobs {
    base: Base,
    changed: Map<Arc<str>, Option<Bytes>, 32>,
    /// The wrapping sum of a hash of every key with its bytes. It stands for the archive in the state
    /// hash.
    sum: u128,
    /// How `base` came of the one before it, so that a read that began before a commit still counts.
    last_commit: Option<Arc<CommitDelta>>,
}

/// The base that a commit has replaced, and the keys in which the new one may differ from it.
struct CommitDelta {
    earlier: Weak<dyn BlobSource>,
    keys: BTreeSet<Arc<str>>,
}

/// The keys that have been written in the latest tick.
#[derive(Resource, Default)]
pub(crate) struct WrittenKeys(pub(crate) BTreeSet<String>);

fn term(key: &str, bytes: Option<&[u8]>) -> u128 {
    bytes.map_or(0, |bytes| entry_hash(&key, &xxh3_128(bytes)))
}

/// Where a replay finds a blob of the archive with this sum. The empty key marks the archive itself.
pub(crate) fn recorded_path(sum: u128, key: &str) -> String {
    format!(".store/{sum:032x}-{:032x}", xxh3_128(key.as_bytes()))
}

pub(super) fn unreadable(key: &str, reason: &str) -> Error {
    Error::input(format_args!("cannot read {key:?} in the store: {reason}"))
}

impl Blobs {
    pub(crate) fn is_empty(&self) -> bool {
        self.sum == 0
    }

    pub(crate) fn sum(&self) -> u128 {
        self.sum
    }

    /// The hash sum of the base archive, if a recording holds only a part of it.
    pub(crate) fn recorded_base(&self) -> Option<u128> {
        if let Base::Recorded(sum) = self.base { Some(sum) } else { None }
    }

    /// A blob that has changed or is in a store.
    fn own(&self, key: &str) -> Result<Option<Bytes>, String> {
        match (self.changed.get(key), &self.base) {
            (Some(changed), _) => Ok(changed.clone()),
            (None, Base::Stored(source)) => source.get(key),
            (None, _) => Ok(None),
        }
    }

    /// Reads a blob without telling any recording. It gives `None` for one that only a replay can supply.
    pub(super) fn read_unlogged(&self, key: &str) -> Option<Result<Option<Bytes>, String>> {
        if self.is_empty() {
            return Some(Ok(None));
        }
        let is_at_hand = self.recorded_base().is_none() || self.changed.get(key).is_some();
        is_at_hand.then(|| self.own(key))
    }

    /// Whether two archives are sure to have the same blob under `key`. It reads neither base.
    pub(super) fn agrees_with(&self, other: &Self, key: &str) -> bool {
        if self.sum == other.sum {
            return true;
        }
        match (self.changed.get(key), other.changed.get(key), &self.base, &other.base) {
            (Some(ours), Some(theirs), ..) => ours == theirs,
            (None, None, Base::Empty, Base::Empty) => true,
            (None, None, Base::Stored(ours), Base::Stored(theirs)) => {
                let leaves_key_alone = |commit: &Arc<CommitDelta>| {
                    commit.earlier.ptr_eq(&Arc::downgrade(theirs)) && !commit.keys.contains(key)
                };
                Arc::ptr_eq(ours, theirs) || self.last_commit.as_ref().is_some_and(leaves_key_alone)
            }
            _ => false,
        }
    }

    /// Reads a changed or stored blob for a save or a keyframe. Recordings do not log this as a read by
    /// the run.
    pub(crate) fn peek(&self, key: &str) -> Result<Option<Bytes>, Error> {
        self.own(key).map_err(|reason| unreadable(key, &reason))
    }

    /// Every key that [`peek`](Self::peek) may have a blob for.
    pub(crate) fn keys(&self) -> Result<BTreeSet<String>, Error> {
        let mut keys = match &self.base {
            Base::Stored(source) => source.keys()?,
            _ => BTreeSet::new(),
        };
        keys.extend(self.changes().map(|(key, _)| key.to_owned()));
        Ok(keys)
    }

    pub(super) fn bytes(&self, key: &str, files: &Files) -> Result<Option<Bytes>, Error> {
        let found = match self.base {
            Base::Recorded(sum) if self.changed.get(key).is_none() => {
                files.read_if_there(&recorded_path(sum, key))
            }
            _ => self.own(key),
        };
        files.watches.note_found(key, &found);
        found.map_err(|reason| unreadable(key, &reason))
    }

    pub(crate) fn get(&self, key: &str, files: &Files) -> Result<Option<Value>, Error> {
        let bytes = if self.is_empty() { None } else { self.bytes(key, files)? };
        bytes.map(|bytes| Reader::whole(&bytes).value()).transpose()
    }

    /// Puts or removes, and says whether there was anything.
    pub(super) fn set(
        &mut self,
        key: &str,
        new: Option<Bytes>,
        files: &Files,
    ) -> Result<bool, Error> {
        let old = self.bytes(key, files)?;
        if old != new {
            self.sum = self
                .sum
                .wrapping_sub(term(key, old.as_deref()))
                .wrapping_add(term(key, new.as_deref()));
            match (&new, &self.base) {
                (None, Base::Empty) => self.changed.remove_cow(&Arc::from(key)),
                _ => self.changed.insert_cow(key.into(), new),
            };
            files.watches.note_write(key);
        }
        Ok(old.is_some())
    }

    pub(crate) fn sum_of<'a>(blobs: impl Iterator<Item = (&'a str, Option<&'a [u8]>)>) -> u128 {
        blobs.fold(0, |sum, (key, bytes)| sum.wrapping_add(term(key, bytes)))
    }

    /// The archive of a save. If `blobs` are only the changes, `sums` has the hash sums of the base and
    /// of the whole.
    pub(crate) fn of_saved<'a>(
        blobs: impl Iterator<Item = (&'a str, Option<&'a [u8]>)> + Clone,
        sums: Option<[u128; 2]>,
    ) -> Self {
        let (base, sum) = match sums {
            Some([base, sum]) => (Base::Recorded(base), sum),
            None => (Base::Empty, Self::sum_of(blobs.clone())),
        };
        let mut changed = Map::new();
        for (key, bytes) in blobs.filter(|(_, bytes)| bytes.is_some() || sums.is_some()) {
            changed.insert_cow(key.into(), bytes.map(Bytes::from));
        }
        Self { base, changed, sum, last_commit: None }
    }

    /// A list of the changed keys with their bytes; or, over a recorded base, a table of that list
    /// and two sums.
    fn to_value(&self) -> Value {
        let entries = self.changes().map(|(key, bytes)| {
            Value::List(vec![key.into(), bytes.map_or(Value::Null, |it| Value::Bytes(it.to_vec()))])
        });
        let list = Value::List(entries.collect());
        let Some(base) = self.recorded_base() else { return list };
        let [base, sum] = [base, self.sum].map(|sum| Value::Int(sum.cast_signed()));
        Value::table([("base", base), ("sum", sum), ("changed", list)])
    }

    pub(crate) fn from_value(value: &Value) -> Result<Self, Error> {
        let mut blobs = std::collections::BTreeMap::new();
        for entry in value.get("changed").unwrap_or(value).items()? {
            match entry.items()? {
                [Value::Text(key), Value::Bytes(bytes)] => blobs.insert(&**key, Some(&bytes[..])),
                [Value::Text(key), Value::Null] => blobs.insert(key, None),
                _ => return Err(entry.mismatch("a key and its bytes")),
            };
        }
        let sums = match (value.get("base"), value.get("sum")) {
            (Some(Value::Int(base)), Some(Value::Int(sum))) => {
                Some([base.cast_unsigned(), sum.cast_unsigned()])
            }
            _ => None,
        };
        Ok(Self::of_saved(blobs.iter().map(|(key, bytes)| (*key, *bytes)), sums))
    }

    /// Fails if the base is a recording's and that recording's files are absent. Without them, every blob
    /// of the base would seem never to have been there.
    pub(crate) fn check_base(&self, files: &Files) -> Result<(), Error> {
        match self.base {
            Base::Recorded(sum)
                if !matches!(files.read_if_there(&recorded_path(sum, "")), Ok(Some(_))) =>
            {
                Err(Error::input(
                    "this save holds only a part of its archive, and opens only with the recording \
                     or the extracted scenario that it came from",
                ))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = (&str, Option<&Bytes>)> {
        (&self.changed).into_iter().map(|(key, bytes)| (&**key, bytes.as_ref()))
    }
}

#[cfg(any(feature = "recording", feature = "sqlite"))]
impl Blobs {
    pub(crate) fn on_source(source: Arc<dyn BlobSource>, sum: u128) -> Self {
        Self { base: Base::Stored(source), changed: Map::new(), sum, last_commit: None }
    }

    /// The archive of a save that holds all of its blobs, as changes to a `source` that has none.
    #[cfg(feature = "recording")]
    pub(crate) fn over_empty(self, source: Arc<dyn BlobSource>) -> Self {
        Self { base: Base::Stored(source), ..self }
    }

    /// Moves onto `source`, which is a commit of `committed`, and keeps only the changes since that. After a
    /// restore it may no longer follow from `committed`, and then stays as it is.
    pub(crate) fn rebase(&mut self, committed: &Self, source: Arc<dyn BlobSource>) {
        let has_same_base = match (&self.base, &committed.base) {
            (Base::Stored(ours), Base::Stored(theirs)) => Arc::ptr_eq(ours, theirs),
            (Base::Empty, Base::Empty) => true,
            _ => false,
        };
        if !has_same_base || committed.changes().any(|(key, _)| self.changed.get(key).is_none()) {
            return;
        }
        let mut later = Map::new();
        for (key, bytes) in &self.changed {
            if committed.changed.get(key) != Some(bytes) {
                later.insert_cow(key.clone(), bytes.clone());
            }
        }
        if let Base::Stored(earlier) = std::mem::replace(&mut self.base, Base::Stored(source)) {
            let keys = (&committed.changed).into_iter().map(|(key, _)| key.clone()).collect();
            self.last_commit =
                Some(Arc::new(CommitDelta { earlier: Arc::downgrade(&earlier), keys }));
        }
        self.changed = later;
    }

    /// The store under the changes, or `None` if the changes are all there is.
    #[cfg(feature = "sqlite")]
    pub(crate) fn source(&self) -> Result<Option<&Arc<dyn BlobSource>>, Error> {
        match &self.base {
            Base::Empty => Ok(None),
            Base::Stored(source) => Ok(Some(source)),
            Base::Recorded(_) => Err(Error::input(
                "this world comes from a recording, which holds only a part of its archive",
            )),
        }
    }
}

impl Serialize for Blobs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // The type is private, so the only binary serializer that it meets is the hasher.
        if serializer.is_human_readable() {
            self.to_value().serialize(serializer)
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
