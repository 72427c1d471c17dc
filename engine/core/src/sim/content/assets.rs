//! Assets: files that are in memory only while something holds them, as a loaded area does.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_128;

use super::paths::confine;
use super::source::too_large;
use crate::sim::{Content, Files};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The length and the hash of an asset, which identify its bytes once they have been freed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Digest {
    pub(crate) len: u64,
    pub(crate) hash: u128,
}

/// The bytes of an asset, with their digest.
#[derive(Clone)]
pub(crate) struct AssetBytes {
    pub(crate) digest: Digest,
    pub(crate) bytes: Arc<[u8]>,
}

impl AssetBytes {
    pub(crate) fn new(bytes: Arc<[u8]>) -> Self {
        Self { digest: Digest { len: bytes.len() as u64, hash: xxh3_128(&bytes) }, bytes }
    }
}

/// An asset in a recording, which a replay reads when a system asks for it.
pub(crate) trait RecordedAsset: Send + Sync {
    fn read(&self) -> Result<AssetBytes, String>;
}

/// A recording that takes assets on the threads that load them.
pub(crate) trait AssetSink: Send + Sync {
    fn store(&self, asset: &AssetBytes);
}

/// The place in memory of one asset. It is empty until the asset has been read.
type Slot = Mutex<Option<AssetBytes>>;

/// Keeps one asset in memory. The asset is freed with the last handle to it.
#[derive(Clone)]
pub(crate) struct AssetHandle(Arc<Slot>);

impl AssetHandle {
    pub(crate) fn get(&self) -> Option<AssetBytes> {
        lock(&self.0).clone()
    }

    pub(super) fn replace(&self, asset: AssetBytes) {
        *lock(&self.0) = Some(asset);
    }

    /// Fills an empty slot, and returns what the slot has. Of two reads at once, the first to end counts.
    fn fill(&self, asset: AssetBytes) -> AssetBytes {
        lock(&self.0).get_or_insert(asset).clone()
    }
}

/// A cache of the assets that are held, in front of the [`Content`]. Any thread may fill it, as nothing in it
/// counts as read until a tick asks [`Files`] for it.
pub(crate) struct AssetCache {
    pub(super) content: Box<dyn Content>,
    /// By plain path.
    slots: Mutex<HashMap<String, Weak<Slot>>>,
    /// The paths whose bytes `Files` keeps for the whole run, and which are known to stay in the content.
    kept: Mutex<HashSet<String>>,
    sinks: Mutex<Vec<Weak<dyn AssetSink>>>,
}

impl AssetCache {
    pub(super) fn new(content: Box<dyn Content>) -> Self {
        Self { content, slots: Mutex::default(), kept: Mutex::default(), sinks: Mutex::default() }
    }

    /// Holds the asset at `path` without reading it. It gives `None` for a path that is refused.
    pub(crate) fn hold(&self, path: &str) -> Option<AssetHandle> {
        confine(path).ok().map(|path| self.hold_plain(path))
    }

    pub(super) fn hold_plain(&self, path: String) -> AssetHandle {
        let mut slots = lock(&self.slots);
        let known = slots.entry(path).or_default();
        let slot = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&slot);
        AssetHandle(slot)
    }

    /// A handle to the asset at a plain path, if something holds it.
    pub(super) fn held(&self, path: &str) -> Option<AssetHandle> {
        lock(&self.slots).get(path)?.upgrade().map(AssetHandle)
    }

    /// The bytes of a held asset, which are read from the content unless they are in memory.
    pub(super) fn read(
        &self,
        path: &str,
        handle: &AssetHandle,
        limit_bytes: u64,
    ) -> Result<AssetBytes, String> {
        match handle.get() {
            Some(asset) if asset.digest.len > limit_bytes => Err(too_large(limit_bytes)),
            Some(asset) => Ok(asset),
            None => {
                Ok(handle.fill(AssetBytes::new(self.content.read_confined(path, limit_bytes)?)))
            }
        }
    }

    /// Holds and reads an asset, and gives it to every recording. A failure is left for the tick to find.
    pub(crate) fn prefetch(&self, path: &str, limit_bytes: u64) -> Option<AssetHandle> {
        let path = confine(path).ok().filter(|path| !self.is_kept(path))?;
        let handle = self.hold_plain(path.clone());
        if let Ok(asset) = self.read(&path, &handle, limit_bytes.min(Files::MAX_BYTES)) {
            let sinks = Vec::from_iter(lock(&self.sinks).iter().filter_map(Weak::upgrade));
            sinks.iter().for_each(|sink| sink.store(&asset));
        }
        Some(handle)
    }

    pub(super) fn is_kept(&self, path: &str) -> bool {
        lock(&self.kept).contains(path)
    }

    pub(super) fn mark_kept(&self, path: &str) {
        lock(&self.kept).insert(path.to_owned());
    }

    /// Gives `sink` each asset that is prefetched from now on. Returns those that are in memory already.
    #[cfg(feature = "recording")]
    pub(crate) fn add_sink(&self, sink: Weak<dyn AssetSink>) -> Vec<AssetBytes> {
        let mut sinks = lock(&self.sinks);
        sinks.retain(|sink| sink.strong_count() > 0);
        sinks.push(sink);
        let slots = lock(&self.slots);
        slots.values().filter_map(|slot| AssetHandle(slot.upgrade()?).get()).collect()
    }
}
