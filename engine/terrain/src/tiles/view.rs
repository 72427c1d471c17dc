//! Reading the terrain with its edits.

use std::borrow::Cow;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::math::{Fixed, Position};
use farwater_core::sim::{ArchiveReader, ArchiveView};
use farwater_core::stream::{ChunkContents, ChunkCoord, Chunks, Sight};
use serde::{Deserialize, Serialize};

use super::edits::{Edit, block_of_key, decode_block, key};
use super::generator::to_fixed;
use crate::{Biome, ChunkTiles, Tile, TileMap};

/// What the terrain has at one tile, with any edit applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ground {
    /// What covers it.
    pub kind: Tile,
    /// Nearly always from −1 to 1.
    pub elevation: Fixed,
    /// The biome of its chunk.
    pub biome: Biome,
}

/// Reads the terrain with its edits. A read can fail only on a blob that is damaged in a store.
#[derive(Clone, Copy)]
pub struct TerrainView<'a> {
    pub(super) map: &'a TileMap,
    generated: &'a ChunkContents<TileMap>,
    pub(super) chunks: &'a Chunks,
    sight: &'a Sight,
    archive: ArchiveView<'a>,
}

impl<'a> TerrainView<'a> {
    /// The terrain of a simulation's world. It fails without the section `chunks`.
    pub fn of(world: &'a World) -> Result<Self, Error> {
        Self::if_any(world).ok_or_else(no_tiles)
    }

    /// Like [`Self::of`], with `None` in place of the error.
    pub fn if_any(world: &'a World) -> Option<Self> {
        Some(Self {
            map: world.get_resource()?,
            generated: world.resource(),
            chunks: world.resource(),
            sight: world.resource(),
            archive: ArchiveView::of(world),
        })
    }

    pub(super) fn block(&self, block: [i128; 2]) -> Result<Vec<Edit>, Error> {
        decode_block(self.archive.value(&key(block))?)
    }

    /// The tile under `position`, loaded or not.
    pub fn ground(&self, position: Position) -> Result<Ground, Error> {
        let (block, place) = self.map.split(self.map.tile_number(position));
        let edit = self.block(block)?.into_iter().find(|edit| edit.0 == place);
        let (kind, sample) =
            edit.map_or_else(|| self.map.sample(position), |edit| (edit.1, edit.2));
        Ok(Ground { kind, elevation: to_fixed(sample), biome: self.map.biome_at(position) })
    }

    pub(super) fn edits_in(&self, at: ChunkCoord) -> Result<Vec<([i128; 2], Tile, i16)>, Error> {
        let (x, width) = self.map.span(at.x);
        let (y, height) = self.map.span(at.y);
        self.edits_within([x, y], [width, height])
    }

    /// The edits in the blocks that a rectangle overlaps, each with its offset from the first tile.
    pub(super) fn edits_within(
        &self,
        first_tile: [i128; 2],
        size: [usize; 2],
    ) -> Result<Vec<([i128; 2], Tile, i16)>, Error> {
        if self.archive.is_empty() {
            return Ok(Vec::new());
        }
        read_edits(self.map, first_tile, size, |key| self.archive.value(key))
    }

    /// The chunks whose tiles may have been edited, given that this key of the archive has been written.
    pub fn chunks_under_key(&self, key: &str) -> Vec<ChunkCoord> {
        let Some(block) = block_of_key(key) else { return Vec::new() };
        let edge = self.map.block_edge();
        let tile = self.map.tile_size().to_bits();
        let [low, high] = [(0, 0), (1, -1)].map(|(blocks, steps)| {
            let along = |at: i128| {
                at.saturating_add(blocks).saturating_mul(edge * tile).saturating_add(steps)
            };
            let [x, y] = block.map(|at| Fixed::saturating_from_bits(along(at)));
            self.map.settings.chunk_at(Position::new(x, y, 0))
        });
        (low.y..=high.y)
            .flat_map(|y| (low.x..=high.x).map(move |x| ChunkCoord::new(x, y)))
            .collect()
    }

    /// A picture of a chunk, loaded or not: `side` × `side` evenly spaced tiles, in rows from the south. An
    /// edit takes the place of the sample nearest to it, so that none is too small to show.
    pub fn sketch(&self, at: ChunkCoord, side: usize) -> Result<Vec<Tile>, Error> {
        let (x, width) = self.map.span(at.x);
        let (y, height) = self.map.span(at.y);
        let mut tiles = Vec::with_capacity(side * side);
        if [width, height] == [side; 2] {
            tiles = self.map.kinds([x, y], [side; 2]);
        } else {
            let middle =
                |sample: usize, tiles: usize| ((2 * sample + 1) * tiles / (2 * side)) as i128;
            for (row, column) in
                (0..side).flat_map(|row| (0..side).map(move |column| (row, column)))
            {
                tiles.extend(
                    self.map.kinds([x + middle(column, width), y + middle(row, height)], [1, 1]),
                );
            }
        }
        for (offset, kind, _) in self.edits_in(at)? {
            let sample = |axis: usize, tiles: usize| {
                usize::try_from(offset[axis])
                    .ok()
                    .filter(|by| *by < tiles)
                    .map(|by| by * side / tiles)
            };
            if let (Some(column), Some(row)) = (sample(0, width), sample(1, height)) {
                tiles[row * side + column] = kind;
            }
        }
        Ok(tiles)
    }

    /// Whether the latest tick has edited a tile in or near a chunk.
    pub(crate) fn is_edited(&self, at: ChunkCoord) -> bool {
        self.map.blocks_of(at).any(|block| self.archive.written_keys().contains(&key(block)))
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

/// The edits in the blocks that a rectangle overlaps, from an archive that `read` looks keys up in.
pub(super) fn read_edits(
    map: &TileMap,
    first_tile: [i128; 2],
    size: [usize; 2],
    read: impl Fn(&str) -> Result<Option<Value>, Error>,
) -> Result<Vec<([i128; 2], Tile, i16)>, Error> {
    let mut edits = Vec::new();
    for (block, corner) in map.blocks_within(first_tile, size) {
        let offset = |place: [u8; 2]| [0, 1].map(|axis| corner[axis] + i128::from(place[axis]));
        let found = decode_block(read(&key(block))?)?.into_iter();
        edits.extend(found.map(|(place, kind, sample)| (offset(place), kind, sample)));
    }
    Ok(edits)
}

fn no_tiles() -> Error {
    Error::input("there are no tiles without `[chunks]`")
}

/// A system parameter for the terrain with its edits.
#[derive(SystemParam)]
pub struct Terrain<'w> {
    map: Option<Res<'w, TileMap>>,
    generated: Option<Res<'w, ChunkContents<TileMap>>>,
    chunks: Res<'w, Chunks>,
    sight: Res<'w, Sight>,
    archive: ArchiveReader<'w>,
}

impl Terrain<'_> {
    /// A view of the terrain. It fails without the section `chunks`.
    pub fn view(&self) -> Result<TerrainView<'_>, Error> {
        self.view_if_any().ok_or_else(no_tiles)
    }

    /// Like [`Self::view`], with `None` in place of the error.
    pub fn view_if_any(&self) -> Option<TerrainView<'_>> {
        let Self { chunks, sight, archive, .. } = self;
        let (map, generated) = self.map.as_deref().zip(self.generated.as_deref())?;
        Some(TerrainView { map, generated, chunks, sight, archive: archive.view() })
    }
}
