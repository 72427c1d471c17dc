//! Writing a recording.

use std::io::Write;

use super::blocks;
use super::frame::{self, Ending, Fingerprint, Header, part_mark, total_mark};
use crate::Error;
use crate::format::binary::Writer;
use crate::replay::Scenario;
use crate::sim::{Files, Simulation, total_hash};

/// Frames are held until there are this many bytes of them.
const BLOCK_BYTES: usize = 16 << 10;

/// Steps a simulation and writes what went in and the hash that came out.
///
/// A tick's commands reach the output before the tick runs, so the recording of a crash holds
/// its cause. Hashes are written in blocks; [`flush`](Self::flush) now and then to bound how many
/// a kill loses.
pub struct Recorder<W: Write> {
    out: W,
    frames: Writer,
    tick: u64,
    files_written: usize,
    marks: Vec<u16>,
    fingerprint: Fingerprint,
}

impl<W: Write> Recorder<W> {
    /// Starts at tick 0 of a `simulation` that was built from `scenario`.
    ///
    /// `build` names the program, for messages. `planned_ticks` lets a replay show progress.
    pub fn new(
        mut out: W,
        scenario: &Scenario,
        simulation: &mut Simulation,
        build: &str,
        planned_ticks: Option<u64>,
    ) -> Result<Self, Error> {
        blocks::write_start(&mut out)?;
        let header = Header {
            build: build.to_owned(),
            file: scenario.file().to_owned(),
            text: scenario.text().to_owned(),
            overrides: scenario.overrides().map(str::to_owned).collect(),
            parts: simulation.part_hashes().iter().map(|(name, _)| (*name).to_owned()).collect(),
            planned_ticks,
        };
        let mut recorder = Self {
            out,
            frames: Writer::default(),
            tick: 0,
            files_written: 0,
            marks: vec![0; header.parts.len()],
            fingerprint: Fingerprint::default(),
        };
        recorder.check_in_step(simulation)?;
        header.write(&mut recorder.frames);
        recorder.write_files(simulation)?;
        recorder.write_tick(simulation)?;
        recorder.flush()?;
        Ok(recorder)
    }

    fn check_in_step(&self, simulation: &Simulation) -> Result<(), Error> {
        if simulation.tick() != self.tick {
            let (ours, theirs) = (self.tick, simulation.tick());
            let cause = format!("the recording is at tick {ours} and the simulation at {theirs}");
            return Err(Error::input(cause));
        }
        Ok(())
    }

    /// Records the queued commands, then runs and records one tick.
    pub fn step(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.check_in_step(simulation)?;
        for order in simulation.pending_orders() {
            frame::write_order(&mut self.frames, order);
            self.flush_if_full()?;
        }
        if !simulation.pending_orders().is_empty() {
            self.flush()?;
        }
        let stepped = simulation.step();
        self.write_files(simulation)?;
        stepped?;
        self.tick += 1;
        self.write_tick(simulation)
    }

    fn write_files(&mut self, simulation: &Simulation) -> Result<(), Error> {
        for read in &simulation.world().resource::<Files>().reads()[self.files_written..] {
            frame::write_file(&mut self.frames, read);
            self.files_written += 1;
            self.flush_if_full()?;
        }
        Ok(())
    }

    fn write_tick(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let parts = simulation.part_hashes();
        self.fingerprint.total = total_mark(total_hash(parts));
        self.fingerprint.changed.clear();
        for (index, (mark, (_, hash))) in self.marks.iter_mut().zip(parts).enumerate() {
            if std::mem::replace(mark, part_mark(*hash)) != *mark {
                self.fingerprint.changed.push((index, *mark));
            }
        }
        self.fingerprint.write(&mut self.frames);
        self.flush_if_full()
    }

    fn flush_if_full(&mut self) -> Result<(), Error> {
        if self.frames.bytes.len() >= BLOCK_BYTES { self.flush() } else { Ok(()) }
    }

    /// Writes out everything so far.
    pub fn flush(&mut self) -> Result<(), Error> {
        if !self.frames.bytes.is_empty() {
            blocks::write_block(&mut self.out, &self.frames.bytes)?;
            self.frames.bytes.clear();
        }
        Ok(())
    }

    /// Ends the recording and hands the output back.
    pub fn finish(mut self, ending: &Ending) -> Result<W, Error> {
        ending.write(&mut self.frames);
        self.flush()?;
        Ok(self.out)
    }
}
