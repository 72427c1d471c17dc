//! The files that a run has read, each with the answer that it got.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy_ecs::prelude::*;

use super::assets::{AssetBytes, AssetCache, AssetHandle, Digest, RecordedAsset};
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
type Bytes = Result<Arc<[u8]>, String>;

/// What a run remembers of a file that it has read.
#[derive(Clone)]
pub(crate) enum FileData {
    /// The bytes, which stay in memory for the run.
    Kept(Arc<[u8]>),
    /// An [asset](super::assets). In a replay its bytes come from `recorded`, and otherwise from the content.
    Asset { digest: Digest, recorded: Option<Arc<dyn RecordedAsset>> },
}

impl FileData {
    fn len(&self) -> u64 {
        match self {
            Self::Kept(bytes) => bytes.len() as u64,
            Self::Asset { digest, .. } => digest.len,
        }
    }
}

/// What the read of a file has found, or why it has failed.
pub(crate) type Outcome = Result<FileData, String>;

/// A path that was read, with its outcome. Recordings store these to replay the read.
#[derive(Clone)]
pub(crate) struct FileRead {
    pub(crate) path: String,
    pub(crate) outcome: Outcome,
}

impl FileRead {
    /// The read of a file whose bytes are kept.
    #[cfg(feature = "recording")]
    pub(crate) fn kept(path: impl Into<String>, bytes: Bytes) -> Self {
        Self { path: path.into(), outcome: bytes.map(FileData::Kept) }
    }
}

/// The log of a run's file reads, which also answers every later read of the same path.
#[derive(Default)]
struct Reads {
    in_order: Vec<FileRead>,
    /// The place in `in_order` of each path's latest read.
    by_path: BTreeMap<String, usize>,
    /// The length of `in_order` when the latest recording began. A recording leaves out the freed assets
    /// before that, so one of those is logged again when it is next read.
    before_recording: usize,
    /// The assets that stay in memory for the run, as they were read while no area held them.
    pinned: Vec<AssetHandle>,
    /// The assets that could be read once, and not on the latest try.
    lost: BTreeSet<String>,
    /// The files that were read and not kept, with their sizes.
    unkept: Vec<(String, u64)>,
    /// The files that an earlier version of the game recorded, as this one reads them.
    rewritten: BTreeMap<String, Arc<[u8]>>,
}

impl Reads {
    fn add(&mut self, read: FileRead) {
        self.by_path.insert(read.path.clone(), self.in_order.len());
        self.in_order.push(read);
    }

    /// The latest read of each path, in the order of the log.
    fn latest(&self) -> impl Iterator<Item = &FileRead> {
        let all = self.in_order.iter().enumerate();
        all.filter(|(index, read)| self.by_path[&read.path] == *index).map(|(_, read)| read)
    }
}

/// The pseudo-path under which a refused confined read is logged. It differs from `path`, because a plain
/// read of that may succeed.
pub(crate) fn refusal_path(path: &str, limit_bytes: u64) -> String {
    format!(".refused/{limit_bytes}/{path}")
}

/// The inverse of [`refusal_path`].
#[cfg(feature = "recording")]
pub(super) fn refused_file(logged: &str) -> Option<&str> {
    Some(logged.strip_prefix(".refused/")?.split_once('/')?.1)
}

/// The resource through which systems read files.
///
/// The first read of a path, a failed one too, settles the answer for the whole run and goes into its
/// recording. The scene and the assets of an [area](crate::stream::Area) are freed when it unloads. If one
/// has changed by the time it is read again, the run takes and records the new bytes.
#[derive(Resource)]
pub struct Files {
    pub(crate) assets: Arc<AssetCache>,
    reads: Mutex<Reads>,
    pub(crate) watches: Watches,
}

impl Files {
    /// The largest file that can be read.
    pub const MAX_BYTES: u64 = 256 << 20;

    pub(crate) fn new(content: Box<dyn Content>, earlier: Vec<FileRead>) -> Self {
        let assets = Arc::new(AssetCache::new(content));
        let files = Self { assets, reads: Mutex::default(), watches: Watches::default() };
        earlier.into_iter().for_each(|read| files.settle(read));
        files
    }

    fn reads(&self) -> MutexGuard<'_, Reads> {
        self.reads.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The outcome of the latest read of `path`.
    fn peek(&self, path: &str) -> Option<Outcome> {
        let reads = self.reads();
        Some(reads.in_order[*reads.by_path.get(path)?].outcome.clone())
    }

    /// Like [`peek`](Self::peek), but logs an asset again if the latest recording has left it out.
    fn settled(&self, path: &str) -> Option<Outcome> {
        let outcome = self.peek(path)?;
        let is_earlier = |reads: &Reads| reads.by_path[path] < reads.before_recording;
        if matches!(outcome, Ok(FileData::Asset { .. })) && is_earlier(&self.reads()) {
            return Some(self.settle_as(path, outcome));
        }
        Some(outcome)
    }

