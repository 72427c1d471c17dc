//! State that is put away: out of the ECS, yet still hashed, saved and rolled back.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use xxhash_rust::xxh3::xxh3_128;

use super::SummedMap;
use crate::Error;
use crate::format::{Value, binary};

/// Immutable bytes, named by their content.
#[derive(Clone)]
struct Blob {
    name: u128,
    bytes: Arc<[u8]>,
}

impl Blob {
    fn new(bytes: Vec<u8>) -> Self {
        Self { name: xxh3_128(&bytes), bytes: bytes.into() }
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_bytes(&self.bytes)
        } else {
            serializer.serialize_u128(self.name)
        }
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Bytes(bytes) => Ok(Self::new(bytes)),
            other => Err(de::Error::custom(other.mismatch("bytes"))),
        }
    }
}

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
pub(super) struct Blobs(SummedMap<Arc<str>, Blob>);

/// Keeps what is unloaded, by key.
///
/// However much it holds, it adds nothing to the cost of a tick's hash or of a checkpoint.
#[derive(SystemParam)]
pub struct Archive<'w> {
    blobs: ResMut<'w, Blobs>,
}

impl Archive<'_> {
    /// Puts `value` away under `key`, in place of what was there.
    pub fn put<T: Serialize>(&mut self, key: &str, value: &T) -> Result<(), Error> {
        let blob = Blob::new(binary::to_bytes(&Value::of(value)?));
        self.blobs.0.insert(key.into(), blob);
        Ok(())
    }

    /// What is under `key`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        let read = |blob: &Blob| binary::Reader::new(&blob.bytes).value()?.decode();
        self.blobs.0.get(key).map(read).transpose().map_err(|error| error.under(key))
    }

    /// Removes what is under `key`, and says whether there was anything.
    pub fn remove(&mut self, key: &str) -> bool {
        self.blobs.0.remove(&key.into()).is_some()
    }
}
