//! How each world's collision flags differ from the static map's. This is a cache, derived from the locs.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use farwater_core::sim::Id;
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::loc_shape::Mark;
use crate::map::{SquareKey, set_bit, split};
use crate::tile::Tile;
use crate::{Level, PlacedLoc};

/// Which loc a patch comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum LocKey {
    Entity(Entity),
    /// One that another area of a cluster has.
    Copy(Id),
}

/// What one loc does to its world.
pub(crate) struct LocPatch {
    /// One for each tile that it changes, in map coordinates.
    pub(super) marks: Vec<Mark>,
    /// The number of the map's loc whose place it takes.
    pub(super) replaces: Option<u32>,
    /// The loc as queries give it. `None` for one that only takes something away.
    pub(super) placed: Option<PlacedLoc>,
}

/// The part of a [`LocPatch`] that is on one tile.
pub(super) struct TileMark {
    pub(super) loc: LocKey,
    pub(super) clears: u32,
    pub(super) sets: u32,
    pub(super) replaces: Option<u32>,
}

/// The marks in one square of 64 × 64 tiles, with a bitmask of the tiles that have any.
struct Patch {
    marked: [u64; 64],
    marks: HashMap<[usize; 2], SmallVec<[TileMark; 1]>>,
}

/// The patches of one level of one world, by square, and the locs that make them.
#[derive(Default)]
pub(super) struct WorldPatches {
    squares: HashMap<SquareKey, Patch>,
    placed: HashMap<LocKey, PlacedLoc>,
}

impl WorldPatches {
    pub(super) fn marks(&self, tile: Tile) -> &[TileMark] {
        let (key, [x, y]) = split(tile);
        let patch = self.squares.get(&SquareKey(key)).filter(|patch| patch.marked[y] >> x & 1 == 1);
        patch.and_then(|patch| patch.marks.get(&[x, y])).map_or(&[], |marks| marks)
    }

    pub(super) fn marked(&self, key: Tile) -> Option<&[u64; 64]> {
        self.squares.get(&SquareKey(key)).map(|patch| &patch.marked)
    }

    pub(super) fn placed(&self, loc: LocKey) -> Option<PlacedLoc> {
        self.placed.get(&loc).copied()
    }
}

/// One level of one world. The id is the world's vessel, or `None` for the root.
type WorldLevel = (Option<Id>, Level);

/// A resource with the collision changes that locs make in all worlds. A world without locs has no entry,
/// so decks share their template on the static map at no cost.
#[derive(Resource, Default)]
pub(crate) struct Patches {
    worlds: HashMap<WorldLevel, WorldPatches>,
    locs: HashMap<LocKey, (WorldLevel, Vec<Tile>)>,
    /// The ids of the [copies](LocKey::Copy) among them.
    copies: Vec<Id>,
}

impl Patches {
    #[inline]
    pub(super) fn of(&self, parent: Option<Id>, level: Level) -> Option<&WorldPatches> {
        self.worlds.get(&(parent, level))
    }

    /// How many locs are entities of this world.
    pub(crate) fn count(&self) -> usize {
        self.locs.len() - self.copies.len()
    }

    /// Replaces the locs of other areas, all of which are in the root.
    pub(crate) fn set_copies(&mut self, copies: BTreeMap<Id, (Level, LocPatch)>) {
        for id in std::mem::replace(&mut self.copies, copies.keys().copied().collect()) {
            self.remove(LocKey::Copy(id));
        }
        for (id, (level, patch)) in copies {
            self.insert(LocKey::Copy(id), (None, level), patch);
        }
    }

    pub(crate) fn insert(&mut self, loc: LocKey, world: WorldLevel, patch: LocPatch) {
        self.remove(loc);
        let LocPatch { marks, replaces, placed } = patch;
        let own = self.worlds.entry(world).or_default();
        own.placed.extend(placed.map(|placed| (loc, placed)));
        for &Mark { tile, clears, sets } in &marks {
            let (key, [x, y]) = split(tile);
            let empty = || Patch { marked: [0; 64], marks: HashMap::default() };
            let patch = own.squares.entry(SquareKey(key)).or_insert_with(empty);
            set_bit(&mut patch.marked[y], x, true);
            patch.marks.entry([x, y]).or_default().push(TileMark { loc, clears, sets, replaces });
        }
        self.locs.insert(loc, (world, marks.iter().map(|mark| mark.tile).collect()));
    }

    pub(crate) fn remove(&mut self, loc: LocKey) {
        let Some((world, tiles)) = self.locs.remove(&loc) else { return };
        let Some(own) = self.worlds.get_mut(&world) else { return };
        own.placed.remove(&loc);
        let patches = &mut own.squares;
        for (key, [x, y]) in tiles.into_iter().map(split) {
            let Some(patch) = patches.get_mut(&SquareKey(key)) else { continue };
            let marks = patch.marks.entry([x, y]).or_default();
            marks.retain(|mark| mark.loc != loc);
            if marks.is_empty() {
                patch.marks.remove(&[x, y]);
                set_bit(&mut patch.marked[y], x, false);
            }
            if patch.marks.is_empty() {
                patches.remove(&SquareKey(key));
            }
        }
        if patches.is_empty() {
            self.worlds.remove(&world);
        }
    }
}
