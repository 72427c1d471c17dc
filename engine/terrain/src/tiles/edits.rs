//! Tiles that have been changed. They are state whether their chunk is loaded or not.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::math::{Fixed, Position};
use farwater_core::sim::{Archive, Game, Refusal, Sent};
use farwater_core::stream::{ChunkCoord, LoadState, SharedEdits};
use serde::{Deserialize, Serialize};

use super::edit_loader::EditLoader;
use super::generator::to_sample;
use crate::{TerrainView, Tile, TileMap};

const KINDS: [Tile; 4] = [Tile::Water, Tile::Grass, Tile::Dirt, Tile::Stone];

/// The command `set_tile`: changes the kind of one tile, and optionally its elevation.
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

/// One edited tile: its x and y within its block, its kind, and its elevation times 8,192. It takes five
/// bytes in a blob.
pub(super) type Edit = ([u8; 2], Tile, i16);

/// The shared edit `farwater_tile`: what a [`SetTile`] has made of its tile.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct TileResult {
    block: [i128; 2],
    place: [u8; 2],
    /// As in an [`Edit`]. `None` if the tile is as it was generated.
    edited: Option<(Tile, i16)>,
}

/// What the archive's keys of edited tiles start with.
const KEY_PREFIX: &str = "farwater/tiles/";

pub(super) fn key([x, y]: [i128; 2]) -> String {
    format!("{KEY_PREFIX}{x},{y}")
}

/// The inverse of [`key`].
pub(super) fn block_of_key(key: &str) -> Option<[i128; 2]> {
    let (x, y) = key.strip_prefix(KEY_PREFIX)?.split_once(',')?;
    Some([x.parse().ok()?, y.parse().ok()?])
}

/// Decodes what the archive has under a block's key.
pub(super) fn decode_block(stored: Option<Value>) -> Result<Vec<Edit>, Error> {
    let Some(stored) = stored else { return Ok(Vec::new()) };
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

impl TileMap {
    /// The edge, in tiles, of the square blocks in which edits are stored. Where it can, it divides a
    /// chunk's edge, so that one damaged block fails only one chunk.
    pub(super) fn block_edge(&self) -> i128 {
        let tiles = (self.settings.size().to_bits() / self.tile_size().to_bits()).max(1) as u32;
        let divisor =
            (tiles.min(16)..=tiles.min(64)).rev().find(|edge| tiles.is_multiple_of(*edge));
        divisor.unwrap_or(32).into()
    }

    /// The block of a tile, and its place in that.
    pub(super) fn split(&self, tile: [i128; 2]) -> ([i128; 2], [u8; 2]) {
        let tile = self.own_tile(tile);
        let edge = self.block_edge();
        (tile.map(|at| at.div_euclid(edge)), tile.map(|at| at.rem_euclid(edge) as u8))
    }

    /// The south-west corner of a tile, at sea level.
    fn corner_of(&self, tile: [i128; 2]) -> Position {
        let edge = self.tile_size().to_bits();
        let [x, y] = tile.map(|at| Fixed::saturating_from_bits(at.saturating_mul(edge)));
        Position::new(x, y, self.sea_level)
    }

    /// The blocks that a rectangle overlaps, each with the offset of its first tile from the
    /// rectangle's.
    pub(super) fn blocks_within(
        &self,
        first_tile: [i128; 2],
        [width, height]: [usize; 2],
    ) -> impl Iterator<Item = ([i128; 2], [i128; 2])> {
        let edge = self.block_edge();
        let (first, within) = self.split(first_tile);
        let blocks = move |axis: usize, tiles: usize| {
            0..=(i128::from(within[axis]) + tiles as i128 - 1) / edge
        };
        blocks(1, height).flat_map(move |y| blocks(0, width).map(move |x| [x, y])).map(move |by| {
            ([0, 1].map(|a| first[a] + by[a]), [0, 1].map(|a| by[a] * edge - i128::from(within[a])))
        })
    }

    /// The blocks that a chunk overlaps.
    pub(super) fn blocks_of(&self, at: ChunkCoord) -> impl Iterator<Item = [i128; 2]> {
        let (x, width) = self.span(at.x);
        let (y, height) = self.span(at.y);
        self.blocks_within([x, y], [width, height]).map(|(block, _)| block)
    }
}

pub(super) fn feature(game: &mut Game) {
    game.shared_edit("farwater_tile", write_tile);
    game.command("set_tile", set_tile).validate(|edit: &SetTile, _| {
        if edit.elevation.is_some_and(|elevation| elevation.abs() > Fixed::ONE) {
            return Err(Error::input("this must be from -1 to 1").under("elevation"));
        }
        Ok(())
    });
    game.probe("tile", |position: Position, world| TerrainView::of(world)?.ground(position));
    game.probe_needs("tile", |world| TerrainView::of(world).map(drop));
    game.chunk_loader::<EditLoader>();
}

fn set_tile(In(sent): In<Sent<SetTile>>, world: &mut World) -> Result<(), Refusal> {
    let terrain = TerrainView::of(world)?;
    let chunk = terrain.map.settings.chunk_at(sent.position);
    if terrain.chunks.state(chunk) == LoadState::Failed {
        return Err(format!("the chunk [{}, {}] has failed", chunk.x, chunk.y).into());
    }
    let tile = terrain.map.tile_number(sent.position);
    let (block, place) = terrain.map.split(tile);
    let edits = terrain.block(block)?;
    let generated = terrain.map.sample(sent.position);
    let earlier = edits.iter().rfind(|edit| edit.0 == place);
    let sample =
        sent.elevation.and_then(to_sample).unwrap_or(earlier.map_or(generated.1, |edit| edit.2));
    let edited = Some((sent.kind, sample)).filter(|edited| *edited != generated);
    let result = TileResult { block, place, edited };
    let corner = terrain.map.corner_of(tile);
    store(&result, edits, world)?;
    SharedEdits::send_result(world, corner, &result)
}

fn write_tile(result: &TileResult, world: &mut World) -> Result<(), Refusal> {
    let edits = TerrainView::of(world)?.block(result.block)?;
    store(result, edits, world)
}

/// Stores the `edits` of a block, with `result` among them.
fn store(result: &TileResult, mut edits: Vec<Edit>, world: &mut World) -> Result<(), Refusal> {
    let TileResult { block, place, edited } = *result;
    edits.retain(|edit| edit.0 != place);
    edits.extend(edited.map(|(kind, sample)| (place, kind, sample)));
    edits.sort_unstable_by_key(|edit| edit.0);
    let write =
        |([x, y], kind, sample): Edit| [x, y, kind as u8, sample as u8, (sample >> 8) as u8];
    let bytes =
        (!edits.is_empty()).then(|| Value::Bytes(edits.into_iter().flat_map(write).collect()));
    Ok(Archive::write_value(world, &key(block), bytes.as_ref())?)
}
