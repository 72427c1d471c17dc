//! The steps that can be taken around a start, read from the world as a search comes to them.

use std::ops::Range;

use super::bitboard::{Bitboard, Moves};
use crate::collision::for_each_probe;
use crate::tile::{Tile, offset};
use crate::{Collision, Side};

/// Rows are read in bands of this many.
const BAND: usize = 8;

/// The legal steps in the 128 × 128 tiles around a search's start. Rows are read lazily, so a short
/// search reads few.
pub(super) struct Window {
    /// Valid only in the rows of `ready`.
    pub(super) moves: Moves,
    ready: Range<usize>,
    /// The west half and the east, as [`Collision::openings`] gives them.
    openings: [[[u64; 8]; 128]; 2],
    read: Range<usize>,
}

/// The parts of `new` below and above `old`, which it contains.
fn gains(old: &Range<usize>, new: &Range<usize>) -> [Range<usize>; 2] {
    [new.start..old.start, old.end..new.end]
}

impl Window {
    pub(super) const EMPTY: Self = Self {
        moves: [Bitboard::EMPTY; 8],
        ready: 64..64,
        openings: [[[0; 8]; 128]; 2],
        read: 64..64,
    };

    pub(super) fn forget(&mut self) {
        self.ready = 64..64;
        self.read = 64..64;
    }

    /// Makes the moves from `rows` ready. `corner` is the window's south-west tile.
    #[inline(always)]
    pub(super) fn cover(&mut self, rows: &Range<usize>, world: &Collision, corner: Tile, size: u8) {
        if self.ready.start <= rows.start && rows.end <= self.ready.end {
            return;
        }
        // Half a band to each side of the start is all that many searches need.
        let start = ((rows.start + BAND / 2) / BAND * BAND).saturating_sub(BAND / 2);
        let end = (rows.end + BAND / 2).next_multiple_of(BAND) - BAND / 2;
        let ready = start.min(self.ready.start)..end.max(self.ready.end).min(128);
        let read = ready.start.saturating_sub(1)..(ready.end + usize::from(size)).min(128);
        for rows in gains(&self.read, &read).into_iter().filter(|rows| !rows.is_empty()) {
            for (west, half) in (0..).step_by(64).zip(&mut self.openings) {
                world.openings(
                    offset(corner, [west, rows.start as u64]),
                    64,
                    &mut half[rows.clone()],
                );
            }
        }
        for y in gains(&self.ready, &ready).into_iter().flatten() {
            // With a constant size, the probes unroll into a few instructions.
            if size == 1 { self.fill(y, 1) } else { self.fill(y, size) }
        }
        self.ready = ready;
        self.read = read;
    }

    #[inline(always)]
    fn fill(&mut self, y: usize, size: u8) {
        Side::each(
            #[inline(always)]
            |way| self.fill_way(y, size, way),
        );
    }

    /// Works out the moves in one direction from the row `y`. Tiles outside the window count as blocked.
    #[inline(always)]
    fn fill_way(&mut self, y: usize, size: u8, way: Side) {
        let mut open = u128::MAX;
        for_each_probe(
            size,
            way,
            #[inline(always)]
            |[east, north], side| {
                let y = y.wrapping_add_signed(north.into());
                let [west, rest] = &self.openings;
                let row = match y {
                    0..128 => {
                        u128::from(west[y][side as usize])
                            | u128::from(rest[y][side as usize]) << 64
                    }
                    _ => 0,
                };
                open &= if east < 0 { row << 1 } else { row >> east };
            },
        );
        self.moves[way as usize].set_row(y, open);
    }
}
