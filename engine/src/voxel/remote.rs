//! Chunks as a client gets them.

use bevy_ecs::prelude::*;

use super::edit::key;
use super::settings::Settings;
use super::view::{Reader, made};
use super::{Piece, Scale, VoxelGrid};
use crate::Error;
use crate::math::Position;
use crate::sim::Touched;
use crate::stream::Observer;

/// How far an observer wants chunks, and how far it keeps them.
pub(crate) fn reach_of(world: &World, observer: &Observer) -> [u32; 2] {
    world.resource::<Settings>().radii(observer, Scale::Chunk)
}

/// How many chunks lie between `eye` and the chunk `at`, along the axis with the most.
pub(crate) fn chunks_away(world: &World, eye: Position, at: [i64; 3]) -> Result<u64, Error> {
    let grid = Reader::of(world)?.grid;
    let is_near = at.iter().all(|at| at.unsigned_abs() < VoxelGrid::FAR.unsigned_abs());
    if !is_near || grid.piece(Scale::Chunk, at).is_none_or(|piece| piece.at != at) {
        return Err(Error::input("it is outside the grid"));
    }
    let own = grid.numbers(Scale::Chunk, grid.cell_at(eye));
    let [x, y, z] = [0, 1, 2].map(|axis| at[axis].abs_diff(own[axis]));
    let round = (grid.size()[0] / grid.chunk).unsigned_abs();
    Ok(if grid.wraps() { x.min(round.abs_diff(x)) } else { x }.max(y).max(z))
}

pub(crate) fn is_touched(at: [i64; 3], touched: &Touched) -> bool {
    touched.0.contains(&key(Piece { scale: Scale::Chunk, at }))
}

/// A chunk's edge, and what gives the bits of its cells as they are now, on any thread.
pub(crate) fn recipe(
    world: &World,
    at: [i64; 3],
) -> Result<(usize, impl FnOnce() -> Result<Vec<u64>, Error> + Send + use<>), Error> {
    let reader = Reader::of(world)?;
    let (edge, cells) =
        (reader.grid.chunk as usize, reader.cells(Piece { scale: Scale::Chunk, at }));
    let make = move || {
        let cells = made(&cells)?;
        let each =
            |index| cells.kind([index % edge, index / edge % edge, index / edge / edge]).bits;
        Ok(match cells.only() {
            Some(kind) => vec![kind.bits; edge.pow(3)],
            None => (0..edge.pow(3)).map(each).collect(),
        })
    };
    Ok((edge, make))
}
