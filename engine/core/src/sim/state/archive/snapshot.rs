//! Reading the archive on a worker, ahead of the tick that needs the result.

use super::watch::Bytes;
use crate::Error;
use crate::format::Value;
use crate::format::binary::Reader;
use crate::sim::{ArchiveView, Blobs};

/// The [`Archive`](crate::sim::Archive) as it was on one tick, for a [job](crate::sim::Workers::start) to
/// read. [`ArchiveView::snapshot`] makes one in constant time.
#[derive(Clone)]
pub struct ArchiveSnapshot(pub(super) Blobs);

/// What a job has read from an [`ArchiveSnapshot`] and decoded. The key may have been written since, so only
/// [`take`](Self::take) gives the result.
pub struct ReadAhead<T> {
    key: String,
    snapshot: Blobs,
    /// `None` if the snapshot cannot know the key, as in a replay that has yet to reach its blob.
    found: Option<Found<T>>,
}

/// A blob as it was read, which a recording may need, and as it was decoded.
struct Found<T> {
    bytes: Result<Option<Bytes>, String>,
    decoded: Result<T, Error>,
}

fn parse(key: &str, bytes: &Result<Option<Bytes>, String>) -> Result<Option<Value>, Error> {
    match bytes {
        Ok(bytes) => bytes.as_deref().map(|it| Reader::whole(it).value()).transpose(),
        Err(reason) => Err(super::blobs::unreadable(key, reason)),
    }
}

impl ArchiveSnapshot {
    /// What was under `key`, for output such as what a client is sent. No recording hears of this read, so
    /// the result must not reach the state. It can fail in an archive that [is partial](ArchiveView::is_partial).
    pub fn value(&self, key: &str) -> Result<Option<Value>, Error> {
        let absent = || super::blobs::unreadable(key, "only the replay's own ticks can read it");
        parse(key, &self.0.read_unlogged(key).ok_or_else(absent)?)
    }

    /// Reads what is under `key`, as [`ArchiveView::value`] would, and passes it to `decode`.
    pub fn read<T>(
        &self,
        key: &str,
        decode: impl FnOnce(Option<Value>) -> Result<T, Error>,
    ) -> ReadAhead<T> {
        let found = self.0.read_unlogged(key);
        let found =
            found.map(|bytes| Found { decoded: parse(key, &bytes).and_then(decode), bytes });
        ReadAhead { key: key.to_owned(), snapshot: self.0.clone(), found }
    }
}

impl<T> ReadAhead<T> {
    /// The result, if `archive` is sure to hold what the snapshot did under that key. It then counts as
    /// read on this tick. With `None`, read the key again.
    pub fn take(self, archive: ArchiveView) -> Option<Result<T, Error>> {
        let found = self.found.filter(|_| archive.blobs.agrees_with(&self.snapshot, &self.key))?;
        archive.files.watches.note_found(&self.key, &found.bytes);
        Some(found.decoded)
    }
}
