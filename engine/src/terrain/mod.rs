//! Terrain, and the integer noise that it is made from.

mod noise;
mod tiles;

pub use noise::{InstructionSet, Noise, NoiseError};
pub use tiles::{Biome, ChunkTiles, Terrain, Tile, TileMap};

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::math::{Fixed, Position, Vector};
use crate::sim::{Clock, Game, Report};
use crate::stream::{ChunkSettings, Generated};

/// The feature that fills streamed chunks with tiles.
pub fn feature(game: &mut Game) {
    game.add(crate::stream::feature).add(Generated::<TileMap>::feature).on_start(lay_tiles);
    game.probe("tile", |position: Position, world| {
        let map = world.get_resource::<TileMap>();
        let map = map.ok_or_else(|| Error::input("there are no tiles without `[chunks]`"))?;
        let (elevation, biome) = (map.elevation_at(position), map.biome_at(position));
        Ok(TileReading { kind: map.tile_at(position), elevation, biome })
    });
}

#[derive(Clone, Serialize, Deserialize)]
struct TileReading {
    kind: Tile,
    elevation: Fixed,
    biome: Biome,
}

fn lay_tiles(
    settings: Option<Res<ChunkSettings>>,
    clock: Res<Clock>,
    mut report: ResMut<Report>,
    mut commands: Commands,
) -> Result {
    if let Some(settings) = settings {
        let map = TileMap::new(clock.seed(), &settings)?;
        commands.insert_resource(Generated::new(map.clone(), &settings));
        commands.insert_resource(map);
        for figure in ["loads", "stalls", "peak loaded"] {
            report.add(figure, 0);
        }
    }
    Ok(())
}

/// Moves the terrain by `shift`, a whole number of tiles and of chunks. A restore must follow.
pub(crate) fn move_by(world: &mut World, shift: Vector) {
    if let Some(map) = world.get_resource::<TileMap>().map(|map| map.moved_by(shift)) {
        world.insert_resource(Generated::new(map.clone(), world.resource()));
        world.insert_resource(map);
    }
}
