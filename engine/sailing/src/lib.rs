//! Vessels that are small worlds of their own, and the tiled worlds that actors walk in.
//!
//! Games use it as `farwater::sailing`. It is built on the public interfaces of the core and of terrain.
//!
//! A *world* here is the root or one vessel's [`Deck`]. Both take their tiles from the
//! [`StaticMap`], and what is in a deck has the vessel as its [`Parent`](farwater_core::space::Parent).

mod actor;
mod admission;
pub mod bot;
mod capacity;
mod census;
mod collision;
mod cycle;
pub mod flags;
mod loc_shape;
mod looks;
mod lookup;
mod map;
pub mod net;
mod placed_loc;
mod players;
mod route;
mod tile;
mod vessel;
mod zone;

pub use actor::{Actor, ActorKind, Board, Disembark, Walk, Walking};
pub use census::Census;
pub use collision::{Collision, Collisions};
use farwater_core::Error;
use farwater_core::sim::Game;
pub use map::StaticMap;
pub use placed_loc::PlacedLoc;
pub use players::check_helm;
pub use route::{Goal, NoRoute, Route};
pub use tile::{Footprint, Level, Side};
pub use vessel::{Arrived, Course, Deck, Grounded, Heading, Hull, SailTo, Speed, Steer, Vessel};
pub use zone::{GroundItem, Lifetime, Loc, Projectile, SetLoc, SpotAnimation};

/// The feature that adds the static map, vessels, actors and what lies about in their worlds.
///
/// In a game that has `sync::feature` it also adds their [channel](net), and what players may do with them.
pub fn feature(game: &mut Game) {
    game.add(farwater_terrain::feature).library(|game| {
        game.add(map::feature).add(collision::feature);
        game.event::<NoRoute>("no_route").add(admission::feature);
        game.add(vessel::feature).add(actor::feature).add(zone::feature);
        game.add(players::feature).add(net::feature).add(looks::feature);
    });
}

/// Gives `game` a map that was drawn in code. Its scenarios can then have no `[[map]]`.
pub fn use_map(game: &mut Game, mut map: StaticMap) {
    map.finish();
    game.add(feature).on_setup(move |setup| {
        if !setup.world().resource::<StaticMap>().is_empty() {
            return Err(Error::input("the game brings its own map").under("map"));
        }
        setup.insert_resource(map.clone());
        Ok(())
    });
}
