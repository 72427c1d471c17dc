use std::collections::BTreeMap;

use farwater::prelude::*;
use farwater::space::{Asleep, Teleport};
use farwater::stream::{ChunkCoord, Chunks, LoadState};
use farwater::terrain::{
    Biome, Noise, Prop, SetTile, TerrainView, Tile, TileGenerator, TileMap, use_tiles,
};

use crate::{order, run, start, start_with};

fn assert_chunks_agree_with_queries(world: &World, tile: i128) {
    let map = world.resource::<TileMap>();
    let chunks = world.resource::<Chunks>();
    assert!(chunks.active() > 0);
    for (at, state) in chunks.iter() {
        let tiles = TerrainView::of(world).unwrap().chunk(at).unwrap();
        assert_eq!(tiles.is_some(), state == LoadState::Active);
        let Some(tiles) = tiles else { continue };
        let [x, y] = tiles.first_tile();
        let [width, _] = tiles.size();
        for (index, found) in tiles.tiles().zip(tiles.elevations()).enumerate() {
            let stride = tiles.detail().stride();
            let [x, y] =
                [x + (index % width * stride) as i128, y + (index / width * stride) as i128];
            let corner =
                Position::new(crate::raw((x * tile) << 32), crate::raw((y * tile) << 32), 0);
            assert_eq!(found, (map.tile_at(corner), map.elevation_at(corner)));
        }
    }
}

#[test]
fn loaded_tiles_are_those_that_a_query_gives_warm_or_cold() {
    for (size, threads, cache) in [(128, 1, 0), (100, 2, 100)] {
        let scenario = format!(
            "ticks = 12\nchunks = {{ size = {size}, cache = {cache}, load_ticks = 2, high_detail = 150, medium_detail = 250 }}\n\
             spawn = [{{ name = 'a', position = ['-1e20', 0], velocity = [0, 150], observer = {{}} }}]\n\
             at = [{{ tick = 8, set = {{ entity = 'a', velocity = [0, -150] }} }}]"
        );
        let builder = Simulation::builder(farwater::standard).threads(threads);
        let mut world = start_with(builder, &scenario).unwrap();
        (0..3).for_each(|_| world.step().unwrap());
        let checkpoint = world.simulation().checkpoint().unwrap();
        let simulation = run(&mut world);
        assert_chunks_agree_with_queries(simulation.world(), 16);
        simulation.restore(&checkpoint).unwrap();
        assert_chunks_agree_with_queries(simulation.world(), 16);
        assert_chunks_agree_with_queries(run(&mut world).world(), 16);
    }
}

#[test]
fn every_tile_and_biome_occurs_and_tiles_follow_the_elevation() {
    let world = start("ticks = 1\nchunks = {}");
    let map = world.simulation().world().resource::<TileMap>();
    let mut tiles = Vec::new();
    let mut biomes = Vec::new();
    for place in (0..4000).map(|n| Position::new(n * 331, n * -173, 0)) {
        let expected = match map.elevation_at(place).to_f64() {
            ..-0.3 => Tile::Water,
            ..0.1 => Tile::Grass,
            ..0.4 => Tile::Dirt,
            _ => Tile::Stone,
        };
        assert_eq!(map.tile_at(place), expected);
        tiles.push(expected);
        biomes.push(map.biome_at(place));
    }
    assert!([Tile::Water, Tile::Grass, Tile::Dirt, Tile::Stone].iter().all(|t| tiles.contains(t)));
    let all = [Biome::Desert, Biome::Meadow, Biome::Forest, Biome::Mountain];
    assert!(all.iter().all(|biome| biomes.contains(biome)));
}

/// Stone squares on water.
struct Chequers;

impl TileGenerator for Chequers {
    fn version(&self) -> String {
        "chequers 1".to_owned()
    }

