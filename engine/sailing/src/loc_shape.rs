//! The tiles that a loc takes and what it does to their collision flags, whether the map or a command
//! has placed it.

use crate::flags::{FLOOR_DECORATION, OBJECT, obstacle};
use crate::tile::{Tile, offset};
use crate::{Footprint, Side};

/// The collision flags that one loc clears and sets on one tile.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) tile: Tile,
    pub(crate) clears: u32,
    pub(crate) sets: u32,
}

/// A place on one level that holds one loc at most: an object's south-west tile, or a side of a tile.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    tile: Tile,
    side: Option<Side>,
}

/// All of a loc that matters to collision on its level.
#[derive(Clone, Copy)]
pub(crate) struct LocShape {
    pub(crate) footprint: Footprint,
    /// For a wall, the side of its tile.
    pub(crate) side: Option<Side>,
    pub(crate) solid: bool,
    pub(crate) blocks_sight: bool,
}

impl LocShape {
    /// Its place. A wall has the same from either of its tiles.
    pub(crate) fn place(self) -> Place {
        let tile = self.footprint.first;
        match self.side {
            Some(side) if (side.opposite() as u8) < side as u8 => {
                Place { tile: offset(tile, side.step()), side: Some(side.opposite()) }
            }
            side => Place { tile, side },
        }
    }

    /// Returns this shape moved by whole tiles.
    pub(crate) fn moved(self, by: Tile) -> Self {
        let footprint = Footprint { first: offset(self.footprint.first, by), ..self.footprint };
        Self { footprint, ..self }
    }

    /// The tiles whose flags it changes: those under an object, or the two that a wall is between.
    pub(crate) fn tiles(self) -> impl Iterator<Item = Tile> {
        let behind = self.side.map(|side| offset(self.footprint.first, side.step()));
        self.footprint.tiles().chain(behind)
    }

    /// What it does to `tile`, if that is one of [its own](Self::tiles).
    pub(crate) fn mark_on(self, tile: Tile) -> Option<Mark> {
        let first = self.footprint.first;
        let bits = match self.side {
            None if self.footprint.holds(tile) => OBJECT,
            Some(side) if tile == first => side.wall(),
            Some(side) if tile == offset(first, side.step()) => side.opposite().wall(),
            _ => return None,
        };
        let decoration = if self.side.is_none() { FLOOR_DECORATION } else { 0 };
        let mut sets = obstacle(bits, self.blocks_sight);
        if !self.solid {
            sets &= !bits;
        }
        Some(Mark { tile, clears: obstacle(bits, true) | decoration, sets })
    }

    /// What it does to each of its tiles.
    pub(crate) fn marks(self) -> impl Iterator<Item = Mark> {
        self.tiles().filter_map(move |tile| self.mark_on(tile))
    }
}
