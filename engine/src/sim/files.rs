//! The files that a run has read, each with the answer that it got.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy_ecs::prelude::*;

use super::Content;
use super::content::{NO_SUCH_FILE, too_large};
use super::paths::confine;
use crate::Error;
use crate::error::shorten;

type Outcome = Result<Arc<[u8]>, String>;

/// One read, and what came of it.
#[derive(Clone)]
pub(crate) struct FileRead {
    pub(crate) path: String,
    pub(crate) outcome: Outcome,
}

#[derive(Default)]
struct Reads {
    in_order: Vec<FileRead>,
    by_path: BTreeMap<String, usize>,
}

/// Where the refusal of a confined read is kept, as a plain read of its path may succeed.
pub(crate) fn refusal_path(path: &str, limit_bytes: u64) -> String {
    format!(".refused/{limit_bytes}/{path}")
}

/// A system's way to read a file.
///
/// The first read of a path, a failed one too, settles the answer for the whole run and goes into
/// its recording.
#[derive(Resource)]
pub struct Files {
    content: Box<dyn Content>,
    reads: Mutex<Reads>,
    is_recorded: AtomicBool,
}

impl Files {
    /// The largest file that can be read.
    pub const MAX_BYTES: u64 = 256 << 20;

    pub(super) fn new(content: Box<dyn Content>, earlier: Vec<FileRead>) -> Self {
        let files = Self { content, reads: Mutex::default(), is_recorded: AtomicBool::new(false) };
        earlier.into_iter().for_each(|read| files.settle(read));
        files
    }

    fn reads(&self) -> MutexGuard<'_, Reads> {
        self.reads.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn settled(&self, path: &str) -> Option<Outcome> {
        let reads = self.reads();
        Some(reads.in_order[*reads.by_path.get(path)?].outcome.clone())
    }

    fn keep(&self, path: &str, outcome: Outcome) -> Outcome {
        self.settle(FileRead { path: path.to_owned(), outcome: outcome.clone() });
        outcome
    }

    /// The bytes at `path`, if there are no more than `limit_bytes` and [`Self::MAX_BYTES`].
    pub fn read(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, Error> {
        // One limit for all, so that no answer depends on who asked first.
        let read = || self.keep(path, self.content.read(path, Self::MAX_BYTES));
        answer(path, self.settled(path).unwrap_or_else(read), limit_bytes)
    }

    /// The same for a path that is not to be trusted. It refuses an absolute path, a drive letter,
    /// a `..` or a link that leaves the content, a control character and a Windows device name.
    /// A file that is too large is not read at all.
    pub fn read_confined(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, Error> {
        let limit_bytes = limit_bytes.min(Self::MAX_BYTES);
        let outcome = confine(path).map_err(str::to_owned).and_then(|path| {
            let refusal = refusal_path(&path, limit_bytes);
            self.settled(&refusal).unwrap_or_else(|| {
                match (self.content.read_confined(&path, limit_bytes), self.settled(&path)) {
                    (Ok(_), Some(earlier)) => earlier,
                    (Ok(bytes), None) => self.keep(&path, Ok(bytes)),
                    // A replay has no content, only what was settled.
                    (Err(reason), Some(earlier)) if reason == NO_SUCH_FILE => earlier,
                    (Err(reason), _) => self.keep(&refusal, Err(reason)),
                }
            })
        });
        answer(path, outcome, limit_bytes)
    }

    /// Like `read`, but a missing file is `None` and is not remembered.
    pub(super) fn read_if_there(&self, path: &str) -> Result<Option<Arc<[u8]>>, String> {
        let read = || match self.content.read(path, Self::MAX_BYTES) {
            Err(reason) if reason == NO_SUCH_FILE => None,
            outcome => Some(self.keep(path, outcome)),
        };
        self.settled(path).or_else(read).transpose()
    }

    /// Keeps what came from elsewhere as if it had been read, if a recording needs it.
    pub(super) fn note(&self, path: &str, outcome: impl FnOnce() -> Outcome) {
        if self.is_recorded.load(Ordering::Relaxed) && self.settled(path).is_none() {
            _ = self.keep(path, outcome());
        }
    }

    #[cfg(feature = "recording")]
    pub(super) fn start_recording(&self) {
        self.is_recorded.store(true, Ordering::Relaxed);
    }

    /// The paths that have been asked for, in order.
    pub fn paths(&self) -> Vec<String> {
        self.reads().in_order.iter().map(|read| read.path.clone()).collect()
    }

    /// The size of all that has been read.
    #[doc(hidden)]
    pub fn bytes_read(&self) -> u64 {
        let reads = self.reads();
        reads.in_order.iter().flat_map(|read| &read.outcome).map(|bytes| bytes.len() as u64).sum()
    }

    pub(crate) fn settle(&self, read: FileRead) {
        let Reads { in_order, by_path } = &mut *self.reads();
        by_path.insert(read.path.clone(), in_order.len());
        in_order.push(read);
    }

    #[cfg(feature = "recording")]
    pub(crate) fn reads_from(&self, first: usize) -> Vec<FileRead> {
        self.reads().in_order[first..].to_vec()
    }
}

fn answer(path: &str, outcome: Outcome, limit_bytes: u64) -> Result<Arc<[u8]>, Error> {
    let limit_bytes = limit_bytes.min(Files::MAX_BYTES);
    let reason = match outcome {
        Ok(bytes) if bytes.len() as u64 <= limit_bytes => return Ok(bytes),
        Ok(_) => too_large(limit_bytes),
        Err(reason) => reason,
    };
    let path = if path.len() > 1024 { shorten(path) } else { path.to_owned() };
    Err(Error::input(format_args!("cannot read {path:?}: {reason}")))
}
