//! Which locs a world has: those of the map, and its own, which replace the map's in their places.

use bevy_ecs::prelude::*;
use farwater_core::math::Position;

use super::patches::{LocKey, LocPatch, TileMark};
use super::{Collision, Extent};
use crate::PlacedLoc;
use crate::loc_shape::{LocShape, Mark};
use crate::tile::{Tile, tile_of};

impl Collision<'_> {
    /// The objects that cover the tile under `position`, and the walls that touch it: the map's that this
    /// world has not replaced, and its own. They are in order of x, y and side, with objects first.
    pub fn locs_at(&self, position: Position) -> Vec<PlacedLoc> {
        let tile = tile_of(position);
        if self.extent == Extent::Bare || !self.holds(tile) {
            return Vec::new();
        }
        let mut found = Vec::new();
        for (loc, _) in self.map_locs_on(tile) {
            found.push(loc.seen_from(self.zero));
        }
        if let Some(patches) = self.patches {
            let own = self.marks_on(tile).iter().filter_map(|mark| patches.placed(mark.loc));
            found.extend(own.filter(|loc| loc.shape().mark_on(tile).is_some()));
        }
        found.sort_by_key(|loc| {
            let side = loc.side.map(|side| side as u8);
            (side.is_some(), tile_of(loc.position), side, loc.kind)
        });
        found
    }

    /// The [`Loc`](crate::Loc)s that change the flags of a tile.
    pub(crate) fn entities_on(&self, tile: Tile) -> impl Iterator<Item = Entity> {
        self.marks_on(tile).iter().filter_map(|mark| match mark.loc {
            LocKey::Entity(entity) => Some(entity),
            LocKey::Copy(_) => None,
        })
    }

    /// The map's loc that has the same place as `shape`: its number, and its shape in this world.
    pub(crate) fn map_loc_in_place_of(&self, shape: LocShape) -> Option<(u32, LocShape)> {
        if self.extent == Extent::Bare {
            return None;
        }
        let locs = self.map.locs();
        let number = locs.in_place(self.level, shape.moved(self.zero).place())?;
        let found = locs.get(number).seen_from(self.zero).shape();
        found.tiles().any(|tile| self.holds(tile)).then_some((number, found))
    }

    /// What a [`Loc`](crate::Loc) of this shape does to this world.
    pub(crate) fn patch_for(&self, shape: LocShape, placed: Option<PlacedLoc>) -> LocPatch {
        let mut marks = Vec::from_iter(shape.moved(self.zero).marks());
        let replaced = self.map_loc_in_place_of(shape);
        if let Some((_, old)) = replaced {
            // The map's loc goes whole, also where the new one is smaller.
            for mark in old.marks().filter(|mark| shape.mark_on(mark.tile).is_none()) {
                marks.push(Mark { tile: self.on_map(mark.tile), sets: 0, ..mark });
            }
        }
        LocPatch { marks, replaces: replaced.map(|(number, _)| number), placed }
    }

    /// Applies this world's own locs to the flags that the map has for a tile. Every loc clears before any
    /// sets, so their order does not matter.
    pub(super) fn apply_locs(&self, tile: Tile, flags: u32) -> u32 {
        let marks = self.marks_on(tile);
        if marks.is_empty() {
            return flags;
        }
        let mut clears = 0;
        let mut sets = 0;
        for mark in marks {
            clears |= mark.clears;
            sets |= mark.sets;
        }
        for (_, mark) in self.map_locs_on(tile) {
            sets |= mark.sets;
        }
        flags & !clears | sets
    }

    fn marks_on(&self, tile: Tile) -> &[TileMark] {
        self.patches.map_or(&[], |patches| patches.marks(self.on_map(tile)))
    }

    /// The map's locs that touch a tile and are not replaced, each with what it does to that tile.
    fn map_locs_on(&self, tile: Tile) -> impl Iterator<Item = (&PlacedLoc, Mark)> {
        let locs = self.map.locs();
        let on_map = self.on_map(tile);
        let numbers = if self.extent == Extent::Bare { &[] } else { locs.in_zone_of(on_map) };
        // A loc marks every tile of the one that it replaces, so this tile's marks tell of all.
        let own = self.marks_on(tile);
        numbers.iter().filter_map(move |&number| {
            let loc = locs.get(number);
            let mark = loc.shape().mark_on(on_map)?;
            let is_replaced = own.iter().any(|mark| mark.replaces == Some(number));
            (loc.level == self.level && !is_replaced).then_some((loc, mark))
        })
    }
}
