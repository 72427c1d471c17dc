//! What a recording needs to know of the archive: which blobs the run reads and which it changes.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use foldhash::HashSet;

/// The bytes of one blob.
pub(super) type Bytes = Arc<[u8]>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The key of a blob from before the recording began, with its bytes or the reason why it could not be
/// read.
pub(crate) type Inherited = (String, Result<Bytes, String>);

/// The reads and writes of the archive that one recording has yet to collect.
#[derive(Default)]
struct AccessLog {
    /// Whether the recording starts from an archive that a replay cannot build.
    inherits: bool,
    /// The keys whose blobs a replay has, or will work out.
    known: HashSet<String>,
    read: Vec<Inherited>,
    written: BTreeSet<String>,
}

/// One recording's handle to its log of archive accesses. Logging stops when it is dropped.
#[cfg(feature = "recording")]
pub(crate) struct Watch(Arc<Mutex<AccessLog>>);

#[cfg(feature = "recording")]
impl Watch {
    /// The inherited blobs that have been read for the first time since the last call.
    pub(crate) fn take_read(&self) -> Vec<Inherited> {
        std::mem::take(&mut lock(&self.0).read)
    }

    /// The keys that have been written since the last call.
    pub(crate) fn take_written(&self) -> BTreeSet<String> {
        std::mem::take(&mut lock(&self.0).written)
    }

    pub(crate) fn add_written(&self, keys: impl IntoIterator<Item = String>) {
        lock(&self.0).written.extend(keys);
    }
}

/// Passes each read and write of a world's archive on to the log of every live recording.
#[derive(Default)]
pub(crate) struct Watches {
    all: Mutex<Vec<Weak<Mutex<AccessLog>>>>,
    has_any: AtomicBool,
}

impl Watches {
    #[cfg(feature = "recording")]
    pub(crate) fn add(&self, inherits: bool) -> Watch {
        let log = Arc::new(Mutex::new(AccessLog { inherits, ..AccessLog::default() }));
        let mut all = lock(&self.all);
        all.retain(|log| log.strong_count() > 0);
        all.push(Arc::downgrade(&log));
        self.has_any.store(true, Ordering::Relaxed);
        Watch(log)
    }

    fn each(&self, note: impl Fn(&mut AccessLog)) {
        if self.has_any.load(Ordering::Relaxed) {
            let live = Vec::<Arc<_>>::from_iter(lock(&self.all).iter().filter_map(Weak::upgrade));
            live.iter().for_each(|log| note(&mut lock(log)));
        }
    }

    /// Logs the read of a key, unless it found that there is no blob.
    pub(super) fn note_found(&self, key: &str, found: &Result<Option<Bytes>, String>) {
        let Some(outcome) = found.as_ref().map(Option::as_ref).transpose() else { return };
        self.each(|log| {
            if log.inherits && !log.known.contains(key) {
                log.known.insert(key.to_owned());
                log.read.push((key.to_owned(), outcome.cloned().map_err(String::clone)));
            }
        });
    }

    pub(super) fn note_write(&self, key: &str) {
        self.each(|log| {
            if log.inherits {
                log.known.insert(key.to_owned());
            }
            log.written.insert(key.to_owned());
        });
    }
}
