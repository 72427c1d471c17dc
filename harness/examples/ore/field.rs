//! The grid, what the generator puts in it, and how edits are stored.

use farwater::Error;
use farwater::prelude::*;
use farwater::sim::{ArchiveView, CompatibilityKeys, Seed};

/// The edge of a cell, in units.
const CELL_SIZE: i128 = 100;

/// A cell, counted from the field's zero.
pub(crate) type Cell = [i128; 3];

/// Where the field is. It follows from the scenario, so it is no state.
#[derive(Resource, Default)]
pub(crate) struct Field {
    /// Only the check `shift` moves it.
    zero: Position,
}

impl Field {
    pub(crate) fn cell_at(&self, position: Position) -> Cell {
        let units = |position: Position| [position.x, position.y, position.z].map(Fixed::floor);
        let at = units(position);
        let zero = units(self.zero);
        [0, 1, 2].map(|axis| (at[axis] - zero[axis]).div_euclid(CELL_SIZE))
    }

    /// The lowest corner of a cell, or the nearest place in range.
    pub(crate) fn corner(&self, cell: Cell) -> Position {
        let [x, y, z] =
            cell.map(|at| Fixed::saturating_from_bits(at.saturating_mul(CELL_SIZE << 32)));
        self.zero.saturating_add(Vector::new(x, y, z))
    }
}

/// The tons that a cell has before any is mined: from 100 to 199. It stands for costly work.
pub(crate) fn generate(seed: Seed, [x, y, z]: Cell) -> u32 {
    100 + (seed.derive(&format!("ore {x} {y} {z}")) % 100) as u32
}

pub(crate) fn archive_key([x, y, z]: Cell) -> String {
    format!("ore/{x},{y},{z}")
}

/// The tons that have been taken from a cell, loaded or not.
pub(crate) fn mined(archive: ArchiveView, cell: Cell) -> Result<u32, Error> {
    archive.value(&archive_key(cell))?.map_or(Ok(0), |tons| tons.decode())
}

pub(crate) fn feature(game: &mut Game) {
    game.cache::<Field>().on_shift(|world, shift| {
        world.resource_mut::<Field>().zero += shift;
        Ok(())
    });
    // Stored edits mean nothing under another generator.
    game.cache_mut::<CompatibilityKeys>().insert("ore generator", 1);
}
