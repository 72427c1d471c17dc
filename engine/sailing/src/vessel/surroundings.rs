//! The land around a vessel.

use farwater_core::math::Position;

use super::hull::{Land, Point};
use crate::Collision;
use crate::tile::{Tile, offset, tile_of};

/// A world's land relative to one anchor tile, so that hull tests can use 64-bit coordinates anywhere.
pub(super) struct Surroundings<'a> {
    world: Collision<'a>,
    anchor: Tile,
}

impl<'a> Surroundings<'a> {
    /// Anchors `world` at the tile under `position`. Also returns `position` relative to that tile.
    pub(super) fn of(world: Collision<'a>, position: Position) -> (Self, Point) {
        let within = [position.x, position.y].map(|at| at.to_bits() as u32 as i64);
        (Self { world, anchor: tile_of(position) }, within)
    }
}

impl Land for Surroundings<'_> {
    fn rows(&self, first: [i64; 2], width: usize, rows: &mut [u64]) {
        self.world.land(offset(self.anchor, first), width, rows);
    }

    fn off_deck(&self, first: [i64; 2]) -> u64 {
        !self.world.held(offset(self.anchor, first))
    }
}
