//! Registered state, and all that is done with it as a whole: hashes, checkpoints, saves and the archive.

pub(super) mod arbitrary;
pub(super) mod archive;
pub(super) mod checkpoint;
pub(super) mod column;
pub(super) mod column_snapshot;
pub(super) mod column_source;
pub(super) mod difference;
pub(super) mod hash;
pub(super) mod history;
pub(crate) mod hooks;
pub(super) mod kind;
pub(super) mod manifest;
pub(super) mod payload;
pub(super) mod reflect;
pub(super) mod registry;
pub(super) mod restore;
pub(super) mod rollback;
pub(super) mod save;
pub(super) mod storable;
pub(super) mod summed_map;
pub(super) mod undeclared;
