//! The core of Farwater: exact positions, the tick, state, streaming, replication and replays.
//!
//! It knows no game, no kind of terrain and no transport. Games use it through the crate `farwater`;
//! a crate that adds a feature to the engine can depend on this one alone.

mod error;
pub mod format;
pub mod host;
pub mod look;
pub mod math;
pub mod net;
pub mod predict;
pub mod profile;
pub mod replay;
mod shard;
pub mod sim;
pub mod space;
#[cfg(feature = "sqlite")]
pub mod store;
pub mod stream;
pub mod tooling;
#[cfg(feature = "folder")]
mod write_lock;

pub use bevy_ecs;
pub use error::{Error, ErrorKind};
pub use fixed;
pub use glam;
