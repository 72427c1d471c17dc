//! Chunks of voxels as a client gets them.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::Position;
use farwater_core::net::{Chunk, ChunkDistance, ChunkKey, ChunkRecipe, ChunkSource};
use farwater_core::sim::ArchiveView;
use farwater_core::stream::Observer;

use super::edit::key;
use super::settings::Settings;
use super::view::{Reader, made};
use super::{Piece, Scale, VoxelGrid};

/// Serves [`ChunkKey::Voxels`]. A cell's kind is its [bits](super::Cell::to_bits).
pub(super) struct VoxelChunks;

impl ChunkSource for VoxelChunks {
    /// A chunk's coordinates, as in [`Piece`].
    type Place = [i64; 3];

    fn place_of(key: ChunkKey) -> Option<[i64; 3]> {
        if let ChunkKey::Voxels(at) = key { Some(at) } else { None }
    }

    /// The distance in chunks, along the axis on which the chunk and the eye are furthest apart.
    fn distance(
        at: [i64; 3],
        eye: Position,
        observer: &Observer,
        world: &World,
    ) -> Result<ChunkDistance, Error> {
        let grid = Reader::of(world)?.grid;
        let is_near = at.iter().all(|at| at.unsigned_abs() < VoxelGrid::FAR.unsigned_abs());
        if !is_near || grid.piece(Scale::Chunk, at).is_none_or(|piece| piece.at != at) {
            return Err(Error::input("it is outside the grid"));
        }
        let own = grid.numbers(Scale::Chunk, grid.cell_at(eye));
        let [x, y, z] = [0, 1, 2].map(|axis| at[axis].abs_diff(own[axis]));
        let round = (grid.size()[0] / grid.chunk).unsigned_abs();
        let x = if grid.wraps() { x.min(round.abs_diff(x)) } else { x };
        let radii = world.resource::<Settings>().radii(observer, Scale::Chunk);
        Ok(ChunkDistance::new(x.max(y).max(z).into(), radii))
    }

    fn is_edited(at: [i64; 3], world: &World) -> bool {
        ArchiveView::of(world).written_keys().contains(&key(Piece { scale: Scale::Chunk, at }))
    }

    fn recipe(at: [i64; 3], world: &World) -> Result<ChunkRecipe, Error> {
        let reader = Reader::of(world)?;
        let edge = reader.grid.chunk as usize;
        let cells = reader.cells(Piece { scale: Scale::Chunk, at });
        Ok(Box::new(move || {
            let cells = made(&cells)?;
            let each =
                |index| cells.kind([index % edge, index / edge % edge, index / edge / edge]).bits;
            let kinds = match cells.only() {
                Some(kind) => vec![kind.bits; edge.pow(3)],
                None => (0..edge.pow(3)).map(each).collect(),
            };
            let first = at.map(|at| i128::from(at) * edge as i128);
            Ok(Chunk::new(ChunkKey::Voxels(at), first, [edge as u32; 3], &kinds))
        }))
    }
}
