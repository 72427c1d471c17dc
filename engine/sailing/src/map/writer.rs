//! Drawing the sources of `[[map]]` on the static map.

use farwater_core::Error;

use super::StaticMap;
use crate::flags::OBJECT;
use crate::tile::{Tile, offset};
use crate::{Level, Side, flags};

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

    pub(super) fn wall(&mut self, place: [i64; 2], side: Side) -> Result<(), Error> {
        self.map.add_wall(offset(self.at, place), self.level, side, true)
    }
}
