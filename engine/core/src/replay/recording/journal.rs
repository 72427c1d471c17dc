//! A recording in pieces, for a database to hold.

use std::io::Write;

use super::Opening;
use super::blocks::{BLOCK_BYTES, BlockKind, BlockWriter};
use super::frame::{self, Ending, Fingerprint, Frame, total_mark};
use crate::Error;
use crate::format::binary::{Reader, Writer};
use crate::sim::{FileDigest, FileHasher, FileRead, Files, Simulation, write_with_blobs};

/// Encodes a run as separate byte strings for a database: the files that were read, and one entry for each
/// tick. [`RecordingAssembler`] joins them and an [`Opening`] into a recording.
pub struct Journal {
    marks: Vec<u16>,
    files_given: usize,
}

/// A read of a file, as a [`Journal`] gives it.
#[non_exhaustive]
pub struct JournalFile {
    /// What tells it from other reads.
    pub key: String,
    /// Its frame, for [`RecordingAssembler::new`].
    pub frame: Vec<u8>,
    /// The file, for comparing it with another machine's.
    pub digest: FileDigest,
}

impl Journal {
    /// Starts a journal of the ticks after the one that `simulation` is on.
    pub fn new(simulation: &mut Simulation) -> Self {
        let mut marks = Vec::new();
        Fingerprint::next(&mut marks, simulation);
        Self { marks, files_given: 0 }
    }

    /// The files that have been read since the last call.
    pub fn new_files(&mut self, simulation: &Simulation) -> Vec<JournalFile> {
        let files = simulation.world().resource::<Files>();
        let reads = files.reads_from(self.files_given);
        self.files_given += reads.len();
        let framed = |FileRead { path, outcome }| {
            let mut out = Writer::default();
            // A journal has one version of each file.
            files.pin(&path);
            let bytes = outcome.and_then(|data| files.bytes_of(&path, data));
            frame::write_file(&mut out, &path, &bytes);
            let digest = FileHasher::of(files).of_read(&path, bytes.ok().as_deref());
            JournalFile { key: path, frame: out.bytes, digest }
        };
        reads.into_iter().map(framed).collect()
    }

    /// The commands and the hashes of the tick that has just run.
    pub fn entry(&mut self, simulation: &mut Simulation) -> Vec<u8> {
        let mut out = commands_of(simulation);
        Fingerprint::next(&mut self.marks, simulation).write(&mut out);
        out.bytes
    }

    /// The entry of a tick that has failed, in place of [`entry`](Self::entry). It ends a recording.
    pub fn failure(simulation: &Simulation, error: &Error) -> Vec<u8> {
        let mut out = commands_of(simulation);
        frame::write_unfinished(&mut out);
        Ending::Failed(error.to_string()).write(&mut out);
        out.bytes
    }

    /// Runs the tick of an entry again, and fails unless it has the same hash.
    pub fn redo(entry: &[u8], simulation: &mut Simulation) -> Result<(), Error> {
        let mut from = Reader::new(entry);
        let total = loop {
            match Frame::read(&mut from)? {
                Frame::Order(order) => simulation.send_order(order)?,
                Frame::Tick(fingerprint) => break fingerprint.total,
                _ => return Err(Error::input("an entry of the log is damaged")),
            }
        };
        simulation.step_queued()?;
        if total_mark(simulation.hash()) != total {
            let tick = simulation.tick();
            return Err(Error::failure(format_args!(
                "tick {tick}: the state differs from the log"
            )));
        }
        Ok(())
    }
}

fn commands_of(simulation: &Simulation) -> Writer {
    let mut out = Writer::default();
    simulation.applied_orders().iter().for_each(|order| frame::write_order(&mut out, order));
    out
}

/// Makes a recording of a [`Journal`]'s pieces.
pub struct RecordingAssembler<W: Write> {
    blocks: BlockWriter<W>,
    frames: Writer,
    tick: u64,
}

impl<W: Write> RecordingAssembler<W> {
    /// `files` has the frame of each file that the run has read. `blobs` has the archive as it was on the
    /// opening's tick.
    pub fn new(
        out: W,
        opening: &Opening,
        files: impl IntoIterator<Item = Vec<u8>>,
        blobs: impl Iterator<Item = Result<(String, Vec<u8>), Error>>,
    ) -> Result<Self, Error> {
        if opening.header.is_empty() {
            return Err(Error::input("this save starts no recording"));
        }
        let tick = opening.first_tick;
        let mut blocks = BlockWriter::new(out)?;
        blocks.write(&opening.header, BlockKind::Ticks, tick)?;
        files.into_iter().try_for_each(|file| blocks.write(&file, BlockKind::Files, tick))?;
        let mut start = Writer::default();
        frame::write_start(&mut start, 0);
        let mut sink =
            |bytes: &[u8]| blocks.stream(&mut start.bytes, bytes, BlockKind::Files, tick);
        match opening.archive_sum {
            Some(_) => {
                let blobs = blobs.map(|blob| blob.map(|(key, bytes)| (key, Some(bytes))));
                write_with_blobs(&opening.save, blobs, &mut sink)?;
            }
            None => sink(&opening.save)?,
        }
        blocks.write(&start.bytes, BlockKind::Files, tick)?;
        blocks.write(&opening.rest, BlockKind::Files, tick)?;
        Ok(Self { blocks, frames: Writer::default(), tick })
    }

    /// Adds the next tick's entry.
    pub fn add(&mut self, entry: &[u8]) -> Result<(), Error> {
        self.tick += 1;
        if self.frames.raw(entry).bytes.len() >= BLOCK_BYTES {
            self.blocks.write(
                &std::mem::take(&mut self.frames.bytes),
                BlockKind::Ticks,
                self.tick,
            )?;
        }
        Ok(())
    }

    /// Ends the recording, with the next tick's [failure](Journal::failure) or without.
    pub fn finish(mut self, failure: Option<&[u8]>) -> Result<(), Error> {
        match failure {
            Some(failure) => {
                self.frames.raw(failure);
            }
            None => Ending::Finished.write(&mut self.frames),
        }
        self.blocks.write(&self.frames.bytes, BlockKind::Ticks, self.tick)
    }
}
