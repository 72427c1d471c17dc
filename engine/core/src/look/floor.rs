//! A plan of square cells.

use crate::math::Vector;

/// One cell of a [`Floor`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloorCell {
    /// In sRGB. Without one, what is under the cell shows.
    pub colour: Option<[u8; 3]>,
    /// Whether it has a wall to the west, east, south and north.
    pub walls: [bool; 4],
}

/// A level plan of cells that are one unit square, such as a deck. It turns with its entity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Floor {
    /// From its entity's position to its south-west corner, in that entity's own axes.
    pub corner: Vector,
    /// How many cells a row has.
    pub columns: usize,
    /// In rows from the south, each from the west.
    pub cells: Vec<FloorCell>,
}
