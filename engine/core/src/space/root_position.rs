//! Where an entity is, whatever carries it.

use bevy_ecs::query::QueryData;

use super::{Parent, Poses};
use crate::math::Position;
use crate::sim::Id;

/// Query data for where an entity is. Origins and observers read through it.
#[derive(QueryData)]
pub(crate) struct RootPosition {
    id: &'static Id,
    position: &'static Position,
    parent: Option<&'static Parent>,
}

impl RootPositionItem<'_, '_> {
    /// The entity's position in `frame`, or in the root if there is none or it has gone. `None` if the
    /// entity is in another space or out of range there.
    #[inline]
    pub(crate) fn get(&self, frame: Option<Id>, frames: &impl Poses) -> Option<Position> {
        if self.parent.map(|parent| parent.0) == frame {
            return Some(*self.position);
        }
        let frame = frame.filter(|frame| frames.local_pose(*frame).is_some());
        frames.pose_in(*self.id, frame).map(|pose| pose.position)
    }

    /// Its position in `frame` or else in the root of its own space, and which of them it is.
    #[inline]
    pub(crate) fn get_or_own(
        &self,
        frame: Option<Id>,
        frames: &impl Poses,
    ) -> (Position, Option<Id>) {
        let found = frame
            .is_none_or(|frame| frames.local_pose(frame).is_some())
            .then(|| self.get(frame, frames));
        found.flatten().map(|position| (position, frame)).unwrap_or_else(|| {
            let space = frames.space_of(*self.id);
            (self.get(space, frames).unwrap_or(*self.position), space)
        })
    }
}
