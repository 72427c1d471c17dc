//! Drawing the sources of `[[map]]` on the static map.

use farwater_core::Error;
use farwater_core::math::Fixed;

use super::{StaticMap, check_tile};
use crate::flags::OBJECT;
use crate::tile::{Tile, corner_of, offset};
use crate::{Level, PlacedLoc, Side, flags};

/// The most tiles that all sources may draw between them, counting those drawn over.
pub(super) const MAX_DRAWN: u64 = 1 << 27;

/// What a map source can set a tile to: land with its collision flags, or water.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TileKind {
    Land(u32),
    Water,
}

impl TileKind {
    pub(super) const FLOOR: Self = Self::Land(0);
    pub(super) const BLOCKED: Self = Self::Land(flags::obstacle(OBJECT, true));
}

/// What a map source says of a loc, but for its tiles. The defaults are those of `set_loc`.
#[derive(Clone, Copy)]
pub(super) struct LocSettings {
    pub(super) kind: u32,
    pub(super) level: Level,
    pub(super) side: Option<Side>,
    pub(super) solid: Option<bool>,
    pub(super) blocks_sight: Option<bool>,
}

/// Draws map sources on the static map. It takes tiles relative to the current source's corner, `at`, and
/// limits how many are drawn in all.
pub(super) struct MapWriter {
    pub(super) map: StaticMap,
    pub(super) at: Tile,
    pub(super) level: Level,
    pub(super) drawn: u64,
}

impl MapWriter {
    /// Charges `tiles` against [`MAX_DRAWN`]. Call it before drawing them.
    pub(super) fn spend(&mut self, tiles: u64) -> Result<(), Error> {
        self.drawn = self.drawn.saturating_add(tiles);
        if self.drawn > MAX_DRAWN {
            return Err(Error::input(format_args!("maps draw at most {MAX_DRAWN} tiles in all")));
        }
        Ok(())
    }

    pub(super) fn set_tile(&mut self, place: [i64; 2], kind: TileKind) -> Result<(), Error> {
        match kind {
            TileKind::Land(flags) => self.map.set_land(offset(self.at, place), self.level, flags),
            TileKind::Water => self.map.set_water(offset(self.at, place), self.level),
        }
    }

    pub(super) fn is_covered(&self, place: [i64; 2]) -> bool {
        let (key, [x, y]) = super::split(offset(self.at, place));
        self.map.square(key, self.level).covered[y] >> x & 1 == 1
    }

    /// Places a loc whose south-west tile is `tile`, in map coordinates.
    pub(super) fn loc(&mut self, tile: Tile, size: [u8; 2], loc: LocSettings) -> Result<(), Error> {
        check_tile(tile)?;
        self.spend(u64::from(size[0]) * u64::from(size[1]))?;
        let solid = loc.solid.unwrap_or(true);
        self.map.add_loc(PlacedLoc {
            position: corner_of(tile, Fixed::ZERO),
            kind: loc.kind,
            level: loc.level,
            side: loc.side,
            size,
            solid,
            blocks_sight: loc.blocks_sight.unwrap_or(solid),
        })
    }

    pub(super) fn wall(&mut self, place: [i64; 2], side: Side) -> Result<(), Error> {
        self.map.add_wall(offset(self.at, place), self.level, side, true)
    }
}
