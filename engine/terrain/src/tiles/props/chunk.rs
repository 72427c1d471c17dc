//! One chunk's props as they are generated and stored. None of this needs the world.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::math::{Fixed, Position, Rng, Vector};
use farwater_core::sim::{Clock, DecodedEntities, Id};
use farwater_core::space::EntityUnpacker;
use farwater_core::stream::{ChunkCoord, Shard};

use super::Prop;
use crate::tiles::settings::TerrainSettings;
use crate::{Tile, TileMap};

const MAX_PER_CHUNK: i128 = 4096;

/// About how many props grow in a chunk of the densest biome that has this many tiles.
pub(in crate::tiles) fn most_props(tiles: usize, world: &World) -> usize {
    if world.get_resource::<TileMap>().is_none_or(|map| !map.tiling.has_props) {
        return 0;
    }
    let density = world.resource::<TerrainSettings>().greatest_density();
    let expected = density.mul_ratio(tiles as i128, 1).unwrap_or_default();
    expected.floor().min(MAX_PER_CHUNK) as usize
}

/// A prop as it was generated.
pub(super) struct Grown {
    /// Its place in the order in which its chunk's props are generated.
    pub(super) number: u16,
    pub(super) id: Id,
    pub(super) prop: Prop,
    pub(super) position: Position,
}

/// What is stored for a chunk.
#[derive(Default)]
pub(super) struct Stored {
    /// The numbers of the props that differ from what was generated, in order.
    changed: Vec<u16>,
    /// The entities of those that were archived with the chunk.
    pub(super) put_away: Option<DecodedEntities>,
}

impl Stored {
    /// Whether a prop is still as it was generated.
    pub(super) fn is_untouched(&self, grown: &Grown) -> bool {
        self.changed.binary_search(&grown.number).is_err()
    }
}

/// Generates the props of any chunk, on any thread.
pub(super) struct PropGenerator {
    map: TileMap,
    settings: TerrainSettings,
    /// Derived from the world's seed.
    key: u64,
}

/// Where one chunk's props are, in the world and in the archive.
pub(super) struct PropChunk {
    pub(super) at: ChunkCoord,
    pub(super) key: String,
    /// The chunk's corner, at the generator's height of zero.
    pub(super) corner: Position,
}

impl PropChunk {
    fn new(map: &TileMap, at: ChunkCoord) -> Self {
        let [x, y] = map.own_chunk(at);
        let corner = Position { z: map.sea_level, ..map.settings.corner(at) };
        Self { at, key: format!("farwater/props/{x},{y}"), corner }
    }

    /// `None` in a world without props, and for a chunk that another area of a cluster owns.
    pub(super) fn of(world: &World, at: ChunkCoord) -> Option<Self> {
        let map = world.get_resource::<TileMap>().filter(|map| map.tiling.has_props)?;
        Some(Self::new(map, at)).filter(|chunk| world.resource::<Shard>().owns(chunk.corner))
    }

    /// Decodes what the archive has under the chunk's key.
    pub(super) fn decode(
        &self,
        stored: Option<Value>,
        unpacker: &EntityUnpacker,
    ) -> Result<Stored, Error> {
        let Some(stored) = stored else { return Ok(Stored::default()) };
        let changed = stored.get("changed").unwrap_or(&Value::Null).decode()?;
        let put_away = stored.get("put_away").map(|packed| unpacker.unpack(packed, self.corner));
        Ok(Stored { changed, put_away: put_away.transpose()? })
    }
}

impl PropGenerator {
    /// `None` in a world without props.
    pub(super) fn of(world: &World) -> Option<Self> {
        let map = world.get_resource::<TileMap>().filter(|map| map.tiling.has_props)?;
        Some(Self {
            map: map.clone(),
            settings: world.resource::<TerrainSettings>().clone(),
            key: world.resource::<Clock>().seed().derive("props"),
        })
    }

    pub(super) fn chunk(&self, at: ChunkCoord) -> PropChunk {
        PropChunk::new(&self.map, at)
    }

    pub(super) fn grow(&self, chunk: &PropChunk) -> Vec<Grown> {
        let map = &self.map;
        let (density, kinds) = self.settings.props(map.biome_of(chunk.at));
        let place = Id::of(format!("{}/{}", chunk.key, self.key));
        let mut rng = Rng::from_key(place.to_bits());
        let size = map.settings.size();
        let tile = map.tile_size();
        let expected = density.mul_div(size, tile).and_then(|row| row.mul_div(size, tile));
        let count = (expected.unwrap_or_default() + rng.unit()).floor().min(MAX_PER_CHUNK) as u16;
        let grow = |number: u16| {
            let mut along = || (size * rng.unit()).min(size - Fixed::STEP);
            let position = chunk.corner.checked_add(Vector::new(along(), along(), 0));
            let prop = Prop { kind: Arc::clone(rng.pick(&kinds)?) };
            let position = position.filter(|at| {
                map.settings.chunk_at(*at) == chunk.at && map.tile_at(*at) != Tile::Water
            })?;
            let id = Id::of([place.to_bits(), number.into()].map(u128::to_le_bytes).as_flattened());
            Some(Grown { number, id, prop, position })
        };
        (0..count).filter_map(grow).collect()
    }
}
