//! Flat terrain of square tiles, as generated.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use ethnum::I256;
use farwater_core::math::{Fixed, Position, Vector};
use farwater_core::stream::{ChunkCoord, ChunkGenerator, ChunkSettings, Detail};

use super::generator::to_fixed;
use super::tiling::Tiling;
use crate::{Biome, Tile, TileGenerator};

/// The terrain as generated, at any place. [`Terrain`](crate::Terrain) has it with its edits.
///
/// The resource exists if the section `chunks` was given.
#[derive(Resource, Clone)]
pub struct TileMap {
    generator: Arc<dyn TileGenerator>,
    pub(super) settings: ChunkSettings,
    pub(super) tiling: Tiling,
    /// Where the generator's zero is, in tiles and in chunks. Only the check `shift` moves it.
    zero: [[i128; 2]; 2],
    /// The height of the generator's zero. Only the check `shift` moves it.
    pub(super) sea_level: Fixed,
}

impl TileMap {
    pub(super) fn new(
        generator: Arc<dyn TileGenerator>,
        settings: &ChunkSettings,
        tiling: Tiling,
    ) -> Self {
        Self {
            generator,
            settings: settings.clone(),
            tiling,
            zero: [[0; 2]; 2],
            sea_level: Fixed::ZERO,
        }
    }

    /// The edge of a tile.
    pub fn tile_size(&self) -> Fixed {
        self.tiling.tile_size
    }

    pub(super) fn moved_by(&self, shift: Vector) -> Self {
        let edges = [self.tile_size(), self.settings.size()].map(Fixed::to_bits);
        Self {
            zero: edges.map(|edge| [shift.x, shift.y].map(|by| by.to_bits() / edge)),
            sea_level: shift.z,
            ..self.clone()
        }
    }

    /// Converts a tile's coordinates to the generator's.
    pub(super) fn own_tile(&self, [x, y]: [i128; 2]) -> [i128; 2] {
        [x.wrapping_sub(self.zero[0][0]), y.wrapping_sub(self.zero[0][1])]
    }

    /// Converts a chunk's coordinates to the generator's.
    pub(super) fn own_chunk(&self, at: ChunkCoord) -> [i128; 2] {
        [at.x.wrapping_sub(self.zero[1][0]), at.y.wrapping_sub(self.zero[1][1])]
    }

    /// The tile under `position`, counted in tiles from zero.
    pub(crate) fn tile_number(&self, position: Position) -> [i128; 2] {
        [position.x, position.y].map(|at| at.to_bits().div_euclid(self.tile_size().to_bits()))
    }

    pub(super) fn sample(&self, position: Position) -> (Tile, i16) {
        let mut tile = [Tile::default()];
        let mut elevation = [0];
        self.generator.fill(
            self.own_tile(self.tile_number(position)),
            1,
            &mut tile,
            &mut elevation,
        );
        (tile[0], elevation[0])
    }

    /// The tiles of a rectangle, in rows from the south.
    pub(super) fn kinds(&self, first: [i128; 2], [width, height]: [usize; 2]) -> Vec<Tile> {
        let mut tiles = vec![Tile::default(); width * height];
        self.generator.fill(self.own_tile(first), width, &mut tiles, &mut vec![0; width * height]);
        tiles
    }

    /// The elevation of the tile under `position`: nearly always from −1 to 1.
    pub fn elevation_at(&self, position: Position) -> Fixed {
        to_fixed(self.sample(position).1)
    }

    /// The tile under `position`.
    pub fn tile_at(&self, position: Position) -> Tile {
        self.sample(position).0
    }

    /// The biome of the chunk that holds `position`.
    pub fn biome_at(&self, position: Position) -> Biome {
        self.biome_of(self.settings.chunk_at(position))
    }

    pub(super) fn biome_of(&self, at: ChunkCoord) -> Biome {
        self.generator.biome(self.own_chunk(at))
    }

