//! Generated ground for Farwater: flat tiles, [voxels](voxel), a planet, and the integer noise that they
//! are made from. Games use it as `farwater::terrain` and `farwater::voxel`.
//!
//! It is built on the core's public interface alone, and knows nothing of sailing.

mod noise;
mod planet;
mod tiles;
pub mod voxel;

pub use self::noise::{InstructionSet, Noise};
pub use self::planet::{Climate, Planet, PlanetBiome};
pub use self::tiles::{
    Biome, ChunkTiles, Ground, Prop, SetTile, Terrain, TerrainView, Tile, TileGenerator, TileMap,
    feature, use_tiles,
};
