//! The maths types as components.

use bevy_ecs::component::{ComponentId, Mutable, RequiredComponentsRegistrator, StorageType};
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
    /// In `frame`, or in the root if there is none or it has gone. A place that is out of range
    /// there is taken as the entity's own numbers.
    #[inline]
    pub(crate) fn get(&self, frame: Option<Id>, frames: &Frames) -> Position {
        if self.parent.map(|parent| parent.0) == frame {
            return *self.position;
        }
        let frame = frame.filter(|frame| frames.local_pose(*frame).is_some());
        frames.pose_in(*self.id, frame).map_or(*self.position, |pose| pose.position)
    }
}
