//! Players, and the replication of the world to their clients.
//!
//! Who has joined and what they may do is state, so it replays. What they are told is not.
//! A [feed](FeedOf) reads the world once for all clients. Its [bulletin](BulletinOf) then gives the
//! [`Message`](enum@Message)s that take a [`Client`] from what it was last told to what it sees now. At
//! the other end, a [mirror](MirrorOf) applies them.
//!
//! The engine itself sends [`Visible`] entities, the components that a game shows and the events that
//! it announces. Anything else goes through a [`Channel`]. A client that [predicts](crate::predict) gets its
//! entities and components as [state](Client::with_state).

mod bulletin;
mod changes;
mod channel;
pub(crate) mod chunk;
pub(crate) mod chunk_objects;
mod chunk_probe;
pub(crate) mod chunk_source;
mod components;
mod envelope;
mod events;
mod feed;
mod grid;
mod index_lookup;
mod invariant;
pub mod lag;
mod message;
mod mirror;
pub(crate) mod players;
mod probe;
mod relevance;
mod scene;
mod seen;
mod settings;
pub(crate) mod state;
mod table;
mod visible;

pub use self::bulletin::{BulletinOf, Client, Forms};
pub use self::changes::{Change, Changes, Seen};
pub use self::channel::{Channel, Outbox, Replica, Viewer};
pub use self::chunk::{Chunk, ChunkKey, ChunkLabel};
pub use self::chunk_objects::{ChunkObject, ChunkObjects, ObjectRecipe, ObjectTracker};
pub use self::chunk_source::{
    ChunkDistance, ChunkInView, ChunkPlace, ChunkRead, ChunkRecipe, ChunkSource,
};
pub use self::envelope::{BinaryReader, ChannelMessage, Envelope};
pub use self::events::Audience;
pub use self::feed::FeedOf;
pub use self::grid::{Location, Ranked, Scope, VisibilityGrid};
pub use self::message::Message;
pub use self::mirror::MirrorOf;
pub(crate) use self::players::PlayerSettings;
pub use self::players::{
    Join, Joined, Leave, Left, OwnedBy, PlayerDefaults, Session, Vehicle, check_owner,
};
pub use self::relevance::Relevance;
pub use self::scene::{SceneOf, digest_term};
pub use self::seen::{SeenComponents, SeenEntity};
pub use self::settings::check_view_limit;
pub use self::state::StateMirror;
pub use self::table::{IndexTable, Indexes, Table};
pub use self::visible::Visible;
use crate::sim::Game;
use crate::space::trajectory::MotionQuery;

/// The feature that lets players join, and says who sees what.
pub fn feature(game: &mut Game) {
    game.add(crate::stream::feature).library(|game| {
        game.add(settings::feature).add(visible::feature).cache::<components::Shown>();
        game.add(players::feature).add(crate::shard::command_feature).add(probe::feature);
        game.add(chunk_probe::feature).add(relevance::feature).add(MotionQuery::prepare);
        game.invariant("mirrors hold what is in view", invariant::mirrors_match());
    });
}
