//! A position together with the frame that it is in.

use super::Parent;
use crate::math::Position;
use crate::sim::Id;

/// A position in the axes of a frame. A bare [`Position`] converts to one in the root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// `None` is the root.
    pub frame: Option<Id>,
    /// From the frame's origin.
    pub position: Position,
}

impl Place {
    /// `position` in `frame`.
    pub fn new(frame: Option<Id>, position: Position) -> Self {
        Self { frame, position }
    }

    /// Where an entity is that has these components.
    pub fn of(position: &Position, parent: Option<&Parent>) -> Self {
        Self::new(parent.map(|parent| parent.0), *position)
    }
}

impl From<Position> for Place {
    fn from(position: Position) -> Self {
        Self { frame: None, position }
    }
}
