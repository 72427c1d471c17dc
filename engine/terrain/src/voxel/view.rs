//! Reading cells.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use farwater_core::Error;
use farwater_core::math::Position;
use farwater_core::sim::{ArchiveReader, ArchiveView};

use super::cache::{ChunkCache, Lazy};
use super::cell::Kind;
use super::grid::Span;
use super::{Block, Cell, ChunkCells, Hit, OpaqueCells, Piece, Scale, VoxelGrid};

pub(super) fn no_voxels() -> Error {
    Error::input("there are no voxels without `[voxels]` or `[planet]`")
}

/// A type-erased [`VoxelView`], which reads cells as [`Kind`]s.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) grid: &'a VoxelGrid,
    pub(super) cache: &'a ChunkCache,
    pub(super) archive: ArchiveView<'a>,
}

pub(super) fn made(cells: &Lazy) -> Result<&ChunkCells, Error> {
    cells.as_ref().as_ref().map_err(Error::clone)
}

impl<'a> Reader<'a> {
    pub(super) fn of(world: &'a World) -> Result<Self, Error> {
        let (grid, cache) = world.get_resource().zip(world.get_resource()).ok_or_else(no_voxels)?;
        Ok(Self { grid, cache, archive: ArchiveView::of(world) })
    }

    pub(super) fn cells(&self, piece: Piece) -> Lazy {
        self.cache.cells(piece, self.archive)
    }

    pub(super) fn kind(&self, cell: [i64; 3]) -> Result<Kind, Error> {
        match self.grid.piece_at(Scale::Chunk, cell) {
            Some(chunk) => Ok(made(&self.cells(chunk))?.kind(self.grid.within(cell))),
            None => Ok(self.cache.source().empty()),
        }
    }

    /// The place on top of the highest cell over or under `position` that `stops`.
    pub(super) fn surface(
        &self,
        position: Position,
        stops: &dyn Fn(Kind) -> bool,
    ) -> Result<Option<(Position, Kind)>, Error> {
        let grid = self.grid;
        let [x, y, _] = self.grid.cell_at(position);
        let bounds = self.grid.bounds();
        let is_open = |low: i64, high: i64| {
            let uniform =
                self.cache.source().uniform(Span { low: [x, y, low], high: [x, y, high] });
            uniform.is_some_and(|kind| !stops(kind))
        };
        let height = grid.extent(Scale::Chunk)[2];
        let region_height = grid.extent(Scale::Region)[2];
        // From `sky` up the generator has no cell that `stops`, though an edit may have added one.
        let mut sky = bounds.high[2] + 1;
        for floor in (bounds.low[2] / height..sky / height).rev().map(|z| z * height) {
            let Some(chunk) = grid.piece_at(Scale::Chunk, [x, y, floor]) else { break };
            if floor < sky {
                let steps = [floor + height - region_height, floor];
                let is_open =
                    |low: &i64| *low >= bounds.low[2] && is_open(*low, floor + height - 1);
                sky = steps.into_iter().find(is_open).unwrap_or(sky);
            }
            if floor >= sky && self.cache.edits(chunk, self.archive).is_none() {
                continue;
            }
            let cells = self.cells(chunk);
            let cells = made(&cells)?;
            let mut column =
                (floor..floor + height).rev().map(|z| (z, cells.kind(grid.within([x, y, z]))));
            if let Some((z, kind)) = column.find(|(_, kind)| stops(*kind)) {
                return Ok(Some((Position { z: grid.corner([x, y, z + 1]).z, ..position }, kind)));
            }
        }
        Ok(None)
    }

    fn typed<C: Cell>(self) -> Result<VoxelView<'a, C>, Error> {
        if self.cache.source().cell_type() != TypeId::of::<C>() {
            return Err(Error::failure(format_args!(
                "the cells are not of type `{}`",
                type_name::<C>()
            )));
        }
        Ok(VoxelView(self, PhantomData))
    }
}

/// Reads cells with their edits, loaded or not. Outside the grid they are empty.
///
/// A chunk that is not in memory is generated on the spot. A read can fail only on edits that are
/// damaged in a store.
#[derive(Clone, Copy)]
pub struct VoxelView<'a, C = Block>(Reader<'a>, PhantomData<C>);

impl<'a, C: Cell> VoxelView<'a, C> {
    /// The voxels of a simulation's world. It fails if there are none, or if they are not `C`.
    pub fn of(world: &'a World) -> Result<Self, Error> {
        Reader::of(world)?.typed()
    }

    /// The shape of the grid.
    pub fn grid(&self) -> &'a VoxelGrid {
        self.0.grid
    }

    /// The cell that holds `position`.
    pub fn get(&self, position: Position) -> Result<C, Error> {
        self.0.kind(self.0.grid.cell_at(position)).map(Kind::cell)
    }

    /// The place on top of the highest cell over or under `position` that `stops`, and that cell.
    pub fn surface(
        &self,
        position: Position,
        stops: impl Fn(C) -> bool,
    ) -> Result<Option<(Position, C)>, Error> {
        let found = self.0.surface(position, &|kind| stops(kind.cell()))?;
        Ok(found.map(|(top, kind)| (top, kind.cell())))
    }

    /// The first cell that `stops` on the line between two places, which are at most 4,096 cells
    /// apart along each axis.
    ///
    /// The line goes through faces only, so it cannot slip between cells that share an edge. Where
    /// it meets an edge exactly, it steps along x before y, and y before z.
    pub fn cast(
        &self,
        from: Position,
        to: Position,
        stops: impl Fn(C) -> bool,
    ) -> Result<Option<Hit<C>>, Error> {
        let hit = self.0.cast(from, to, &|kind| stops(kind.cell()))?;
        Ok(hit.map(|Hit { cell, at, face, position }| Hit {
            cell: cell.cell(),
            at,
            face,
            position,
        }))
    }
}

/// A system parameter for the voxels.
#[derive(SystemParam)]
pub struct Voxels<'w> {
    grid: Option<Res<'w, VoxelGrid>>,
    cache: Option<Res<'w, ChunkCache>>,
    archive: ArchiveReader<'w>,
}

impl Voxels<'_> {
    /// A view of the voxels. It fails if there are none, or if they are not `C`.
    pub fn view<C: Cell>(&self) -> Result<VoxelView<'_, C>, Error> {
        self.reader().ok_or_else(no_voxels)?.typed()
    }

    /// Which cells are opaque, if there are voxels.
    pub fn opaque_cells(&self) -> Option<OpaqueCells<'_>> {
        self.reader().map(OpaqueCells)
    }

    fn reader(&self) -> Option<Reader<'_>> {
        Some(Reader {
            grid: self.grid.as_deref()?,
            cache: self.cache.as_deref()?,
            archive: self.archive.view(),
        })
    }
}
