//! Tiles that have been changed. They are state whether their chunk is loaded or not.

use std::borrow::Cow;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use serde::{Deserialize, Serialize};

use super::generator::{to_fixed, to_sample};
use super::{Biome, ChunkTiles, Tile, TileMap};
use crate::Error;
use crate::format::Value;
use crate::math::{Fixed, Position};
use crate::sim::{Blobs, Files, Game, Refusal, Sent, Touched};
use crate::stream::{ChunkChecks, ChunkCoord, Chunks, Generated, Generator, LoadState, Sight};

const KINDS: [Tile; 4] = [Tile::Water, Tile::Grass, Tile::Dirt, Tile::Stone];

/// The command `set_tile`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SetTile {
    /// Any place on the tile.
    pub position: Position,
    /// What it becomes.
    pub kind: Tile,
    /// Its new elevation, from −1 to 1. Without one it keeps what it has.
    pub elevation: Option<Fixed>,
}

impl SetTile {
    /// Makes the tile under `position` a `kind`.
    pub fn new(position: Position, kind: Tile) -> Self {
        Self { position, kind, elevation: None }
    }
}

/// One tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ground {
    /// What covers it.
    pub kind: Tile,
    /// Nearly always from −1 to 1.
    pub elevation: Fixed,
    /// That of its chunk.
    pub biome: Biome,
}

/// Its place in its block, its kind and its elevation. Five bytes in a blob.
type Edit = ([u8; 2], Tile, i16);

fn key([x, y]: [i128; 2]) -> String {
    format!("farwater/tiles/{x},{y}")
}

impl TileMap {
    /// The edge, in tiles, of the squares by which edits are kept. Where it can, it divides a
    /// chunk's, so that damage to one square fails one chunk.
    fn block_edge(&self) -> i128 {
        let tiles = (self.settings.size().to_bits() / self.settings.tile().to_bits()).max(1) as u32;
        let divisor =
            (tiles.min(16)..=tiles.min(64)).rev().find(|edge| tiles.is_multiple_of(*edge));
        divisor.unwrap_or(32).into()
    }

    /// The block of a tile, and its place in that.
    fn split(&self, tile: [i128; 2]) -> ([i128; 2], [u8; 2]) {
        let (tile, edge) = (self.own_tile(tile), self.block_edge());
        (tile.map(|at| at.div_euclid(edge)), tile.map(|at| at.rem_euclid(edge) as u8))
    }
}

/// Reads the terrain with its edits. A read can fail only on a blob that is damaged in a store.
#[derive(Clone, Copy)]
pub struct TerrainView<'a> {
    pub(super) map: &'a TileMap,
    generated: &'a Generated<TileMap>,
    chunks: &'a Chunks,
    sight: &'a Sight,
    blobs: &'a Blobs,
    files: &'a Files,
}

impl<'a> TerrainView<'a> {
    /// The terrain of a simulation's world. It fails without the section `chunks`.
    pub fn of(world: &'a World) -> Result<Self, Error> {
        Self::if_any(world).ok_or_else(no_tiles)
    }

    pub(crate) fn if_any(world: &'a World) -> Option<Self> {
        let (map, blobs, files) = (world.get_resource()?, world.resource(), world.resource());
        let (generated, chunks, sight) = (world.resource(), world.resource(), world.resource());
        Some(Self { map, generated, chunks, sight, blobs, files })
    }

    fn block(&self, block: [i128; 2]) -> Result<Vec<Edit>, Error> {
        let Some(stored) = self.blobs.get(&key(block), self.files)? else { return Ok(Vec::new()) };
        let read = |&[x, y, kind, low, high]: &[u8; 5]| {
            Some(([x, y], *KINDS.get(usize::from(kind))?, i16::from_le_bytes([low, high])))
        };
        let edits = match &stored {
            Value::Bytes(bytes) if bytes.len().is_multiple_of(5) => {
                bytes.as_chunks().0.iter().map(read).collect()
            }
            _ => None,
        };
        edits.ok_or_else(|| stored.mismatch("edited tiles"))
    }

    /// The tile under `position`, loaded or not.
    pub fn ground(&self, position: Position) -> Result<Ground, Error> {
        let (block, place) = self.map.split(self.map.tile_number(position));
        let edit = self.block(block)?.into_iter().find(|edit| edit.0 == place);
        let (kind, sample) =
            edit.map_or_else(|| self.map.sample(position), |edit| (edit.1, edit.2));
        Ok(Ground { kind, elevation: to_fixed(sample), biome: self.map.biome_at(position) })
    }

    fn edits_in(&self, at: ChunkCoord) -> Result<Vec<([i128; 2], Tile, i16)>, Error> {
        let ((x, width), (y, height)) = (self.map.span(at.x), self.map.span(at.y));
        self.edits_within([x, y], [width, height])
    }

    /// The blocks that a rectangle overlaps, each with the offset of its first tile from the
    /// rectangle's.
    fn blocks_within(
        &self,
        first_tile: [i128; 2],
        [width, height]: [usize; 2],
    ) -> impl Iterator<Item = ([i128; 2], [i128; 2])> {
        let (edge, (first, within)) = (self.map.block_edge(), self.map.split(first_tile));
        let blocks = move |axis: usize, tiles: usize| {
            0..=(i128::from(within[axis]) + tiles as i128 - 1) / edge
        };
        blocks(1, height).flat_map(move |y| blocks(0, width).map(move |x| [x, y])).map(move |by| {
            ([0, 1].map(|a| first[a] + by[a]), [0, 1].map(|a| by[a] * edge - i128::from(within[a])))
        })
    }

