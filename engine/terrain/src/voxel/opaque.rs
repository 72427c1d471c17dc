//! Reading which cells are opaque, whatever their type.

use bevy_ecs::prelude::*;
use farwater_core::Error;

use super::grid::Span;
use super::view::{Reader, made};
use super::{Opacity, Scale, VoxelGrid};

/// Reads which cells are [opaque](Opacity::Opaque), with their edits, loaded or not. Unlike a
/// [`VoxelView`](super::VoxelView) it works for any type of cell, and reads many at once.
#[derive(Clone, Copy)]
pub struct OpaqueCells<'a>(pub(super) Reader<'a>);

impl<'a> OpaqueCells<'a> {
    /// Those of a simulation's world, if it has voxels.
    pub fn of(world: &'a World) -> Option<Self> {
        Reader::of(world).ok().map(Self)
    }

    /// The shape of the grid.
    pub fn grid(&self) -> &'a VoxelGrid {
        self.0.grid
    }

    /// The opaque cells from `low` to `high`, both included, a chunk at a time. It costs a look at each cell of
    /// the box. In a grid that wraps, the box may lie beyond the seam.
    pub fn in_box(&self, low: [i64; 3], high: [i64; 3]) -> Result<Vec<[i64; 3]>, Error> {
        let grid = self.0.grid;
        let extent = grid.extent(Scale::Chunk);
        let chunks =
            Span { low: grid.numbers(Scale::Chunk, low), high: grid.numbers(Scale::Chunk, high) };
        let mut opaque = Vec::new();
        for numbers in chunks.cells() {
            let Some(chunk) = grid.piece(Scale::Chunk, numbers) else { continue };
            let cells = self.0.cells(chunk);
            let cells = made(&cells)?;
            if cells.only().is_some_and(|kind| kind.opacity != Opacity::Opaque) {
                continue;
            }
            let shared = Span {
                low: [0, 1, 2].map(|axis| low[axis].max(numbers[axis] * extent[axis])),
                high: [0, 1, 2].map(|axis| high[axis].min((numbers[axis] + 1) * extent[axis] - 1)),
            };
            let is_opaque =
                |cell: &[i64; 3]| cells.kind(grid.within(*cell)).opacity == Opacity::Opaque;
            opaque.extend(shared.cells().filter(is_opaque));
        }
        Ok(opaque)
    }
}
