use farwater::prelude::*;
use farwater::stream::{ChunkState, Chunks};
use farwater::terrain::{Biome, Terrain, Tile, TileMap};

use crate::{run, start, start_with};

fn assert_chunks_agree_with_queries(world: &World, tile: i128) {
    let (map, chunks) = (world.resource::<TileMap>(), world.resource::<Chunks>());
    assert!(chunks.active() > 0);
    for (at, state) in chunks.iter() {
        let tiles = Terrain::chunk_in(world, at);
        assert_eq!(tiles.is_some(), state == ChunkState::Active);
        let Some(tiles) = tiles else { continue };
        let ([x, y], [width, _]) = (tiles.first_tile(), tiles.size());
        for (index, found) in tiles.tiles().zip(tiles.elevations()).enumerate() {
            let [x, y] = [x + (index % width) as i128, y + (index / width) as i128];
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
            "ticks = 12\nchunks = {{ size = {size}, cache = {cache}, load_ticks = 2 }}\n\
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
    let (mut tiles, mut biomes) = (Vec::new(), Vec::new());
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
