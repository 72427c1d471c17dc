//! Maps of tiles and of their biomes.

use farwater::Error;
use farwater::bevy_ecs::world::World;
use farwater::math::{Fixed, Position};
use farwater::stream::ChunkSettings;
use farwater::terrain::{TerrainView, Tile};

use super::window::Window;
use super::{Colour, Drawing, shade};
use crate::picture::extent::Extent;

/// `TILES` and `BIOMES` are indexed by the engine's enums, so they must keep the same order.
const TILES: [(&str, Colour); 4] = [
    ("water", Tile::Water.colour()),
    ("grass", Tile::Grass.colour()),
    ("dirt", Tile::Dirt.colour()),
    ("stone", Tile::Stone.colour()),
];
const BIOMES: [(&str, Colour); 4] = [
    ("desert", [226, 200, 130]),
    ("meadow", [150, 200, 100]),
    ("forest", [40, 110, 60]),
    ("mountain", [130, 125, 135]),
];

pub(crate) fn draw(world: &World, asked: Extent, is_tiles: bool) -> Result<Drawing, Error> {
    let terrain = TerrainView::of(world)?;
    let chunks = world.resource::<ChunkSettings>();
    let edge = i128::from(asked.pixels);
    let usual = if is_tiles {
        world.resource::<farwater::terrain::TileMap>().tile_size().mul_ratio(edge, 1)
    } else {
        chunks.size().mul_ratio(edge, 4)
    };
    let window = Window {
        centre: asked.centre.unwrap_or(Position::ZERO),
        width: asked.width.or(usual).unwrap_or(Fixed::MAX),
        size: [asked.pixels; 2],
    };
    let palette = if is_tiles { TILES } else { BIOMES };
    let classes = window.sample(|position| {
        let ground = terrain.ground(position)?;
        let class = if is_tiles { ground.kind as usize } else { ground.biome as usize };
        let light = if is_tiles { 1.0 + 0.35 * ground.elevation.to_f64() } else { 1.0 };
        Ok((class, shade(palette[class].1, light)))
    })?;
    Ok(window.of_classes(&classes, &palette))
}
