//! Chunks of voxels as a client gets them.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::{Fixed, Position};
use farwater_core::net::{Chunk, ChunkDistance, ChunkKey, ChunkPlace, ChunkRecipe, ChunkSource};
use farwater_core::sim::ArchiveView;
use farwater_core::stream::Observer;

use super::edit::key;
use super::grid::Span;
use super::settings::Settings;
use super::view::{Reader, made};
use super::{Piece, Scale, VoxelGrid};

/// The furthest that a list reaches along an axis, in pieces. It bounds the cost of one.
const MAX_LISTED_RADIUS: u32 = 8;

impl Piece {
    /// The piece that a client's key names, if it is one of voxels.
    pub fn of_key(key: ChunkKey) -> Option<Self> {
        match key {
            ChunkKey::Voxels(at) => Some(Self { scale: Scale::Chunk, at }),
            ChunkKey::Region(at) => Some(Self { scale: Scale::Region, at }),
            _ => None,
        }
    }

    /// The key by which a client asks for it.
    pub fn key(self) -> ChunkKey {
        match self.scale {
            Scale::Chunk => ChunkKey::Voxels(self.at),
            Scale::Region => ChunkKey::Region(self.at),
        }
    }
}

/// The pieces of one scale that an observer at `eye` loads, nearest first.
fn nearest(scale: Scale, eye: Position, radii: [u32; 2], grid: &VoxelGrid) -> Vec<Piece> {
    let own = grid.numbers(scale, grid.cell_at(eye));
    let radii =
        grid.layout.radii(scale, radii).map(|radii| radii.load.min(MAX_LISTED_RADIUS).into());
    let extent = grid.extent(scale);
    let mut all = Vec::from_iter(Span::around(own, radii).cells());
    all.sort_by_key(|at| {
        (0..3).map(|axis| ((at[axis] - own[axis]) * extent[axis]).pow(2)).sum::<i64>()
    });
    // In a small grid that wraps, several of them are one piece.
    let mut seen = BTreeSet::new();
    all.into_iter().filter_map(|at| grid.piece(scale, at)).filter(|it| seen.insert(*it)).collect()
}

/// Serves [`ChunkKey::Voxels`] and [`ChunkKey::Region`]. A cell's kind is its [bits](super::Cell::to_bits).
pub(super) struct VoxelChunks;

impl ChunkSource for VoxelChunks {
    type Place = Piece;

    fn place_of(key: ChunkKey) -> Option<Piece> {
        Piece::of_key(key)
    }

    /// The distance in pieces of its scale, along the axis on which the piece is furthest out of reach.
    fn distance(
        Piece { scale, at }: Piece,
        eye: Position,
        observer: &Observer,
        world: &World,
    ) -> Result<ChunkDistance, Error> {
        let grid = Reader::of(world)?.grid;
        let is_near = at.iter().all(|at| at.unsigned_abs() < VoxelGrid::FAR.unsigned_abs());
        if !is_near || grid.piece(scale, at).is_none_or(|piece| piece.at != at) {
            return Err(Error::input("it is outside the grid"));
        }
        let own = grid.numbers(scale, grid.cell_at(eye));
        let mut away = [0, 1, 2].map(|axis| at[axis].abs_diff(own[axis]));
        if grid.wraps() {
            let round = (grid.size()[0] / grid.extent(scale)[0]).unsigned_abs();
            away[0] = away[0].min(round.abs_diff(away[0]));
        }
        let radii = world.resource::<Settings>().radii(observer, scale);
        let radii = grid.layout.radii(scale, radii);
        let remoteness = |axis: usize| {
            let is_dropped = away[axis] > u64::from(radii[axis].keep);
            let is_refused = away[axis] > u64::from(radii[axis].load);
            (is_dropped, is_refused, away[axis])
        };
        let axis = (0..3).max_by_key(|axis| remoteness(*axis)).unwrap_or(0);
        Ok(ChunkDistance::new(away[axis].into(), [radii[axis].load, radii[axis].keep]))
    }

    fn is_edited(piece: Piece, world: &World) -> bool {
        ArchiveView::of(world).written_keys().contains(&key(piece))
    }

    fn recipe(piece: Piece, world: &World) -> Result<ChunkRecipe, Error> {
        let reader = Reader::of(world)?;
        let shape = reader.grid.layout.held(piece.scale);
        let extent = reader.grid.extent(piece.scale);
        let cells = reader.cells(piece);
        Ok(Box::new(move || {
            let cells = made(&cells)?;
            let each = |index| cells.kind(shape.place(index)).bits;
            let kinds = match cells.only() {
                Some(kind) => vec![kind.bits; shape.volume()],
                None => (0..shape.volume()).map(each).collect(),
            };
            let first = [0, 1, 2].map(|axis| i128::from(piece.at[axis]) * i128::from(extent[axis]));
            let size = shape.sides().map(|side| side as u32);
            Ok(Chunk::new(piece.key(), first, size, &kinds))
        }))
    }

    /// Chunks come before regions, which get at least a quarter of `most` if they need it.
    fn list(eye: Position, observer: &Observer, most: usize, world: &World) -> Vec<ChunkPlace> {
        let Ok(Reader { grid, .. }) = Reader::of(world) else { return Vec::new() };
        let settings = world.resource::<Settings>();
        let [chunks, regions] = [Scale::Chunk, Scale::Region]
            .map(|scale| nearest(scale, eye, settings.radii(observer, scale), grid));
        let chunks = chunks.into_iter().take(most - regions.len().min(most / 4));
        let place = |piece: Piece| {
            let cell_size = grid.cell_size() * Fixed::from(grid.stride(piece.scale));
            ChunkPlace::new(piece.key(), grid.corner_near(piece, eye), cell_size)
        };
        chunks.chain(regions).take(most).map(place).collect()
    }
}
