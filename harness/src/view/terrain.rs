//! How a page draws tiles, voxels and the planet.

use std::collections::HashSet;

use farwater::bevy_ecs::world::World;
use farwater::math::Fixed;
use farwater::stream::{ChunkCoord, ChunkSettings, Chunks};
use farwater::terrain::{TerrainView, TileMap};
use farwater::voxel::{Scale, Volume, VoxelGrid};

use super::shapes::{
    MOST_BOXES, MOST_PICTURES, MOST_SKETCHES, add_boxes, draw, rectangle, state_name,
};
use super::tracks::Tracks;

/// Draws the loaded terrain for a page, and remembers which chunks of tiles already have a picture.
#[derive(Default)]
pub(super) struct TerrainLayers {
    drawn: HashSet<ChunkCoord>,
    /// Whether tiles have been edited since the latest frame.
    is_edited: bool,
}

impl TerrainLayers {
    pub(super) fn notice_edits(&mut self, world: &World) {
        self.is_edited |= TerrainView::if_any(world).is_some_and(|terrain| terrain.has_new_edits());
    }

    /// Draws what is loaded. Returns whether some of it was left out.
    pub(super) fn draw(&mut self, world: &World, tracks: &mut Tracks) -> bool {
        let are_tiles_cut = self.draw_tiles(world, tracks);
        let are_voxels_cut = outline_voxels(world, tracks);
        are_tiles_cut || are_voxels_cut
    }

    fn draw_tiles(&mut self, world: &World, tracks: &mut Tracks) -> bool {
        let is_edited = std::mem::take(&mut self.is_edited);
        let Some(terrain) = TerrainView::if_any(world) else { return false };
        let settings = world.resource::<ChunkSettings>();
        let across = settings.size().to_bits() / world.resource::<TileMap>().tile_size().to_bits();
        let loaded = world.resource::<Chunks>().iter().filter(|(_, state)| state.is_loaded());
        for (at, _) in loaded.take(MOST_BOXES) {
            if self.drawn.len() >= MOST_SKETCHES {
                return true;
            }
            if self.drawn.insert(at) || is_edited {
                let signs = across.clamp(1, if self.drawn.len() <= MOST_PICTURES { 32 } else { 8 });
                draw(
                    tracks,
                    ("tiles", settings.corner(at), [settings.size(); 2]),
                    [signs; 2],
                    |at| {
                        terrain
                            .ground(at)
                            .map_or(' ', |ground| char::from(b'0' + ground.kind as u8))
                    },
                );
            }
        }
        false
    }
}

/// Adds a box for each column of loaded voxel chunks. Returns whether some were left out.
fn outline_voxels(world: &World, tracks: &mut Tracks) -> bool {
    let Some(grid) = world.get_resource::<VoxelGrid>() else { return false };
    let extent = grid.extent(Scale::Chunk);
    let mut columns = HashSet::new();
    let pieces = world.resource::<Volume>().iter();
    let chunks =
        pieces.filter(|(it, _)| it.scale == Scale::Chunk && columns.insert([it.at[0], it.at[1]]));
    let size = [0, 1].map(|axis| grid.cell_size() * Fixed::from_int(extent[axis]));
    let place =
        |at: [i64; 3]| rectangle(grid.corner([0, 1, 2].map(|axis| at[axis] * extent[axis])), size);
    add_boxes("voxels", chunks.map(|(piece, state)| (place(piece.at), state_name(state))), tracks)
}

pub(super) fn draw_planet(world: &World, tracks: &mut Tracks) {
    let Some(grid) = world.get_resource::<VoxelGrid>() else { return };
    let Some(planet) = grid.planet() else { return };
    let size = [0, 1].map(|axis| grid.cell_size() * Fixed::from_int(grid.size()[axis]));
    draw(tracks, ("planet", grid.corner(grid.first()), size), [512, 256], |at| {
        let [x, y, _] = grid.cell_at(at);
        char::from(b'A' + planet.climate([x & !31, y & !31]).biome as u8)
    });
}
