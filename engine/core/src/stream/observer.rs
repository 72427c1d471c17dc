//! Entities that the world loads around.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::math::{Fixed, Position, Vector};
use crate::sim::Id;

/// The component `observer`: the world loads around this entity.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Position)]
#[non_exhaustive]
pub struct Observer {
    /// Its own load radius for chunks, in place of the section's.
    pub chunk_load_radius: Option<u32>,
    /// Its own unload radius. Without one it keeps the section's margin over its load radius.
    pub chunk_unload_radius: Option<u32>,
    /// Its own load radius for chunks of a 3D grid.
    pub voxel_radius: Option<u32>,
    /// Its own load radius for the coarse regions of a 3D grid.
    pub voxel_region_radius: Option<u32>,
    /// Its own load radius for areas that have no `load_distance`.
    pub load_radius: Option<Fixed>,
    /// Its own unload radius for areas. Without one it keeps the section's margin.
    pub unload_radius: Option<Fixed>,
    /// The entity in whose axes its position is taken, in place of the root's.
    pub frame: Option<Id>,
    /// Where it is expected to go while it stands still, in the axes of its velocity.
    pub facing: Option<Vector>,
    /// The area that it is in. The engine sets it on every tick.
    pub area: Option<Arc<str>>,
    /// Whether it is in a border, loaded or not. The engine sets it on every tick.
    pub in_border: bool,
}
