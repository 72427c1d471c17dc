//! How a page draws the static map, with the locs that change it.

use std::collections::{BTreeSet, HashMap};

use farwater::bevy_ecs::prelude::{Without, World};
use farwater::look::FloorCell;
use farwater::math::{Position, Vector};
use farwater::sailing::{Collision, Level, Loc, StaticMap};
use farwater::sim::{CachedQuery, Id};
use farwater::space::Parent;

use super::notes::Notes;
use super::tracks::Tracks;
use super::written;

/// The tiles along a side of one of the map's squares.
const SIDE: i64 = 64;
const MOST_SQUARES: usize = 2048;

/// The squares of the ground level that a page has drawn.
#[derive(Default)]
pub(super) struct MapPictures {
    /// The south-west corner of each square, by its numbers. `None` before the first frame.
    squares: Option<HashMap<[i128; 2], Position>>,
    /// The locs of the root as they were drawn.
    locs: HashMap<Id, (Position, Loc)>,
    query: CachedQuery<(&'static Id, &'static Position, &'static Loc), Without<Parent>>,
}

fn square_of(position: Position) -> [i128; 2] {
    [position.x, position.y].map(|at| at.floor().div_euclid(SIDE.into()))
}

/// The squares that a loc can change. It reaches the tiles next to it, and may replace an object as large as a
/// square.
fn squares_near(position: Position) -> impl Iterator<Item = [i128; 2]> {
    let [low, high] =
        [-1, SIDE].map(|by| square_of(position.saturating_add(Vector::new(by, by, 0))));
    (low[1]..=high[1]).flat_map(move |y| (low[0]..=high[0]).map(move |x| [x, y]))
}

impl MapPictures {
    pub(super) fn draw(&mut self, world: &World, tracks: &mut Tracks, notes: &mut Notes) {
        let Some(map) = world.get_resource::<StaticMap>() else { return };
        let mut stale = BTreeSet::new();
        let squares = self.squares.get_or_insert_with(|| {
            let corners = map.squares(Level::GROUND);
            if corners.len() > MOST_SQUARES {
                notes.set("map", format!("Only {MOST_SQUARES} squares of the map are drawn."));
            }
            if Level::ALL[1..].iter().any(|level| !map.squares(*level).is_empty()) {
                notes.set(
                    "levels",
                    "The map is drawn at level 0, and each deck at its main level.".to_owned(),
                );
            }
            let squares = HashMap::from_iter(
                corners.into_iter().take(MOST_SQUARES).map(|it| (square_of(it), it)),
            );
            stale.extend(squares.keys().copied());
            squares
        });
        if squares.is_empty() {
            return;
        }
        let mut earlier = std::mem::take(&mut self.locs);
        self.query.each(world, |(&id, &position, &loc)| {
            self.locs.insert(id, (position, loc));
            if earlier.get(&id) == Some(&(position, loc)) {
                earlier.remove(&id);
            } else {
                stale.extend(squares_near(position));
            }
        });
        stale.extend(earlier.into_values().flat_map(|(position, _)| squares_near(position)));
        let tiles = Collision::of(world, None, Level::GROUND);
        for (key, &corner) in stale.iter().filter_map(|key| squares.get_key_value(key)) {
            let offsets = (0..SIDE).flat_map(|y| (0..SIDE).map(move |x| Vector::new(x, y, 0)));
            let cells = offsets.map(|by| corner.saturating_add(by)).map(|at| {
                let cell = if map.covers(at, Level::GROUND) {
                    tiles.floor_cell(at)
                } else {
                    FloorCell::default()
                };
                (cell, "")
            });
            let bounds = written::cuboid(corner, Vector::new(SIDE, SIDE, 0));
            let picture = written::picture(&bounds, SIDE as usize, cells);
            tracks.set(&("picture", format!("{key:?}")), "map", Some(picture));
        }
    }
}
