//! Registering a game, and building its starting world.

pub(super) mod basics;
pub(super) mod builder;
pub(super) mod compatibility;
pub(super) mod hooks;
pub(super) mod mistakes;
pub(super) mod observers;
pub(super) mod public;
pub(super) mod registration;
pub(super) mod rights;
pub(super) mod sections;
pub(super) mod setup;
pub(super) mod setup_tables;
pub(super) mod systems;
