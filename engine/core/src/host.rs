//! The interface for hosts: what a server needs beyond [`net`](crate::net), whatever its transport.
//! `docs/extending.md` walks through one tick of a host.
//!
//! | To | Use |
//! |---|---|
//! | Turn away a player's command before it is recorded | [`check_is_open`] |
//! | Apply each numbered command exactly once | [`Received`], and [`Session::last_acked`](crate::net::Session::last_acked) |
//! | Serve chunks | [`Reach`], [`ChunkKey::recipe`](crate::net::ChunkKey::recipe), [`ChunkEdit`] and [`ObjectChanges`] |
//! | Run one area of several | [`InitialSplit`] and [`ShardLink`] |
//! | Keep two programs from writing one recording | `check_can_record_to`, `mark_as_being_written` and `is_being_written`, with the feature `folder` |
//! | Keep a run in a database | `Opening`, `Journal` and `RecordingAssembler`, with the feature `recording` |

use crate::Error;
pub use crate::net::chunk::ChunkEdit;
pub use crate::net::chunk_objects::ObjectChanges;
pub use crate::net::chunk_source::Reach;
pub use crate::net::players::Received;
#[cfg(feature = "recording")]
pub use crate::replay::recording::{Journal, JournalFile, Opening, RecordingAssembler};
pub use crate::shard::{
    AreaMessage, Departure, Incoming, InitialSplit, NameEntry, Outgoing, Recipient, ShardLink,
    StoredMessage,
};
use crate::sim::{Order, Simulation, catch_panic};
#[cfg(all(feature = "folder", feature = "recording"))]
pub use crate::write_lock::check_can_record_to;
#[cfg(feature = "folder")]
pub use crate::write_lock::{is_being_written, mark_as_being_written};

/// Whether players may ever give the command with this name.
pub fn is_open(simulation: &Simulation, command: &str) -> bool {
    let registry = &simulation.registry;
    registry.command(command).is_ok_and(|index| registry.commands[index].right.is_some())
}

/// Fails if `order` is sure to be refused to a player, whatever the state: if it is not
/// [open](crate::sim::Game::open), or is not of its command's type. A host need not record such a one.
pub fn check_is_open(simulation: &Simulation, order: &Order) -> Result<(), Error> {
    let registry = &simulation.registry;
    let command = &registry.commands[registry.command(&order.name)?];
    command.right()?;
    let read = catch_panic(|| (command.decode)(&order.value, &|_| Ok(0)));
    read.map_err(Error::input)?.map(drop)
}
