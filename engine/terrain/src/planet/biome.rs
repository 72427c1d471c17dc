//! Classifies a planet's columns into biomes.

use serde::{Deserialize, Serialize};

use super::Column;

/// The biome of a place on a planet, which follows from its height, temperature and moisture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PlanetBiome {
    /// Below sea level.
    Ocean,
    /// Below sea level, and below −10 °C.
    SeaIce,
    /// Land below −9 °C.
    Ice,
    /// Below 0 °C.
    Tundra,
    /// Moist, and below 7 °C.
    Taiga,
    /// Moist, and below 20 °C.
    Forest,
    /// Drier, and below 20 °C.
    Grassland,
    /// The driest. The hotter it is, the more moisture it takes to be anything else.
    Desert,
    /// Hot, between desert and rainforest.
    Savanna,
    /// Hot and wet.
    Rainforest,
}

impl Column {
    #[inline]
    pub(crate) fn biome(&self) -> PlanetBiome {
        let Self { height, temperature, moisture, .. } = *self;
        let desert_moisture = 0.13 + 0.005 * temperature;
        match temperature {
            ..-10.0 if height < 0.0 => PlanetBiome::SeaIce,
            _ if height < 0.0 => PlanetBiome::Ocean,
            ..-9.0 => PlanetBiome::Ice,
            ..0.0 => PlanetBiome::Tundra,
            _ if moisture < desert_moisture => PlanetBiome::Desert,
            ..20.0 if moisture < desert_moisture + 0.14 => PlanetBiome::Grassland,
            ..7.0 => PlanetBiome::Taiga,
            ..20.0 => PlanetBiome::Forest,
            _ if moisture < 0.52 => PlanetBiome::Savanna,
            _ => PlanetBiome::Rainforest,
        }
    }
}
