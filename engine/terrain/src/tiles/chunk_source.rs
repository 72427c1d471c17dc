//! Chunks of tiles as a client gets them.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::Position;
use farwater_core::net::{Chunk, ChunkDistance, ChunkKey, ChunkLabel, ChunkRecipe, ChunkSource};
use farwater_core::stream::{ChunkCoord, ChunkSettings, Observer};

use super::{Biome, TerrainView};

/// The most tiles along the side of a chunk that is sent.
const MAX_TILES: i128 = 512;
/// Each biome with its name, in the order of the variants.
const BIOMES: [(Biome, &str); 4] = [
    (Biome::Desert, "desert"),
    (Biome::Meadow, "meadow"),
    (Biome::Forest, "forest"),
    (Biome::Mountain, "mountain"),
];

impl Biome {
    /// The biome of a chunk of tiles that a client has been sent.
    pub fn of(chunk: &Chunk) -> Option<Self> {
        let label = chunk.biome.as_ref()?;
        BIOMES.into_iter().map(|(biome, _)| biome).find(|biome| label.matches(&biome.label()))
    }

    fn label(self) -> ChunkLabel {
        ChunkLabel::new(self as u32, BIOMES[self as usize].1)
    }
}

/// Serves [`ChunkKey::Tiles`]. A cell's kind is its [`Tile`](super::Tile) by number, and its elevation is
/// in units of [`Noise::ONE`](crate::Noise::ONE).
pub(super) struct TileChunks;

impl ChunkSource for TileChunks {
    type Place = ChunkCoord;

    fn place_of(key: ChunkKey) -> Option<ChunkCoord> {
        if let ChunkKey::Tiles(at) = key { Some(at) } else { None }
    }

    fn distance(
        at: ChunkCoord,
        eye: Position,
        observer: &Observer,
        world: &World,
    ) -> Result<ChunkDistance, Error> {
        let settings = world.get_resource::<ChunkSettings>();
        let settings = settings.ok_or_else(|| Error::input("this world has no tiles"))?;
        let own = settings.chunk_at(eye);
        let away = at.x.abs_diff(own.x).max(at.y.abs_diff(own.y));
        Ok(ChunkDistance::new(away, settings.reach_of(observer)))
    }

    fn is_edited(at: ChunkCoord, world: &World) -> bool {
        TerrainView::if_any(world).is_some_and(|terrain| terrain.is_edited(at))
    }

    fn recipe(at: ChunkCoord, world: &World) -> Result<ChunkRecipe, Error> {
        let terrain = TerrainView::of(world)?;
        if terrain.map.settings.size().to_bits() / terrain.map.tile_size().to_bits() > MAX_TILES {
            let cause = format!("a chunk of over {MAX_TILES} tiles to a side is not sent");
            return Err(Error::input(cause));
        }
        let make = terrain.recipe(at)?;
        Ok(Box::new(move || {
            let tiles = make();
            let [x, y] = tiles.first_tile();
            let [width, depth] = tiles.size().map(|tiles| tiles as u32);
            let kinds = Vec::from_iter(tiles.tiles().map(|tile| tile as u64));
            let mut chunk = Chunk::new(ChunkKey::Tiles(at), [x, y, 0], [width, depth, 1], &kinds);
            chunk.biome = Some(tiles.biome().label());
            chunk.elevations = tiles.samples().to_vec();
            Ok(chunk)
        }))
    }
}
