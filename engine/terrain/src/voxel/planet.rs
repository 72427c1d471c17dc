//! The blocks of a planet.

use std::sync::{Mutex, PoisonError};

use super::{Block, Cell, VoxelGenerator};
use crate::planet::Column;
use crate::{Planet, PlanetBiome};

const EDGE: usize = Block::CHUNK;
/// The depths of the soil and of sea ice, in cells.
const SOIL: i64 = 4;
const SEA_ICE: i64 = 2;
/// The rise over run from which rock is bare.
const CLIFF: f64 = 0.95;

/// A rectangle of columns: its west, south, east and north bounds, all included.
type Footprint = [i64; 4];

/// The [`VoxelGenerator`] that turns a planet's heights and biomes into blocks.
pub(super) struct PlanetBlocks {
    planet: Planet,
    /// A direct-mapped cache of the height bounds of regions. Each entry takes a thousand samples to
    /// compute, and serves a whole vertical stack of regions.
    bounds: Mutex<Vec<Option<(Footprint, [f64; 2])>>>,
}

/// The block at a column's surface, and the block just under it.
fn cover(column: &Column, slope: f64) -> [Block; 2] {
    match column.biome() {
        PlanetBiome::Ice if slope < 1.3 * CLIFF => [Block::SNOW, Block::ICE],
        _ if slope >= CLIFF => [Block::STONE; 2],
        PlanetBiome::Tundra if slope >= 0.6 * CLIFF => [Block::STONE; 2],
        PlanetBiome::Tundra if column.temperature < -4.0 => [Block::SNOW, Block::DIRT],
        PlanetBiome::Tundra => [Block::MOSS, Block::DIRT],
        _ if column.height < 3.0 => [Block::SAND; 2],
        PlanetBiome::Taiga => [Block::NEEDLES, Block::DIRT],
        PlanetBiome::Rainforest => [Block::LEAVES, Block::DIRT],
        // Trees keep to the slopes, and leave meadows on the level.
        PlanetBiome::Forest if slope > 0.16 => [Block::LEAVES, Block::DIRT],
        PlanetBiome::Forest | PlanetBiome::Grassland => [Block::GRASS, Block::DIRT],
        PlanetBiome::Desert if slope > 0.4 || column.temperature < 8.0 => [Block::DIRT; 2],
        PlanetBiome::Savanna => [Block::DRY_GRASS, Block::DIRT],
        _ => [Block::SAND; 2],
    }
}

/// The height of the lowest cell whose middle is above `height`.
fn top(height: f64) -> i64 {
    // Kept above zero, where a cast rounds down.
    (height + 65_536.5) as i64 - 65_536
}

impl PlanetBlocks {
    pub(super) fn new(planet: Planet) -> Self {
        Self { planet, bounds: Mutex::new(vec![None; 1024]) }
    }

    fn height_bounds(&self, footprint @ [west, south, east, north]: Footprint) -> [f64; 2] {
        let work_out = || self.planet.height_bounds([west, south], [east, north]);
        if east - west <= EDGE as i64 {
            return work_out();
        }
        let known = || self.bounds.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = ((west >> 10 & 31) + 32 * (south >> 10 & 31)) as usize;
        let found = known()[slot].filter(|(of, _)| *of == footprint);
        let bounds = found.map_or_else(work_out, |(_, bounds)| bounds);
        known()[slot] = Some((footprint, bounds));
        bounds
    }
}

impl VoxelGenerator for PlanetBlocks {
    type Cell = Block;

    fn version(&self) -> String {
        "planet 1".to_owned()
    }

    fn uniform(&self, low: [i64; 3], high: [i64; 3]) -> Option<Block> {
        let [lowest, highest] = self.height_bounds([low[0], low[1], high[0], high[1]]).map(top);
        if low[2] >= highest.max(0) {
            Some(Block::AIR)
        } else if low[2] >= highest && high[2] < -SEA_ICE {
            Some(Block::WATER)
        } else {
            (high[2] < lowest - Block::REGION as i64).then_some(Block::STONE)
        }
    }

    fn fill(&self, first: [i64; 3], stride: i64, cells: &mut [Block]) {
        // One more each way, for the slopes.
        let columns = self.planet.columns([first[0], first[1]], stride as usize, EDGE + 1);
        let mut tops = vec![0; EDGE * EDGE];
        let mut covers = vec![[Block::AIR; 3]; EDGE * EDGE];
        for (index, (own_top, own_cover)) in tops.iter_mut().zip(&mut covers).enumerate() {
            let at = index + index / EDGE;
            let rise =
                |next: usize| (columns[at + next].height - columns[at].height) / stride as f64;
            let [surface, soil] =
                cover(&columns[at], (rise(1) * rise(1) + rise(EDGE + 1) * rise(EDGE + 1)).sqrt());
            let sea =
                if columns[at].biome() == PlanetBiome::SeaIce { Block::ICE } else { Block::WATER };
            *own_top = top(columns[at].height);
            *own_cover = [surface, soil, sea];
        }
        let (lowest, highest) = tops
            .iter()
            .fold((i64::MAX, i64::MIN), |(low, high), top| (low.min(*top), high.max(*top)));
        // In a region, the topmost sample of the ground shows the surface.
        let soil_depth = SOIL.max(stride);
        let ice_depth = SEA_ICE.max(stride);
        for (z, layer) in
            (first[2]..).step_by(stride as usize).zip(cells.chunks_exact_mut(EDGE * EDGE))
        {
            if z < lowest - soil_depth {
                layer.fill(Block::STONE);
            } else if z < highest.max(0) {
                for (cell, (top, [surface, soil, sea])) in
                    layer.iter_mut().zip(tops.iter().zip(&covers))
                {
                    *cell = match top - z {
                        ..=0 if z >= 0 => Block::AIR,
                        ..=0 if z >= -ice_depth => *sea,
                        ..=0 => Block::WATER,
                        depth if depth <= stride => *surface,
                        depth if depth <= soil_depth => *soil,
                        _ => Block::STONE,
                    };
                }
            }
        }
    }
}