    /// The first tile that overlaps chunk number `chunk` along an axis, and how many do.
    pub(super) fn span(&self, chunk: i128) -> (i128, usize) {
        let size = self.settings.size().to_bits();
        let tile = self.tile_size().to_bits();
        if size % tile == 0 {
            return (chunk.wrapping_mul(size / tile), (size / tile) as usize);
        }
        let low = I256::new(chunk) * size;
        let tile = I256::new(tile);
        let first = low.div_euclid(tile);
        let last = (low + (size - 1)).div_euclid(tile);
        (first.as_i128(), (last - first).as_usize() + 1)
    }
}

impl ChunkGenerator for TileMap {
    type Output = ChunkTiles;

    const JOB_NAME: &'static str = "generate tiles";

    fn generate(&self, at: ChunkCoord) -> ChunkTiles {
        let (x, width) = self.span(at.x);
        let (y, height) = self.span(at.y);
        let mut tiles = vec![Tile::default(); width * height].into_boxed_slice();
        let mut samples = vec![0; width * height].into_boxed_slice();
        self.generator.fill(self.own_tile([x, y]), width, &mut tiles, &mut samples);
        let biome = self.biome_of(at);
        let detail = Detail::High;
        ChunkTiles { first: [x, y], width, tiles, samples, biome, detail }
    }

    fn coarsen(fine: &ChunkTiles, detail: Detail) -> ChunkTiles {
        fn thin<T: Copy>(all: &[T], width: usize, step: usize) -> Box<[T]> {
            let mut kept =
                Vec::with_capacity(width.div_ceil(step) * (all.len() / width).div_ceil(step));
            all.chunks(width).step_by(step).for_each(|row| kept.extend(row.iter().step_by(step)));
            kept.into()
        }
        let step = detail.stride() / fine.detail.stride();
        let tiles = thin(&fine.tiles, fine.width, step);
        let samples = thin(&fine.samples, fine.width, step);
        ChunkTiles { width: fine.width.div_ceil(step), tiles, samples, detail, ..*fine }
    }

    fn detail(output: &ChunkTiles) -> Detail {
        output.detail
    }

    fn bytes(output: &ChunkTiles) -> usize {
        size_of_val(output) + size_of_val(&*output.tiles) + size_of_val(&*output.samples)
    }
}

/// The tiles that overlap one chunk, or at a lower level of detail, some of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChunkTiles {
    first: [i128; 2],
    width: usize,
    tiles: Box<[Tile]>,
    samples: Box<[i16]>,
    biome: Biome,
    detail: Detail,
}

impl ChunkTiles {
    /// The south-west tile, counted in tiles from zero.
    pub fn first_tile(&self) -> [i128; 2] {
        self.first
    }

    /// Its level of detail. It holds one tile in each [`Detail::stride`] along each axis.
    pub fn detail(&self) -> Detail {
        self.detail
    }

    /// How many tiles it holds eastwards and northwards.
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.samples.len() / self.width]
    }

    /// The chunk's biome.
    pub fn biome(&self) -> Biome {
        self.biome
    }

    /// The tiles, in rows from the south, each from the west.
    pub fn tiles(&self) -> impl ExactSizeIterator<Item = Tile> {
        self.tiles.iter().copied()
    }

    /// Their elevations, in the same order.
    pub fn elevations(&self) -> impl ExactSizeIterator<Item = Fixed> {
        self.samples.iter().copied().map(to_fixed)
    }

    pub(crate) fn samples(&self) -> &[i16] {
        &self.samples
    }

    /// Changes the tile that is `offset` from the first, if it holds that one.
    pub(super) fn edit(&mut self, offset: [i128; 2], tile: Tile, sample: i16) {
        let size = self.size();
        let stride = self.detail.stride();
        let held = |axis: usize| {
            let offset =
                usize::try_from(offset[axis]).ok().filter(|by| by.is_multiple_of(stride))?;
            Some(offset / stride).filter(|index| *index < size[axis])
        };
        if let (Some(x), Some(y)) = (held(0), held(1)) {
            self.tiles[y * size[0] + x] = tile;
            self.samples[y * size[0] + x] = sample;
        }
    }
}
