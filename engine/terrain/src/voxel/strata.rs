//! A piece's cells in a short form, for pictures.

use bevy_ecs::prelude::*;
use farwater_core::Error;

use super::view::{Reader, made};
use super::{ChunkCells, Opacity, Piece};

/// A run of equal cells along x, each of which differs from the cell below it or is in the lowest layer.
///
/// A column keeps its cell upwards until its next stratum. So these describe a whole piece, and open ground
/// needs few.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stratum {
    /// Its west end, in its piece.
    pub at: [usize; 3],
    /// How many cells it has.
    pub length: usize,
    /// Their sRGB colour.
    pub colour: [u8; 3],
    /// Their opacity.
    pub opacity: Opacity,
}

impl Piece {
    /// Its strata with its edits, loaded or not, whatever the type of its cells. They are ordered by z, then y,
    /// then x.
    pub fn strata(self, world: &World) -> Result<Vec<Stratum>, Error> {
        let reader = Reader::of(world)?;
        if reader.grid.piece(self.scale, self.at) != Some(self) {
            return Err(Error::input(format_args!("the {self} is outside the grid")));
        }
        made(&reader.cells(self)).map(strata_of)
    }
}

fn strata_of(cells: &ChunkCells) -> Vec<Stratum> {
    let [width, depth, height] = cells.shape.sides();
    let layers = if cells.only().is_some() { 1 } else { height };
    let mut strata = Vec::new();
    for (z, y) in (0..layers).flat_map(|z| (0..depth).map(move |y| (z, y))) {
        for west in (0..width).step_by(64) {
            let mut left = cells.unlike_below([west, y, z]);
            while left != 0 {
                let first = left.trailing_zeros();
                let at = [west + first as usize, y, z];
                let length = ((left & cells.equal_in_row(at)) >> first).trailing_ones();
                let kind = cells.kind(at);
                strata.push(Stratum {
                    at,
                    length: length as usize,
                    colour: kind.colour,
                    opacity: kind.opacity,
                });
                left &= u64::MAX.unbounded_shl(first + length);
            }
        }
    }
    strata
}
