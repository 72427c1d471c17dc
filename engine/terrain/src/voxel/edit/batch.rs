//! One edit, gathered piece by piece and then made as a whole.

use std::collections::BTreeMap;
use std::ops::Range;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::sim::{Archive, ArchiveView};
use farwater_core::stream::LoadState;

use super::runs::{Edits, Run, append, key};
use super::splice::MarkedEdits;
use crate::voxel::cache::ChunkCache;
use crate::voxel::grid::Span;
use crate::voxel::shape::Shape;
use crate::voxel::{Piece, Scale, Volume, VoxelGrid};

/// The most cells along each edge of an edit, and the most chunks that it overlaps.
pub(super) const MAX_EDGE: i64 = 1024;
const MAX_CHUNKS: i64 = 8192;

/// The part of an edit that falls in one piece.
#[derive(Default)]
struct Patch {
    runs: Vec<Run>,
    /// The faces of the piece that it touches, as bits.
    faces: u8,
}

/// Collects the rows that one edit sets, grouped by piece, and then applies them all together.
pub(super) struct EditBatch {
    grid: VoxelGrid,
    patches: BTreeMap<Piece, Patch>,
}

pub(super) fn too_large() -> Error {
    Error::input(format_args!("an edit is at most {MAX_EDGE} cells along each axis"))
}

impl EditBatch {
    /// Starts an edit that stays within `span`. It fails if that is too large.
    pub(super) fn new(grid: &VoxelGrid, span: Span) -> Result<Self, Error> {
        let low = grid.numbers(Scale::Chunk, span.low);
        let high = grid.numbers(Scale::Chunk, span.high);
        let size = [0, 1, 2].map(|axis| span.high[axis] - span.low[axis] + 1);
        if size.iter().any(|cells| *cells > MAX_EDGE) {
            return Err(too_large());
        } else if (0..3).map(|axis| high[axis] - low[axis] + 1).product::<i64>() > MAX_CHUNKS {
            return Err(Error::input(format_args!("an edit overlaps at most {MAX_CHUNKS} chunks")));
        } else if grid.wraps && size[0] > grid.size[0] {
            return Err(Error::input("an edit cannot go more than once round the grid"));
        }
        Ok(Self { grid: grid.clone(), patches: BTreeMap::new() })
    }

    /// Sets part of a row, as far as that is in the grid. No cell is set twice.
    pub(super) fn row(&mut self, mut xs: Range<i64>, y: i64, z: i64, bits: u64) {
        let width = self.grid.extent(Scale::Chunk)[0];
        let stride = self.grid.stride(Scale::Region);
        while !xs.is_empty() {
            let end = xs.end.min((xs.start | (width - 1)) + 1);
            if let Some(chunk) = self.grid.piece_at(Scale::Chunk, [xs.start, y, z]) {
                self.add(chunk, [xs.start, y, z], end - xs.start, bits);
                // A region has only the cell in the middle of each cube.
                let sample = |x: i64| (x + stride / 2 - 1).div_euclid(stride);
                let is_sampled = [y, z].iter().all(|at| at & (stride - 1) == stride / 2);
                if is_sampled
                    && sample(xs.start) < sample(end)
                    && let Some(region) = self.grid.piece_at(Scale::Region, [xs.start, y, z])
                {
                    let first = [sample(xs.start), sample(y), sample(z)];
                    self.add(region, first, sample(end) - first[0], bits);
                }
            }
            xs.start = end;
        }
    }

    fn add(&mut self, piece: Piece, first: [i64; 3], count: i64, bits: u64) {
        let shape = self.grid.layout.held(piece.scale);
        let [width, depth, height] = shape.sides();
        let [x, y, z] = shape.within(first);
        let count = count as usize;
        let patch = self.patches.entry(piece).or_default();
        let start = shape.index([x, y, z]);
        append(&mut patch.runs, Run { start: start as u32, end: (start + count) as u32, bits });
        let touches = [x == 0, x + count == width, y == 0, y + 1 == depth, z == 0, z + 1 == height];
        patch.faces |= touches.into_iter().rev().fold(0, |faces, is| faces << 1 | u8::from(is));
    }

    /// The runs that it sets in each chunk, in any order. Those of the regions follow from them.
    pub(super) fn chunk_runs(&self) -> impl Iterator<Item = (Piece, &[Run])> {
        let chunks = self.patches.iter().filter(|(piece, _)| piece.scale == Scale::Chunk);
        chunks.map(|(piece, patch)| (*piece, &patch.runs[..]))
    }

    /// Applies the edit. It changes nothing if any of its chunks is damaged.
    pub(super) fn make(self, world: &mut World) -> Result<(), Error> {
        if self.patches.is_empty() {
            let Span { low, high } = self.grid.bounds();
            return Err(Error::input(format_args!(
                "that covers none of the cells {low:?} to {high:?}"
            )));
        }
        let mut changes = Vec::new();
        for (piece, patch) in self.patches {
            match open(piece, self.grid.layout.held(piece.scale), world) {
                Ok(opened) => changes.push((piece, opened, patch)),
                Err(error) if piece.scale == Scale::Chunk => return Err(error),
                // A damaged region is skipped, and does not fail the edit.
                Err(_) => {}
            }
        }
        let mut cache = world.resource_mut::<ChunkCache>();
        for (piece, opened, Patch { mut runs, faces }) in changes {
            runs.sort_unstable_by_key(|run| run.start);
            cache.recent.change(piece, opened, &runs, self.grid.layout.held(piece.scale))?;
            cache.edit(piece, &runs, faces);
        }
        Ok(())
    }
}

/// Reads the stored edits of a piece, unless this batch of commands has changed them already.
fn open(piece: Piece, shape: Shape, world: &mut World) -> Result<Option<MarkedEdits>, Error> {
    if world.resource::<Volume>().state(piece) == LoadState::Failed {
        return Err(Error::input(format_args!("the {piece} has failed")));
    } else if world.resource::<ChunkCache>().recent.unwritten(piece).is_some() {
        return Ok(None);
    }
    let stored = Edits::read(piece, ArchiveView::of(world));
    world.resource_mut::<ChunkCache>().recent.open(piece, &stored, shape).map(Some)
}

/// Writes to the archive the edits of each piece that a batch of commands has changed.
pub(super) fn write_edits(world: &mut World) -> Result<(), Error> {
    while let Some(mut cache) = world.get_resource_mut::<ChunkCache>()
        && let Some((piece, bytes)) = cache.recent.take_unwritten()
    {
        cache.note_written(piece, Edits::digest_of(&bytes));
        Archive::write_value(world, &key(piece), Some(&Value::Bytes(bytes)))?;
    }
    Ok(())
}
