//! The geometry of the voxel grid: its cells, chunks and regions, and their positions in the world.

use bevy_ecs::prelude::*;
use ethnum::I256;
use farwater_core::math::{Fixed, Position};
use serde::{Deserialize, Serialize};

use super::shape::Layout;
use crate::Planet;

/// A side of a cell or a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Face {
    West,
    East,
    South,
    North,
    Down,
    Up,
}

impl Face {
    /// The low and then the high side of each axis.
    pub const ALL: [Self; 6] =
        [Self::West, Self::East, Self::South, Self::North, Self::Down, Self::Up];

    /// 0, 1 or 2 for x, y or z.
    pub const fn axis(self) -> usize {
        self as usize / 2
    }

    /// The step to the cell that it looks at.
    pub fn normal(self) -> [i64; 3] {
        let mut normal = [0; 3];
        normal[self.axis()] = self as i64 % 2 * 2 - 1;
        normal
    }
}

/// The level of detail of a [`Piece`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scale {
    /// Full detail: every cell.
    Chunk,
    /// Low detail: one cell in each [stride](VoxelGrid::stride), standing for the cube that it is in the
    /// middle of.
    Region,
}

/// The address of a chunk or a region: the unit in which voxels are loaded, stored and meshed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Piece {
    /// Whether it is a chunk or a region.
    pub scale: Scale,
    /// Its coordinates, in pieces of its scale from the piece whose lowest cell is zero.
    pub at: [i64; 3],
}

impl std::fmt::Display for Piece {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let scale = if self.scale == Scale::Chunk { "chunk" } else { "region" };
        write!(f, "voxel {scale} {:?}", self.at)
    }
}

/// A box of cells from `low` to `high`, both included.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) low: [i64; 3],
    pub(super) high: [i64; 3],
}

impl Span {
    pub(super) fn around(middle: [i64; 3], radii: [i64; 3]) -> Self {
        Self {
            low: [0, 1, 2].map(|axis| middle[axis] - radii[axis]),
            high: [0, 1, 2].map(|axis| middle[axis] + radii[axis]),
        }
    }

    /// The box with the numbers `at`, in a grid of boxes of `size` cells.
    fn tile(at: [i64; 3], size: [i64; 3]) -> Self {
        let low = [0, 1, 2].map(|axis| at[axis] * size[axis]);
        Self { low, high: [0, 1, 2].map(|axis| low[axis] + size[axis] - 1) }
    }

    /// The west end of each row.
    pub(super) fn rows(self) -> impl Iterator<Item = [i64; 3]> {
        Self { high: [self.low[0], self.high[1], self.high[2]], ..self }.cells()
    }

    /// Every cell of the box, ordered by z, then y, then x.
    pub(super) fn cells(self) -> impl Iterator<Item = [i64; 3]> {
        let along = move |axis: usize| self.low[axis]..=self.high[axis];
        along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
    }
}

impl Layout {
    /// The cells within a region that stand for one of its chunks.
    pub(super) fn share_of(self, chunk: [i64; 3]) -> Span {
        let size = self.chunk.sides().map(|side| side as i64 >> self.stride_bits());
        Span::tile(self.region.within(chunk).map(|at| at as i64), size)
    }
}

/// A resource with the shape of the grid. It exists if there are voxels.
#[derive(Resource, Clone)]
pub struct VoxelGrid {
    pub(super) origin: Position,
    pub(super) cell: Fixed,
    pub(super) first: [i64; 3],
    pub(super) size: [i64; 3],
    pub(super) wraps: bool,
    pub(super) layout: Layout,
    pub(super) planet: Option<Planet>,
}

impl VoxelGrid {
    /// Far outside any grid, and far from overflow.
    pub(super) const FAR: i64 = 1 << 60;

    /// The edge of a cell, in units.
    pub fn cell_size(&self) -> Fixed {
        self.cell
    }

    /// Its lowest cell along each axis.
    pub fn first(&self) -> [i64; 3] {
        self.first
    }

    /// In cells.
    pub fn size(&self) -> [i64; 3] {
        self.size
    }

    /// Whether its east edge joins its west edge.
    pub fn wraps(&self) -> bool {
        self.wraps
    }

    /// The planet of the section `[planet]`, if there is one.
    pub fn planet(&self) -> Option<&Planet> {
        self.planet.as_ref()
    }

    /// The cell that holds `position`, which may be outside the grid. A cell owns its low faces.
    pub fn cell_at(&self, position: Position) -> [i64; 3] {
        self.locate(position).0
    }

