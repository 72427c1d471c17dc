//! Chunks of tiles as a client gets them.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::{Fixed, Position};
use farwater_core::net::{
    Chunk, ChunkDistance, ChunkInView, ChunkKey, ChunkLabel, ChunkPlace, ChunkRead, ChunkRecipe,
    ChunkSource, ObjectTracker,
};
use farwater_core::sim::ArchiveView;
use farwater_core::stream::{ChunkCoord, ChunkGenerator, ChunkSettings, Detail, Observer};

use super::props::{PropTracker, most_props};
use super::view::read_edits;
use super::{Biome, TerrainView, Tile, TileMap};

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

impl TileMap {
    /// Where the tiles of a chunk lie. They are level, at a height of zero.
    pub fn place_of(&self, at: ChunkCoord) -> ChunkPlace {
        let edge = self.tile_size();
        let corner = |chunk: i128| {
            let (first, _) = self.span(chunk);
            Fixed::saturating_from_bits(first.saturating_mul(edge.to_bits()))
        };
        ChunkPlace::new(ChunkKey::Tiles(at), Position::new(corner(at.x), corner(at.y), 0), edge)
    }
}

fn tiles_per_side(map: &TileMap) -> i128 {
    map.settings.size().to_bits() / map.tile_size().to_bits()
}

/// The terrain, unless its chunks are too large to send.
fn sendable_terrain(world: &World) -> Result<TerrainView<'_>, Error> {
    let terrain = TerrainView::of(world)?;
    if tiles_per_side(terrain.map) > MAX_TILES {
        let cause = format!("a chunk of over {MAX_TILES} tiles to a side is not sent");
        return Err(Error::input(cause));
    }
    Ok(terrain)
}

/// The recipe that generates a chunk and applies `edits` to it.
fn recipe_with(edits: Vec<([i128; 2], Tile, i16)>, map: TileMap, at: ChunkCoord) -> ChunkRecipe {
    Box::new(move || {
        let mut tiles = map.generate(at);
        for (offset, kind, sample) in edits {
            tiles.edit(offset, kind, sample);
        }
        let [x, y] = tiles.first_tile();
        let [width, depth] = tiles.size().map(|tiles| tiles as u32);
        let kinds = Vec::from_iter(tiles.tiles().map(|tile| tile as u64));
        let mut chunk = Chunk::new(ChunkKey::Tiles(at), [x, y, 0], [width, depth, 1], &kinds);
        chunk.biome = Some(tiles.biome().label());
        chunk.elevations = tiles.samples().to_vec();
        Ok(chunk)
    })
}

/// The offsets of the chunks that are `radius` from a centre along one axis, and no further along the other.
fn ring(radius: i128) -> impl Iterator<Item = [i128; 2]> {
    (-radius..=radius).flat_map(move |y| {
        let step = if y.abs() == radius { 1 } else { 2 * radius as usize };
        (-radius..=radius).step_by(step).map(move |x| [x, y])
    })
}

/// Serves [`ChunkKey::Tiles`]. A cell's kind is its [`Tile`] by number, and its elevation is
/// in units of [`Noise::ONE`](crate::Noise::ONE). The objects are the props.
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
        let terrain = sendable_terrain(world)?;
        Ok(recipe_with(terrain.edits_in(at)?, terrain.map.clone(), at))
    }

    fn read_later(at: ChunkCoord, world: &World) -> Result<ChunkRead, Error> {
        let archive = ArchiveView::of(world);
        // An empty archive costs nothing to read, and only the view can read a partial one.
        if archive.is_empty() || archive.is_partial() {
            let recipe = Self::recipe(at, world)?;
            return Ok(Box::new(|| Ok(recipe)));
        }
        let map = sendable_terrain(world)?.map.clone();
        let snapshot = archive.snapshot();
        Ok(Box::new(move || {
            let (x, width) = map.span(at.x);
            let (y, height) = map.span(at.y);
            let edits = read_edits(&map, [x, y], [width, height], |key| snapshot.value(key))?;
            Ok(recipe_with(edits, map, at))
        }))
    }

    fn in_view(eye: Position, observer: &Observer, most: usize, world: &World) -> Vec<ChunkInView> {
        let side = world.get_resource().map(tiles_per_side).filter(|side| *side <= MAX_TILES);
        let Some(side) = side.map(|side| side as usize) else { return Vec::new() };
        let objects = most_props(side * side, world);
        let settings = world.resource::<ChunkSettings>();
        let own = settings.chunk_at(eye);
        let see = |[x, y]: [i128; 2]| {
            let at = ChunkCoord::new(own.x + x, own.y + y);
            let detail = settings.detail_from(eye, at)?;
            let cells = side.div_ceil(detail.stride()).pow(2);
            Some((x * x + y * y, ChunkInView::new(ChunkKey::Tiles(at), detail, cells, objects)))
        };
        let [load_radius, _] = settings.reach_of(observer);
        let mut seen = Vec::new();
        for radius in 0..=load_radius {
            let before = seen.len();
            seen.extend(ring(radius.into()).filter_map(see));
            // A ring with nothing in view is beyond `view_distance`, and so are all further ones.
            if seen.len() == before || seen.len() >= most {
                break;
            }
        }
        seen.sort_by_key(|(away_squared, _)| *away_squared);
        seen.into_iter().take(most).map(|(_, chunk)| chunk).collect()
    }

    fn list(eye: Position, observer: &Observer, most: usize, world: &World) -> Vec<ChunkPlace> {
        let place = |chunk: ChunkInView| {
            Some(world.get_resource::<TileMap>()?.place_of(Self::place_of(chunk.key)?))
        };
        Self::in_view(eye, observer, most, world).into_iter().filter_map(place).collect()
    }

    fn detail(at: ChunkCoord, eye: Position, world: &World) -> Option<Detail> {
        world.get_resource::<ChunkSettings>()?.detail_from(eye, at)
    }

    /// A chunk stays if it would be in view from up to one chunk nearer along each axis.
    fn stays_in_view(at: ChunkCoord, eye: Position, world: &World) -> bool {
        let Some(settings) = world.get_resource::<ChunkSettings>() else { return false };
        let size = settings.size().to_bits();
        let step = |from: Fixed, to: Fixed| {
            let from = from.to_bits();
            let reached = to.to_bits().clamp(from.saturating_sub(size), from.saturating_add(size));
            Fixed::saturating_from_bits(reached)
        };
        let centre = settings.centre(at);
        let nearer = Position::new(step(eye.x, centre.x), step(eye.y, centre.y), eye.z);
        settings.detail_from(nearer, at).is_some()
    }

    fn object_tracker(_: &World) -> Option<Box<dyn ObjectTracker>> {
        Some(Box::new(PropTracker::default()))
    }
}
