//! Reads many tiles at once, as rows of bits with the westernmost tile in bit 0.

use farwater_core::math::bits;

use super::{Collision, Extent};
use crate::flags::STOPS;
use crate::map::{Square, set_bit, split};
use crate::tile::{Tile, offset};

/// A funnel shift: the 64 bits from bit `shift` of `west`, continuing into `east`.
#[inline(always)]
fn funnel(west: u64, east: u64, shift: usize) -> u64 {
    west >> shift | east << 1 << (63 - shift)
}

/// A mask of which of the 64 numbers from `first` lie in `0..end`.
#[inline]
fn within(first: i128, end: u8) -> u64 {
    let before = |end: i128| ((1_u128 << (end - first).clamp(0, 64)) - 1) as u64;
    before(end.into()) & !before(0)
}

impl<'a> Collision<'a> {
    /// A mask of which of the 64 tiles east from `first` are inside the world.
    #[inline]
    pub(crate) fn held(&self, first: Tile) -> u64 {
        let Extent::Deck([width, height]) = self.extent else { return u64::MAX };
        if (0..height.into()).contains(&first[1]) { within(first[0], width) } else { 0 }
    }

    /// The squares that hold the first and the last of `width` tiles, and the tiles that locs have
    /// changed there.
    #[inline]
    fn squares_from(&self, first: Tile, width: usize) -> [(&'a Square, &'a [u64; 64]); 2] {
        let (key, [x, _]) = split(self.on_map(first));
        let find = |key: Tile| (self.square(key), self.marked(key));
        let west = find(key);
        [west, if x + width <= 64 { west } else { find(offset(key, [1, 0])) }]
    }

    /// Fills `rows` with the tiles that stop a hull: `width` columns, 1 to 64, and rows northward from
    /// `first`.
    pub(crate) fn land(&self, first: Tile, width: usize, rows: &mut [u64]) {
        let wanted = u64::MAX >> (64 - width);
        let mut covered = Vec::new();
        let mut squares = self.squares_from(first, width);
        let [x, south] = split(self.on_map(first)).1;
        for (north, row) in rows.iter_mut().enumerate() {
            let first = offset(first, [0, north as u64]);
            let y = (south + north) % 64;
            if y == 0 {
                squares = self.squares_from(first, width);
            }
            let [(west, _), (east, _)] = squares;
            *row = (funnel(west.land[y], east.land[y], x) | !self.held(first)) & wanted;
            covered.extend(self.terrain.map(|_| funnel(west.covered[y], east.covered[y], x)));
        }
        if let Some(terrain) = self.terrain.filter(|_| covered.iter().any(|row| !row & wanted != 0))
        {
            let mut dry = vec![0; rows.len()];
            terrain.land_mask(first, width, &mut dry);
            for ((row, dry), covered) in rows.iter_mut().zip(dry).zip(covered) {
                *row |= dry & !covered;
            }
        }
    }

    /// Calls `visit` with each land tile, counted from `first`, in a rectangle of any size.
    pub(crate) fn each_land(&self, first: Tile, size: [usize; 2], mut visit: impl FnMut([i64; 2])) {
        let mut rows = vec![0; size[1]];
        for west in (0..size[0]).step_by(64) {
            self.land(offset(first, [west as u64, 0]), (size[0] - west).min(64), &mut rows);
            for (y, row) in (0..).zip(&rows) {
                bits(*row).for_each(|x| visit([west as i64 + i64::from(x), y]));
            }
        }
    }

    /// Rows of `width` tiles, 1 to 64, northward from `first`. For each [`Side`](crate::Side),
    /// a bit says that the tile can be stepped onto in that direction.
    #[inline(always)]
    pub(crate) fn openings(&self, first: Tile, width: usize, rows: &mut [[u64; 8]]) {
        let wanted = u64::MAX >> (64 - width);
        let mut squares = self.squares_from(first, width);
        let [x, south] = split(self.on_map(first)).1;
        for (north, open) in rows.iter_mut().enumerate() {
            let first = offset(first, [0, north as u64]);
            let y = (south + north) % 64;
            if y == 0 {
                squares = self.squares_from(first, width);
            }
            let [(west, marked_west), (east, marked_east)] = squares;
            let held = self.held(first) & wanted;
            let mut dry = 0;
            let mut special = funnel(marked_west[y], marked_east[y], x);
            if let Some(terrain) = self.terrain {
                let bare = !funnel(west.covered[y], east.covered[y], x) & wanted;
                if bare != 0 {
                    terrain.land_mask(first, width, std::slice::from_mut(&mut dry));
                }
                dry &= bare;
                special |= funnel(west.fenced[y], east.fenced[y], x);
            }
            for (side, open) in open.iter_mut().enumerate() {
                *open = (funnel(west.open[y][side], east.open[y][side], x) | dry) & held;
            }
            if special & wanted != 0 {
                self.open_by_flags(first, special & wanted, open);
            }
        }
    }

    #[inline(never)]
    fn open_by_flags(&self, first: Tile, tiles: u64, open: &mut [u64; 8]) {
        for east in bits(tiles) {
            let flags = self.flags_of(offset(first, [east, 0]));
            for (row, stops) in open.iter_mut().zip(STOPS) {
                set_bit(row, east as usize, flags & stops == 0);
            }
        }
    }
}
