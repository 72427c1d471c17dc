//! The maths types as components.

use bevy_ecs::component::{ComponentId, Mutable, RequiredComponentsRegistrator, StorageType};
use bevy_ecs::lifecycle::ComponentHook;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::motion::Step;
use crate::math::{Position, Rotation, Velocity};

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

/// Marks an entity that a feature has already moved in this tick, such as by solving its contacts. Its velocity and
/// its angular velocity add nothing while it has this.
///
/// It is a cache and no state, so the feature gives and takes it on each tick, before `Motion` moves anything.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct SkipsMotion;
