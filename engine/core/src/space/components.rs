//! The maths types as components.

use bevy_ecs::component::{ComponentId, Mutable, RequiredComponentsRegistrator, StorageType};
use bevy_ecs::lifecycle::ComponentHook;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryData;
use serde::{Deserialize, Serialize};

use super::motion::Step;
use super::{Frames, Parent, Poses};
use crate::math::{Position, Rotation, Velocity};
use crate::sim::Id;

impl Component for Position {
    const STORAGE_TYPE: StorageType = StorageType::Table;
    const HAS_SUMMARY_TICK: bool = true;
    type Mutability = Mutable;

    fn on_discard() -> Option<ComponentHook> {
        Some(super::sleep::wake)
    }
}

impl Component for Velocity {
    const STORAGE_TYPE: StorageType = StorageType::Table;
    const HAS_SUMMARY_TICK: bool = true;
    type Mutability = Mutable;

    fn register_required_components(_: ComponentId, required: &mut RequiredComponentsRegistrator) {
        required.register_required(Position::default);
        required.register_required(Step::default);
    }
}

impl Component for Rotation {
    const STORAGE_TYPE: StorageType = StorageType::Table;
    const HAS_SUMMARY_TICK: bool = true;
    type Mutability = Mutable;
}

/// Marks an entity whose position is set by something else, such as a helm or a track. Its
/// velocity describes that movement, and motion adds nothing.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
pub struct Driven;

/// Query data for where an entity is. Origins and observers read through it.
#[derive(QueryData)]
pub(crate) struct RootPosition {
    id: &'static Id,
    position: &'static Position,
    parent: Option<&'static Parent>,
}

impl RootPositionItem<'_, '_> {
    /// In `frame`, or in the root if there is none or it has gone. `None` if it is in another space
    /// or out of range there.
    #[inline]
    pub(crate) fn get(&self, frame: Option<Id>, frames: &Frames) -> Option<Position> {
        if self.parent.map(|parent| parent.0) == frame {
            return Some(*self.position);
        }
        let frame = frame.filter(|frame| frames.local_pose(*frame).is_some());
        frames.pose_in(*self.id, frame).map(|pose| pose.position)
    }

    /// Its position in `frame` or else in the root of its own space, and which of them it is.
    #[inline]
    pub(crate) fn get_or_own(&self, frame: Option<Id>, frames: &Frames) -> (Position, Option<Id>) {
        let found = frame
            .is_none_or(|frame| frames.local_pose(frame).is_some())
            .then(|| self.get(frame, frames));
        found.flatten().map(|position| (position, frame)).unwrap_or_else(|| {
            let space = frames.space_of(*self.id);
            (self.get(space, frames).unwrap_or(*self.position), space)
        })
    }
}
