//! Vessels that are small worlds of their own, and the tiled worlds that actors walk in.
//!
//! A *world* here is the root or one vessel's [`Deck`]. Both take their tiles from the
//! [`StaticMap`], and what is in a deck has the vessel as its [`Parent`](crate::space::Parent).

mod actor;
mod census;
mod collision;
mod cycle;
pub mod flags;
mod map;
mod route;
mod tile;
mod vessel;
mod zone;

pub use actor::{Actor, ActorKind, Board, Disembark, Walk, Walking};
pub use census::Census;
pub use collision::{Collision, Collisions};
pub use map::{StaticMap, use_map};
pub use route::{Goal, NoRoute, Route};
pub use tile::{Footprint, Level, Side};
pub use vessel::{Arrived, Course, Deck, Grounded, Heading, Hull, SailTo, Speed, Steer, Vessel};
pub use zone::{GroundItem, Lifetime, Loc, Projectile, SetLoc, SpotAnimation};

pub(crate) use actor::swim_ashore;
pub(crate) use census::check_room;
pub(crate) use cycle::ticks_per_cycle;
pub(crate) use map::move_by as move_map_by;
pub(crate) use zone::patch_locs;

use bevy_ecs::prelude::*;

use crate::sim::{Game, Id, get, label};

/// The feature that adds the static map, vessels, actors and what lies about in their worlds.
pub fn feature(game: &mut Game) {
    game.add(crate::terrain::feature).add(map::feature).add(collision::feature);
    game.event::<NoRoute>("no_route").add(census::feature);
    game.add(vessel::feature).add(actor::feature).add(zone::feature);
}

fn parent_of(entity: EntityRef) -> Option<Id> {
    entity.get::<crate::space::Parent>().map(|parent| parent.0)
}

/// The first of `keys` that `table` has.
fn first_of<'a>(table: Option<&crate::format::Value>, keys: &[&'a str]) -> Option<&'a str> {
    keys.iter().copied().find(|key| table.is_some_and(|table| table.get(key).is_some()))
}
