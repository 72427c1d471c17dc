//! A grid of cells of any type, as large as a planet.
//!
//! Cells follow from a [`VoxelGenerator`], so only edits are state. Chunks load near observers, and
//! coarse regions beyond them, but a [`VoxelView`] gives the same answers whatever is loaded. A
//! renderer gets what is loaded from [`Meshes`].

mod block;
mod cell;
mod cells;
mod edit;
mod generator;
mod grid;
mod held;
mod mesh;
mod planet;
mod probes;
mod ray;
pub(crate) mod remote;
mod settings;
mod view;
mod volume;

pub use block::Block;
pub use cell::{Cell, Opacity};
#[doc(hidden)]
pub use cells::ChunkCells;
pub use edit::{FillBox, FillSphere, SetVoxel, Stamp};
pub use generator::VoxelGenerator;
pub use grid::{Face, Piece, Scale, VoxelGrid};
pub use mesh::{Mesh, Meshes, Quad};
pub use ray::Hit;
pub use view::{VoxelView, Voxels};
pub use volume::{Volume, VolumeChanged};

use bevy_ecs::prelude::*;

use crate::math::Vector;
use crate::sim::{Game, Seed};

/// The feature that adds voxels. It is idle without `[voxels]`, `[planet]` or [`use_voxels`].
pub fn feature(game: &mut Game) {
    game.add(crate::stream::feature).add(settings::feature).add(volume::feature);
    game.add(edit::feature).add(probes::feature);
}

/// Gives `game` cells of its own, from the generator that `make` returns.
pub fn use_voxels<G: VoxelGenerator>(
    game: &mut Game,
    make: impl Fn(Seed, &VoxelGrid) -> G + Send + Sync + 'static,
) {
    game.add(feature).insert_cache(generator::Recipe::new(make));
}

/// Moves the grid, with all that is in it.
pub(crate) fn move_by(world: &mut World, shift: Vector) {
    if let Some(mut grid) = world.get_resource_mut::<VoxelGrid>() {
        grid.origin = grid.origin.saturating_add(shift);
    }
}

/// Has a recording that has just begun embed the edits that are in memory.
#[cfg(feature = "recording")]
pub(crate) fn record_edits(world: &World) {
    if let Some(held) = world.get_resource::<held::Held>() {
        held.read_again(world.resource(), world.resource());
    }
}
