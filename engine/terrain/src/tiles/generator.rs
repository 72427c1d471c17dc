//! The trait for tile generators, and the engine's default generator.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::Fixed;
use farwater_core::sim::Seed;
use serde::{Deserialize, Serialize};

use super::settings::TerrainSettings;
use crate::Noise;

/// What covers a tile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tile {
    /// By default, below an elevation of −0.3.
    #[default]
    Water,
    /// Below 0.1.
    Grass,
    /// Below 0.4.
    Dirt,
    /// The rest.
    Stone,
}

impl Tile {
    /// Every kind, by its number in the protocol.
    pub const ALL: [Self; 4] = [Self::Water, Self::Grass, Self::Dirt, Self::Stone];

    /// Its sRGB colour in pictures.
    pub const fn colour(self) -> [u8; 3] {
        match self {
            Self::Water => [52, 110, 180],
            Self::Grass => [96, 160, 72],
            Self::Dirt => [150, 114, 72],
            Self::Stone => [168, 168, 172],
        }
    }
}

/// The climate of a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Biome {
    /// By default, below −0.3.
    Desert,
    /// Below 0.
    Meadow,
    /// Below 0.3.
    Forest,
    /// The rest.
    Mountain,
}

/// Makes terrain. [`use_tiles`](crate::use_tiles) gives a game one of its own.
///
/// Its answers must follow from the place and the seed alone, whatever rectangle a tile is asked
/// for in. It runs on worker threads.
pub trait TileGenerator: Send + Sync + 'static {
    /// A name and a version, such as `"islands 2"`. A store opens only with the same, so change it
    /// whenever the tiles change.
    fn version(&self) -> String;

    /// Fills a rectangle `width` tiles wide from the tile `first`, in rows from the south. An
    /// elevation of 1 is [`Noise::ONE`].
    fn fill(&self, first: [i128; 2], width: usize, tiles: &mut [Tile], elevations: &mut [i16]);

    /// The biome of a chunk.
    fn biome(&self, chunk: [i128; 2]) -> Biome;
}

/// A resource with the generator that a game has passed to [`use_tiles`](crate::use_tiles).
#[derive(Resource)]
pub(super) struct Chosen(pub(super) std::sync::Arc<dyn TileGenerator>);

const STEPS_PER_SAMPLE: i128 = Fixed::ONE.to_bits() / Noise::ONE as i128;

pub(super) fn to_fixed(sample: i16) -> Fixed {
    Fixed::saturating_from_bits(i128::from(sample) * STEPS_PER_SAMPLE)
}

/// The nearest sample, if there is one.
pub(super) fn to_sample(elevation: Fixed) -> Option<i16> {
    elevation.mul_ratio(1, STEPS_PER_SAMPLE)?.to_bits().try_into().ok()
}

/// Three thresholds that sort noise samples into four bands. Each is stored as the greatest sample below
/// it.
#[derive(Clone, Copy)]
struct Bands([i32; 3]);

impl Bands {
    fn new(thresholds: [Fixed; 3]) -> Self {
        let top =
            |at: Fixed| (at.to_bits() - 1).div_euclid(STEPS_PER_SAMPLE).clamp(-1 << 20, 1 << 20);
        Self(thresholds.map(|threshold| top(threshold) as i32))
    }

    #[inline]
    fn pick<T: Copy>(self, sample: i16, [first, second, third, last]: [T; 4]) -> T {
        let [a, b, c] = self.0.map(|top| i32::from(sample) > top);
        match u8::from(a) + u8::from(b) + u8::from(c) {
            0 => first,
            1 => second,
            2 => third,
            _ => last,
        }
    }
}

/// The default [`TileGenerator`]: thresholds on one noise choose tiles, and on another, biomes.
pub(super) struct Standard {
    elevation: Noise,
    climate: Noise,
    tiles: Bands,
    biomes: Bands,
}

impl Standard {
    pub(super) fn new(seed: Seed, settings: &TerrainSettings) -> Result<Self, Error> {
        let noise = |purpose, wavelength, octaves, key| {
            Noise::new(seed.derive(purpose), wavelength, octaves).map_err(|e| e.under(key))
        };
        Ok(Self {
            elevation: noise("tiles", settings.wavelength, settings.octaves, "wavelength")?,
            climate: noise("biomes", settings.biome_wavelength, 1, "biome_wavelength")?,
            tiles: Bands::new(settings.tile_thresholds),
            biomes: Bands::new(settings.biome_thresholds),
        })
    }
}

impl TileGenerator for Standard {
    fn version(&self) -> String {
        "standard 1".to_owned()
    }

    fn fill(&self, first: [i128; 2], width: usize, tiles: &mut [Tile], elevations: &mut [i16]) {
        match elevations {
            [only] => *only = self.elevation.sample2(first),
            _ => self.elevation.fill2(first, width, elevations),
        }
        for (tile, sample) in tiles.iter_mut().zip(elevations) {
            *tile = self.tiles.pick(*sample, [Tile::Water, Tile::Grass, Tile::Dirt, Tile::Stone]);
        }
    }

    fn biome(&self, chunk: [i128; 2]) -> Biome {
        let biomes = [Biome::Desert, Biome::Meadow, Biome::Forest, Biome::Mountain];
        self.biomes.pick(self.climate.sample2(chunk), biomes)
    }
}
