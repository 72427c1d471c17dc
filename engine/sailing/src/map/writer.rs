//! Drawing the sources of `[[map]]` on the static map.

use farwater_core::Error;

use super::StaticMap;
use crate::flags::OBJECT;
use crate::tile::{Tile, offset};
use crate::{Level, Side, flags};

/// The most tiles that all sources may draw between them, counting those drawn over.
pub(super) const MAX_DRAWN: u64 = 1 << 27;

/// What a source can make of a tile.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TileKind {
    Land(u32),
    Water,
}

impl TileKind {
    pub(super) const FLOOR: Self = Self::Land(0);
    pub(super) const BLOCKED: Self = Self::Land(flags::obstacle(OBJECT, true));
}

/// Draws on the map, counting tiles from a source's corner.
pub(super) struct MapWriter {
    pub(super) map: StaticMap,
    pub(super) at: Tile,
    pub(super) level: Level,
    pub(super) drawn: u64,
}

impl MapWriter {
    /// Announces work on this many tiles, before it is done.
    pub(super) fn spend(&mut self, tiles: u64) -> Result<(), Error> {
        self.drawn = self.drawn.saturating_add(tiles);
        if self.drawn > MAX_DRAWN {
            return Err(Error::input(format_args!("maps draw at most {MAX_DRAWN} tiles in all")));
        }
        Ok(())
    }

    pub(super) fn cover(&mut self, place: [i64; 2], cover: TileKind) -> Result<(), Error> {
        match cover {
            TileKind::Land(flags) => self.map.set_land(offset(self.at, place), self.level, flags),
            TileKind::Water => self.map.set_water(offset(self.at, place), self.level),
        }
    }

    pub(super) fn is_covered(&self, place: [i64; 2]) -> bool {
        let (key, [x, y]) = super::split(offset(self.at, place));
        self.map.square(key, self.level).covered[y] >> x & 1 == 1
    }

    pub(super) fn wall(&mut self, place: [i64; 2], side: Side) -> Result<(), Error> {
        self.map.add_wall(offset(self.at, place), self.level, side, true)
    }
}
