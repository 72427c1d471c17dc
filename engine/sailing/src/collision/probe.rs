//! The probes `collision` and `line`, by which a scenario's expectations ask about tiles.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::Position;
use farwater_core::sim::Id;
use serde::{Deserialize, Serialize};

use super::Collision;
use crate::{Footprint, Level, PlacedLoc};

/// The arguments of the probe `collision`: a tile of some world.
#[derive(Deserialize)]
pub(super) struct TileQuestion {
    position: Position,
    parent: Option<Id>,
    #[serde(default)]
    level: Level,
}

/// The result of the probe `collision`: the tile's flags, whether it is water, and its locs.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TileAnswer {
    flags: u32,
    water: bool,
    locs: Vec<PlacedLoc>,
}

pub(super) fn tile(asked: TileQuestion, world: &World) -> Result<TileAnswer, Error> {
    let collision = Collision::of(world, asked.parent, asked.level);
    Ok(TileAnswer {
        flags: collision.flags(asked.position),
        water: collision.is_water(asked.position),
        locs: collision.locs_at(asked.position),
    })
}

/// The arguments of the probe `line`: two tiles of one world.
#[derive(Deserialize)]
pub(super) struct LineQuestion {
    from: Position,
    to: Position,
    parent: Option<Id>,
    #[serde(default)]
    level: Level,
}

/// The result of the probe `line`: whether there is a line of sight, and a line of walk.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LineAnswer {
    sight: bool,
    walk: bool,
}

pub(super) fn line(asked: LineQuestion, world: &World) -> Result<LineAnswer, Error> {
    let collision = Collision::of(world, asked.parent, asked.level);
    let [from, to] = [asked.from, asked.to].map(|end| Footprint::new(end, [1, 1]));
    let sight = collision.has_line_of_sight(from, to);
    let walk = collision.has_line_of_walk(from, to);
    Ok(LineAnswer { sight, walk })
}
