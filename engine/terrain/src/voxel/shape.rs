//! The shapes that a cell type gives its chunks and regions.

use std::fmt;

use super::{Cell, Scale};

/// The most cells along one axis of a chunk, which is what a [`Quad`](super::Quad) can address.
const MAX_AXIS: usize = 512;
/// The most cells in a chunk. The limits on memory and on a message to a client rest on it.
const MAX_CELLS: usize = 1 << 18;
/// A section has at most 2⁶ cells along each axis, so that a row of it fits in a word.
const SECTION_BITS: u8 = 6;

/// The size of a box whose sides are powers of two. Its cells are numbered x first, then y, then z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    /// The base-2 logarithm of each side.
    pub(super) bits: [u8; 3],
}

impl Shape {
    const fn new([x, y, z]: [usize; 3]) -> Self {
        Self { bits: [x.ilog2() as u8, y.ilog2() as u8, z.ilog2() as u8] }
    }

    #[inline(always)]
    pub(super) fn side(self, axis: usize) -> usize {
        1 << self.bits[axis]
    }

    #[inline(always)]
    pub(super) fn sides(self) -> [usize; 3] {
        [self.side(0), self.side(1), self.side(2)]
    }

    #[inline(always)]
    pub(super) fn volume(self) -> usize {
        1 << (self.bits[0] + self.bits[1] + self.bits[2])
    }

    #[inline(always)]
    pub(super) fn contains(self, [x, y, z]: [usize; 3]) -> bool {
        x < self.side(0) && y < self.side(1) && z < self.side(2)
    }

    /// The number of a cell.
    #[inline(always)]
    pub(super) fn index(self, [x, y, z]: [usize; 3]) -> usize {
        (z << self.bits[1] | y) << self.bits[0] | x
    }

    /// The cell with a number.
    #[inline(always)]
    pub(super) fn place(self, index: usize) -> [usize; 3] {
        let row = index >> self.bits[0];
        [index & (self.side(0) - 1), row & (self.side(1) - 1), row >> self.bits[1]]
    }

    /// The place in its box of a cell of a grid that is tiled with such boxes.
    #[inline(always)]
    pub(super) fn within(self, [x, y, z]: [i64; 3]) -> [usize; 3] {
        let along = |axis: usize, at: i64| at as usize & (self.side(axis) - 1);
        [along(0, x), along(1, y), along(2, z)]
    }

    /// The shape of the equal *sections* into which the box is cut to be packed and meshed.
    #[inline(always)]
    pub(super) fn section(self) -> Self {
        let [x, y, z] = self.bits;
        Self { bits: [x.min(SECTION_BITS), y.min(SECTION_BITS), z.min(SECTION_BITS)] }
    }

    /// The lowest cell of each section.
    pub(super) fn sections(self) -> impl Iterator<Item = [usize; 3]> {
        let counts = Self { bits: self.bits.map(|bits| bits.saturating_sub(SECTION_BITS)) };
        (0..counts.volume()).map(move |index| counts.place(index).map(|at| at << SECTION_BITS))
    }

    /// How many layers all the sections have together.
    #[inline(always)]
    pub(super) fn layers(self) -> usize {
        let [x, y, _] = self.section().bits;
        self.volume() >> (x + y)
    }

    /// The number of the layer that holds a cell. The layers of a section are numbered upwards.
    #[inline(always)]
    pub(super) fn layer_of(self, [x, y, z]: [usize; 3]) -> usize {
        let across_bits = self.bits[0].saturating_sub(SECTION_BITS);
        let stack = (y >> SECTION_BITS) << across_bits | x >> SECTION_BITS;
        stack << self.bits[2] | z
    }

    /// The number of the row that holds a cell, among the rows of all the layers.
    #[inline(always)]
    pub(super) fn row_of(self, at: [usize; 3]) -> usize {
        self.layer_of(at) << self.section().bits[1] | (at[1] % 64)
    }

    /// A word with a bit for each cell in a row of a section.
    #[inline(always)]
    pub(super) fn full_row(self) -> u64 {
        u64::MAX >> (64 - self.section().side(0))
    }
}

