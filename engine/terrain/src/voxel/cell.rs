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
pub trait Cell: State + Copy + Eq {
    /// The cells along the edge of a chunk: 8, 16, 32 or 64.
    const CHUNK: usize = 64;
    /// The chunks along the edge of a region: a power of two from 2 to `CHUNK`.
    const REGION: usize = 16;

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

/// The edges of a chunk and of a region. Any others do not compile.
pub(super) const fn edges<C: Cell>() -> [usize; 2] {
    const {
        assert!(matches!(C::CHUNK, 8 | 16 | 32 | 64), "`Cell::CHUNK` is 8, 16, 32 or 64");
        let fits = C::REGION.is_power_of_two() && C::REGION >= 2 && C::REGION <= C::CHUNK;
        assert!(fits, "`Cell::REGION` is a power of two from 2 to `Cell::CHUNK`");
    }
    [C::CHUNK, C::REGION]
}
