//! Blocks of 65,536³ cells, in which coordinates take 16 bits in place of 128.
//!
//! Most worlds fit in one, so the table of their corners is always in the cache.

use foldhash::HashMap;

use super::lattice::{CellKey, Lattice};
use super::pool::Pool;

/// Puts zero in the middle of a region.
const BIAS: i128 = 1 << 15;

/// A block of 65,536³ cells of one frame. It exists while it has bricks.
pub(super) struct Region {
    /// Its lowest cell.
    pub(super) first: CellKey,
    /// The lowest corner of that cell, in steps of 2⁻³².
    pub(super) corner: [i128; 3],
    pub(super) grid: u32,
    bricks: u32,
}

/// The regions in use, by handle and by their lowest cell.
#[derive(Default)]
pub(super) struct Regions {
    pub(super) all: Pool<Region>,
    by_first: HashMap<CellKey, u32>,
}

/// The lowest cell of the region of `cell`, and where `cell` is in it.
#[inline]
pub(super) fn split(cell: CellKey) -> (CellKey, [u16; 3]) {
    let within = cell.at.map(|at| at.wrapping_add(BIAS) as u16);
    let first = [0, 1, 2].map(|axis| cell.at[axis].wrapping_sub(within[axis].into()));
    (CellKey::new(cell.frame, first), within)
}

impl Regions {
    /// The region whose lowest cell is `first`. `likely` is tried before the hash table.
    #[inline]
    pub(super) fn find(&self, first: CellKey, likely: Option<u32>) -> Option<u32> {
        let is_it = |region: &u32| {
            let known = self.all[*region].first;
            known.frame == first.frame && (0..3).all(|axis| known.at[axis] == first.at[axis])
        };
        likely.filter(is_it).or_else(|| self.by_first.get(&first).copied())
    }

    /// Finds or creates a region, and counts one more brick in it.
    pub(super) fn acquire(&mut self, first: CellKey, grid: u32, lattice: Lattice) -> u32 {
        let new = || Region { first, corner: lattice.corner(first.at), grid, bricks: 0 };
        let region = *self.by_first.entry(first).or_insert_with(|| self.all.add(new()));
        self.all[region].bricks += 1;
        region
    }

    pub(super) fn release(&mut self, region: u32) {
        self.all[region].bricks -= 1;
        if self.all[region].bricks == 0 {
            self.by_first.remove(&self.all[region].first);
            self.all.release(region);
        }
    }
}
