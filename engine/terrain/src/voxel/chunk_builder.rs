//! Making the cells of a piece from the generator and the edits.

use std::sync::Arc;

use farwater_core::Error;

use super::cells::CellsBuilder;
use super::edit::{Edits, Run};
use super::generator::Source;
use super::{ChunkCells, Piece, Scale, VoxelGrid};

/// The cells of a piece, or the error that its damaged edits gave.
pub(super) type CellsResult = Result<ChunkCells, Error>;

/// Makes the cells of chunks and regions. It needs no world, so any thread can use it.
pub(super) struct ChunkBuilder {
    pub(super) grid: VoxelGrid,
    pub(super) source: Arc<dyn Source>,
}

impl ChunkBuilder {
    /// The cells of a piece with its edits.
    pub(super) fn make(&self, piece: Piece, edits: &Edits) -> CellsResult {
        let generated = self.generate(piece);
        Ok(self.edited(&generated, edits)?.unwrap_or(generated))
    }

    /// The cells of a piece before any edit.
    pub(super) fn generate(&self, piece: Piece) -> ChunkCells {
        let grid = &self.grid;
        let span = grid.span(piece);
        let shape = grid.layout.held(piece.scale);
        let stride = grid.stride(piece.scale);
        let cells = match self.source.uniform(span) {
            Some(kind) => ChunkCells::uniform(shape, kind),
            None => self.source.fill(span.low.map(|at| at + stride / 2), stride, shape),
        };
        if [span.low, span.high].iter().all(|at| grid.piece_at(Scale::Chunk, *at).is_some()) {
            return cells;
        }
        let outside = grid.chunks_of(piece).filter(|at| grid.piece(Scale::Chunk, *at).is_none());
        cut_out(&cells, outside, grid, &*self.source)
    }

    /// A copy of `generated` with `edits`, or `None` if there are no edits.
    pub(super) fn edited(
        &self,
        generated: &ChunkCells,
        edits: &Edits,
    ) -> Result<Option<ChunkCells>, Error> {
        let runs = edits.runs(generated.shape)?;
        if runs.is_empty() { Ok(None) } else { self.apply(&runs, generated).map(Some) }
    }

    pub(super) fn apply(&self, runs: &[Run], cells: &ChunkCells) -> CellsResult {
        let kind_of = |bits: u64| {
            let unknown = || Error::input(format_args!("no cell has the number {bits}"));
            self.source.kind(bits).ok_or_else(unknown)
        };
        if let [Run { start, end, bits }] = *runs
            && end - start == 1
        {
            let mut cells = cells.clone();
            cells.set_kind(cells.shape.place(start as usize), kind_of(bits)?);
            return Ok(cells);
        }
        let mut builder = CellsBuilder::of(cells);
        for &Run { start, end, bits } in runs {
            let code = builder.code(kind_of(bits)?);
            builder.paint(start as usize..end as usize, code);
        }
        Ok(builder.finish())
    }
}

/// A region without some of its chunks.
pub(super) fn cut_out(
    region: &ChunkCells,
    chunks: impl Iterator<Item = [i64; 3]>,
    grid: &VoxelGrid,
    source: &dyn Source,
) -> ChunkCells {
    let mut builder = CellsBuilder::of(region);
    let empty = builder.code(source.empty());
    chunks.for_each(|chunk| builder.paint_box(grid.layout.share_of(chunk), empty));
    builder.finish()
}
