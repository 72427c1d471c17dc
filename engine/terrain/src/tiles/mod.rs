//! Flat terrain of square tiles, with edits and props.

mod chunk_source;
mod edit_loader;
mod edits;
mod generator;
mod land_mask;
mod map;
mod props;
mod settings;
mod tiling;
mod view;

use std::sync::Arc;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::math::Vector;
use farwater_core::sim::{Clock, CompatibilityKeys, Game, Report, Seed};
use farwater_core::stream::{ChunkContents, ChunkSettings};

pub use self::edits::SetTile;
pub use self::generator::{Biome, Tile, TileGenerator};
use self::generator::{Chosen, Standard};
pub use self::map::{ChunkTiles, TileMap};
pub use self::props::Prop;
use self::settings::TerrainSettings;
use self::tiling::Tiling;
pub use self::view::{Ground, Terrain, TerrainView};

/// The feature that fills streamed chunks with tiles and props.
pub fn feature(game: &mut Game) {
    game.add(farwater_core::stream::feature).library(|game| {
        game.add(ChunkContents::<TileMap>::feature).on_start(lay_tiles);
        game.cache_component::<TileMap>().extend_section("chunks", tiling::load);
        game.cache::<TerrainSettings>().section("terrain", settings::load);
        game.add(edits::feature).add(props::feature).serve_chunks::<chunk_source::TileChunks>();
        game.on_shift(move_by).shift_grain(|world| world.get_resource().map(TileMap::tile_size));
    });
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
    (chunks, tiling): (If<Res<ChunkSettings>>, If<Res<Tiling>>),
    terrain: Res<TerrainSettings>,
    (chosen, clock): (Option<Res<Chosen>>, Res<Clock>),
    mut report: ResMut<Report>,
    mut keys: ResMut<CompatibilityKeys>,
    mut commands: Commands,
) -> Result {
    let generator = match chosen {
        Some(chosen) => chosen.0.clone(),
        None => Arc::new(Standard::new(clock.seed(), &terrain)?),
    };
    keys.insert("tile generator", generator.version());
    keys.insert("`chunks.size`", chunks.size());
    keys.insert("`chunks.tile`", tiling.tile_size);
    keys.insert("`chunks.props`", tiling.has_props);
    for (key, value) in Value::of(&*terrain)?.fields()? {
        keys.insert(format!("`terrain.{key}`"), value);
    }
    let map = TileMap::new(generator, &chunks, **tiling);
    commands.insert_resource(ChunkContents::new(map.clone(), &chunks));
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
    for figure in figures {
        report.add(figure, 0);
    }
    Ok(())
}

/// Moves the terrain by `shift`, a whole number of tiles and of chunks. A restore must follow.
fn move_by(world: &mut World, shift: Vector) -> Result<(), Error> {
    if let Some(map) = world.get_resource::<TileMap>().map(|map| map.moved_by(shift)) {
        world.insert_resource(ChunkContents::new(map.clone(), world.resource()));
        world.insert_resource(map);
    }
    Ok(())
}
