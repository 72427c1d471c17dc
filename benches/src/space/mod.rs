//! Crowds in a cube, beside `big_space`.

mod crowd;
mod floor;
pub(crate) mod index;
pub(crate) mod motion;
mod ours;
mod peer;
pub(crate) mod sleep;

/// What each side keeps up to date beside the transforms.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    Moving,
    /// Cells and partitions as well.
    Indexed,
    /// Indexed, with everyone stationary.
    Asleep,
}
