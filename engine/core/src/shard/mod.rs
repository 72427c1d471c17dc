//! All that makes a world one area of several: who owns which place, the copies from across the
//! borders, shared edits, forwarded commands, and handing entities over.
//!
//! An entity that ends a tick in another area is still in this one until the next tick's first
//! command. So at the end of every tick each entity is in exactly one area, and it misses no tick.

mod commands;
mod copies;
mod copying;
mod forwarding;
mod inbox;
mod initial_split;
mod link;
mod message;
mod names;
mod outgoing;
mod ownership;
mod placement;
mod routes;
mod send_queue;
mod shared_edits;
mod waiting;

pub(crate) use self::commands::feature as command_feature;
pub(crate) use self::copies::AdvancedCopies;
pub use self::copies::Copies;
pub use self::forwarding::LateRefusal;
pub use self::initial_split::InitialSplit;
pub use self::link::ShardLink;
pub use self::message::{AreaMessage, Incoming, Recipient, StoredMessage};
pub use self::names::NameEntry;
pub use self::outgoing::{Departure, Outgoing};
pub use self::ownership::Shard;
pub(crate) use self::send_queue::{AreaUpdate, SendQueue};
pub use self::shared_edits::SharedEdits;
use crate::sim::Game;

/// Registers what an area knows of the others. Streaming needs it, with or without players.
pub(crate) fn state_feature(game: &mut Game) {
    game.add(ownership::feature).add(copies::feature).add(send_queue::feature);
    game.add(shared_edits::feature);
}
