//! The tiles that never change.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::{Fixed, Position};
use foldhash::HashMap;

use super::locs::MapLocs;
use crate::flags::{BLOCKED_FLOOR, STOPS, WALLS};
use crate::tile::{Tile, check_loc_shape, corner_of, offset, tile_of};
use crate::{Level, PlacedLoc, Side, flags};

/// 64 × 64 tiles of one level. Each `u64` is a row, with the westernmost tile in bit 0.
#[derive(Clone)]
#[repr(C, align(64))]
pub(crate) struct Square {
    pub(crate) flags: [[u32; 64]; 64],
    /// For each [`Side`], the covered tiles that can be stepped onto in that direction.
    pub(crate) open: [[u64; 8]; 64],
    /// The covered tiles: those that the map defines as land or water.
    pub(crate) covered: [u64; 64],
    /// The tiles that are not covered, but have a loc or a neighbour's wall.
    pub(crate) fenced: [u64; 64],
    pub(crate) land: [u64; 64],
}

/// The square that a tile is in, and its column and row there.
#[inline]
pub(crate) fn split(tile: Tile) -> (Tile, [usize; 2]) {
    ([tile[0] >> 6, tile[1] >> 6], [(tile[0] & 63) as usize, (tile[1] & 63) as usize])
}

pub(crate) fn set_bit(row: &mut u64, x: usize, is_set: bool) {
    *row = *row & !(1 << x) | u64::from(is_set) << x;
}

/// A square's coordinates as a hash map key, whose hash takes only one multiplication.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SquareKey(pub(crate) Tile);

impl Hash for SquareKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u128((self.0[0] ^ self.0[1].rotate_left(64)) as u128);
    }
}

pub(crate) static NOTHING: Square = Square {
    flags: [[0; 64]; 64],
    open: [[0; 8]; 64],
    covered: [0; 64],
    fenced: [0; 64],
    land: [0; 64],
};

impl Square {
    fn set_flags(&mut self, [x, y]: [usize; 2], flags: u32) {
        let is_covered = self.covered[y] >> x & 1 == 1;
        self.flags[y][x] = flags;
        set_bit(&mut self.fenced[y], x, !is_covered);
        for (row, stops) in self.open[y].iter_mut().zip(STOPS) {
            set_bit(row, x, is_covered && flags & stops == 0);
        }
    }
}

/// The tiles and locs of the root, on four levels, and the templates of all decks. It is not state.
///
/// A scenario draws it in `[[map]]`. A game can draw one itself and pass it to [`use_map`](crate::use_map).
#[derive(Resource, Clone, Default)]
pub struct StaticMap {
    squares: HashMap<(SquareKey, Level), Arc<Square>>,
    locs: Arc<MapLocs>,
    /// Where the map's origin is in the root. Only the check `shift` moves it.
    pub(crate) zero: Tile,
}

impl StaticMap {
    /// The most squares of 64 × 64 tiles that can be drawn in, counting each level. One takes
    /// 22 KiB.
    pub const MAX_SQUARES: usize = 16_384;

    /// Makes a tile land with these [collision flags](flags). It keeps any walls that it has.
    pub fn set_land(&mut self, tile: [i128; 2], level: Level, flags: u32) -> Result<(), Error> {
        self.cover(tile, level, flags, true)
    }

    /// Makes a tile water, whatever the terrain under it.
    pub fn set_water(&mut self, tile: [i128; 2], level: Level) -> Result<(), Error> {
        self.cover(tile, level, BLOCKED_FLOOR, false)
    }

    /// Puts a wall on a side of a tile, which blocks both ways.
    pub fn add_wall(
        &mut self,
        tile: [i128; 2],
        level: Level,
        side: Side,
        blocks_sight: bool,
    ) -> Result<(), Error> {
        check_tile(tile)?;
        for (tile, side) in [(tile, side), (offset(tile, side.step()), side.opposite())] {
            let (square, [x, y]) = self.square_mut(tile, level)?;
            square
                .set_flags([x, y], square.flags[y][x] | flags::obstacle(side.wall(), blocks_sight));
        }
        Ok(())
    }

