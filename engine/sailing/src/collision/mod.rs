//! Collision queries on the current tiles of one world: the static map, its locs and the terrain.

mod line;
mod locs;
mod patches;
mod probe;
mod rows;
mod standing;
mod vicinity;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use farwater_core::math::Position;
use farwater_core::sim::{Game, Id, Ids, WorldById};
use farwater_terrain::{Terrain, TerrainView};

use self::patches::WorldPatches;
pub(super) use self::patches::{LocKey, Patches};
pub(super) use self::standing::for_each_probe;
pub(super) use self::vicinity::Vicinity;
use super::flags::BLOCKED_FLOOR;
use super::map::{NOTHING, Square, split};
use super::tile::{Tile, offset, tile_of};
use super::{Deck, Level, StaticMap, Vessel};

/// Which kind of world a [`Collision`] describes, and so where that world ends.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Root,
    /// A vessel's deck, with its size in tiles.
    Deck([u8; 2]),
    /// A frame without a deck: water everywhere.
    Bare,
}

/// A view for collision queries on one level of one world. It combines that world's part of the
/// [`StaticMap`] with its own [`Loc`](super::Loc)s and, in the root, with the terrain wherever the map
/// defines no tile. Positions are in that world's axes.
#[derive(Clone, Copy)]
pub struct Collision<'a> {
    map: &'a StaticMap,
    level: Level,
    extent: Extent,
    /// The map coordinates of this world's tile (0, 0).
    zero: Tile,
    patches: Option<&'a WorldPatches>,
    terrain: Option<TerrainView<'a>>,
}

impl<'a> Collision<'a> {
    /// The view for entities whose [`Parent`](farwater_core::space::Parent) is `parent`. The simulation
    /// must have the sailing feature. A system uses [`Collisions`] instead.
    pub fn of(world: &'a World, parent: Option<Id>, level: Level) -> Self {
        let deck = parent.and_then(|id| world.find_component::<Vessel>(id)?.deck());
        let terrain = || TerrainView::if_any(world);
        Self::new((world.resource(), world.resource()), parent, deck, level, terrain)
    }

    #[inline]
    fn new(
        (map, patches): (&'a StaticMap, &'a Patches),
        parent: Option<Id>,
        deck: Option<&Deck>,
        level: Level,
        terrain: impl FnOnce() -> Option<TerrainView<'a>>,
    ) -> Self {
        let (extent, zero) = match (parent, deck) {
            (None, _) => (Extent::Root, map.root_origin()),
            (_, Some(deck)) => (Extent::Deck(deck.size()), deck.first_tile()),
            (_, None) => (Extent::Bare, [0, 0]),
        };
        let terrain = (parent.is_none() && level == Level::GROUND).then(terrain).flatten();
        let patches = patches.of(parent, level);
        Self { map, level, extent, zero, patches, terrain }
    }

    /// Returns this view with water, not terrain, wherever the map defines no tile.
    pub(super) fn without_terrain(self) -> Self {
        Self { terrain: None, ..self }
    }

    /// The [collision flags](super::flags) of the tile under `position`.
    pub fn flags(&self, position: Position) -> u32 {
        self.flags_of(tile_of(position))
    }

    /// Whether the tile under `position` is water. Beyond a deck's edge there is none.
    pub fn is_water(&self, position: Position) -> bool {
        let mut land = [0];
        self.land(tile_of(position), 1, &mut land);
        land == [0]
    }

    pub(crate) fn is_deck(&self) -> bool {
        matches!(self.extent, Extent::Deck(_))
    }

    /// Whether any [`Loc`](super::Loc) changes this world.
    pub(crate) fn has_own_locs(&self) -> bool {
        self.patches.is_some()
    }

    /// Whether `tile` is inside the world.
    #[inline]
    pub(super) fn holds(&self, tile: Tile) -> bool {
        let Extent::Deck(size) = self.extent else { return true };
        (0..2).all(|axis| (0..size[axis].into()).contains(&tile[axis]))
    }

    #[inline]
    fn square(&self, key: Tile) -> &'a Square {
        if self.extent == Extent::Bare { &NOTHING } else { self.map.square(key, self.level) }
    }

    /// The tiles of a square that locs have changed.
    #[inline]
    fn marked(&self, key: Tile) -> &'a [u64; 64] {
        self.patches.and_then(|patches| patches.marked(key)).unwrap_or(&[0; 64])
    }

    /// Converts a tile of this world to map coordinates.
    fn on_map(&self, tile: Tile) -> Tile {
        offset(tile, self.zero)
    }

    pub(super) fn flags_of(&self, tile: Tile) -> u32 {
        if !self.holds(tile) {
            return BLOCKED_FLOOR;
        }
        let (key, [x, y]) = split(self.on_map(tile));
        let square = self.square(key);
        let is_covered = square.covered[y] >> x & 1 == 1;
        let flags = square.flags[y][x] | if is_covered { 0 } else { self.terrain_flags(tile) };
        if self.patches.is_some() { self.apply_locs(tile, flags) } else { flags }
    }

    #[inline(never)]
    fn terrain_flags(&self, tile: Tile) -> u32 {
        let mut dry = [0];
        if let Some(terrain) = &self.terrain {
            terrain.land_mask(tile, 1, &mut dry);
        }
        if dry == [0] { BLOCKED_FLOOR } else { 0 }
    }
}

/// A system parameter with all that a [`Collision`] needs but the decks. It is for systems that write
/// vessels, and so cannot take [`Collisions`].
#[derive(SystemParam)]
pub(super) struct Maps<'w> {
    map: Res<'w, StaticMap>,
    patches: Res<'w, Patches>,
    terrain: Terrain<'w>,
}

impl Maps<'_> {
    #[inline]
    pub(super) fn of(
        &self,
        parent: Option<Id>,
        deck: Option<&Deck>,
        level: Level,
    ) -> Collision<'_> {
        let terrain = || self.terrain.view_if_any();
        Collision::new((&self.map, &self.patches), parent, deck, level, terrain)
    }
}

/// A system parameter that gives the [`Collision`] of any world. It reads every [`Vessel`].
#[derive(SystemParam)]
pub struct Collisions<'w, 's> {
    maps: Maps<'w>,
    ids: Res<'w, Ids>,
    vessels: Query<'w, 's, &'static Vessel>,
}

impl Collisions<'_, '_> {
    /// The view for entities whose [`Parent`](farwater_core::space::Parent) is `parent`.
    #[inline]
    pub fn of(&self, parent: Option<Id>, level: Level) -> Collision<'_> {
        let deck = parent.and_then(|id| self.vessels.get(self.ids.entity(id)?).ok()?.deck());
        self.maps.of(parent, deck, level)
    }
}

pub(super) fn feature(game: &mut Game) {
    game.cache::<Patches>().probe("collision", probe::tile).probe("line", probe::line);
}
