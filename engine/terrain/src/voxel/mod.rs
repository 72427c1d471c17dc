//! A grid of cells of any type, as large as a planet.
//!
//! Cells follow from a [`VoxelGenerator`], so only edits are state. Chunks load near observers, and
//! coarse regions beyond them, but a [`VoxelView`] gives the same answers whatever is loaded. A
//! renderer gets what is loaded from [`Meshes`].

mod block;
mod cache;
mod cell;
mod cells;
mod chunk_builder;
mod chunk_source;
mod edit;
mod generator;
mod grid;
mod load;
mod mesh;
mod opaque;
mod planet;
mod probes;
mod ray;
mod settings;
mod shape;
mod strata;
mod view;
mod volume;

use bevy_ecs::prelude::*;
pub use block::Block;
pub use cell::{Cell, Opacity};
pub use cells::ChunkCells;
pub use edit::{FillBox, FillSphere, SetVoxel, Stamp};
use farwater_core::Error;
use farwater_core::math::Vector;
use farwater_core::sim::{ArchiveView, Game, Seed};
pub use generator::VoxelGenerator;
pub use grid::{Face, Piece, Scale, VoxelGrid};
pub use mesh::{Mesh, Meshes, Quad, ReceivedMeshes};
pub use opaque::OpaqueCells;
pub use ray::Hit;
pub use strata::Stratum;
pub use view::{VoxelView, Voxels};
pub use volume::{Volume, VolumeChanged};

/// The feature that adds voxels. It is idle without `[voxels]`, `[planet]` or [`use_voxels`].
pub fn feature(game: &mut Game) {
    game.add(farwater_core::stream::feature).library(|game| {
        game.add(settings::feature).add(volume::feature).add(edit::feature).add(probes::feature);
        game.serve_chunks::<chunk_source::VoxelChunks>().archive_cache(read_edits_again);
        game.cache_component::<VoxelGrid>().on_shift(move_by);
    });
}

/// Gives `game` cells of its own, from the generator that `make` returns.
pub fn use_voxels<G: VoxelGenerator>(
    game: &mut Game,
    make: impl Fn(Seed, &VoxelGrid) -> G + Send + Sync + 'static,
) {
    game.add(feature).insert_cache(generator::Recipe::new(make));
}

/// Moves the grid, with all that is in it.
fn move_by(world: &mut World, shift: Vector) -> Result<(), Error> {
    if let Some(mut grid) = world.get_resource_mut::<VoxelGrid>() {
        grid.origin = grid.origin.saturating_add(shift);
    }
    Ok(())
}

/// Reads the edits that are in memory again, so that a recording that has just begun embeds them.
fn read_edits_again(world: &World) {
    if let Some(cache) = world.get_resource::<cache::ChunkCache>() {
        cache.read_again(ArchiveView::of(world));
    }
}
