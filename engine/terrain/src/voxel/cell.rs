//! What a grid is made of.

use farwater_core::sim::State;

/// How a cell looks to the mesher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Opacity {
    /// It has no faces.
    Empty,
    /// It hides all that it touches.
    Opaque,
    /// It hides only its equals, as water does.
    Clear,
}

/// The type of a grid's cells. Its default must be empty, and its serde form is what scenarios write.
///
/// It also chooses the shapes of chunks and regions. A shape that cannot work stops the build of a game
/// that uses it, with the cause:
///
/// ```compile_fail,E0080
/// # use farwater_terrain::voxel::{Cell, ChunkCells, Opacity};
/// #[derive(Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
/// struct Air;
///
/// impl Cell for Air {
///     const CHUNK_SHAPE: [usize; 3] = [16, 16, 384]; // 384 is not a power of two.
/// #   fn to_bits(self) -> u64 { 0 }
/// #   fn from_bits(_: u64) -> Option<Self> { Some(Self) }
/// #   fn opacity(self) -> Opacity { Opacity::Empty }
/// }
///
/// ChunkCells::pack(&vec![Air; 16 * 16 * 384]);
/// ```
pub trait Cell: State + Copy + Eq {
    /// The cells along each side of a chunk that is a cube: 8, 16, 32 or 64.
    const CHUNK: usize = 64;
    /// The chunks along each side of a region that has equally many each way.
    const REGION: usize = 16;
    /// The cells of a chunk along x, y and z. Set it in place of `CHUNK` for any other box, such as
    /// `[16, 16, 256]`. Each is a power of two from 8 to 512, and their product is at most 262,144.
    const CHUNK_SHAPE: [usize; 3] = [Self::CHUNK; 3];
    /// The chunks of a region along x, y and z. Set it in place of `REGION` if they differ. Each is a
    /// power of two. The largest is the region's [stride](super::VoxelGrid::stride), which is from 2 to
    /// the shortest side of a chunk.
    const REGION_SHAPE: [usize; 3] = [Self::REGION; 3];

    /// Its number in hashes and stores. Each cell has its own, which must never change.
    fn to_bits(self) -> u64;

    /// The cell with a number, if there is one.
    fn from_bits(bits: u64) -> Option<Self>;

    /// Whether it has faces, and what it hides.
    fn opacity(self) -> Opacity;

    /// Its sRGB colour in pictures and exports.
    fn colour(self) -> [u8; 3] {
        [160; 3]
    }

    /// The cell for an sRGB colour of a `.vox` model. Without one, the model is refused.
    fn from_colour(_colour: [u8; 3]) -> Option<Self> {
        None
    }
}

/// A type-erased [`Cell`], so that only the code that touches whole arrays of cells is generic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Kind {
    pub(super) bits: u64,
    pub(super) opacity: Opacity,
    pub(super) colour: [u8; 3],
}

impl Kind {
    pub(super) fn of<C: Cell>(cell: C) -> Self {
        Self { bits: cell.to_bits(), opacity: cell.opacity(), colour: cell.colour() }
    }

    pub(super) fn cell<C: Cell>(self) -> C {
        C::from_bits(self.bits).unwrap_or_default()
    }
}
