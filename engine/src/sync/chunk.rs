//! Terrain as a client gets it.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::sim::Touched;
use crate::stream::{ChunkCoord, ChunkSettings};
use crate::terrain::{Biome, TerrainView};
use crate::{Error, voxel};

/// The most tiles along the side of a chunk that is sent.
const MAX_TILES: i128 = 512;

/// Which chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChunkKey {
    /// One of tiles.
    Tiles(ChunkCoord),
    /// One of voxels, numbered as a [`Piece`](crate::voxel::Piece) is.
    Voxels([i64; 3]),
}

/// The cells of a chunk with their edits: x first, then y, then z.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Chunk {
    /// Which.
    pub key: ChunkKey,
    /// Its lowest tile or voxel, counted in those from zero.
    pub first: [i128; 3],
    /// Its cells along each axis.
    pub size: [u32; 3],
    /// Only tiles have one.
    pub biome: Option<Biome>,
    /// Runs of equal cells, each as its length and their kind: a [`Tile`](crate::terrain::Tile) by
    /// its number, or the [bits](crate::voxel::Cell::to_bits) of a voxel.
    pub kinds: Vec<(u32, u64)>,
    /// One for each tile, where [`Noise::ONE`](crate::terrain::Noise::ONE) is 1. Voxels have none.
    pub elevations: Vec<i16>,
}

/// What has changed in a [`Chunk`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(hidden)]
pub struct ChunkEdit {
    /// In which.
    pub key: ChunkKey,
    /// Runs of cells, each as its first, its length, and their new kind and elevation.
    pub runs: Vec<(u32, u32, u64, i16)>,
}

fn runs(kinds: &[u64]) -> Vec<(u32, u64)> {
    kinds.chunk_by(u64::eq).map(|run| (run.len() as u32, run[0])).collect()
}

impl ChunkKey {
    /// Whether the latest tick may have edited it.
    #[doc(hidden)]
    pub fn is_edited(self, world: &World) -> bool {
        let touched = world.resource::<Touched>();
        match self {
            _ if touched.0.is_empty() => false,
            Self::Tiles(at) => {
                TerrainView::if_any(world).is_some_and(|it| it.is_touched(at, touched))
            }
            Self::Voxels(at) => voxel::remote::is_touched(at, touched),
        }
    }

    /// Reads the edits as they are now, and returns the rest of the work, which any thread can do.
    /// The chunk need not be loaded, but it must be in a viewer's [`Reach`](super::Reach).
    #[doc(hidden)]
    pub fn recipe(
        self,
        world: &World,
    ) -> Result<Box<dyn FnOnce() -> Result<Chunk, Error> + Send>, Error> {
        let key = self;
        match key {
            Self::Tiles(at) => {
                let (terrain, settings) =
                    (TerrainView::of(world)?, world.resource::<ChunkSettings>());
                if settings.size().to_bits() / settings.tile_size().to_bits() > MAX_TILES {
                    let cause = format!("a chunk of over {MAX_TILES} tiles to a side is not sent");
                    return Err(Error::input(cause));
                }
                let make = terrain.recipe(at)?;
                Ok(Box::new(move || {
                    let tiles = make();
                    let ([x, y], [width, depth]) = (tiles.first_tile(), tiles.size());
                    Ok(Chunk {
                        key,
                        first: [x, y, 0],
                        size: [width as u32, depth as u32, 1],
                        biome: Some(tiles.biome()),
                        kinds: runs(&Vec::from_iter(tiles.tiles().map(|tile| tile as u64))),
                        elevations: tiles.samples().to_vec(),
                    })
                }))
            }
            Self::Voxels(at) => {
                let (edge, make) = voxel::remote::recipe(world, at)?;
                let (first, size) = (at.map(|at| i128::from(at) * edge as i128), [edge as u32; 3]);
                Ok(Box::new(move || {
                    let kinds = runs(&make()?);
                    Ok(Chunk { key, first, size, biome: None, kinds, elevations: Vec::new() })
                }))
            }
        }
    }
}

impl Chunk {
    /// The kind and the elevation of each cell.
    pub fn cells(&self) -> impl Iterator<Item = (u64, i16)> {
        let kinds =
            self.kinds.iter().flat_map(|&(count, kind)| std::iter::repeat_n(kind, count as usize));
        let most = (MAX_TILES as usize + 1).pow(2);
        kinds.zip(self.elevations.iter().copied().chain(std::iter::repeat(0))).take(most)
    }

    /// What makes `newer` of it, unless they are the same.
    #[doc(hidden)]
    pub fn edit_to(&self, newer: &Self) -> Option<ChunkEdit> {
        let mut runs = Vec::<(u32, u32, u64, i16)>::new();
        let cells = (0..).zip(self.cells().zip(newer.cells()));
        for (index, (_, cell)) in cells.filter(|(_, (old, new))| old != new) {
            match runs.last_mut() {
                Some(run) if run.0 + run.1 == index && (run.2, run.3) == cell => run.1 += 1,
                _ => runs.push((index, 1, cell.0, cell.1)),
            }
        }
        (!runs.is_empty()).then_some(ChunkEdit { key: self.key, runs })
    }

    /// Applies an edit. It fails on one that runs past its end, and then changes nothing.
    #[doc(hidden)]
    pub fn apply(&mut self, edit: &ChunkEdit) -> Result<(), Error> {
        let (mut kinds, mut elevations): (Vec<u64>, Vec<i16>) = self.cells().unzip();
        for &(first, count, kind, elevation) in &edit.runs {
            let run = first as usize..(first as usize).saturating_add(count as usize);
            let past = || Error::input("an edit runs past the end of its chunk");
            kinds.get_mut(run.clone()).ok_or_else(past)?.fill(kind);
            elevations[run].fill(elevation);
        }
        elevations.truncate(self.elevations.len());
        (self.kinds, self.elevations) = (runs(&kinds), elevations);
        Ok(())
    }
}