    /// The cell that holds `position`, and the fixed-point steps from that cell's lowest corner to
    /// `position`.
    pub(super) fn locate(&self, position: Position) -> ([i64; 3], [i128; 3]) {
        let mut cell = [0; 3];
        let mut within = [0; 3];
        let edge = self.cell.to_bits();
        for (axis, (at, zero)) in
            position.to_bits().into_iter().zip(self.origin.to_bits()).enumerate()
        {
            let rest = at.rem_euclid(edge) - zero.rem_euclid(edge);
            let mut number = at.div_euclid(edge) - zero.div_euclid(edge) - i128::from(rest < 0);
            if axis == 0 && self.wraps {
                let first = i128::from(self.first[0]);
                number = first + (number - first).rem_euclid(self.size[0].into());
            }
            cell[axis] = number.clamp((-Self::FAR).into(), Self::FAR.into()) as i64;
            within[axis] = rest.rem_euclid(edge);
        }
        (cell, within)
    }

    /// The lowest corner of a cell, or the nearest place in range.
    pub fn corner(&self, cell: [i64; 3]) -> Position {
        self.place(cell.map(I256::from))
    }

    /// The lowest corner of a piece. In a grid that wraps, it is in the copy of its region that is
    /// nearest to `near`.
    pub fn corner_near(&self, piece: Piece, near: Position) -> Position {
        let low = self.span(piece).low;
        let mut cell = low.map(I256::from);
        if self.wraps {
            let eye = (I256::new(near.x.to_bits()) - self.origin.x.to_bits()) / self.cell.to_bits();
            let width = self.extent(Scale::Region)[0];
            let around = I256::from(self.size[0]);
            let middle = I256::from(low[0].div_euclid(width) * width + width / 2);
            cell[0] += (eye - middle + around / 2_i128).div_euclid(around) * around;
        }
        self.place(cell)
    }

    fn place(&self, cell: [I256; 3]) -> Position {
        let axis = |axis: usize| {
            let steps = cell[axis] * self.cell.to_bits() + self.origin.to_bits()[axis];
            Fixed::saturating_from_bits(
                steps.clamp((-i128::MAX).into(), i128::MAX.into()).as_i128(),
            )
        };
        Position::new(axis(0), axis(1), axis(2))
    }

    /// How many cells of the grid one cell of a piece stands for, along each axis.
    pub fn stride(&self, scale: Scale) -> i64 {
        if scale == Scale::Chunk { 1 } else { 1 << self.layout.stride_bits() }
    }

    /// The cells of the grid that a piece covers along x, y and z.
    #[inline]
    pub fn extent(&self, scale: Scale) -> [i64; 3] {
        self.layout.extent(scale).sides().map(|side| side as i64)
    }

    pub(super) fn span(&self, piece: Piece) -> Span {
        Span::tile(piece.at, self.extent(piece.scale))
    }

    pub(super) fn bounds(&self) -> Span {
        Span { low: self.first, high: [0, 1, 2].map(|axis| self.first[axis] + self.size[axis] - 1) }
    }

    /// The numbers of the piece that a cell is in, without wrapping.
    #[inline]
    pub(super) fn numbers(&self, scale: Scale, [x, y, z]: [i64; 3]) -> [i64; 3] {
        let bits = self.layout.extent(scale).bits;
        [x >> bits[0], y >> bits[1], z >> bits[2]]
    }

    /// The piece with these numbers, wrapped, unless all of it is outside the grid.
    pub(super) fn piece(&self, scale: Scale, mut at: [i64; 3]) -> Option<Piece> {
        let bounds = self.bounds();
        let low = self.numbers(scale, bounds.low);
        let high = self.numbers(scale, bounds.high);
        if self.wraps && !(low[0]..=high[0]).contains(&at[0]) {
            at[0] = low[0] + (at[0] - low[0]).rem_euclid(high[0] - low[0] + 1);
        }
        (0..3)
            .all(|axis| (low[axis]..=high[axis]).contains(&at[axis]))
            .then_some(Piece { scale, at })
    }

    /// The piece that holds a cell, unless that is outside the grid.
    pub fn piece_at(&self, scale: Scale, cell: [i64; 3]) -> Option<Piece> {
        self.piece(scale, self.numbers(scale, cell))
    }

    pub(super) fn neighbour(&self, piece: Piece, face: Face) -> Option<Piece> {
        self.piece(piece.scale, [0, 1, 2].map(|axis| piece.at[axis] + face.normal()[axis]))
    }

    /// The numbers of the chunks of a region, in the grid or not.
    pub(super) fn chunks_of(&self, region: Piece) -> impl Iterator<Item = [i64; 3]> + use<> {
        let Span { low, high } = self.span(region);
        Span { low: self.numbers(Scale::Chunk, low), high: self.numbers(Scale::Chunk, high) }
            .cells()
    }

    /// A cell's place in its chunk.
    #[inline]
    pub(super) fn within(&self, cell: [i64; 3]) -> [usize; 3] {
        self.layout.chunk.within(cell)
    }
}
