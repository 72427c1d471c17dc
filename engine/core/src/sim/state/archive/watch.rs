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

/// A blob from before the recording began, or why it could not be read.
pub(crate) type Inherited = (String, Result<Bytes, String>);

#[derive(Default)]
struct Notes {
    /// Whether the recording starts from an archive that a replay cannot build.
    inherits: bool,
    /// The keys whose blobs a replay has, or will work out.
    known: HashSet<String>,
    read: Vec<Inherited>,
    written: BTreeSet<String>,
}

/// One recording's notes on the archive. They are taken for as long as it lives.
#[cfg(feature = "recording")]
pub(crate) struct Watch(Arc<Mutex<Notes>>);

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

/// The watches on a world's archive.
#[derive(Default)]
pub(crate) struct Watches {
    all: Mutex<Vec<Weak<Mutex<Notes>>>>,
    has_any: AtomicBool,
}

impl Watches {
    #[cfg(feature = "recording")]
    pub(crate) fn add(&self, inherits: bool) -> Watch {
        let notes = Arc::new(Mutex::new(Notes { inherits, ..Notes::default() }));
        let mut all = lock(&self.all);
        all.retain(|notes| notes.strong_count() > 0);
        all.push(Arc::downgrade(&notes));
        self.has_any.store(true, Ordering::Relaxed);
        Watch(notes)
    }

    fn each(&self, note: impl Fn(&mut Notes)) {
        if self.has_any.load(Ordering::Relaxed) {
            let live = Vec::<Arc<_>>::from_iter(lock(&self.all).iter().filter_map(Weak::upgrade));
            live.iter().for_each(|notes| note(&mut lock(notes)));
        }
    }

    pub(super) fn note_read(&self, key: &str, outcome: Result<&Bytes, &String>) {
        self.each(|notes| {
            if notes.inherits && !notes.known.contains(key) {
                notes.known.insert(key.to_owned());
                notes.read.push((key.to_owned(), outcome.cloned().map_err(String::clone)));
            }
        });
    }

    pub(super) fn note_write(&self, key: &str) {
        self.each(|notes| {
            if notes.inherits {
                notes.known.insert(key.to_owned());
            }
            notes.written.insert(key.to_owned());
        });
    }
}