    /// Places a loc, in the root and on every deck that copies its tiles. It replaces any with the same
    /// tile, level and side. A map has at most a million.
    pub fn add_loc(&mut self, loc: PlacedLoc) -> Result<(), Error> {
        let size = Some(loc.size).filter(|size| *size != [1, 1]);
        check_loc_shape(size, loc.side).map_err(|error| error.under("size"))?;
        // Its squares are made now, so that `finish` cannot fail.
        for tile in loc.shape().tiles() {
            self.square_mut(tile, loc.level)?;
        }
        let position = corner_of(tile_of(loc.position), Fixed::ZERO);
        Arc::make_mut(&mut self.locs).insert(PlacedLoc { position, ..loc })
    }

    /// Writes the locs into the tiles' flags, so that they cost a route nothing. This comes last, as
    /// tiles may be drawn under a loc and a loc may be replaced.
    pub(crate) fn finish(&mut self) {
        Arc::make_mut(&mut self.locs).index_zones();
        let locs = Arc::clone(&self.locs);
        // Every loc clears before any sets, so a rug does not open the table that stands on it.
        for loc in locs.all() {
            for mark in loc.shape().marks() {
                self.change_flags(mark.tile, loc.level, |flags| flags & !mark.clears);
            }
        }
        for loc in locs.all() {
            for mark in loc.shape().marks() {
                self.change_flags(mark.tile, loc.level, |flags| flags | mark.sets);
            }
        }
    }

    fn change_flags(&mut self, tile: Tile, level: Level, change: impl Fn(u32) -> u32) {
        let (key, [x, y]) = split(tile);
        if let Some(square) = self.squares.get_mut(&(SquareKey(key), level)) {
            let flags = change(square.flags[y][x]);
            Arc::make_mut(square).set_flags([x, y], flags);
        }
    }

    pub(crate) fn locs(&self) -> &MapLocs {
        &self.locs
    }

    /// The map's tile at the root's tile (0, 0).
    #[inline]
    pub(crate) fn root_origin(&self) -> Tile {
        [-self.zero[0], -self.zero[1]]
    }

    /// Whether the map defines the tile of the root under `position`.
    pub fn covers(&self, position: Position, level: Level) -> bool {
        let (key, [x, y]) = split(offset(tile_of(position), self.root_origin()));
        self.square(key, level).covered[y] >> x & 1 == 1
    }

    /// The south-west corners of the squares of 64 × 64 tiles that are drawn in, in order.
    pub fn squares(&self, level: Level) -> Vec<Position> {
        let keys = self.squares.keys().filter(|(_, own)| *own == level);
        let mut keys = Vec::from_iter(keys.map(|(SquareKey(key), _)| *key));
        keys.sort_unstable();
        let corner = |key: Tile| corner_of(offset(key.map(|at| at * 64), self.zero), Fixed::ZERO);
        keys.into_iter().map(corner).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.squares.is_empty()
    }

    fn cover(&mut self, tile: Tile, level: Level, flags: u32, is_land: bool) -> Result<(), Error> {
        let (square, [x, y]) = self.square_mut(tile, level)?;
        set_bit(&mut square.covered[y], x, true);
        square.set_flags([x, y], square.flags[y][x] & flags::obstacle(WALLS, true) | flags);
        set_bit(&mut square.land[y], x, is_land);
        Ok(())
    }

    fn square_mut(&mut self, tile: Tile, level: Level) -> Result<(&mut Square, [usize; 2]), Error> {
        check_tile(tile)?;
        let (key, place) = split(tile);
        if self.squares.len() >= Self::MAX_SQUARES
            && !self.squares.contains_key(&(SquareKey(key), level))
        {
            let cause = format!("a map has at most {} squares of 64 × 64", Self::MAX_SQUARES);
            return Err(Error::input(cause));
        }
        let square = self
            .squares
            .entry((SquareKey(key), level))
            .or_insert_with(|| Arc::new(NOTHING.clone()));
        Ok((Arc::make_mut(square), place))
    }

    #[inline]
    pub(crate) fn square(&self, key: Tile, level: Level) -> &Square {
        self.squares.get(&(SquareKey(key), level)).map_or(&NOTHING, |square| square)
    }
}

pub(crate) fn check_tile(tile: Tile) -> Result<(), Error> {
    if tile.iter().any(|at| at.unsigned_abs() >= Fixed::MAX.floor().unsigned_abs()) {
        return Err(Error::input("this is beyond the range of positions"));
    }
    Ok(())
}
