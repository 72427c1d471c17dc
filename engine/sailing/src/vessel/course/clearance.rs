//! The land around one course search, and how much clearance each tile of water gives a hull.

use std::cell::OnceCell;

use super::MAX_TILES;
use crate::vessel::Hull;
use crate::vessel::hull::{Land, TILE};

/// A tile, relative to the tile at which the search starts.
pub(super) type Spot = [i64; 2];

/// How many squares of 64 × 64 there are on each side of the start. Some lie beyond any goal, for a
/// way round.
const REACH: i64 = MAX_TILES / 64 + 8;

/// A sparse grid with a `T` for each square of 64 × 64 tiles, made when it is first needed.
pub(super) struct Squares<T>(Vec<OnceCell<Box<T>>>);

impl<T> Squares<T> {
    pub(super) fn new() -> Self {
        Self(std::iter::repeat_with(OnceCell::new).take((4 * REACH * REACH) as usize).collect())
    }

    fn index(spot: Spot) -> Option<usize> {
        let [x, y] = spot.map(|at| (at >> 6) + REACH);
        [x, y].iter().all(|at| (0..2 * REACH).contains(at)).then_some((y * 2 * REACH + x) as usize)
    }

    pub(super) fn get(&self, spot: Spot) -> Option<&T> {
        self.0[Self::index(spot)?].get().map(|square| &**square)
    }

    /// The value for the square that holds `spot`, or `None` outside the grid. `make` gets the square's
    /// south-west tile.
    pub(super) fn get_or(&self, spot: Spot, make: impl FnOnce(Spot) -> T) -> Option<&T> {
        Some(self.0[Self::index(spot)?].get_or_init(|| Box::new(make(spot.map(|at| at & !63)))))
    }

    pub(super) fn get_mut_or(&mut self, spot: Spot, make: impl FnOnce() -> T) -> Option<&mut T> {
        self.get_or(spot, |_| make())?;
        self.0[Self::index(spot)?].get_mut().map(|square| &mut **square)
    }
}

/// How much room a tile gives the hull, from least to most.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Clearance {
    Land,
    /// Water that is too close to land for the hull's width.
    TooNarrow,
    /// Water that the hull fits in, but cannot turn round in.
    Narrows,
    Open,
}

/// The [`Clearance`] of each tile for one hull, computed a square at a time and cached for one search.
pub(super) struct ClearanceMap<'a, L> {
    world: &'a L,
    /// To a vessel without a hull, only what is beyond a deck's edge counts as land.
    has_hull: bool,
    /// How far from land, in tiles, water is `TooNarrow`, and how far it is `Narrows`.
    margins: [usize; 2],
    land: Squares<[u64; 64]>,
    /// For each [`Clearance`] but `Open`, a mask of the tiles that have at most that much room.
    rooms: Squares<[[u64; 3]; 64]>,
}

impl<'a, L: Land> ClearanceMap<'a, L> {
    pub(super) fn new(world: &'a L, hull: Option<Hull>) -> Self {
        let margins = hull.map_or([0, 0], |hull| {
            let [a, b] = hull.sides().map(|side| (side / TILE) as usize);
            [a.min(b).saturating_sub(1) / 2, (a * a + b * b).isqrt() / 2 + 1]
        });
        Self {
            world,
            has_hull: hull.is_some(),
            margins,
            land: Squares::new(),
            rooms: Squares::new(),
        }
    }

    /// The land bits of the row that holds `spot`, across its square.
    fn land_row(&self, spot: Spot) -> u64 {
        let read = |first: Spot| {
            let mut rows = [0; 64];
            if self.has_hull {
                self.world.rows(first, 64, &mut rows);
            } else {
                for (y, row) in (first[1]..).zip(&mut rows) {
                    *row = self.world.off_deck([first[0], y]);
                }
            }
            rows
        };
        self.land.get_or(spot, read).map_or(u64::MAX, |rows| rows[(spot[1] & 63) as usize])
    }

    /// The tiles of the square from `first` that are within `margin`, under 64, of land.
    fn near_land(&self, [x, y]: Spot, margin: usize) -> [u64; 64] {
        let widened = |y: i64| {
            let [west, own, east] = [-64, 0, 64].map(|by| self.land_row([x + by, y]));
            let by = |by: usize| own << by | west >> (64 - by) | own >> by | east << (64 - by);
            (1..=margin).map(by).fold(own, |all, row| all | row)
        };
        let rows = Vec::from_iter((y - margin as i64..y + 64 + margin as i64).map(widened));
        std::array::from_fn(|y| rows[y..=y + 2 * margin].iter().fold(0, |all, row| all | row))
    }

    pub(super) fn room(&self, spot: Spot) -> Clearance {
        let survey = |first: Spot| {
            let near = [0, self.margins[0], self.margins[1]].map(|by| self.near_land(first, by));
            std::array::from_fn(|y| [near[0][y], near[1][y], near[2][y]])
        };
        let Some(rows) = self.rooms.get_or(spot, survey) else { return Clearance::Land };
        let rows = rows[(spot[1] & 63) as usize].iter();
        let clear = rows.filter(|row| *row >> (spot[0] & 63) & 1 == 0).count();
        [Clearance::Land, Clearance::TooNarrow, Clearance::Narrows, Clearance::Open][clear]
    }
}

impl<L: Land> Land for ClearanceMap<'_, L> {
    fn rows(&self, [x, south]: Spot, width: usize, rows: &mut [u64]) {
        for (y, row) in (south..).zip(rows) {
            let both =
                u128::from(self.land_row([x, y])) | u128::from(self.land_row([x + 64, y])) << 64;
            *row = (both >> (x & 63)) as u64 & u64::MAX >> (64 - width);
        }
    }

    fn off_deck(&self, first: Spot) -> u64 {
        self.world.off_deck(first)
    }
}