    fn settle_as(&self, path: &str, outcome: Outcome) -> Outcome {
        self.settle(FileRead { path: path.to_owned(), outcome: outcome.clone() });
        outcome
    }

    fn keep(&self, path: &str, bytes: Bytes) -> Outcome {
        self.settle_as(path, bytes.map(FileData::Kept))
    }

    /// The bytes at `path`, if there are no more than `limit_bytes` and [`Self::MAX_BYTES`].
    pub fn read(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, Error> {
        // One limit for all, so that no answer depends on who asked first.
        let read = || self.keep(path, self.assets.content.read(path, Self::MAX_BYTES));
        let data = within(self.refreshed(path).unwrap_or_else(read), limit_bytes);
        data.and_then(|data| self.bytes_of(path, data)).map_err(|why| cannot_read(path, &why))
    }

    /// Like [`read`](Self::read), for an untrusted path. It refuses an absolute path, a drive letter,
    /// a `..` or a link that leaves the content, a control character and a Windows device name.
    /// A file that is too large is not read at all.
    pub fn read_confined(&self, path: &str, limit_bytes: u64) -> Result<Arc<[u8]>, Error> {
        let found = self.find_confined(path, limit_bytes);
        let bytes = found.and_then(|(plain, data)| self.bytes_of(&plain, data));
        bytes.map_err(|reason| cannot_read(path, &reason))
    }

    /// Like [`read_confined`](Self::read_confined), but gives only the length, so that a replay need not
    /// unpack the bytes.
    pub(crate) fn measure_confined(&self, path: &str, limit_bytes: u64) -> Result<u64, Error> {
        let found = self.find_confined(path, limit_bytes);
        found.map(|(_, data)| data.len()).map_err(|reason| cannot_read(path, &reason))
    }

    /// Settles a confined read. Returns the path in its plain form too.
    fn find_confined(&self, path: &str, limit_bytes: u64) -> Result<(String, FileData), String> {
        let limit_bytes = limit_bytes.min(Self::MAX_BYTES);
        let path = confine(path)?;
        let refusal = refusal_path(&path, limit_bytes);
        let outcome = self.settled(&refusal).unwrap_or_else(|| match self.refreshed(&path) {
            Some(asset @ Ok(FileData::Asset { .. })) => asset,
            Some(earlier) if self.assets.is_kept(&path) => earlier,
            earlier => match (self.read_from_content(&path, limit_bytes), earlier) {
                // An asset that had gone is back.
                (Ok(data), Some(Err(_))) if self.reads().lost.remove(&path) => {
                    self.settle_as(&path, Ok(data))
                }
                (Ok(_), Some(earlier)) => {
                    self.assets.mark_kept(&path);
                    earlier
                }
                (Ok(data), None) => self.settle_as(&path, Ok(data)),
                // A replay has no content, only what was settled.
                (Err(reason), Some(earlier)) if reason == NO_SUCH_FILE => earlier,
                (Err(reason), _) => self.keep(&refusal, Err(reason)),
            },
        });
        Ok((path, within(outcome, limit_bytes)?))
    }

    /// Reads a plain path that must stay inside the content. It is an asset if something holds it.
    fn read_from_content(&self, path: &str, limit_bytes: u64) -> Outcome {
        if let Some(handle) = self.assets.held(path) {
            let digest = self.assets.read(path, &handle, limit_bytes)?.digest;
            return Ok(FileData::Asset { digest, recorded: None });
        }
        let bytes = self.assets.content.read_confined(path, limit_bytes)?;
        self.assets.mark_kept(path);
        Ok(FileData::Kept(bytes))
    }

    /// What is settled for `path`. An asset that has been freed is read again, and settled anew if it has
    /// changed.
    fn refreshed(&self, path: &str) -> Option<Outcome> {
        let Ok(FileData::Asset { digest, recorded: None }) = self.peek(path)? else {
            return self.settled(path);
        };
        Some(match self.assets.read(path, &self.handle_of(path), Self::MAX_BYTES) {
            Ok(now) if now.digest == digest => self.settled(path)?,
            now => {
                if now.is_err() {
                    self.reads().lost.insert(path.to_owned());
                }
                let asset =
                    |now: AssetBytes| FileData::Asset { digest: now.digest, recorded: None };
                self.settle_as(path, now.map(asset))
            }
        })
    }

    /// A handle to an asset. One that nothing holds is pinned, as its reader may ask again on every tick.
    fn handle_of(&self, path: &str) -> AssetHandle {
        self.assets.held(path).unwrap_or_else(|| {
            let handle = self.assets.hold_plain(path.to_owned());
            self.reads().pinned.push(handle.clone());
            handle
        })
    }

    /// Keeps the asset at a plain path in memory for the rest of the run, so that it cannot change.
    #[cfg(feature = "recording")]
    pub(crate) fn pin(&self, path: &str) {
        let handle = self.assets.held(path);
        self.reads().pinned.extend(handle);
    }

    /// The bytes of a file that has been settled as `data`.
    pub(crate) fn bytes_of(&self, path: &str, data: FileData) -> Bytes {
        let (digest, recorded) = match data {
            FileData::Kept(bytes) => return Ok(bytes),
            FileData::Asset { digest, recorded } => (digest, recorded),
        };
        let handle = self.handle_of(path);
        let asset = match (handle.get(), recorded) {
            (Some(asset), _) if asset.digest == digest => asset,
            (_, Some(recorded)) => recorded.read().inspect(|it| handle.replace(it.clone()))?,
            (_, None) => self.assets.read(path, &handle, Self::MAX_BYTES)?,
        };
        if asset.digest != digest {
            return Err("it has changed while it was being read".to_owned());
        }
        Ok(asset.bytes)
    }

    /// Like `read`, but a missing file is `None` and is not remembered.
    pub(crate) fn read_if_there(&self, path: &str) -> Result<Option<Arc<[u8]>>, String> {
        let read = || match self.assets.content.read(path, Self::MAX_BYTES) {
            Err(reason) if reason == NO_SUCH_FILE => None,
            bytes => Some(self.keep(path, bytes)),
        };
        self.settled(path).or_else(read).map(|outcome| self.bytes_of(path, outcome?)).transpose()
    }

    /// Reads a save or a list of commands. A recording holds the resulting state or commands and not the
    /// file, so the bytes are not kept, and they may be as large as a save.
    pub(crate) fn read_unkept(&self, path: &str) -> Result<Arc<[u8]>, Error> {
        let bytes = match self.settled(path) {
            Some(outcome) => outcome.and_then(|data| self.bytes_of(path, data)),
            None => {
                let bytes = self.assets.content.read(path, MAX_SAVE_BYTES);
                let size = bytes.as_ref().map_or(0, |bytes| bytes.len() as u64);
                self.reads().unkept.push((path.to_owned(), size));
                bytes
            }
        };
        bytes.map_err(|reason| cannot_read(path, &reason))
    }

    /// Records `value` as the upgraded contents of the TOML file at `path`, and returns it as TOML text.
    pub(crate) fn rewrite(&self, path: &str, value: &Value) -> Arc<[u8]> {
        let text = Arc::<[u8]>::from(toml_text::write(value).into_bytes());
        let path = confine(path).ok().filter(|_| self.peek(path).is_none()).unwrap_or(path.into());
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
        let kept = reads.latest().map(|read| &read.path);
        kept.chain(reads.unkept.iter().map(|(path, _)| path)).cloned().collect()
    }

    /// The paths of the files that are kept, which a copy of the scenario needs beside it.
    pub(crate) fn kept_paths(&self) -> Vec<String> {
        self.reads().by_path.keys().cloned().collect()
    }

    /// The size of all that has been read.
    pub fn bytes_read(&self) -> u64 {
        let reads = self.reads();
        let kept = reads.latest().flat_map(|read| &read.outcome);
        kept.map(FileData::len).chain(reads.unkept.iter().map(|it| it.1)).sum()
    }

    pub(crate) fn settle(&self, read: FileRead) {
        self.reads().add(read);
    }

    /// The reads that a new recording starts with, and the place in the log from which it goes on. It leaves
    /// out the assets that have been freed.
    #[cfg(feature = "recording")]
    pub(crate) fn begin_recording(&self) -> (Vec<FileRead>, usize) {
        let mut reads = self.reads();
        reads.before_recording = reads.in_order.len();
        let is_needed = |read: &&FileRead| match read.outcome {
            Ok(FileData::Asset { digest, .. }) => {
                let held = self.assets.held(&read.path).and_then(|handle| handle.get());
                held.is_some_and(|asset| asset.digest == digest)
            }
            _ => true,
        };
        (reads.latest().filter(is_needed).cloned().collect(), reads.in_order.len())
    }

    #[cfg(feature = "recording")]
    pub(crate) fn reads_from(&self, first: usize) -> Vec<FileRead> {
        self.reads().in_order[first..].to_vec()
    }
}

fn within(outcome: Outcome, limit_bytes: u64) -> Outcome {
    let limit_bytes = limit_bytes.min(Files::MAX_BYTES);
    let data = outcome?;
    if data.len() <= limit_bytes { Ok(data) } else { Err(too_large(limit_bytes)) }
}

fn cannot_read(path: &str, reason: &str) -> Error {
    let path = if path.len() > 1024 { shorten(path) } else { path.to_owned() };
    Error::input(format_args!("cannot read {path:?}: {reason}"))
}