    /// The edits in the blocks that a rectangle overlaps, each with its offset from the first tile.
    pub(super) fn edits_within(
        &self,
        first_tile: [i128; 2],
        size: [usize; 2],
    ) -> Result<Vec<([i128; 2], Tile, i16)>, Error> {
        let mut edits = Vec::new();
        if self.blobs.is_empty() {
            return Ok(edits);
        }
        for (block, corner) in self.blocks_within(first_tile, size) {
            let offset = |place: [u8; 2]| [0, 1].map(|axis| corner[axis] + i128::from(place[axis]));
            let found = self.block(block)?.into_iter();
            edits.extend(found.map(|(place, kind, sample)| (offset(place), kind, sample)));
        }
        Ok(edits)
    }

    /// Whether an edit in or near a chunk is among those `touched`.
    pub(crate) fn is_touched(&self, at: ChunkCoord, touched: &Touched) -> bool {
        let ((x, width), (y, height)) = (self.map.span(at.x), self.map.span(at.y));
        let mut blocks = self.blocks_within([x, y], [width, height]);
        blocks.any(|(block, _)| touched.0.contains(&key(block)))
    }

    /// Makes every tile of a chunk, loaded or not, as it is now. That can be done on any thread.
    pub(crate) fn recipe(
        &self,
        at: ChunkCoord,
    ) -> Result<impl FnOnce() -> ChunkTiles + Send + use<>, Error> {
        let (map, edits) = (self.map.clone(), self.edits_in(at)?);
        Ok(move || {
            let mut tiles = map.generate(at);
            edits.into_iter().for_each(|(offset, kind, sample)| tiles.edit(offset, kind, sample));
            tiles
        })
    }

    /// The tiles of a chunk at its level of detail, if it is active.
    pub fn chunk(&self, at: ChunkCoord) -> Result<Option<Cow<'a, ChunkTiles>>, Error> {
        if !self.chunks.state(at).is_loaded() {
            return Ok(None);
        }
        let mut tiles = self.generated.get(at, self.sight.detail(at));
        for (offset, kind, sample) in self.edits_in(at)? {
            tiles.to_mut().edit(offset, kind, sample);
        }
        Ok(Some(tiles))
    }
}

fn no_tiles() -> Error {
    Error::input("there are no tiles without `[chunks]`")
}

/// A system parameter for the terrain with its edits.
#[derive(SystemParam)]
pub struct Terrain<'w> {
    map: Option<Res<'w, TileMap>>,
    generated: Option<Res<'w, Generated<TileMap>>>,
    chunks: Res<'w, Chunks>,
    sight: Res<'w, Sight>,
    blobs: Res<'w, Blobs>,
    files: Res<'w, Files>,
}

impl Terrain<'_> {
    /// It fails without the section `chunks`.
    pub fn view(&self) -> Result<TerrainView<'_>, Error> {
        self.view_if_any().ok_or_else(no_tiles)
    }

    pub(crate) fn view_if_any(&self) -> Option<TerrainView<'_>> {
        let Self { chunks, sight, blobs, files, .. } = self;
        let (map, generated) = self.map.as_deref().zip(self.generated.as_deref())?;
        Some(TerrainView { map, generated, chunks, sight, blobs, files })
    }
}

pub(super) fn feature(game: &mut Game) {
    game.command("set_tile", set_tile).echo::<SetTile>().validate(|edit: &SetTile, _| {
        if edit.elevation.is_some_and(|elevation| elevation.abs() > Fixed::ONE) {
            return Err(Error::input("this must be from -1 to 1").under("elevation"));
        }
        Ok(())
    });
    game.probe("tile", |position: Position, world| TerrainView::of(world)?.ground(position));
    game.on_setup(|setup| {
        let check = |world: &World, at| TerrainView::of(world)?.edits_in(at).map(drop);
        setup.world_mut().resource_mut::<ChunkChecks>().0.push(check);
        Ok(())
    });
}

fn set_tile(In(sent): In<Sent<SetTile>>, world: &mut World) -> Result<(), Refusal> {
    let terrain = TerrainView::of(world)?;
    let chunk = terrain.map.settings.chunk_at(sent.position);
    if terrain.chunks.state(chunk) == LoadState::Failed {
        return Err(format!("the chunk [{}, {}] has failed", chunk.x, chunk.y).into());
    }
    let (block, place) = terrain.map.split(terrain.map.tile_number(sent.position));
    let (mut edits, generated) = (terrain.block(block)?, terrain.map.sample(sent.position));
    let earlier = edits.extract_if(.., |edit| edit.0 == place).last();
    let sample =
        sent.elevation.and_then(to_sample).unwrap_or(earlier.map_or(generated.1, |edit| edit.2));
    edits.extend(((sent.kind, sample) != generated).then_some((place, sent.kind, sample)));
    edits.sort_unstable_by_key(|edit| edit.0);
    let write =
        |([x, y], kind, sample): Edit| [x, y, kind as u8, sample as u8, (sample >> 8) as u8];
    let bytes =
        (!edits.is_empty()).then(|| Value::Bytes(edits.into_iter().flat_map(write).collect()));
    Ok(Blobs::set_in(world, &key(block), bytes.as_ref())?)
}
