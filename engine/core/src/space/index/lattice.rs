//! The cells that positions fall in.

use crate::math::{Fixed, Position};
use crate::sim::Id;

/// Identifies one cell of an index, by its frame and its integer coordinates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CellKey {
    /// Each frame has cells of its own. `None` is the root.
    pub frame: Option<Id>,
    /// A position in it, divided by the cell size and rounded down.
    pub at: [i128; 3],
}

impl CellKey {
    /// The cell `at` in `frame`.
    pub fn new(frame: Option<Id>, at: [i128; 3]) -> Self {
        Self { frame, at }
    }
}

/// The division of space into cubic cells of one size. Lengths here are in steps of 2⁻³².
#[derive(Clone, Copy)]
pub(super) struct Lattice {
    size: i128,
    /// The cells in which the range ends.
    outermost: [i128; 2],
}

impl Lattice {
    /// The least cell size. With it, cell coordinates have 112 bits, so their differences cannot overflow.
    pub(super) const LEAST: Fixed = Fixed::from_bits_unchecked(1 << 16);

    pub(super) fn new(size: Fixed) -> Self {
        let size = size.to_bits();
        Self { size, outermost: [i128::MIN.div_euclid(size), i128::MAX.div_euclid(size)] }
    }

    pub(super) fn size(self) -> u128 {
        self.size as u128
    }

    /// The cell, and the offset from its lowest corner.
    #[inline]
    pub(super) fn locate(self, position: Position) -> ([i128; 3], [u128; 3]) {
        let bits = position.to_bits();
        let cell = bits.map(|at| match (i64::try_from(at), i64::try_from(self.size)) {
            (Ok(at), Ok(size)) => at.div_euclid(size).into(),
            _ => at.div_euclid(self.size),
        });
        let corner = self.corner(cell);
        (cell, [0, 1, 2].map(|axis| bits[axis].wrapping_sub(corner[axis]) as u128))
    }

    /// The lowest corner of `cell`. It may wrap at the ends of the range. Adding an offset that is in range
    /// wraps it back.
    #[inline]
    pub(super) fn corner(self, cell: [i128; 3]) -> [i128; 3] {
        cell.map(|at| at.wrapping_mul(self.size))
    }

    /// Whether a wrapping subtraction could take a position at the other end to be in `cell`.
    pub(super) fn is_outermost(self, cell: [i128; 3]) -> bool {
        cell.iter().any(|at| self.outermost.contains(at))
    }
}
