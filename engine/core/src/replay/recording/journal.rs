//! A recording in pieces, for a database to hold.

use std::io::Write;

use super::blocks::{BLOCK_BYTES, BlockKind, BlockWriter, MAX_BLOCK};
use super::frame::{self, Ending, Fingerprint, Frame, Header, START, total_mark};
use crate::Error;
use crate::format::binary::{Reader, Writer};
use crate::replay::Scenario;
use crate::sim::{FileData, FileRead, Files, Simulation};

/// Encodes a run as separate byte strings for a database: an opening (a header and a save), the files that
/// were read, and one entry for each tick. [`RecordingAssembler`] joins them into a recording.
pub struct Journal {
    marks: Vec<u16>,
    files_given: usize,
}

fn unpack(opening: &[u8]) -> Result<Vec<u8>, Error> {
    let damaged = || Error::input("a save is damaged");
    let size =
        zstd::zstd_safe::get_frame_content_size(opening).ok().flatten().ok_or_else(damaged)?;
    zstd::bulk::decompress(opening, size.min(MAX_BLOCK as u64) as usize).map_err(|_| damaged())
}

impl Journal {
    /// Starts a journal of the ticks after the one that `simulation` is on.
    pub fn new(simulation: &mut Simulation) -> Self {
        let mut marks = Vec::new();
        Fingerprint::next(&mut marks, simulation);
        Self { marks, files_given: 0 }
    }

    /// The compressed first frames of a recording that starts on this tick. They hold a save, but no other
    /// files.
    pub fn opening(
        scenario: &Scenario,
        simulation: &mut Simulation,
        build: &str,
    ) -> Result<Vec<u8>, Error> {
        let mut header = Header::of(scenario, simulation, build);
        let mut out = Writer::default();
        let save = simulation.save()?;
        if save.len() as u64 > Files::MAX_BYTES {
            return Err(Error::input(format_args!(
                "its save is over {} MiB",
                Files::MAX_BYTES >> 20
            )));
        }
        header.overrides.push(format!("save={START}"));
        header.write(&mut out);
        frame::write_file(&mut out, START, &Ok(save.into()));
        frame::write_versions(&mut out, simulation);
        Fingerprint::next(&mut Vec::new(), simulation).write(&mut out);
        zstd::bulk::compress(&out.bytes, 1).map_err(Error::failure)
    }

    /// Takes `simulation` to the state in an opening.
    pub fn load(opening: &[u8], simulation: &mut Simulation) -> Result<(), Error> {
        let frames = unpack(opening)?;
        let mut from = Reader::new(&frames);
        match (Frame::read(&mut from)?, Frame::read(&mut from)?) {
            (Frame::Header(_), Frame::File(FileRead { outcome: Ok(FileData::Kept(save)), .. })) => {
                simulation.load(&save)
            }
            _ => Err(Error::input("a save is damaged")),
        }
    }

    /// The files that have been read since the last call, each as its path and its frame.
    pub fn new_files(&mut self, simulation: &Simulation) -> Vec<(String, Vec<u8>)> {
        let files = simulation.world().resource::<Files>();
        let reads = files.reads_from(self.files_given);
        self.files_given += reads.len();
        let framed = |FileRead { path, outcome }| {
            let mut out = Writer::default();
            // A journal has one version of each file.
            files.pin(&path);
            let bytes = outcome.and_then(|data| files.bytes_of(&path, data));
            frame::write_file(&mut out, &path, &bytes);
            (path, out.bytes)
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
    /// `files` has the frame of each file that the run has read.
    pub fn new(
        out: W,
        opening: &[u8],
        files: impl IntoIterator<Item = Vec<u8>>,
    ) -> Result<Self, Error> {
        let mut blocks = BlockWriter::new(out)?;
        let opening = unpack(opening)?;
        let mut from = Reader::new(&opening);
        let Frame::Header(Header { first_tick: tick, .. }) = Frame::read(&mut from)? else {
            return Err(Error::input("a save is damaged"));
        };
        let (header, state) = opening.split_at(opening.len() - from.remaining());
        blocks.write(header, BlockKind::Ticks, tick)?;
        files.into_iter().try_for_each(|file| blocks.write(&file, BlockKind::Files, tick))?;
        blocks.write(state, BlockKind::Files, tick)?;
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
