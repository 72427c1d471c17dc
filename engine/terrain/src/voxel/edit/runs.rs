//! The edits of one piece, as they are stored.

use farwater_core::Error;
use farwater_core::format::{Value, binary};
use farwater_core::sim::ArchiveView;
use xxhash_rust::xxh3::xxh3_128;

use crate::voxel::shape::Shape;
use crate::voxel::{Piece, Scale};

/// A range of cell indexes in a piece, from `start` up to `end`, that an edit has set to `bits`.
#[derive(Clone, Copy)]
pub(in crate::voxel) struct Run {
    pub(in crate::voxel) start: u32,
    pub(in crate::voxel) end: u32,
    pub(in crate::voxel) bits: u64,
}

/// Adds a run after all the others.
pub(super) fn append(runs: &mut Vec<Run>, run: Run) {
    match runs.last_mut() {
        _ if run.start >= run.end => {}
        Some(last) if (last.end, last.bits) == (run.start, run.bits) => last.end = run.end,
        _ => runs.push(run),
    }
}

/// Merges two sorted lists of runs into one. Where they overlap, `new` wins.
pub(super) fn overlay(new: &[Run], old: &[Run]) -> Vec<Run> {
    let mut runs = Vec::new();
    let mut old = old.iter().peekable();
    let mut done = 0;
    for run in new.iter().copied().chain([Run { start: u32::MAX, end: u32::MAX, bits: 0 }]) {
        while let Some(&&under) = old.peek().filter(|under| under.start < run.start) {
            append(
                &mut runs,
                Run { start: under.start.max(done), end: under.end.min(run.start), ..under },
            );
            if old.next_if(|under| under.end <= run.end).is_none() {
                break;
            }
        }
        append(&mut runs, run);
        done = run.end;
    }
    runs
}

pub(in crate::voxel) fn key(Piece { scale, at: [x, y, z] }: Piece) -> String {
    let scale = if scale == Scale::Chunk { "voxels" } else { "regions" };
    format!("farwater/{scale}/{x},{y},{z}")
}

impl Piece {
    /// The piece whose edits are under this key of the archive, if any are.
    pub fn under_key(key: &str) -> Option<Self> {
        let (scale, at) = match key.strip_prefix("farwater/")?.split_once('/')? {
            ("voxels", at) => (Scale::Chunk, at),
            ("regions", at) => (Scale::Region, at),
            _ => return None,
        };
        let mut numbers = at.split(',').map(|number| number.parse().ok());
        Some(Self { scale, at: [numbers.next()??, numbers.next()??, numbers.next()??] })
    }
}

/// A piece's edits as stored, not yet decoded, or the error from reading them. Each run is encoded as the
/// cells skipped before it, its length and its bits.
pub(in crate::voxel) struct Edits(Result<Vec<u8>, Error>);

impl Edits {
    pub(in crate::voxel) fn read(piece: Piece, archive: ArchiveView) -> Self {
        Self::from_stored(if archive.is_empty() { Ok(None) } else { archive.value(&key(piece)) })
    }

    /// The edits in what the archive gave for a piece's key.
    pub(in crate::voxel) fn from_stored(stored: Result<Option<Value>, Error>) -> Self {
        Self(stored.and_then(|stored| match stored {
            None => Ok(Vec::new()),
            Some(Value::Bytes(bytes)) => Ok(bytes),
            Some(other) => Err(other.mismatch("edited voxels")),
        }))
    }

    pub(in crate::voxel) fn of(bytes: Vec<u8>) -> Self {
        Self(Ok(bytes))
    }

    pub(super) fn bytes(&self) -> Result<&[u8], Error> {
        self.0.as_deref().map_err(Error::clone)
    }

    pub(in crate::voxel) fn is_none(&self) -> bool {
        self.0.as_ref().is_ok_and(Vec::is_empty)
    }

    pub(in crate::voxel) fn digest(&self) -> u128 {
        self.0.as_deref().map_or(0, Self::digest_of)
    }

    pub(in crate::voxel) fn digest_of(bytes: &[u8]) -> u128 {
        xxh3_128(bytes)
    }

    /// Decodes them for a piece that holds `shape` cells.
    pub(in crate::voxel) fn runs(&self, shape: Shape) -> Result<Vec<Run>, Error> {
        decode(self.bytes()?, 0, shape)
    }
}

/// Decodes stored runs that follow one which ends at the cell `done`.
pub(super) fn decode(bytes: &[u8], mut done: u32, shape: Shape) -> Result<Vec<Run>, Error> {
    let mut reader = binary::Reader::new(bytes);
    let mut runs = Vec::new();
    while reader.remaining() > 0 {
        let start = done.saturating_add(reader.number()?);
        done = start.saturating_add(reader.number()?);
        if done as usize > shape.volume() {
            return Err(Error::input("its edits run past its end"));
        }
        runs.push(Run { start, end: done, bits: reader.number()? });
    }
    Ok(runs)
}
