//! The settings of one track file.

use serde::Deserialize;

use super::{csv_file, projection, time};
use crate::format::Value;
use crate::math::Fixed;

/// One `[[tracks]]` table of a scenario: a track file, and the options for reading it.
#[derive(Deserialize)]
pub(super) struct Source {
    pub(super) file: String,
    pub(super) each: Option<Value>,
    #[serde(default)]
    pub(super) prefix: String,
    #[serde(default)]
    pub(super) columns: csv_file::Chosen,
    pub(super) decimal_comma: Option<bool>,
    pub(super) date_order: Option<time::DateOrder>,
    pub(super) time_format: Option<time::NumberFormat>,
    pub(super) projection: Option<projection::Kind>,
    pub(super) encoding: Option<String>,
    pub(super) speed: Option<Fixed>,
}
