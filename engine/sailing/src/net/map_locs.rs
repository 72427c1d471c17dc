//! Which of the map's locs a viewer sees. They are no entities, so they have no table: they are looked
//! up in the map for each world in view.

use bevy_ecs::prelude::*;
use farwater_core::math::{Fixed, Position};
use farwater_core::sim::{Id, WorldById};
use farwater_core::stream::Copies;
use foldhash::HashSet;

use super::MapLocChanges;
use crate::tile::{Tile, offset, tile_of};
use crate::{Deck, Loc, StaticMap, Vessel};

/// The deck of a vessel, which may be a copy from another shard.
pub(super) fn deck_of(world: &World, vessel: Id) -> Option<&Deck> {
    let copy = || world.resource::<Copies>().get(vessel);
    world.find_component::<Vessel>(vessel).or_else(copy)?.deck()
}

/// The map's locs that a viewer sees in one world.
#[derive(Default)]
pub(super) struct MapLocsInView {
    /// The map's tile at the world's tile (0, 0).
    origin: Tile,
    /// Their numbers, in order.
    numbers: Vec<u32>,
}

impl MapLocsInView {
    /// What takes a client from `before` to these. `None` if that is nothing.
    pub(super) fn changes_from(&self, before: &Self, world: &World) -> Option<MapLocChanges> {
        let is_kept = |number: u32, other: &Self| {
            self.origin == before.origin && other.numbers.binary_search(&number).is_ok()
        };
        let mut changes = MapLocChanges::default();
        changes.removed.extend(before.numbers.iter().filter(|number| !is_kept(**number, self)));
        for &number in self.numbers.iter().filter(|number| !is_kept(**number, before)) {
            let loc = world.resource::<StaticMap>().locs().get(number);
            changes.added.push((number, loc.seen_from(self.origin)));
        }
        (changes != MapLocChanges::default()).then_some(changes)
    }
}

/// Finds the map's locs that are in view, leaving out those that a world has replaced with a [`Loc`].
#[derive(Default)]
pub(super) struct MapLocFinder {
    map_has_locs: bool,
    /// Each replaced loc as its world, where `None` is the root, and its number.
    replaced: HashSet<(Option<Id>, u32)>,
}

impl MapLocFinder {
    /// Starts a bulletin. Then [`note`](Self::note) every [`Loc`].
    pub(super) fn start(&mut self, world: &World) {
        self.map_has_locs = !world.resource::<StaticMap>().locs().all().is_empty();
        self.replaced.clear();
    }

    pub(super) fn note(
        &mut self,
        world: &World,
        parent: Option<Id>,
        position: Position,
        loc: &Loc,
    ) {
        if !self.map_has_locs {
            return;
        }
        let map = world.resource::<StaticMap>();
        let origin = match parent {
            Some(vessel) => deck_of(world, vessel).map(Deck::first_tile),
            None => Some(map.root_origin()),
        };
        let Some(origin) = origin else { return };
        let place = loc.shape(position).moved(origin).place();
        if let Some(number) = map.locs().in_place(loc.level, place) {
            self.replaced.insert((parent, number));
        }
    }

    /// The nearest `most` of the root whose south-west corner is within `range` of `eye` along each axis.
    pub(super) fn in_root(
        &self,
        world: &World,
        eye: Position,
        range: Fixed,
        most: usize,
    ) -> MapLocsInView {
        if !self.map_has_locs {
            return MapLocsInView::default();
        }
        let map = world.resource::<StaticMap>();
        let origin = map.root_origin();
        let middle = offset(tile_of(eye), origin);
        let reach = range.floor() + 1;
        let mut numbers =
            map.locs().in_zones(offset(middle, [-reach; 2]), offset(middle, [reach; 2]));
        numbers.retain(|&number| {
            let position = map.locs().get(number).seen_from(origin).position;
            let is_in_range = apart(position, eye).iter().all(|by| *by <= range.to_bits() as u128);
            is_in_range && !self.replaced.contains(&(None, number))
        });
        nearest(map, MapLocsInView { origin, numbers }, most, || eye)
    }

    /// The nearest `most` of a vessel's deck. `eye` gives the viewer's position in the deck's axes.
    pub(super) fn aboard(
        &self,
        world: &World,
        vessel: Id,
        most: usize,
        eye: impl FnOnce() -> Position,
    ) -> MapLocsInView {
        if !self.map_has_locs {
            return MapLocsInView::default();
        }
        let Some(deck) = deck_of(world, vessel) else { return MapLocsInView::default() };
        let map = world.resource::<StaticMap>();
        let origin = deck.first_tile();
        let last = offset(origin, deck.size().map(|tiles| tiles - 1));
        let mut numbers = map.locs().in_zones(origin, last);
        numbers.retain(|&number| !self.replaced.contains(&(Some(vessel), number)));
        nearest(map, MapLocsInView { origin, numbers }, most, eye)
    }
}

/// The distance along x and along y, in steps of 2⁻³².
fn apart(a: Position, b: Position) -> [u128; 2] {
    [a.x.to_bits().abs_diff(b.x.to_bits()), a.y.to_bits().abs_diff(b.y.to_bits())]
}

/// Keeps the `most` that are nearest to the eye, and of equals the lowest numbers.
fn nearest(
    map: &StaticMap,
    mut found: MapLocsInView,
    most: usize,
    eye: impl FnOnce() -> Position,
) -> MapLocsInView {
    if found.numbers.len() > most {
        let eye = eye();
        let origin = found.origin;
        found.numbers.sort_by_cached_key(|&number| {
            let [x, y] = apart(map.locs().get(number).seen_from(origin).position, eye);
            x.saturating_pow(2).saturating_add(y.saturating_pow(2))
        });
        found.numbers.truncate(most);
        found.numbers.sort_unstable();
    }
    found
}
