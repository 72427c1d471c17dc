//! How a page draws tiles, voxels and the planet.

use std::collections::{BTreeSet, HashMap};

use farwater::bevy_ecs::world::World;
use farwater::look::FloorCell;
use farwater::math::{Fixed, Vector};
use farwater::sim::ArchiveView;
use farwater::stream::{ChunkCoord, ChunkSettings, Chunks};
use farwater::terrain::{TerrainView, TileMap};
use farwater::voxel::{Piece, Volume, VolumeChanged, VoxelGrid};

use super::boxes::Boxes;
use super::ground::{Stale, TerrainLimits, events};
use super::notes::Notes;
use super::tracks::Tracks;
use super::voxels::VoxelPictures;
use super::written;

/// How many chunks of tiles get a fine picture, and the most samples along a side of one.
const FINE: (usize, usize) = (2048, 32);
/// The same for all of them, with the coarse ones.
const COARSE: (usize, usize) = (40_000, 8);
/// The samples of the planet's picture, eastwards and northwards.
const PLANET_SAMPLES: [i64; 2] = [512, 256];

/// `TILES` and `BIOMES` are indexed by the engine's enums, so they must keep the same order.
const TILES: [(&str, [u8; 3]); 4] = [
    ("water", [44, 85, 133]),
    ("grass", [76, 122, 69]),
    ("dirt", [122, 100, 70]),
    ("stone", [133, 133, 139]),
];
const BIOMES: [[u8; 3]; 10] = [
    [36, 80, 127],
    [180, 200, 214],
    [221, 227, 232],
    [138, 142, 122],
    [57, 96, 75],
    [66, 121, 59],
    [138, 160, 88],
    [196, 176, 128],
    [162, 156, 80],
    [31, 92, 45],
];

/// The terrain's part of [`Stale`].
#[derive(Default)]
pub(super) struct StaleTerrain {
    edited_chunks: BTreeSet<ChunkCoord>,
    /// The pieces of voxels that have changed state.
    pub(super) pieces: BTreeSet<Piece>,
    pub(super) edited_pieces: BTreeSet<Piece>,
}

impl StaleTerrain {
    pub(super) fn add_tick(&mut self, world: &World) {
        let changes = events::<VolumeChanged>(world).iter();
        self.pieces.extend(changes.map(|change| Piece { scale: change.scale, at: change.at }));
        let terrain = TerrainView::if_any(world);
        for key in ArchiveView::of(world).written_keys() {
            self.edited_pieces.extend(Piece::under_key(key));
            if let Some(terrain) = &terrain {
                self.edited_chunks.extend(terrain.chunks_under_key(key));
            }
        }
    }

    pub(super) fn add_all(&mut self, world: &World) {
        let pieces = world.get_resource::<Volume>().into_iter().flat_map(Volume::iter);
        self.pieces.extend(pieces.map(|(piece, _)| piece));
    }
}

/// The terrain that a page has drawn.
pub(super) struct Terrain {
    keeps_unloaded: bool,
    /// The samples along a side of each chunk of tiles that has a picture.
    sides: HashMap<ChunkCoord, usize>,
    voxels: VoxelPictures,
}

fn cell(colour: [u8; 3]) -> FloorCell {
    FloorCell { colour: Some(colour), ..FloorCell::default() }
}

impl Terrain {
    pub(super) fn new(limits: TerrainLimits) -> Self {
        Self {
            keeps_unloaded: limits.keeps_unloaded,
            sides: HashMap::new(),
            voxels: VoxelPictures::new(limits),
        }
    }

    pub(super) fn draw(
        &mut self,
        world: &World,
        stale: &Stale,
        boxes: &mut Boxes,
        tracks: &mut Tracks,
        notes: &mut Notes,
    ) {
        self.voxels.draw(world, &stale.terrain, boxes, tracks, notes);
        let Some(terrain) = TerrainView::if_any(world) else { return };
        let settings = world.resource::<ChunkSettings>();
        let across = settings.size().to_bits() / world.resource::<TileMap>().tile_size().to_bits();
        let edited = &stale.terrain.edited_chunks;
        for &at in stale.chunks.union(edited) {
            let owner = ("picture", format!("[{}, {}]", at.x, at.y));
            let is_loaded = world.resource::<Chunks>().state(at).is_loaded();
            if !is_loaded && !self.keeps_unloaded {
                self.sides.remove(&at);
                tracks.set(&owner, "tiles", None);
                continue;
            }
            if !edited.contains(&at) && (!is_loaded || self.sides.contains_key(&at)) {
                continue;
            }
            let Some(side) = self.side_of(at, across, notes) else { continue };
            let tiles = terrain.sketch(at, side);
            let failed =
                |error| notes.set("tile errors", format!("Some tiles are left out: {error}."));
            let Ok(tiles) = tiles.map_err(failed) else { continue };
            let bounds = written::cuboid(
                settings.corner(at),
                Vector::new(settings.size(), settings.size(), 0),
            );
            let cells = tiles
                .into_iter()
                .map(|tile| TILES[tile as usize])
                .map(|(name, it)| (cell(it), name));
            tracks.set(&owner, "tiles", Some(written::picture(&bounds, side, cells)));
        }
    }

    /// How many samples a chunk's picture has along a side, or `None` if there is no room for it.
    fn side_of(&mut self, at: ChunkCoord, tiles: i128, notes: &mut Notes) -> Option<usize> {
        if let Some(side) = self.sides.get(&at) {
            return Some(*side);
        }
        let Some((_, most)) =
            [FINE, COARSE].into_iter().find(|(count, _)| self.sides.len() < *count)
        else {
            notes.set("tiles", format!("Only {} chunks have their tiles drawn.", COARSE.0));
            return None;
        };
        if tiles > most as i128 {
            notes.set(
                "tile detail",
                format!("Some chunks of tiles are drawn with {most} samples a side."),
            );
        }
        Some(*self.sides.entry(at).or_insert(tiles.clamp(1, most as i128) as usize))
    }
}

pub(super) fn draw_planet(world: &World, tracks: &mut Tracks) {
    let Some(grid) = world.get_resource::<VoxelGrid>() else { return };
    let Some(planet) = grid.planet() else { return };
    let [width, depth] = [0, 1].map(|axis| grid.cell_size() * Fixed::from_int(grid.size()[axis]));
    let bounds = written::cuboid(grid.corner(grid.first()), Vector::new(width, depth, 0));
    // The climate is worked out at every 32nd cell.
    let middle = |axis: usize, sample: i64| {
        (grid.first()[axis] + grid.size()[axis] * (2 * sample + 1) / (2 * PLANET_SAMPLES[axis]))
            & !31
    };
    let [columns, rows] = PLANET_SAMPLES;
    let places = (0..rows).flat_map(|y| (0..columns).map(move |x| [middle(0, x), middle(1, y)]));
    let cells = places.map(|at| (cell(BIOMES[planet.climate(at).biome as usize]), ""));
    tracks.set(
        &("picture", String::new()),
        "planet",
        Some(written::picture(&bounds, columns as usize, cells)),
    );
}