    fn fill(&self, [x, y]: [i128; 2], width: usize, tiles: &mut [Tile], elevations: &mut [i16]) {
        for (index, tile) in tiles.iter_mut().enumerate() {
            let is_even = (x + y + (index % width + index / width) as i128) % 2 == 0;
            *tile = if is_even { Tile::Stone } else { Tile::Water };
        }
        elevations.fill(Noise::ONE / 2);
    }

    fn biome(&self, _: [i128; 2]) -> Biome {
        Biome::Forest
    }
}

fn chequered(chunks: &str) -> Simulation {
    let builder = Simulation::builder(|game| use_tiles(game, |_| Chequers));
    let scenario = format!(
        "ticks = 2\nspawn = [{{ observer = {{}} }}]\nchunks = {{ {chunks} }}\nterrain.forest.density = 1"
    );
    let mut playback = start_with(builder, &scenario).unwrap();
    run(&mut playback);
    playback.into_simulation()
}

fn tiles(simulation: &Simulation, x: i128, y: i128) -> Vec<Tile> {
    let chunk = TerrainView::of(simulation.world()).unwrap().chunk(ChunkCoord::new(x, y));
    chunk.unwrap().unwrap().tiles().collect()
}

fn jump(simulation: &mut Simulation, x: i64) {
    simulation.send(&Teleport::new(Id::nth(1), Position::new(x, 0, 0))).unwrap();
    (0..2).for_each(|_| simulation.step().unwrap());
}

#[test]
fn a_game_s_own_generator_fills_the_chunks_and_takes_edits() {
    use Tile::{Dirt, Stone, Water};
    // The tile from 16 to 32 lies in two chunks.
    let mut simulation = chequered("size = 24, load_radius = 1");
    assert_eq!(tiles(&simulation, -1, 0), [Stone, Water, Water, Stone]);
    simulation.send(&SetTile::new(Position::new(30, 1, 0), Dirt)).unwrap();
    for x in [0, 9000, 0] {
        jump(&mut simulation, x);
    }
    assert_eq!(tiles(&simulation, 0, 0), [Stone, Dirt, Water, Stone]);
    assert_eq!(tiles(&simulation, 1, 0), [Dirt, Stone, Stone, Water]);
    let ground =
        TerrainView::of(simulation.world()).unwrap().ground(Position::new(16, 0, 0)).unwrap();
    assert_eq!((ground.kind, ground.elevation, ground.biome), (Dirt, Fixed::HALF, Biome::Forest));
}

#[test]
fn an_edit_that_is_undone_leaves_nothing_stored() {
    let [mut edited, mut plain] = [(); 2].map(|()| chequered(""));
    for (kind, is_same) in [(Tile::Grass, false), (Tile::Stone, true)] {
        edited.send(&SetTile::new(Position::ZERO, kind)).unwrap();
        [&mut edited, &mut plain].into_iter().for_each(|simulation| simulation.step().unwrap());
        assert_eq!(edited.hash() == plain.hash(), is_same);
    }
}

#[test]
fn lower_levels_of_detail_hold_less() {
    let simulation = chequered("load_radius = 4");
    assert_eq!([0, 2, 4].map(|x| tiles(&simulation, x, 0).len()), [32 * 32, 16 * 16, 8 * 8]);
    let bytes = |simulation: &Simulation| {
        simulation
            .report()
            .figures()
            .iter()
            .find(|(name, _)| *name == "peak loaded bytes")
            .unwrap()
            .1
    };
    assert!(2 * bytes(&simulation) < bytes(&chequered("load_radius = 4, high_detail = 9000")));
}

fn props(simulation: &Simulation) -> BTreeMap<Id, (String, Position)> {
    let read =
        |id| Some((id, (simulation.get::<Prop>(id)?.kind.to_string(), *simulation.get(id)?)));
    simulation.ids().all().into_iter().filter_map(read).collect()
}

