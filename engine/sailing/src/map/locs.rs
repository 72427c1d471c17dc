//! The locs of the static map, indexed by place and by zone.

use farwater_core::Error;
use foldhash::HashMap;

use crate::loc_shape::Place;
use crate::tile::Tile;
use crate::{Level, PlacedLoc};

const MAX_LOCS: usize = 1_000_000;

/// The map's locs, in map coordinates. Each has a number, counted in the order in which they were placed.
#[derive(Clone, Default)]
pub(crate) struct MapLocs {
    all: Vec<PlacedLoc>,
    by_place: HashMap<(Level, Place), u32>,
    /// For each zone of 8 × 8, the locs of any level that touch it. [`Self::index_zones`] fills it.
    by_zone: HashMap<Tile, Vec<u32>>,
}

fn zone_of(tile: Tile) -> Tile {
    tile.map(|at| at >> 3)
}

impl MapLocs {
    /// Adds a loc, in place of any that has the same place and level.
    pub(super) fn insert(&mut self, loc: PlacedLoc) -> Result<(), Error> {
        let key = (loc.level, loc.shape().place());
        if let Some(&number) = self.by_place.get(&key) {
            self.all[number as usize] = loc;
            return Ok(());
        }
        if self.all.len() == MAX_LOCS {
            return Err(Error::input(format_args!("a map has at most {MAX_LOCS} locs")));
        }
        self.by_place.insert(key, self.all.len() as u32);
        self.all.push(loc);
        Ok(())
    }

    /// Builds the index by zone, once all locs are there.
    pub(super) fn index_zones(&mut self) {
        self.by_zone.clear();
        for (number, loc) in (0..).zip(&self.all) {
            for tile in loc.shape().tiles() {
                let numbers = self.by_zone.entry(zone_of(tile)).or_default();
                if numbers.last() != Some(&number) {
                    numbers.push(number);
                }
            }
        }
    }

    pub(crate) fn all(&self) -> &[PlacedLoc] {
        &self.all
    }

    pub(crate) fn get(&self, number: u32) -> &PlacedLoc {
        &self.all[number as usize]
    }

    /// The number of the loc that has a place.
    pub(crate) fn in_place(&self, level: Level, place: Place) -> Option<u32> {
        self.by_place.get(&(level, place)).copied()
    }

    /// The numbers of the locs that touch the zone of `tile`, in order.
    pub(crate) fn in_zone_of(&self, tile: Tile) -> &[u32] {
        self.by_zone.get(&zone_of(tile)).map_or(&[], Vec::as_slice)
    }

    /// The numbers of the locs that touch any zone from that of `first` to that of `last`, in order.
    pub(crate) fn in_zones(&self, first: Tile, last: Tile) -> Vec<u32> {
        let [west, south] = zone_of(first);
        let [east, north] = zone_of(last);
        let columns = west..=east;
        let rows = south..=north;
        let mut found = Vec::new();
        // A wide view has far more zones than the map has.
        if (east - west + 1) * (north - south + 1) > self.by_zone.len() as i128 {
            for ([x, y], numbers) in &self.by_zone {
                if columns.contains(x) && rows.contains(y) {
                    found.extend(numbers);
                }
            }
        } else {
            for y in rows {
                for x in columns.clone() {
                    found.extend(self.by_zone.get(&[x, y]).into_iter().flatten());
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
