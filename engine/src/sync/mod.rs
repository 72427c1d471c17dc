//! Players, and what each client is told.
//!
//! Who has joined and what they may do is state, so it replays. What they are told is not.
//! A [`Feed`] reads the world once for all clients, and its [`Bulletin`] then
//! gives the [`Message`](enum@Message)s that take a [`Client`] from what it was last told to what it sees now. At
//! the other end, a [`Mirror`] applies them.

mod bulletin;
mod chunk;
mod feed;
mod grid;
#[doc(hidden)]
pub mod handover;
mod invariant;
mod marks;
mod message;
mod mirror;
mod news;
mod players;
mod probe;
mod reach;
mod scene;
mod seen;
mod settings;
mod sheets;
mod sight;
mod table;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::bulletin::{Bulletin, Client};
pub use self::chunk::{Chunk, ChunkEdit, ChunkKey};
pub use self::feed::Feed;
pub use self::message::{Changes, Message};
pub use self::mirror::Mirror;
pub use self::news::Audience;
pub(crate) use self::players::Players;
pub use self::players::{
    Join, Joined, Leave, Left, OwnedBy, Received, Session, check_helm, check_owner,
};
pub use self::reach::Reach;
pub use self::scene::{Scene, SeenWorld};
pub use self::seen::{
    Bearing, Seen, SeenActor, SeenComponents, SeenEntity, SeenVessel, SeenZone, ZoneUpdate,
};

use crate::math::Position;
use crate::sim::Game;

/// The component `visible`: clients are told of the entity, though it is no actor or vessel.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Position)]
#[non_exhaustive]
pub struct Visible {}

/// The feature that lets players join, and says who sees what.
pub fn feature(game: &mut Game) {
    game.add(crate::sailing::feature).add(settings::feature).component::<Visible>("visible");
    game.cache::<sheets::Shown>().add(news::feature).add(players::feature).add(handover::feature);
    game.add(probe::feature).invariant("mirrors hold what is in view", invariant::mirrors_match());
}
