//! The output of a recorder, which the tick's thread shares with the threads that load assets.

use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use foldhash::HashMap;

use super::blocks::{BlockKind, BlockWriter, PIECE_BYTES, Packed};
use crate::sim::{AssetBytes, AssetSink, Digest, Files, Job, Simulation, Workers};
use crate::{Error, profile};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An asset's number in the recording, and the outcome of writing it once that has ended.
struct AssetEntry {
    number: u64,
    written: OnceLock<Result<(), Error>>,
}

/// A [`BlockWriter`] behind a lock, with a list of the assets that it has taken.
pub(super) struct Output<W> {
    /// An error once the recording has ended, or a write has failed and may have left half a block.
    blocks: Mutex<Result<BlockWriter<W>, Error>>,
    assets: Mutex<HashMap<Digest, Arc<AssetEntry>>>,
}

impl<W: Write> Output<W> {
    pub(super) fn new(out: W) -> Result<Self, Error> {
        Ok(Self { blocks: Mutex::new(Ok(BlockWriter::new(out)?)), assets: Mutex::default() })
    }

    /// Runs `write` with the writer. No piece of an asset comes between the blocks that it writes.
    pub(super) fn with_blocks<T>(
        &self,
        write: impl FnOnce(&mut BlockWriter<W>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut blocks = lock(&self.blocks);
        let written = write(blocks.as_mut().map_err(|error| error.clone())?);
        written.inspect_err(|error| *blocks = Err(error.clone()))
    }

    /// Returns the number of an asset, once all of it has been written. `bytes` is called only for an asset
    /// that is new to the recording.
    pub(super) fn write_asset(
        &self,
        digest: Digest,
        bytes: impl FnOnce() -> Result<Arc<[u8]>, Error>,
    ) -> Result<u64, Error> {
        let entry = {
            let mut assets = lock(&self.assets);
            let number = assets.len() as u64;
            let new = || Arc::new(AssetEntry { number, written: OnceLock::new() });
            assets.entry(digest).or_insert_with(new).clone()
        };
        let written = entry.written.get_or_init(|| self.write_pieces(entry.number, &bytes()?));
        written.clone().map(|()| entry.number)
    }

    /// Compresses outside the lock, so that a tick waits for the writing of one piece at most.
    fn write_pieces(&self, number: u64, bytes: &[u8]) -> Result<(), Error> {
        let _zone = profile::zone(profile::Work::Io, "record asset");
        for piece in bytes.chunks(PIECE_BYTES) {
            let packed = Packed::new(piece)?;
            self.with_blocks(|out| out.write_packed(&packed, BlockKind::Asset as u32, number))?;
        }
        Ok(())
    }

    /// Hands the output back. An asset that is still being written is cut short, and nothing refers to it.
    pub(super) fn end(&self) -> Result<W, Error> {
        let ended = Err(Error::input("the recording has ended"));
        Ok(std::mem::replace(&mut *lock(&self.blocks), ended)?.out)
    }
}

impl<W: Write + Send> AssetSink for Output<W> {
    fn store(&self, asset: &AssetBytes) {
        // The recorder gets the error on its next write.
        _ = self.write_asset(asset.digest, || Ok(asset.bytes.clone()));
    }
}

/// An output for [`Recorder::with_output`](super::Recorder::with_output), to which the threads that load an
/// area's assets write them. With a plain output, the tick on which the area becomes active does that.
pub struct BackgroundOutput<W> {
    pub(super) output: Arc<Output<W>>,
    /// Writes the assets that were in memory at the start, if there were any.
    loaded: Option<Job<()>>,
}

impl<W: Write + Send + 'static> BackgroundOutput<W> {
    /// Starts to write the assets that `simulation` has in memory, and each one that it loads from now on.
    pub fn new(out: W, simulation: &Simulation) -> Result<Self, Error> {
        let output = Arc::new(Output::new(out)?);
        let sink: Arc<dyn AssetSink> = output.clone();
        let world = simulation.world();
        let assets = world.resource::<Files>().assets.add_sink(Arc::downgrade(&sink));
        let loaded = (!assets.is_empty()).then(|| {
            let write = move || assets.into_iter().for_each(|asset| sink.store(&asset));
            world.resource::<Workers>().start_io(write)
        });
        Ok(Self { output, loaded })
    }

    /// Whether a recorder can start on it without waiting for an asset.
    pub fn is_ready(&self) -> bool {
        !self.loaded.as_ref().is_some_and(Job::is_late)
    }
}
