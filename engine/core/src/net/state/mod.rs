//! The state stream: exact copies of the entities that a client sees, in few bytes.
//!
//! The server's [table](StateTable) and each client's [`StateMirror`] advance the same
//! [trajectories](crate::space::trajectory). An update holds only what they did not foresee, encoded once for all
//! clients. `docs/protocol.md` gives the bytes.

mod budget;
mod codec;
mod components;
mod header;
mod interest;
mod mirror;
mod snapshot;
mod stamps;
mod table;
mod update;

pub(crate) use self::codec::Codecs;
pub(super) use self::codec::{Codec, Readers, pack};
pub(crate) use self::header::Header;
pub use self::mirror::StateMirror;
pub(crate) use self::snapshot::{Capture, EntityState, Snapshot};
pub(super) use self::table::StateTable;
pub(super) use self::update::StateClient;
