//! Entities: their ids and names, and the ways in which they come and go.

pub(super) mod archived;
pub(super) mod blueprint;
pub(super) mod by_id;
pub(super) mod cached_query;
pub(super) mod change_window;
pub(super) mod changed_rows;
pub(super) mod commands;
pub(super) mod edit;
pub(super) mod id;
pub(super) mod id_map;
pub(super) mod id_order;
pub(super) mod lifecycle;
pub(super) mod reserved;
pub(super) mod spawn;
pub(super) mod structure;
