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

    /// The distance in chunks, along the axis on which the chunk is furthest out of reach.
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
        let mut away = [0, 1, 2].map(|axis| at[axis].abs_diff(own[axis]));
        if grid.wraps() {
            let round = (grid.size()[0] / grid.extent(Scale::Chunk)[0]).unsigned_abs();
            away[0] = away[0].min(round.abs_diff(away[0]));
        }
        let radii = world.resource::<Settings>().radii(observer, Scale::Chunk);
        let radii = grid.layout.radii(Scale::Chunk, radii);
        let remoteness = |axis: usize| {
            let is_dropped = away[axis] > u64::from(radii[axis].keep);
            let is_refused = away[axis] > u64::from(radii[axis].load);
            (is_dropped, is_refused, away[axis])
        };
        let axis = (0..3).max_by_key(|axis| remoteness(*axis)).unwrap_or(0);
        Ok(ChunkDistance::new(away[axis].into(), [radii[axis].load, radii[axis].keep]))
    }

    fn is_edited(at: [i64; 3], world: &World) -> bool {
        ArchiveView::of(world).written_keys().contains(&key(Piece { scale: Scale::Chunk, at }))
    }

    fn recipe(at: [i64; 3], world: &World) -> Result<ChunkRecipe, Error> {
        let reader = Reader::of(world)?;
        let shape = reader.grid.layout.chunk;
        let cells = reader.cells(Piece { scale: Scale::Chunk, at });
        Ok(Box::new(move || {
            let cells = made(&cells)?;
            let each = |index| cells.kind(shape.place(index)).bits;
            let kinds = match cells.only() {
                Some(kind) => vec![kind.bits; shape.volume()],
                None => (0..shape.volume()).map(each).collect(),
            };
            let first = [0, 1, 2].map(|axis| i128::from(at[axis]) * shape.side(axis) as i128);
            let size = shape.sides().map(|side| side as u32);
            Ok(Chunk::new(ChunkKey::Voxels(at), first, size, &kinds))
        }))
    }
}
