//! The files that a run has read, each with the answer that it got.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy_ecs::prelude::*;

use super::paths::confine;
use super::source::{NO_SUCH_FILE, too_large};
use crate::Error;
use crate::error::shorten;
use crate::format::{Value, toml_text};
use crate::sim::Content;
use crate::sim::state::archive::Watches;

/// The largest save that is written, or read from a file.
pub(crate) const MAX_SAVE_BYTES: u64 = 16 << 30;

/// The bytes of a file, or why it cannot be read.
type Outcome = Result<Arc<[u8]>, String>;

/// A path that was read, with its bytes or its error. Recordings store these to replay the read.
#[derive(Clone)]
pub(crate) struct FileRead {
    pub(crate) path: String,
    pub(crate) outcome: Outcome,
}

/// The log of a run's file reads, which also answers every later read of the same path.
#[derive(Default)]
struct Reads {
    in_order: Vec<FileRead>,
    by_path: BTreeMap<String, usize>,
    /// The files that were read and not kept, with their sizes.
    unkept: Vec<(String, u64)>,
    /// The files that an earlier version of the game recorded, as this one reads them.
    rewritten: BTreeMap<String, Arc<[u8]>>,
}

/// The pseudo-path under which a refused confined read is logged. It differs from `path`, because a plain
/// read of that may succeed.
pub(crate) fn refusal_path(path: &str, limit_bytes: u64) -> String {
    format!(".refused/{limit_bytes}/{path}")
}

/// The resource through which systems read files.
///
/// The first read of a path, a failed one too, settles the answer for the whole run and goes into its
/// recording.
#[derive(Resource)]
pub struct Files {
    content: Box<dyn Content>,
    reads: Mutex<Reads>,
    pub(crate) watches: Watches,
}

impl Files {
    /// The largest file that can be read.
    pub const MAX_BYTES: u64 = 256 << 20;

    pub(crate) fn new(content: Box<dyn Content>, earlier: Vec<FileRead>) -> Self {
        let files = Self { content, reads: Mutex::default(), watches: Watches::default() };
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

    /// Like [`read`](Self::read), for an untrusted path. It refuses an absolute path, a drive letter,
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
    pub(crate) fn read_if_there(&self, path: &str) -> Result<Option<Arc<[u8]>>, String> {
        let read = || match self.content.read(path, Self::MAX_BYTES) {
            Err(reason) if reason == NO_SUCH_FILE => None,
            outcome => Some(self.keep(path, outcome)),
        };
        self.settled(path).or_else(read).transpose()
    }

    /// Reads a save or a list of commands. A recording holds the resulting state or commands and not the
    /// file, so the bytes are not kept, and they may be as large as a save.
    pub(crate) fn read_unkept(&self, path: &str) -> Result<Arc<[u8]>, Error> {
        let outcome = self.settled(path).unwrap_or_else(|| {
            let outcome = self.content.read(path, MAX_SAVE_BYTES);
            let size = outcome.as_ref().map_or(0, |bytes| bytes.len() as u64);
            self.reads().unkept.push((path.to_owned(), size));
            outcome
        });
        outcome.map_err(|reason| cannot_read(path, &reason))
    }

    /// Records `value` as the upgraded contents of the TOML file at `path`, and returns it as TOML text.
    pub(crate) fn rewrite(&self, path: &str, value: &Value) -> Arc<[u8]> {
        let text = Arc::<[u8]>::from(toml_text::write(value).into_bytes());
        let path =
            confine(path).ok().filter(|_| self.settled(path).is_none()).unwrap_or(path.into());
        self.reads().rewritten.insert(path, text.clone());
        text
    }

    pub(crate) fn rewritten(&self, path: &str) -> Option<Arc<[u8]>> {
        self.reads().rewritten.get(path).cloned()
    }

    /// Starts to log the run's writes to the archive. With `inherits`, it also logs the blobs that are
    /// read.
    #[cfg(feature = "recording")]
    pub(crate) fn watch_archive(&self, inherits: bool) -> crate::sim::Watch {
        self.watches.add(inherits)
    }

    /// The paths that have been asked for.
    pub fn paths(&self) -> Vec<String> {
        let reads = self.reads();
        let kept = reads.in_order.iter().map(|read| &read.path);
        kept.chain(reads.unkept.iter().map(|(path, _)| path)).cloned().collect()
    }

    /// The paths of the files that are kept, which a copy of the scenario needs beside it.
    pub(crate) fn kept_paths(&self) -> Vec<String> {
        self.reads().by_path.keys().cloned().collect()
    }

    /// The size of all that has been read.
    pub fn bytes_read(&self) -> u64 {
        let reads = self.reads();
        let kept = reads.in_order.iter().flat_map(|read| &read.outcome);
        kept.map(|bytes| bytes.len() as u64).chain(reads.unkept.iter().map(|it| it.1)).sum()
    }

    pub(crate) fn settle(&self, read: FileRead) {
        let Reads { in_order, by_path, .. } = &mut *self.reads();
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
    Err(cannot_read(path, &reason))
}

fn cannot_read(path: &str, reason: &str) -> Error {
    let path = if path.len() > 1024 { shorten(path) } else { path.to_owned() };
    Error::input(format_args!("cannot read {path:?}: {reason}"))
}
