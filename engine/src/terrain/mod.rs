//! Tiles, the planet, and the integer noise that they are made from.

mod dry;
mod edits;
mod generator;
mod map;
mod noise;
mod planet;
mod props;
mod settings;
mod view;

pub use edits::SetTile;
pub use generator::{Biome, Tile, TileGenerator};
pub use map::{ChunkTiles, TileMap};
#[doc(hidden)]
pub use noise::InstructionSet;
pub use noise::Noise;
pub use planet::{Climate, Planet, PlanetBiome};
pub use props::Prop;
pub use view::{Ground, Terrain, TerrainView};

pub(crate) use planet::{Column, Extent, PlanetSettings};

use std::sync::Arc;

use bevy_ecs::prelude::*;

use self::generator::{Chosen, Standard};
use self::settings::TerrainSettings;
use crate::format::Value;
use crate::math::Vector;
use crate::sim::{Clock, Game, Report, Seed, Stamps};
use crate::stream::{ChunkSettings, Generated};

/// The feature that fills streamed chunks with tiles and props.
pub fn feature(game: &mut Game) {
    game.add(crate::stream::feature).add(Generated::<TileMap>::feature).on_start(lay_tiles);
    game.cache::<TerrainSettings>().section("terrain", settings::load);
    game.add(edits::feature).add(props::feature);
}

/// Gives `game` tiles of its own, from the generator that `make` returns for the world's seed.
pub fn use_tiles<G: TileGenerator>(
    game: &mut Game,
    make: impl Fn(Seed) -> G + Send + Sync + 'static,
) {
    game.add(feature).on_setup(move |setup| {
        let generator = Arc::new(make(setup.clock().seed()));
        setup.insert_resource(Chosen(generator));
        Ok(())
    });
}

fn lay_tiles(
    (chunks, terrain): (If<Res<ChunkSettings>>, Res<TerrainSettings>),
    (chosen, clock): (Option<Res<Chosen>>, Res<Clock>),
    (mut report, mut stamps): (ResMut<Report>, ResMut<Stamps>),
    mut commands: Commands,
) -> Result {
    let generator = match chosen {
        Some(chosen) => chosen.0.clone(),
        None => Arc::new(Standard::new(clock.seed(), &terrain)?),
    };
    let stamped = [
        ("tile generator", generator.version()),
        ("`chunks.size`", chunks.size().to_string()),
        ("`chunks.tile`", chunks.tile_size().to_string()),
        ("`chunks.props`", chunks.has_props.to_string()),
    ];
    stamps.0.extend(stamped.map(|(what, value)| (what.to_owned(), value)));
    for (key, value) in Value::of(&*terrain)?.fields()? {
        stamps.0.insert(format!("`terrain.{key}`"), value.to_string());
    }
    let map = TileMap::new(generator, &chunks);
    commands.insert_resource(Generated::new(map.clone(), &chunks));
    commands.insert_resource(map);
    let figures = [
        "loads",
        "cache hits",
        "reloads",
        "stalls",
        "peak loaded",
        "peak loaded bytes",
        "ticks on unloaded ground",
    ];
    figures.into_iter().for_each(|figure| report.add(figure, 0));
    Ok(())
}

/// Moves the terrain by `shift`, a whole number of tiles and of chunks. A restore must follow.
pub(crate) fn move_by(world: &mut World, shift: Vector) {
    if let Some(map) = world.get_resource::<TileMap>().map(|map| map.moved_by(shift)) {
        world.insert_resource(Generated::new(map.clone(), world.resource()));
        world.insert_resource(map);
    }
}
