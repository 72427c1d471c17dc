//! A chunk while it is being written.

use farwater_core::math::bits;
use foldhash::HashMap;

use super::{ChunkCells, ONES, ZEROS, first_code, words_per_sheet};
use crate::voxel::cell::Kind;
use crate::voxel::grid::Span;
use crate::voxel::shape::Shape;

/// A chunk's cells as uncompressed bit planes that can be written. `finish` packs them into
/// [`ChunkCells`].
pub(in crate::voxel) struct CellsBuilder {
    shape: Shape,
    /// The palette so far: each kind with its code, by the kind's bits.
    kinds: HashMap<u64, (u32, Kind)>,
    /// How many kinds there are of each opacity.
    counts: [u32; 3],
    /// The bit planes. Each has a word for every row, as [`Shape::row_of`] numbers them.
    planes: Vec<Vec<u64>>,
}

impl CellsBuilder {
    /// Starts a blank chunk. The caller must then `add` every cell.
    pub(super) fn new(shape: Shape) -> Self {
        let rows = shape.layers() * shape.section().side(1);
        Self { shape, kinds: HashMap::default(), counts: [0; 3], planes: vec![vec![0; rows]; 2] }
    }

    pub(in crate::voxel) fn of(cells: &ChunkCells) -> Self {
        let depth = cells.shape.section().side(1);
        let mut sheet = [0; 64];
        let mut builder = Self::new(cells.shape);
        // Added in this order, each kind gets the code that it had.
        for (_, kind) in cells.palette.iter() {
            builder.code(*kind);
        }
        for (plane, rows) in builder.planes.iter_mut().enumerate() {
            for (layer, rows) in rows.chunks_exact_mut(depth).enumerate() {
                cells.read_sheet(plane, layer, &mut sheet);
                rows.copy_from_slice(&sheet[..depth]);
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
            self.planes.push(vec![0; self.planes[0].len()]);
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
        let width = self.shape.section().side(0);
        while !indexes.is_empty() {
            let row = self.shape.row_of(self.shape.place(indexes.start));
            let x = indexes.start & (width - 1);
            let count = indexes.len().min(width - x);
            let cells = u64::MAX >> (64 - count) << x;
            self.planes.iter_mut().for_each(|plane| plane[row] &= !cells);
            self.add(row, cells, code);
            indexes.start += count;
        }
    }

    /// Writes over the cells of `span`, which is within the chunk.
    pub(in crate::voxel) fn paint_box(&mut self, span: Span, code: u32) {
        let width = (span.high[0] - span.low[0] + 1) as usize;
        for west_end in span.rows() {
            let first = self.shape.index(west_end.map(|at| at as usize));
            self.paint(first..first + width, code);
        }
    }

    pub(in crate::voxel) fn finish(self) -> ChunkCells {
        let shape = self.shape;
        let [width, depth, _] = shape.section().sides();
        let full = shape.full_row();
        let mut palette = Vec::from_iter(self.kinds.into_values());
        palette.sort_unstable_by_key(|(code, _)| *code);
        let mut sheets = Vec::with_capacity(self.planes.len() * shape.layers());
        let mut kept = Vec::new();
        for layer in self.planes.iter().flat_map(|plane| plane.chunks_exact(depth)) {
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
        let is_uniform = kept.is_empty() && sheets.chunks_exact(shape.layers()).all(is_level);
        let mut words = Vec::with_capacity(kept.len() * words_per_sheet(shape));
        for layer in kept {
            let join = |rows: &[u64]| rows.iter().rev().fold(0, |word, row| word << width | row);
            match width {
                64 => words.extend_from_slice(layer),
                _ => words.extend(layer.chunks(64 / width).map(join)),
            }
        }
        let cells = ChunkCells {
            shape,
            palette: palette.into(),
            sheets: sheets.into(),
            words: words.into(),
        };
        if is_uniform { ChunkCells::uniform(shape, cells.kind([0; 3])) } else { cells }
    }
}
