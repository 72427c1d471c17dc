//! Crowds in a cube, beside `big_space`.

pub(crate) mod carried;
mod crowd;
mod floor;
pub(crate) mod index;
pub(crate) mod motion;
mod ours;
pub(crate) mod pairs;
mod peer;
pub(crate) mod planet;
pub(crate) mod race;
pub(crate) mod radius;
pub(crate) mod sleep;

/// What each side keeps up to date beside the transforms.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    Moving,
    /// Moving on frames that move and spin.
    Carried {
        /// Whether a tenth of the riders spin too.
        some_turn: bool,
    },
    /// Cells and partitions as well.
    Indexed,
    /// Indexed, with everyone stationary.
    Asleep,
}
