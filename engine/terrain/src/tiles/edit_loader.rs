//! Checking a loading chunk's stored edits on a worker.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::sim::{ArchiveSnapshot, ArchiveView, ReadAhead};
use farwater_core::stream::{ChunkCoord, ChunkLoader};

use super::edits::{decode_block, key};
use crate::{TerrainView, TileMap};

/// Reads and decodes the blocks of edits that a chunk overlaps, so that a damaged one fails the chunk.
pub(super) struct EditLoader {
    map: TileMap,
    archive: ArchiveSnapshot,
}

impl ChunkLoader for EditLoader {
    /// Each block, and whether it could be decoded.
    type Output = Vec<([i128; 2], ReadAhead<()>)>;

    const JOB_NAME: &'static str = "read tile edits";

    fn new(world: &World) -> Option<Self> {
        let archive = Some(ArchiveView::of(world)).filter(|archive| !archive.is_empty())?;
        Some(Self { map: world.get_resource::<TileMap>()?.clone(), archive: archive.snapshot() })
    }

    fn read(&self, at: ChunkCoord) -> Self::Output {
        let check = |block| self.archive.read(&key(block), |stored| decode_block(stored).map(drop));
        self.map.blocks_of(at).map(|block| (block, check(block))).collect()
    }

    fn finish(world: &mut World, _: ChunkCoord, blocks: Self::Output) -> Result<(), Error> {
        for (block, checked) in blocks {
            match checked.take(ArchiveView::of(world)) {
                Some(outcome) => outcome?,
                None => drop(TerrainView::of(world)?.block(block)?),
            }
        }
        Ok(())
    }
}
