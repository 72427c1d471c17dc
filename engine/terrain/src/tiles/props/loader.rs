//! Generating and reading a loading chunk's props on a worker.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::sim::{ArchiveSnapshot, ArchiveView, ReadAhead};
use farwater_core::space::EntityUnpacker;
use farwater_core::stream::{ChunkCoord, ChunkLoader};
use foldhash::HashMap;

use super::chunk::{Grown, PropChunk, PropGenerator, Stored};

/// A cache with the props of the chunks whose loads end on this tick, until they are spawned.
#[derive(Resource, Default)]
pub(super) struct Arriving(pub(super) HashMap<ChunkCoord, (Vec<Grown>, Stored)>);

/// Fills [`Arriving`], and fails a chunk whose stored props are damaged.
pub(super) struct PropLoader {
    generator: PropGenerator,
    archive: ArchiveSnapshot,
    unpacker: EntityUnpacker,
}

impl ChunkLoader for PropLoader {
    type Output = (Vec<Grown>, ReadAhead<Stored>);

    const JOB_NAME: &'static str = "load props";

    fn new(world: &World) -> Option<Self> {
        Some(Self {
            generator: PropGenerator::of(world)?,
            archive: ArchiveView::of(world).snapshot(),
            unpacker: EntityUnpacker::of(world),
        })
    }

    fn read(&self, at: ChunkCoord) -> Self::Output {
        let chunk = self.generator.chunk(at);
        let stored = self.archive.read(&chunk.key, |stored| chunk.decode(stored, &self.unpacker));
        (self.generator.grow(&chunk), stored)
    }

    fn finish(world: &mut World, at: ChunkCoord, output: Self::Output) -> Result<(), Error> {
        let Some(chunk) = PropChunk::of(world, at) else { return Ok(()) };
        let (grown, stored) = output;
        let archive = ArchiveView::of(world);
        let stored = match stored.take(archive) {
            Some(stored) => stored?,
            None => chunk.decode(archive.value(&chunk.key)?, &EntityUnpacker::of(world))?,
        };
        world.resource_mut::<Arriving>().0.insert(at, (grown, stored));
        Ok(())
    }
}
