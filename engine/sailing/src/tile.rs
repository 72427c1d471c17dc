//! Tiles, their sides and their levels.

use farwater_core::Error;
use farwater_core::math::{Fixed, Position};
use serde::{Deserialize, Serialize};

/// A tile's coordinates, in whole units east and north.
pub(super) type Tile = [i128; 2];

#[inline]
pub(super) fn tile_of(position: Position) -> Tile {
    [position.x.floor(), position.y.floor()]
}

#[inline]
pub(super) fn offset(tile: Tile, by: [impl Into<i128>; 2]) -> Tile {
    let [x, y] = by;
    [tile[0] + x.into(), tile[1] + y.into()]
}

/// The south-west corner of `tile`, or the nearest to it that is in range.
#[inline]
pub(super) fn corner_of(tile: Tile, z: Fixed) -> Position {
    const LAST: i128 = Fixed::MAX.floor();
    let axis = |at: i128| Fixed::saturating_from_bits(at.clamp(-LAST, LAST) << 32);
    Position { x: axis(tile[0]), y: axis(tile[1]), z }
}

/// One of a world's four floors.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "i64", into = "i64")]
pub struct Level(u8);

impl Level {
    /// Level 0, where the terrain is.
    pub const GROUND: Self = Self(0);
    /// Levels 0 to 3.
    pub const ALL: [Self; 4] = [Self(0), Self(1), Self(2), Self(3)];

    /// From 0 to 3.
    pub const fn number(self) -> u8 {
        self.0
    }
}

impl TryFrom<i64> for Level {
    type Error = Error;

    fn try_from(number: i64) -> Result<Self, Error> {
        let level = Self::ALL.into_iter().find(|level| i64::from(level.0) == number);
        level.ok_or_else(|| Error::input(format_args!("a level is from 0 to 3, not {number}")))
    }
}

impl From<Level> for i64 {
    fn from(level: Level) -> Self {
        level.0.into()
    }
}

/// An edge or a corner of a tile, and the direction in which it lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Side {
    West,
    East,
    South,
    North,
    SouthWest,
    SouthEast,
    NorthWest,
    NorthEast,
}

impl Side {
    /// In the order in which a route tries them.
    pub const ALL: [Self; 8] = {
        use Side::*;
        [West, East, South, North, SouthWest, SouthEast, NorthWest, NorthEast]
    };

    /// Visits [`Self::ALL`] without a loop, so that each is a constant in what `visit` inlines.
    #[inline(always)]
    pub(super) fn each(mut visit: impl FnMut(Self)) {
        visit(Self::West);
        visit(Self::East);
        visit(Self::South);
        visit(Self::North);
        visit(Self::SouthWest);
        visit(Self::SouthEast);
        visit(Self::NorthWest);
        visit(Self::NorthEast);
    }

    /// The step, east and north, to the tile beyond it.
    #[inline]
    pub const fn step(self) -> [i8; 2] {
        [[-1, 0], [1, 0], [0, -1], [0, 1], [-1, -1], [1, -1], [-1, 1], [1, 1]][self as usize]
    }

    /// The place a step beyond `from`.
    #[inline]
    pub(super) fn beyond(self, from: [i32; 2]) -> [i32; 2] {
        [0, 1].map(|axis| from[axis] + i32::from(self.step()[axis]))
    }

    /// The collision flag of a wall on it.
    #[inline]
    pub const fn wall(self) -> u32 {
        [0x80, 0x8, 0x20, 0x2, 0x40, 0x10, 0x1, 0x4][self as usize]
    }

    /// The side that the signs of `x` and `y` point to, unless both are zero.
    #[inline]
    pub(super) const fn towards([x, y]: [i8; 2]) -> Option<Self> {
        let index = [4, 2, 5, 0, 8, 1, 6, 3, 7][(4 + x.signum() + 3 * y.signum()) as usize];
        if index < 8 { Some(Self::ALL[index]) } else { None }
    }

    #[inline]
    pub(super) const fn opposite(self) -> Self {
        Self::ALL[[1, 0, 3, 2, 7, 6, 5, 4][self as usize]]
    }

    /// The edges that meet at a corner: west or east, then south or north.
    #[inline]
    pub(super) const fn parts(self) -> Option<[Self; 2]> {
        match (self as usize).checked_sub(4) {
            Some(corner) => Some([Self::ALL[corner % 2], Self::ALL[2 + corner / 2]]),
            None => None,
        }
    }
}

/// The tiles under an actor or an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub(super) first: Tile,
    pub(super) size: [u8; 2],
}

impl Footprint {
    /// From the tile under `position`, `size` tiles east and north. It has at least that tile.
    pub fn new(position: Position, size: [u8; 2]) -> Self {
        Self { first: tile_of(position), size: size.map(|tiles| tiles.max(1)) }
    }

    pub(super) fn tiles(self) -> impl Iterator<Item = Tile> {
        let row = move |y: u8| (0..self.size[0]).map(move |x| offset(self.first, [x, y]));
        (0..self.size[1]).flat_map(row)
    }

    pub(super) fn span(self, axis: usize) -> std::ops::Range<i128> {
        self.first[axis]..self.first[axis] + i128::from(self.size[axis])
    }

    pub(super) fn holds(self, tile: Tile) -> bool {
        (0..2).all(|axis| self.span(axis).contains(&tile[axis]))
    }
}

/// Checks a size in tiles.
pub(super) fn check_size(size: u8, most: u8) -> Result<(), Error> {
    if !(1..=most).contains(&size) {
        return Err(Error::input(format_args!("a size is from 1 to {most}, not {size}")));
    }
    Ok(())
}

/// The most tiles along each side of an actor.
pub(crate) const MAX_ACTOR_SIZE: u8 = 16;
/// The most tiles along each side of a loc.
pub(crate) const MAX_OBJECT_SIZE: u8 = 64;

/// Checks the `size` of an object or the `side` of a wall. A loc is one or the other.
pub(crate) fn check_loc_shape(size: Option<[u8; 2]>, side: Option<Side>) -> Result<(), Error> {
    if size.is_some() && side.is_some() {
        return Err(Error::input("this is the size of an object, and a wall has none"));
    }
    size.into_iter().flatten().try_for_each(|tiles| check_size(tiles, MAX_OBJECT_SIZE))
}
