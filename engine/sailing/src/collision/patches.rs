//! How each world's collision flags differ from the static map's. This is a cache, derived from the locs.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use farwater_core::sim::Id;
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::Level;
use crate::map::{SquareKey, set_bit, split};
use crate::tile::Tile;

/// The collision flags that one loc clears and sets on one tile. The tile is in map coordinates.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) tile: Tile,
    pub(crate) clears: u32,
    pub(crate) sets: u32,
}

/// The marks in one square of 64 × 64 tiles, with a bitmask of the tiles that have any.
struct Patch {
    marked: [u64; 64],
    marks: HashMap<[usize; 2], SmallVec<[(Entity, u32, u32); 1]>>,
}

/// The patches of one level of one world, by square.
#[derive(Default)]
pub(super) struct WorldPatches(HashMap<SquareKey, Patch>);

impl WorldPatches {
    fn marks(&self, tile: Tile) -> &[(Entity, u32, u32)] {
        let (key, [x, y]) = split(tile);
        let patch = self.0.get(&SquareKey(key)).filter(|patch| patch.marked[y] >> x & 1 == 1);
        patch.and_then(|patch| patch.marks.get(&[x, y])).map_or(&[], |marks| marks)
    }

    /// Applies a tile's marks to `flags`. Every mark clears before any sets, so their order does not
    /// matter.
    pub(super) fn apply(&self, tile: Tile, flags: u32) -> u32 {
        let marks = self.marks(tile).iter();
        let (clears, sets) = marks.fold((0, 0), |all, mark| (all.0 | mark.1, all.1 | mark.2));
        flags & !clears | sets
    }

    pub(super) fn marked(&self, key: Tile) -> Option<&[u64; 64]> {
        self.0.get(&SquareKey(key)).map(|patch| &patch.marked)
    }

    pub(super) fn locs_at(&self, tile: Tile) -> impl Iterator<Item = Entity> {
        self.marks(tile).iter().map(|mark| mark.0)
    }
}

/// One level of one world. The id is the world's vessel, or `None` for the root.
type WorldLevel = (Option<Id>, Level);

/// A resource with the collision changes that locs make in all worlds. A world without locs has no entry,
/// so decks share their template on the static map at no cost.
#[derive(Resource, Default)]
pub(crate) struct Patches {
    worlds: HashMap<WorldLevel, WorldPatches>,
    locs: EntityHashMap<(WorldLevel, Vec<Tile>)>,
}

impl Patches {
    #[inline]
    pub(super) fn of(&self, parent: Option<Id>, level: Level) -> Option<&WorldPatches> {
        self.worlds.get(&(parent, level))
    }

    pub(crate) fn count(&self) -> usize {
        self.locs.len()
    }

    pub(crate) fn insert(&mut self, loc: Entity, world: WorldLevel, marks: &[Mark]) {
        self.remove(loc);
        let patches = &mut self.worlds.entry(world).or_default().0;
        for mark in marks {
            let (key, [x, y]) = split(mark.tile);
            let empty = || Patch { marked: [0; 64], marks: HashMap::default() };
            let patch = patches.entry(SquareKey(key)).or_insert_with(empty);
            set_bit(&mut patch.marked[y], x, true);
            patch.marks.entry([x, y]).or_default().push((loc, mark.clears, mark.sets));
        }
        self.locs.insert(loc, (world, marks.iter().map(|mark| mark.tile).collect()));
    }

    pub(crate) fn remove(&mut self, loc: Entity) {
        let Some((world, tiles)) = self.locs.remove(&loc) else { return };
        let Some(WorldPatches(patches)) = self.worlds.get_mut(&world) else { return };
        for (key, [x, y]) in tiles.into_iter().map(split) {
            let Some(patch) = patches.get_mut(&SquareKey(key)) else { continue };
            let marks = patch.marks.entry([x, y]).or_default();
            marks.retain(|mark| mark.0 != loc);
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
