//! Where files come from, and the record of what was read.

pub(super) mod assets;
pub(super) mod digests;
pub(super) mod files;
pub(super) mod paths;
pub(super) mod source;