/// How many pieces to each side of an observer's own are loaded and kept, along one axis.
#[derive(Clone, Copy)]
pub(super) struct AxisRadii {
    pub(super) load: u32,
    pub(super) keep: u32,
}

/// How a grid is divided: the shape of its chunks and that of its regions.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// In cells.
    pub(super) chunk: Shape,
    /// In chunks.
    pub(super) region: Shape,
}

impl Layout {
    /// The layout that a cell type asks for. One that cannot work does not compile.
    #[inline(always)]
    pub(super) const fn of<C: Cell>() -> Self {
        const { Self::new(C::CHUNK_SHAPE, C::REGION_SHAPE) }
    }

    const fn new(chunk: [usize; 3], region: [usize; 3]) -> Self {
        let mut axis = 0;
        while axis < 3 {
            assert!(
                chunk[axis].is_power_of_two() && chunk[axis] >= 8 && chunk[axis] <= MAX_AXIS,
                "each side of a chunk (`Cell::CHUNK` or `CHUNK_SHAPE`) is a power of two from 8 to 512"
            );
            let side = region[axis];
            assert!(
                side.is_power_of_two(),
                "each side of a region (`Cell::REGION` or `REGION_SHAPE`) is a power of two"
            );
            assert!(
                side <= chunk[0] && side <= chunk[1] && side <= chunk[2],
                "a side of a region (`Cell::REGION` or `REGION_SHAPE`) has at most as many chunks as \
                 the shortest side of a chunk has cells"
            );
            axis += 1;
        }
        assert!(
            chunk[0] * chunk[1] * chunk[2] <= MAX_CELLS,
            "a chunk (`Cell::CHUNK` or `CHUNK_SHAPE`) has at most 262,144 cells"
        );
        assert!(
            region[0] * region[1] * region[2] >= 2,
            "a region (`Cell::REGION` or `REGION_SHAPE`) has at least 2 chunks"
        );
        Self { chunk: Shape::new(chunk), region: Shape::new(region) }
    }

    /// The base-2 logarithm of the distance between a region's samples. It is the same along every axis,
    /// so that a coarse cell is a cube.
    pub(super) fn stride_bits(self) -> u8 {
        let [x, y, z] = self.region.bits;
        x.max(y).max(z)
    }

    /// The cells of the grid that a piece covers.
    #[inline(always)]
    pub(super) fn extent(self, scale: Scale) -> Shape {
        match scale {
            Scale::Chunk => self.chunk,
            Scale::Region => {
                Shape { bits: [0, 1, 2].map(|axis| self.chunk.bits[axis] + self.region.bits[axis]) }
            }
        }
    }

    /// The cells that a piece holds. Along no axis does a region hold more than a chunk.
    #[inline]
    pub(super) fn held(self, scale: Scale) -> Shape {
        match scale {
            Scale::Chunk => self.chunk,
            Scale::Region => {
                Shape { bits: self.extent(scale).bits.map(|bits| bits - self.stride_bits()) }
            }
        }
    }

    /// How many times each side of a piece is as long as its shortest.
    pub(super) fn aspect(self, scale: Scale) -> [u32; 3] {
        let [x, y, z] = self.extent(scale).bits;
        let shortest = x.min(y).min(z);
        [x, y, z].map(|bits| 1 << (bits - shortest))
    }

    /// Turns an observer's radii, which count a piece's shortest side, into pieces along each axis.
    pub(super) fn radii(self, scale: Scale, [load, keep]: [u32; 2]) -> [AxisRadii; 3] {
        // The margin is rounded up by itself. Otherwise a long axis would have none, and an observer on
        // a boundary would load and unload a whole layer with each step.
        let margin = keep - load;
        self.aspect(scale).map(|aspect| {
            let load = load.div_ceil(aspect);
            AxisRadii { load, keep: load + margin.div_ceil(aspect) }
        })
    }
}

/// The form that saves and stores compare. A cube is written as its side.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [chunk, region] = [self.chunk, self.region].map(|shape| match shape.sides() {
            [x, y, z] if x == y && y == z => x.to_string(),
            sides => format!("{sides:?}"),
        });
        write!(f, "[{chunk}, {region}]")
    }
}
