//! The part of a chunk that the mesher takes at once.

use super::{ChunkCells, Sheet};
use crate::voxel::Face;
use crate::voxel::shape::Shape;

/// A view of at most 64 cells of a chunk along each axis, in its own coordinates. A chunk that is no
/// larger has one section.
#[derive(Clone, Copy)]
pub(in crate::voxel) struct Section<'a> {
    pub(in crate::voxel) cells: &'a ChunkCells,
    /// Its lowest cell in the chunk.
    first: [usize; 3],
    first_layer: usize,
}

impl<'a> Section<'a> {
    pub(in crate::voxel) fn new(cells: &'a ChunkCells, first: [usize; 3]) -> Self {
        Self { cells, first, first_layer: cells.shape.layer_of(first) }
    }

    #[inline]
    pub(in crate::voxel) fn shape(self) -> Shape {
        self.cells.shape.section()
    }

    /// The section that touches `face`. At the chunk's boundary it is a part of `next_chunk`.
    pub(in crate::voxel) fn neighbour(
        self,
        face: Face,
        next_chunk: Option<&'a ChunkCells>,
    ) -> Option<Self> {
        let step = |axis: usize| face.normal()[axis] * self.shape().side(axis) as i64;
        let moved = [0, 1, 2].map(|axis| self.first[axis] as i64 + step(axis));
        let first = self.cells.shape.within(moved);
        let is_in_chunk = first.map(|at| at as i64) == moved;
        let cells = if is_in_chunk { self.cells } else { next_chunk? };
        Some(Self::new(cells, first))
    }

    /// Whether a plane has any bit set in the layer `z`.
    #[inline]
    pub(in crate::voxel) fn has_any(self, plane: usize, z: usize) -> bool {
        self.cells.has_any(plane, self.first_layer + z)
    }

    #[inline]
    pub(in crate::voxel) fn row(self, plane: usize, y: usize, z: usize) -> u64 {
        self.cells.row(plane, y, self.first_layer + z)
    }

    #[inline]
    pub(in crate::voxel) fn read_sheet(self, plane: usize, z: usize, into: &mut Sheet) {
        self.cells.read_sheet(plane, self.first_layer + z, into);
    }
}
