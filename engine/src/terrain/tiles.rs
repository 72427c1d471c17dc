//! Flat terrain of square tiles.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use ethnum::I256;
use serde::{Deserialize, Serialize};

use super::{Noise, NoiseError};
use crate::math::{Fixed, Position, Vector};
use crate::sim::Seed;
use crate::stream::{ChunkCoord, ChunkSettings, ChunkState, Chunks, Generated, Generator};

/// Whether a noise sample is below `tenths` / 10, exactly.
fn below(sample: i16, tenths: i32) -> bool {
    i32::from(sample) * 10 < tenths * i32::from(Noise::ONE)
}

fn to_fixed(sample: i16) -> Fixed {
    Fixed::from_bits_unchecked(i128::from(sample) * (Fixed::ONE.to_bits() / i128::from(Noise::ONE)))
}

/// What covers a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tile {
    /// Below an elevation of −0.3.
    Water,
    /// Below 0.1.
    Grass,
    /// Below 0.4.
    Dirt,
    /// The rest.
    Stone,
}

impl Tile {
    fn of(sample: i16) -> Self {
        let bands = [(-3, Self::Water), (1, Self::Grass), (4, Self::Dirt)];
        bands.into_iter().find(|(top, _)| below(sample, *top)).map_or(Self::Stone, |band| band.1)
    }
}

/// The climate of a chunk, from a second noise with a wavelength of ten chunks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Biome {
    /// Below −0.3.
    Desert,
    /// Below 0.
    Meadow,
    /// Below 0.3.
    Forest,
    /// The rest.
    Mountain,
}

impl Biome {
    fn of(sample: i16) -> Self {
        let bands = [(-3, Self::Desert), (0, Self::Meadow), (3, Self::Forest)];
        bands.into_iter().find(|(top, _)| below(sample, *top)).map_or(Self::Mountain, |band| band.1)
    }
}

/// Answers for any place, loaded or not. The resource exists if the section `chunks` was given.
#[derive(Resource, Clone)]
pub struct TileMap {
    elevation: Noise,
    climate: Noise,
    settings: ChunkSettings,
    /// Where the noise's zero is, in tiles and in chunks. Only the check `shift` moves it.
    zero: [[i128; 2]; 2],
}

impl TileMap {
    pub(super) fn new(seed: Seed, settings: &ChunkSettings) -> Result<Self, NoiseError> {
        Ok(Self {
            elevation: Noise::new(seed.derive("tiles"), 64, 4)?,
            climate: Noise::new(seed.derive("biomes"), 10, 1)?,
            settings: settings.clone(),
            zero: [[0; 2]; 2],
        })
    }

    pub(super) fn moved_by(&self, shift: Vector) -> Self {
        let edges = [self.settings.tile(), self.settings.size()].map(Fixed::to_bits);
        Self {
            zero: edges.map(|edge| [shift.x, shift.y].map(|by| by.to_bits() / edge)),
            ..self.clone()
        }
    }

    fn tile_in_noise(&self, [x, y]: [i128; 2]) -> [i128; 2] {
        [x.wrapping_sub(self.zero[0][0]), y.wrapping_sub(self.zero[0][1])]
    }

    fn biome_of(&self, at: ChunkCoord) -> Biome {
        let [x, y] = self.zero[1];
        Biome::of(self.climate.sample2([at.x.wrapping_sub(x), at.y.wrapping_sub(y)]))
    }

    fn sample(&self, position: Position) -> i16 {
        let tile = self.settings.tile().to_bits();
        let tile = [position.x, position.y].map(|at| at.to_bits().div_euclid(tile));
        self.elevation.sample2(self.tile_in_noise(tile))
    }

    /// The elevation of the tile under `position`: nearly always from −1 to 1.
    pub fn elevation_at(&self, position: Position) -> Fixed {
        to_fixed(self.sample(position))
    }

    /// The tile under `position`.
    pub fn tile_at(&self, position: Position) -> Tile {
        Tile::of(self.sample(position))
    }

    /// The biome of the chunk that holds `position`.
    pub fn biome_at(&self, position: Position) -> Biome {
        self.biome_of(self.settings.chunk_at(position))
    }

    /// The first tile that overlaps chunk number `chunk` along an axis, and how many do.
    fn span(&self, chunk: i128) -> (i128, usize) {
        let (size, tile) = (self.settings.size().to_bits(), self.settings.tile().to_bits());
        if size % tile == 0 {
            return (chunk.wrapping_mul(size / tile), (size / tile) as usize);
        }
        let (low, tile) = (I256::new(chunk) * size, I256::new(tile));
        let (first, last) = (low.div_euclid(tile), (low + (size - 1)).div_euclid(tile));
        (first.as_i128(), (last - first).as_usize() + 1)
    }
}

impl Generator for TileMap {
    type Output = ChunkTiles;

    fn generate(&self, at: ChunkCoord) -> ChunkTiles {
        let ((x, width), (y, height)) = (self.span(at.x), self.span(at.y));
        let mut samples = vec![0; width * height].into_boxed_slice();
        self.elevation.fill2(self.tile_in_noise([x, y]), width, &mut samples);
        let biome = self.biome_of(at);
        ChunkTiles { first: [x, y], width, samples, biome }
    }
}

/// The tiles that overlap one chunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChunkTiles {
    first: [i128; 2],
    width: usize,
    samples: Box<[i16]>,
    biome: Biome,
}

impl ChunkTiles {
    /// The south-west tile, counted in tiles from zero.
    pub fn first_tile(&self) -> [i128; 2] {
        self.first
    }

    /// How many tiles there are eastwards and northwards.
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.samples.len() / self.width]
    }

    /// The chunk's biome.
    pub fn biome(&self) -> Biome {
        self.biome
    }

    /// The tiles, in rows from the south, each from the west.
    pub fn tiles(&self) -> impl ExactSizeIterator<Item = Tile> {
        self.samples.iter().copied().map(Tile::of)
    }

    /// Their elevations, in the same order.
    pub fn elevations(&self) -> impl ExactSizeIterator<Item = Fixed> {
        self.samples.iter().copied().map(to_fixed)
    }
}

/// A system parameter for the tiles of active chunks.
#[derive(SystemParam)]
pub struct Terrain<'w> {
    chunks: Res<'w, Chunks>,
    generated: Option<Res<'w, Generated<TileMap>>>,
}

impl Terrain<'_> {
    /// The tiles of a chunk, if it is active.
    pub fn chunk(&self, at: ChunkCoord) -> Option<&ChunkTiles> {
        active_tiles(&self.chunks, self.generated.as_deref()?, at)
    }

    /// The same, from outside a system.
    pub fn chunk_in(world: &World, at: ChunkCoord) -> Option<&ChunkTiles> {
        active_tiles(world.get_resource()?, world.get_resource()?, at)
    }
}

fn active_tiles<'a>(
    chunks: &Chunks,
    generated: &'a Generated<TileMap>,
    at: ChunkCoord,
) -> Option<&'a ChunkTiles> {
    generated.get(at).filter(|_| chunks.state(at) == ChunkState::Active)
}
