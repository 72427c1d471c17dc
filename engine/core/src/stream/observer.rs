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
    /// How far chunks load around it, in chunks. It replaces `load_radius` of the section `[chunks]`.
    pub chunk_load_radius: Option<u32>,
    /// How far chunks stay loaded, in chunks. By default it is as far beyond its load radius as in `[chunks]`.
    pub chunk_unload_radius: Option<u32>,
    /// How far the chunks of a 3D grid load around it, in chunks. It replaces the grid's own setting.
    pub voxel_radius: Option<u32>,
    /// The same for the coarse regions of a 3D grid, in regions.
    pub voxel_region_radius: Option<u32>,
    /// How near an area must be to load, in units, if the area has no `load_distance`. It replaces the
    /// setting of the section `[streaming]`.
    pub load_radius: Option<Fixed>,
    /// How far areas stay loaded, in units. By default it is as far beyond its load radius as in
    /// `[streaming]`.
    pub unload_radius: Option<Fixed>,
    /// A frame that the loaded content is fixed to, such as a planet. The observer's position is then
    /// converted to that frame's axes, and not to the root's.
    pub frame: Option<Id>,
    /// The direction in which areas load ahead of it while it is too slow for its velocity to say. It is in
    /// the axes of its velocity.
    pub facing: Option<Vector>,
    /// The area that it is in. The engine sets it on every tick.
    pub area: Option<Arc<str>>,
    /// Whether it is in a border, loaded or not. The engine sets it on every tick.
    pub in_border: bool,
}
