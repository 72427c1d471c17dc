//! The static map, and the sources that a scenario draws it from.

mod locs;
mod raw;
mod section;
mod static_map;
mod tiled;
mod writer;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::Vector;
use farwater_core::sim::Game;

pub use self::static_map::StaticMap;
pub(crate) use self::static_map::{NOTHING, Square, SquareKey, check_tile, set_bit, split};

pub(super) fn feature(game: &mut Game) {
    game.cache::<StaticMap>().section("map", section::load).on_shift(move_by);
}

/// Moves the root's tiles by `shift`, a whole number of them. A restore must follow.
fn move_by(world: &mut World, shift: Vector) -> Result<(), Error> {
    if let Some(mut map) = world.get_resource_mut::<StaticMap>() {
        map.zero = [shift.x.floor(), shift.y.floor()];
    }
    Ok(())
}
