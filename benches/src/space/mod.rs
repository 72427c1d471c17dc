//! Crowds in a cube, beside `big_space`.

pub(crate) mod carried;
mod crowd;
mod floor;
pub(crate) mod index;
pub(crate) mod mirror;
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
    /// A tenth on such frames, and the rest in the root.
    Mixed,
    /// Cells and partitions as well.
    Indexed,
    /// Indexed, with everyone stationary.
    Asleep,
}

impl Work {
    fn has_frames(self) -> bool {
        matches!(self, Self::Carried { .. } | Self::Mixed)
    }

    /// Whether this member of the crowd is on a frame.
    fn rides(self, number: u64) -> bool {
        self.has_frames() && (self != Self::Mixed || crowd::Carrier::turns(number))
    }
}
