//! 8 × 8 × 8 cells, with a bit for each.
//!
//! The mask answers for 512 cells at once, so a cell's 26 neighbours take about one hash lookup in
//! place of 26.

use super::lists::List;
use super::pool::NONE;

/// The data of one occupied cell: its entities, and the label of its partition.
pub(super) struct Occupied {
    pub(super) partition: u32,
    /// The visited mark of the latest flood fill that reached it.
    pub(super) mark: u32,
    /// The slots of its entities.
    pub(super) members: List,
}

/// The hash key of a brick: its region, and its place in that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct BrickKey {
    pub(super) region: u32,
    /// Its lowest cell in the region.
    pub(super) at: [u16; 3],
}

/// A block of 8 × 8 × 8 cells: an occupancy bitmask, and the data of the occupied cells. It takes two cache
/// lines.
#[repr(C, align(128))]
pub(super) struct Brick {
    /// A word for each z, a byte for each y and a bit for each x.
    layers: [u64; 8],
    /// The occupied cells, in the order of their bits.
    pub(super) cells: Vec<Occupied>,
    /// How many cells lie below each layer.
    below: [u16; 8],
    pub(super) key: BrickKey,
    /// Its place in its grid's list.
    pub(super) rank: u32,
}

impl Brick {
    pub(super) fn new(key: BrickKey, rank: u32) -> Self {
        Self { layers: [0; 8], cells: Vec::new(), below: [0; 8], key, rank }
    }

    #[inline]
    pub(super) fn holds(&self, [x, y, z]: [u8; 3]) -> bool {
        self.layers[usize::from(z & 7)] >> (y * 8 + x) & 1 != 0
    }

    /// Where a cell is in the list, or would be.
    #[inline(always)]
    pub(super) fn row(&self, [x, y, z]: [u8; 3]) -> usize {
        let layer = usize::from(z & 7);
        let before = self.layers[layer] & ((1 << (y * 8 + x)) - 1);
        usize::from(self.below[layer]) + before.count_ones() as usize
    }

    pub(super) fn add(&mut self, local: [u8; 3]) {
        if self.cells.len() == self.cells.capacity() {
            // Doubling would leave much of a sparse world's room unused.
            self.cells.reserve_exact(1 + self.cells.len() / 2);
        }
        let cell = Occupied { partition: NONE, mark: 0, members: List::default() };
        self.cells.insert(self.row(local), cell);
        self.toggle(local, 1);
    }

    pub(super) fn remove(&mut self, local: [u8; 3]) {
        self.cells.remove(self.row(local));
        self.toggle(local, -1);
    }

    fn toggle(&mut self, [x, y, z]: [u8; 3], change: i16) {
        self.layers[usize::from(z & 7)] ^= 1 << (y * 8 + x);
        for (layer, below) in (0..).zip(&mut self.below) {
            *below = below.wrapping_add_signed(if layer > z { change } else { 0 });
        }
    }

    /// Visits the occupied cells from `low` to `high`, both included.
    #[inline(always)]
    pub(super) fn visit(&self, low: [u8; 3], high: [u8; 3], mut visit: impl FnMut([u8; 3])) {
        let row = (0xff_u64 >> (7 - high[0])) & (0xff << low[0]);
        let rows = (u64::MAX >> (8 * (7 - high[1]))) & (u64::MAX << (8 * low[1]));
        let window = (row * 0x0101_0101_0101_0101) & rows;
        for z in low[2]..high[2] + 1 {
            let mut bits = self.layers[usize::from(z & 7)] & window;
            while bits != 0 {
                let bit = bits.trailing_zeros() as u8;
                visit([bit & 7, bit >> 3, z]);
                bits &= bits - 1;
            }
        }
    }
}
