//! The section `terrain`.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::Fixed;
use farwater_core::sim::Setup;
use serde::{Deserialize, Serialize};

use super::generator::Standard;
use crate::Biome;

/// The section `[terrain]`: the default generator's noise and thresholds, and each biome's props.
#[derive(Resource, Clone, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TerrainSettings {
    /// In tiles.
    pub(super) wavelength: u32,
    pub(super) octaves: u8,
    /// In chunks.
    pub(super) biome_wavelength: u32,
    pub(super) tile_thresholds: [Fixed; 3],
    pub(super) biome_thresholds: [Fixed; 3],
    desert: PropTable,
    meadow: PropTable,
    forest: PropTable,
    mountain: PropTable,
}

/// One biome's prop settings. A key that is left out takes the biome's default.
#[derive(Clone, Default, Serialize, Deserialize)]
struct PropTable {
    density: Option<Fixed>,
    props: Option<Vec<Arc<str>>>,
}

fn thousandths(count: i64) -> Fixed {
    Fixed::from_ratio(count, 1000).unwrap_or_default()
}

impl Default for TerrainSettings {
    fn default() -> Self {
        Self {
            wavelength: 64,
            octaves: 4,
            biome_wavelength: 10,
            tile_thresholds: [-300, 100, 400].map(thousandths),
            biome_thresholds: [-300, 0, 300].map(thousandths),
            desert: PropTable::default(),
            meadow: PropTable::default(),
            forest: PropTable::default(),
            mountain: PropTable::default(),
        }
    }
}

impl TerrainSettings {
    /// A biome's density, the kinds that were written for it, and its default kinds.
    fn table(&self, biome: Biome) -> (Fixed, Option<&[Arc<str>]>, [&'static str; 3]) {
        let (table, density, kinds) = match biome {
            Biome::Desert => (&self.desert, 5, ["cactus", "sand_dunes", "rocks"]),
            Biome::Meadow => (&self.meadow, 10, ["grass", "flowers", "small_tree"]),
            Biome::Forest => (&self.forest, 30, ["spruce", "oak", "rocks"]),
            Biome::Mountain => (&self.mountain, 15, ["rocks", "ore", "spruce"]),
        };
        (table.density.unwrap_or(thousandths(density)), table.props.as_deref(), kinds)
    }

    /// How many props there are to a tile of land, and their kinds.
    pub(super) fn props(&self, biome: Biome) -> (Fixed, Vec<Arc<str>>) {
        let (density, written, defaults) = self.table(biome);
        (density, written.map_or_else(|| defaults.map(Arc::from).into(), <[_]>::to_vec))
    }

    /// How many props there are to a tile of land in the densest biome.
    pub(super) fn greatest_density(&self) -> Fixed {
        let biomes = [Biome::Desert, Biome::Meadow, Biome::Forest, Biome::Mountain];
        biomes.into_iter().map(|biome| self.table(biome).0).fold(Fixed::ZERO, Ord::max)
    }
}

pub(super) fn load(settings: TerrainSettings, setup: &mut Setup) -> Result<(), Error> {
    Standard::new(setup.clock().seed(), &settings)?;
    let thresholds = [
        ("tile_thresholds", settings.tile_thresholds),
        ("biome_thresholds", settings.biome_thresholds),
    ];
    if let Some((key, _)) = thresholds.iter().find(|(_, values)| !values.is_sorted()) {
        return Err(Error::input("these must be in rising order").under(key));
    }
    let TerrainSettings { desert, meadow, forest, mountain, .. } = &settings;
    for (key, table) in
        [("desert", desert), ("meadow", meadow), ("forest", forest), ("mountain", mountain)]
    {
        if table.density.is_some_and(|density| !(Fixed::ZERO..=Fixed::ONE).contains(&density)) {
            return Err(Error::input("this must be from 0 to 1").under("density").under(key));
        }
    }
    setup.insert_resource(settings);
    Ok(())
}
