//! The voxels of a simulation in this program.

use bevy::prelude::*;
use farwater::math::Fixed;
use farwater::sync::ChunkPlace;
use farwater::voxel::{self, Meshes, Opacity, Piece, VoxelGrid};

use super::feed::{Bounds, Change, Eye, Feed, Meshed};
use crate::render::polygons::Polygons;
use crate::render::srgb;
use crate::session::Runner;

#[derive(Default)]
pub(super) struct LocalVoxels {
    meshes: Meshes,
    grid: Option<VoxelGrid>,
    batch: Vec<(Piece, voxel::Mesh)>,
}

/// It is `None` for a mesh without quads.
pub(super) fn to_bevy_meshes(
    mesh: &voxel::Mesh,
    cell_size: Fixed,
    bounds: Bounds,
) -> Option<Meshed> {
    let cell_size = cell_size.to_f32();
    let mut opaque = Polygons::default();
    let mut clear = Polygons::default();
    for &quad in mesh.quads() {
        let (colour, opacity) = mesh.look(quad);
        let faces = if opacity == Opacity::Clear { &mut clear } else { &mut opaque };
        let corners = quad.corners().map(|corner| corner.map(|at| f32::from(at) * cell_size));
        faces.add(corners, srgb(colour));
    }
    let meshed = Meshed { bounds, opaque: opaque.into_mesh(), clear: clear.into_mesh() };
    (!mesh.quads().is_empty()).then_some(meshed)
}

impl Feed for LocalVoxels {
    fn gather(&mut self, runner: &mut dyn Runner, _: &[Eye]) -> bool {
        let world = runner.simulation().world();
        self.grid = world.get_resource::<VoxelGrid>().cloned();
        self.batch = self.meshes.update(world);
        !self.batch.is_empty() || self.meshes.is_busy()
    }

    fn mesh(&mut self) -> Vec<Change> {
        let Some(grid) = &self.grid else { return Vec::new() };
        let period = grid.cell_size().checked_mul(grid.size()[0].into()).filter(|_| grid.wraps());
        let change = |(piece, mesh): (Piece, voxel::Mesh)| {
            let corner = grid.corner_near(piece, grid.corner([0; 3]));
            let place = ChunkPlace::new(piece.key(), corner, grid.cell_size());
            let bounds = Bounds { period, ..Bounds::new(place, grid.extent(piece.scale)) };
            let cell_size = grid.cell_size() * Fixed::from(grid.stride(piece.scale));
            (piece.key(), to_bevy_meshes(&mesh, cell_size, bounds))
        };
        self.batch.drain(..).map(change).collect()
    }
}
