//! Levels of detail.

use serde::{Deserialize, Serialize};

/// A level of detail. The finer sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Detail {
    /// Every cell.
    High,
    /// Every second cell along each axis.
    Medium,
    /// Every fourth.
    Low,
}

impl Detail {
    /// How many cells along each axis one stands for.
    pub fn stride(self) -> usize {
        1 << self as usize
    }
}
