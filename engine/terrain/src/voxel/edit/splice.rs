//! Changing a piece's stored edits without decoding them all.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use farwater_core::Error;
use farwater_core::format::binary;
use lru::LruCache;

use super::runs::{Edits, Run, decode, overlay};
use crate::voxel::Piece;
use crate::voxel::shape::Shape;

/// A mark is put after this many runs, and an edit decodes up to twice as many.
const RUNS_PER_MARK: usize = 32;
/// How many pieces keep their marks.
const RECENT_PIECES: NonZeroUsize = NonZeroUsize::new(32).unwrap();

/// A place between two stored runs, from which decoding can start.
#[derive(Clone, Copy, Default)]
struct Mark {
    offset: usize,
    /// The cell at which the run before it ends.
    done: u32,
}

/// The stored edits of one piece, with marks in them.
#[derive(Default)]
pub(super) struct MarkedEdits {
    bytes: Vec<u8>,
    /// In order. The start is not among them.
    marks: Vec<Mark>,
}

impl MarkedEdits {
    fn of(stored: &[u8], shape: Shape) -> Result<Self, Error> {
        Ok(Self::encode(&overlay(&[], &decode(stored, 0, shape)?), Mark::default()))
    }

    /// Encodes runs that are to follow `start`.
    fn encode(runs: &[Run], start: Mark) -> Self {
        let mut writer = binary::Writer::default();
        let mut marks = Vec::new();
        let mut done = start.done;
        for (number, run) in runs.iter().enumerate() {
            // A mark near the end would leave a stretch too short to be worth its upkeep.
            if number > 0 && number % RUNS_PER_MARK == 0 && runs.len() - number >= RUNS_PER_MARK {
                marks.push(Mark { offset: start.offset + writer.bytes.len(), done });
            }
            writer.number(run.start - done).number(run.end - run.start).number(run.bits);
            done = run.end;
        }
        Self { bytes: writer.bytes, marks }
    }

    /// Lays `new`, which is sorted, over the stored runs. Only the stretch around it is encoded again.
    fn overlay(&mut self, new: &[Run], shape: Shape) -> Result<(), Error> {
        let (Some(first), Some(last)) = (new.first(), new.last()) else { return Ok(()) };
        // The runs that end at these two marks do not touch the edit, so both marks stay true.
        let before = self.marks.partition_point(|mark| mark.done < first.start);
        let after = self.marks.partition_point(|mark| mark.done <= last.end);
        let start = self.marks[..before].last().copied().unwrap_or_default();
        let stretch =
            start.offset..self.marks.get(after).map_or(self.bytes.len(), |mark| mark.offset);
        let old = decode(&self.bytes[stretch.clone()], start.done, shape)?;
        let Self { bytes, marks } = Self::encode(&overlay(new, &old), start);
        for mark in &mut self.marks[after..] {
            mark.offset = mark.offset + bytes.len() - stretch.len();
        }
        self.marks.splice(before..after, marks);
        self.bytes.splice(stretch, bytes);
        Ok(())
    }
}

/// The edits of the pieces that were last changed, with their marks.
///
/// The archive copies and hashes all of a piece's edits on each write. So those that a batch of commands
/// changes wait here, and are written once when it ends.
pub(in crate::voxel) struct RecentEdits {
    unwritten: BTreeMap<Piece, MarkedEdits>,
    /// Each counts only while the archive has the same bytes, so a restore need not clear it.
    written: LruCache<Piece, MarkedEdits>,
}

impl Default for RecentEdits {
    fn default() -> Self {
        Self { unwritten: BTreeMap::new(), written: LruCache::sparse(RECENT_PIECES) }
    }
}

impl RecentEdits {
    /// A piece's edits, if they are newer than the archive's.
    pub(in crate::voxel) fn unwritten(&self, piece: Piece) -> Option<&[u8]> {
        self.unwritten.get(&piece).map(|edits| &edits.bytes[..])
    }

    /// Prepares the `stored` edits of a piece for [`change`](Self::change). It fails on damaged ones.
    pub(super) fn open(
        &mut self,
        piece: Piece,
        stored: &Edits,
        shape: Shape,
    ) -> Result<MarkedEdits, Error> {
        let stored = stored.bytes()?;
        let kept = self.written.pop(&piece).filter(|kept| kept.bytes == stored);
        kept.map_or_else(|| MarkedEdits::of(stored, shape), Ok)
    }

    /// Lays `runs` over a piece's unwritten edits, or else over those that were `opened`.
    pub(super) fn change(
        &mut self,
        piece: Piece,
        opened: Option<MarkedEdits>,
        runs: &[Run],
        shape: Shape,
    ) -> Result<(), Error> {
        self.unwritten
            .entry(piece)
            .or_insert_with(|| opened.unwrap_or_default())
            .overlay(runs, shape)
    }

    /// Takes one piece's unwritten edits, which the caller must write.
    pub(super) fn take_unwritten(&mut self) -> Option<(Piece, Vec<u8>)> {
        let (piece, edits) = self.unwritten.pop_first()?;
        let bytes = edits.bytes.clone();
        self.written.put(piece, edits);
        Some((piece, bytes))
    }

    /// Drops what a failed tick has left unwritten.
    pub(in crate::voxel) fn abandon(&mut self) {
        self.unwritten.clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::voxel::Block;
    use crate::voxel::shape::Layout;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(24))]

        #[test]
        fn spliced_edits_have_the_bytes_of_edits_that_are_encoded_whole(
            edits in prop::collection::vec((0..900_u32, prop_oneof![30 => 1..3_u32, 1 => 1..200_u32], 0..3_u64), 1..900),
        ) {
            let shape = Layout::of::<Block>().chunk;
            let mut cells = [None; 1100];
            let mut marked = MarkedEdits::default();
            for (start, length, bits) in edits {
                marked.overlay(&[Run { start, end: start + length, bits }], shape).unwrap();
                cells[start as usize..][..length as usize].fill(Some(bits));
            }
            let mut expected = binary::Writer::default();
            let mut skipped = 0;
            for run in cells.chunk_by(PartialEq::eq) {
                match run[0] {
                    Some(bits) => _ = expected.number(std::mem::take(&mut skipped)).number(run.len() as u32).number(bits),
                    None => skipped = run.len() as u32,
                }
            }
            prop_assert_eq!(marked.bytes, expected.bytes);
        }
    }
}
