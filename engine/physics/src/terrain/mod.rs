//! Terrain as colliders. Without the cargo feature `voxels` there is none.

#[cfg_attr(feature = "voxels", path = "voxels.rs")]
#[cfg_attr(not(feature = "voxels"), path = "absent.rs")]
mod source;

use farwater_core::sim::Id;
pub(crate) use source::{Terrain, TerrainSource, register};

/// The id that stands for the terrain in events, in casts and as a character's ground. No entity has it.
pub const TERRAIN: Id = Id::from_bits(u128::MAX);