#[test]
fn props_sleep_on_land_and_keep_what_was_done_to_them() {
    let mut simulation = chequered("size = 128, load_radius = 0, props = true");
    let mut expected = props(&simulation);
    // Half of the 64 tries fall on land.
    assert!((20..44).contains(&expected.len()));
    for (id, (kind, position)) in &expected {
        assert!(
            simulation.get::<Asleep>(*id).is_some()
                && ["spruce", "oak", "rocks"].contains(&&**kind)
        );
        assert_eq!(simulation.world().resource::<TileMap>().tile_at(*position), Tile::Stone);
    }
    let [felled, changed, moved, taken] = std::array::from_fn(|n| *expected.keys().nth(n).unwrap());
    order(&mut simulation, "despawn", &format!("{{ entity = '{felled}' }}"));
    order(&mut simulation, "set", &format!("{{ entity = '{changed}', prop.kind = 'stump' }}"));
    expected.remove(&felled);
    expected.get_mut(&changed).unwrap().0 = "stump".to_owned();
    for (id, position) in [(moved, Position::new(1, 2, 3)), (taken, Position::new(-700, 0, 0))] {
        simulation.send(&Teleport::new(id, position)).unwrap();
        expected.get_mut(&id).unwrap().1 = position;
    }
    for _ in 0..2 {
        jump(&mut simulation, 9000);
        assert_eq!(
            Vec::from_iter(props(&simulation).into_keys().filter(|id| expected.contains_key(id))),
            [taken]
        );
        jump(&mut simulation, 0);
        assert_eq!(props(&simulation), expected);
    }
}

/// The threads on which a [`Watched`] generator has been asked for a single tile.
static SAMPLERS: std::sync::Mutex<Vec<std::thread::ThreadId>> = std::sync::Mutex::new(Vec::new());

/// A forest that notes where its props are generated, as each one samples the tile under it.
struct Watched;

impl TileGenerator for Watched {
    fn version(&self) -> String {
        "watched".into()
    }

    fn fill(&self, _: [i128; 2], _: usize, tiles: &mut [Tile], _: &mut [i16]) {
        if tiles.len() == 1 {
            SAMPLERS.lock().unwrap().push(std::thread::current().id());
        }
        tiles.fill(Tile::Grass);
    }

    fn biome(&self, _: [i128; 2]) -> Biome {
        Biome::Forest
    }
}

#[test]
fn props_grow_on_workers_and_a_restore_during_the_load_changes_nothing() {
    let game = |game: &mut Game| use_tiles(game.add(farwater::standard), |_| Watched);
    let scenario = "ticks = 3\nchunks = { load_radius = 0, load_ticks = 2, props = true }\n\
                    spawn = [{ observer = {} }]";
    let mut world = start_with(Simulation::builder(game).threads(2), scenario).unwrap();
    let simulation = world.simulation_mut();
    simulation.step().unwrap();
    let loading = simulation.checkpoint().unwrap();
    simulation.step().unwrap();
    while !simulation.is_ready() {
        std::thread::yield_now();
    }
    simulation.step().unwrap();
    let samplers = SAMPLERS.lock().unwrap().clone();
    assert!(!samplers.is_empty() && !samplers.contains(&std::thread::current().id()));
    assert_eq!(props(simulation).len(), samplers.len());
    assert!(simulation.report().figures().contains(&("stalls", 0)));

    let hash = simulation.hash();
    simulation.restore(&loading).unwrap();
    (0..2).for_each(|_| simulation.step().unwrap());
    assert_eq!(simulation.hash(), hash);
}

#[test]
fn the_summary_counts_what_streaming_is_tuned_by() {
    let mut simulation = chequered("load_radius = 0, unload_radius = 0, load_ticks = 1, cache = 1");
    for x in [600, 0, 9000, 600] {
        jump(&mut simulation, x);
    }
    let figures = simulation.report().figures();
    for figure in [
        ("loads", 5),
        ("reloads", 2),
        ("cache hits", 1),
        ("peak loaded", 1),
        ("ticks on unloaded ground", 5),
    ] {
        assert!(figures.contains(&figure), "{figure:?} in {figures:?}");
    }
}
