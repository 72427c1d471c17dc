//! Exact numbers as text, and self-describing values: what scenarios, saves and recordings hold.

pub mod binary;
pub(crate) mod columns;
mod compare;
pub(crate) mod decimal;
pub(crate) mod decode;
mod deserialize;
mod edit;
mod encode;
pub(crate) mod encoding;
pub(crate) mod exact;
pub(crate) mod mend;
pub(crate) mod pattern;
mod period;
mod schema;
pub(crate) mod toml_text;
mod value;

pub(crate) use encode::is_unstorable;
pub use value::Value;
pub(crate) use value::{ID, MAX_DEPTH, id_text, parse_id};

pub use crate::error::shorten;

#[cfg(test)]
mod tests;
pub(crate) use schema::schema_of;
