//! A chunk while it is being written.

use farwater_core::math::bits;
use foldhash::HashMap;

use super::{ChunkCells, ONES, ZEROS, first_code};
use crate::voxel::cell::Kind;
use crate::voxel::grid::Span;

/// A chunk's cells as uncompressed bit planes that can be written. `finish` packs them into
/// [`ChunkCells`].
pub(in crate::voxel) struct CellsBuilder {
    edge: usize,
    /// The palette so far: each kind with its code, by the kind's bits.
    kinds: HashMap<u64, (u32, Kind)>,
    /// How many kinds there are of each opacity.
    counts: [u32; 3],
    /// The bit planes. Each has a word for every row, by y and then z.
    planes: Vec<Vec<u64>>,
}

impl CellsBuilder {
    /// Starts a blank chunk. The caller must then `add` every cell.
    pub(super) fn new(edge: usize) -> Self {
        Self {
            edge,
            kinds: HashMap::default(),
            counts: [0; 3],
            planes: vec![vec![0; edge * edge]; 2],
        }
    }

    pub(in crate::voxel) fn of(cells: &ChunkCells) -> Self {
        let edge = cells.edge;
        let mut sheet = [0; 64];
        let mut builder = Self::new(edge);
        // Added in this order, each kind gets the code that it had.
        for (_, kind) in cells.palette.iter() {
            builder.code(*kind);
        }
        for (plane, rows) in builder.planes.iter_mut().enumerate() {
            for (z, layer) in rows.chunks_exact_mut(edge).enumerate() {
                cells.read_sheet(plane, z, &mut sheet);
                layer.copy_from_slice(&sheet[..edge]);
            }
        }
        builder
    }

    pub(in crate::voxel) fn code(&mut self, kind: Kind) -> u32 {
        let entry = self.kinds.entry(kind.bits).or_insert_with(|| {
            let count = &mut self.counts[first_code(kind.opacity) as usize];
            *count += 1;
            ((*count - 1) << 2 | first_code(kind.opacity), kind)
        });
        while entry.0 >> self.planes.len() != 0 {
            self.planes.push(vec![0; self.edge * self.edge]);
        }
        entry.0
    }

    /// Gives `code` to the `cells` of a row, which must have no code yet.
    #[inline]
    pub(super) fn add(&mut self, row: usize, cells: u64, code: u32) {
        bits(code.into()).for_each(|plane| self.planes[plane as usize][row] |= cells);
    }

    /// Writes over the cells with these indexes.
    pub(in crate::voxel) fn paint(&mut self, mut indexes: std::ops::Range<usize>, code: u32) {
        while !indexes.is_empty() {
            let row = indexes.start / self.edge;
            let x = indexes.start % self.edge;
            let count = indexes.len().min(self.edge - x);
            let cells = u64::MAX >> (64 - count) << x;
            self.planes.iter_mut().for_each(|plane| plane[row] &= !cells);
            self.add(row, cells, code);
            indexes.start += count;
        }
    }

    /// Writes over the cells of `span`, which is within the chunk.
    pub(in crate::voxel) fn paint_box(&mut self, span: Span, code: u32) {
        let edge = self.edge;
        let width = (span.high[0] - span.low[0] + 1) as usize;
        for [x, y, z] in span.rows() {
            let first = (z as usize * edge + y as usize) * edge + x as usize;
            self.paint(first..first + width, code);
        }
    }

    pub(in crate::voxel) fn finish(self) -> ChunkCells {
        let edge = self.edge;
        let full = u64::MAX >> (64 - self.edge);
        let mut palette = Vec::from_iter(self.kinds.into_values());
        palette.sort_unstable_by_key(|(code, _)| *code);
        let mut sheets = Vec::with_capacity(self.planes.len() * edge);
        let mut kept = Vec::new();
        for layer in self.planes.iter().flat_map(|plane| plane.chunks_exact(edge)) {
            sheets.push(
                match layer.iter().fold((0, full), |(any, all), row| (any | row, all & row)) {
                    (0, _) => ZEROS,
                    (_, all) if all == full => ONES,
                    _ => {
                        kept.push(layer);
                        kept.len() as u16 + 1
                    }
                },
            );
        }
        let is_level = |plane: &[u16]| plane.iter().all(|sheet| *sheet == plane[0]);
        let is_uniform = kept.is_empty() && sheets.chunks_exact(edge).all(is_level);
        let mut words = Vec::with_capacity(kept.len() * edge * edge / 64);
        for layer in kept {
            let join = |rows: &[u64]| rows.iter().rev().fold(0, |word, row| word << edge | row);
            match edge {
                64 => words.extend_from_slice(layer),
                _ => words.extend(layer.chunks_exact(64 / edge).map(join)),
            }
        }
        let cells = ChunkCells {
            edge,
            palette: palette.into(),
            sheets: sheets.into(),
            words: words.into(),
        };
        if is_uniform { ChunkCells::uniform(edge, cells.kind([0; 3])) } else { cells }
    }
}
