//! How systems read and write the archive.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::watch::Bytes;
use super::{ArchiveSnapshot, WrittenKeys};
use crate::Error;
use crate::format::binary::{Reader, Writer};
use crate::format::decode::only_ids;
use crate::format::mend::{self, Missing};
use crate::format::{Value, binary};
use crate::sim::state::registry::RegistryHandle;
use crate::sim::{Blobs, Files};

/// A system parameter for the archive: a key-value store for state that is unloaded from the ECS. The
/// engine's own keys start with `farwater/`.
///
/// However much it holds, it adds nothing to the cost of a tick's hash or of a checkpoint. With a
/// store it stays on disk, and any call can fail on a blob that is damaged there.
#[derive(SystemParam)]
pub struct Archive<'w> {
    blobs: ResMut<'w, Blobs>,
    files: Res<'w, Files>,
    written: ResMut<'w, WrittenKeys>,
    registry: Res<'w, RegistryHandle>,
}

impl Archive<'_> {
    /// Puts `value` away under `key`, in place of what was there.
    pub fn put<T: Serialize>(&mut self, key: &str, value: &T) -> Result<(), Error> {
        check_key(key)?;
        let mut out = Writer::default();
        out.value(&Value::of(value)?);
        if let version @ 2.. = self.registry.0.archive_history::<T>().version {
            out.number(version);
        }
        self.written.0.insert(key.to_owned());
        self.blobs.set(key, Some(out.bytes.into()), &self.files).map(drop)
    }

    /// What is under `key`. Fields that `T` has gained since take their defaults, and an older
    /// [version](crate::sim::Game::archive_version) is migrated.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        let history = self.registry.0.archive_history::<T>();
        let read = |bytes: Bytes| {
            let mut from = Reader::whole(&bytes);
            let value = from.value()?;
            let version = if from.remaining() > 0 { from.number()? } else { 1 };
            history.check_knows(version)?;
            mend::decode(&history.migrate(version, value)?, None, Missing::Fill, &only_ids)
        };
        let bytes = self.blobs.bytes(key, &self.files)?;
        bytes.map(read).transpose().map_err(|error| error.under(key))
    }

    /// Removes what is under `key`, and says whether there was anything.
    pub fn remove(&mut self, key: &str) -> Result<bool, Error> {
        self.written.0.insert(key.to_owned());
        self.blobs.set(key, None, &self.files)
    }

    /// Stores a plain value under `key`, or with `None` removes what is there. It is for a system that
    /// takes the whole world; [`ArchiveView::value`] reads it back.
    pub fn write_value(world: &mut World, key: &str, value: Option<&Value>) -> Result<(), Error> {
        check_key(key)?;
        let mut blobs = std::mem::take(&mut *world.resource_mut::<Blobs>());
        let bytes = value.map(|value| binary::to_bytes(value).into());
        let outcome = blobs.set(key, bytes, world.resource());
        *world.resource_mut::<Blobs>() = blobs;
        world.resource_mut::<WrittenKeys>().0.insert(key.to_owned());
        outcome.map(drop)
    }
}

/// Refuses the empty key, which a recording uses to mark the archive itself.
fn check_key(key: &str) -> Result<(), Error> {
    if key.is_empty() {
        return Err(Error::input("a key in the archive cannot be empty"));
    }
    Ok(())
}

/// Reads the [`Archive`] as plain values, for a cache that is built over it.
///
/// A system gets one from [`ArchiveReader`].
#[derive(Clone, Copy)]
pub struct ArchiveView<'a> {
    pub(super) blobs: &'a Blobs,
    pub(super) files: &'a Files,
    written: &'a WrittenKeys,
}

impl<'a> ArchiveView<'a> {
    /// The archive of a simulation's world.
    pub fn of(world: &'a World) -> Self {
        Self { blobs: world.resource(), files: world.resource(), written: world.resource() }
    }

    /// What is under `key`, as it was stored. It fails on a blob that is damaged in a store.
    pub fn value(&self, key: &str) -> Result<Option<Value>, Error> {
        self.blobs.get(key, self.files)
    }

    /// The archive as it is now, for a job to read while later ticks run.
    pub fn snapshot(&self) -> ArchiveSnapshot {
        ArchiveSnapshot(self.blobs.clone())
    }

    /// Whether the archive holds nothing. This is far quicker than looking up a key.
    pub fn is_empty(&self) -> bool {
        self.blobs.is_empty()
    }

    /// Whether this is a replay that learns of a store's blobs only on the tick that first read them.
    /// A cache cannot then trust what it read ahead of that tick, as a viewer may make it do.
    pub fn is_partial(&self) -> bool {
        self.blobs.recorded_base().is_some()
    }

    /// The keys that have been written or removed in the latest tick.
    pub fn written_keys(&self) -> &'a BTreeSet<String> {
        &self.written.0
    }
}

/// A system parameter that reads the [`Archive`]. A system may have any number of these, but only one
/// `Archive`.
#[derive(SystemParam)]
pub struct ArchiveReader<'w> {
    blobs: Res<'w, Blobs>,
    files: Res<'w, Files>,
    written: Res<'w, WrittenKeys>,
}

impl ArchiveReader<'_> {
    /// The archive as it is now.
    pub fn view(&self) -> ArchiveView<'_> {
        ArchiveView { blobs: &self.blobs, files: &self.files, written: &self.written }
    }
}
