//! A loc as a plain value, with its position.

use farwater_core::math::Position;
use serde::{Deserialize, Serialize};

use crate::loc_shape::LocShape;
use crate::tile::{Tile, corner_of, offset, tile_of};
use crate::{Footprint, Level, Side};

/// An object or a wall, and where it stands. It is a value and no entity.
///
/// The [map](crate::StaticMap::add_loc) holds its locs in this form, once for all worlds.
/// [`Collision::locs_at`](crate::Collision::locs_at) gives any loc in it, a [`Loc`](crate::Loc) too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlacedLoc {
    /// Its south-west tile.
    pub position: Position,
    /// The game's number for what it is.
    pub kind: u32,
    /// Where it stands.
    pub level: Level,
    /// For a wall, the side of its tile.
    pub side: Option<Side>,
    /// For an object, its tiles east and north, each from 1 to 64. A wall has `[1, 1]`.
    pub size: [u8; 2],
    /// Whether it stops actors.
    pub solid: bool,
    /// Whether it stops sight and projectiles.
    pub blocks_sight: bool,
}

impl PlacedLoc {
    /// A solid object of one tile on level 0.
    pub fn new(position: Position, kind: u32) -> Self {
        Self {
            position,
            kind,
            level: Level::GROUND,
            side: None,
            size: [1, 1],
            solid: true,
            blocks_sight: true,
        }
    }

    pub(crate) fn shape(&self) -> LocShape {
        LocShape {
            footprint: Footprint::new(self.position, self.size),
            side: self.side,
            solid: self.solid,
            blocks_sight: self.blocks_sight,
        }
    }

    /// Returns this loc in the coordinates of a world whose tile (0, 0) is the map's tile `origin`.
    pub(crate) fn seen_from(self, origin: Tile) -> Self {
        let tile = offset(tile_of(self.position), origin.map(|at| -at));
        Self { position: corner_of(tile, self.position.z), ..self }
    }
}
