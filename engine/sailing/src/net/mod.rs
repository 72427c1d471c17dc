//! Sailing's channel: what clients are told of vessels, their decks, actors and scenery.

mod channel;
mod interest;
mod map_locs;
mod messages;
mod replica;
mod seen;
mod settings;
mod tables;

use farwater_core::net::Audience;
use farwater_core::sim::Game;

pub use self::messages::{ActiveWorld, MapLocChanges, Npcs, Players, Rebuild, Vessels, Zones};
pub use self::replica::{SeenWorld, SeenWorlds};
pub use self::seen::{Bearing, SeenActor, SeenVessel, SeenZone, ZoneUpdate};
use crate::{Actor, Arrived, Grounded, NoRoute, Vessel};

pub(crate) fn feature(game: &mut Game) {
    game.channel::<channel::SailingChannel>().add(settings::feature);
    game.sent_by_channel::<Actor>().sent_by_channel::<Vessel>();
    game.announce(|event: &Grounded| Audience::Near(event.vessel));
    game.announce(|event: &Arrived| Audience::Near(event.vessel));
    game.announce(|event: &NoRoute| Audience::OwnerOf(event.entity));
}
