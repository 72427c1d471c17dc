//! Where a view looks from.

use crate::math::{Fixed, Position};
use crate::sim::Id;
use crate::space::Up;

/// Where a camera is: at a fixed position, or on an entity that it follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Eye {
    At(Position),
    On(Id),
}

/// Where a [`View`](super::View) looks from, and how far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Camera {
    pub(super) eye: Eye,
    pub(super) frame: Option<Id>,
    pub(super) range: Option<Fixed>,
    pub(super) threshold: Fixed,
    pub(super) up: Up,
}

impl Default for Camera {
    fn default() -> Self {
        Self::at(Position::ZERO)
    }
}

impl Camera {
    /// A camera at a fixed position, which follows no entity.
    pub fn at(position: Position) -> Self {
        let threshold = Fixed::from_int(1000);
        Self { eye: Eye::At(position), frame: None, range: None, threshold, up: Up::Z }
    }

    /// A camera that goes with `entity`, in whichever space that is. It stays where it is if the
    /// entity goes.
    pub fn following(entity: Id) -> Self {
        Self { eye: Eye::On(entity), ..Self::default() }
    }

    /// Measures in the axes of `frame`, such as the planet underfoot, in place of the root's.
    pub fn within(self, frame: Id) -> Self {
        Self { frame: Some(frame), ..self }
    }

    /// Sees only what is at most this far away. It uses the main index if there is one.
    pub fn with_range(self, range: impl Into<Fixed>) -> Self {
        Self { range: Some(range.into()), ..self }
    }

    /// The view's origin jumps to the camera when that is more than this far away. The default
    /// is 1000.
    pub fn with_threshold(self, threshold: impl Into<Fixed>) -> Self {
        Self { threshold: threshold.into(), ..self }
    }

    /// Which axis points up.
    pub fn with_up(self, up: Up) -> Self {
        Self { up, ..self }
    }
}
