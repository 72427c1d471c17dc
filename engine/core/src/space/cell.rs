//! Positions as an integer cell and an f32 offset, as other engines store them.

use ethnum::I256;
use glam::Vec3;

use crate::Error;
use crate::math::{Fixed, Position};

/// A cube of a [`CellGrid`], and a place relative to its centre.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GridCell {
    /// The centre, in cells from zero.
    pub index: [i128; 3],
    /// From the centre.
    pub offset: Vec3,
}

/// A grid of equal cubes, one of them centred on zero. It converts between a [`Position`] and a
/// [`GridCell`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellGrid {
    edge: Fixed,
}

impl CellGrid {
    /// A grid whose cells have this edge, which must be above zero.
    pub fn new(edge: impl Into<Fixed>) -> Result<Self, Error> {
        let edge = edge.into();
        if edge <= Fixed::ZERO {
            return Err(Error::input(format_args!("a cell's edge must be above zero, not {edge}")));
        }
        Ok(Self { edge })
    }

    /// The cell with the nearest centre. A position on a face belongs to the cell above it.
    pub fn to_cell(&self, position: Position) -> GridCell {
        let edge = self.edge.to_bits();
        let axis = |at: Fixed| {
            let below = at.to_bits().div_euclid(edge);
            let rest = at.to_bits().rem_euclid(edge);
            let (index, offset) =
                if rest >= edge - rest { (below + 1, rest - edge) } else { (below, rest) };
            (index, Fixed::from_bits_unchecked(offset).to_f32())
        };
        let (x, y, z) = (axis(position.x), axis(position.y), axis(position.z));
        GridCell { index: [x.0, y.0, z.0], offset: Vec3::new(x.1, y.1, z.1) }
    }

    /// The position of `cell`. It fails on a NaN, an infinity or a result out of range.
    pub fn to_position(&self, cell: GridCell) -> Result<Position, Error> {
        let axis = |axis: usize| {
            let offset = Fixed::from_f64(cell.offset[axis].into())?.to_bits();
            let bits = I256::new(cell.index[axis]) * self.edge.to_bits() + offset;
            Fixed::from_bits(bits.try_into().ok()?)
        };
        let position = || Some(Position { x: axis(0)?, y: axis(1)?, z: axis(2)? });
        position().ok_or_else(|| {
            let cause = if cell.offset.is_finite() { "out of range" } else { "not finite" };
            Error::input(format_args!("{} in the cell {:?} is {cause}", cell.offset, cell.index))
        })
    }
}
