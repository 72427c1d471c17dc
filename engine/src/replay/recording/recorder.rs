//! Writing a recording.

use std::io::Write;

use super::blocks::{BLOCK_BYTES, BlockWriter, Holds, MAX_BLOCK};
use super::frame::{self, Ending, Fingerprint, Header, Keyframe, START};
use crate::Error;
use crate::format::binary::Writer;
use crate::replay::Scenario;
use crate::sim::{Blobs, Extent, FileRead, Files, Simulation};

/// Worlds up to this size also get keyframes early on and at the end, for short runs.
const SMALL_WORLD: usize = 100_000;
const EARLY_KEYFRAMES: [u64; 3] = [16, 128, 1024];

/// The settings of a [`Recorder`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecorderSettings {
    /// Names the program. Keyframes are trusted only by the same one.
    pub build: String,
    /// Lets a replay show progress.
    pub planned_ticks: Option<u64>,
    /// Ticks between keyframes, or 0 for none. The default is 4096.
    pub keyframe_interval: u64,
}

impl Default for RecorderSettings {
    fn default() -> Self {
        Self { build: String::new(), planned_ticks: None, keyframe_interval: 4096 }
    }
}

/// Steps a simulation and writes what went in and the hash that came out.
///
/// A tick's commands reach the output before the tick runs, so the recording of a crash holds
/// its cause. Hashes are written in blocks; [`flush`](Self::flush) now and then to bound how many
/// a kill loses.
pub struct Recorder<W: Write> {
    blocks: BlockWriter<W>,
    frames: Writer,
    holds: Holds,
    tick: u64,
    keyframe_interval: u64,
    last_keyframe: Option<u64>,
    files_written: usize,
    marks: Vec<u16>,
    fingerprint: Fingerprint,
}

impl<W: Write> Recorder<W> {
    /// Starts with a `simulation` that was built from `scenario`, on whatever tick it has reached.
    pub fn new(
        out: W,
        scenario: &Scenario,
        simulation: &mut Simulation,
        settings: &RecorderSettings,
    ) -> Result<Self, Error> {
        let planned_ticks = settings.planned_ticks;
        let mut header =
            Header { planned_ticks, ..Header::of(scenario, simulation, &settings.build) };
        let (files, archive) =
            (simulation.world().resource::<Files>(), simulation.world().resource::<Blobs>());
        let is_stored = archive.start_recording(files);
        let is_its_own_save = scenario.get("save").is_some() && simulation.is_fresh() && !is_stored;
        let needs_start = header.first_tick > 0 && !is_its_own_save;
        let start = needs_start.then(|| simulation.save_with(Extent::Changes)).transpose()?;
        header.overrides.extend(needs_start.then(|| format!("save={START}")));
        crate::voxel::record_edits(simulation.world());
        let mut recorder = Self {
            blocks: BlockWriter::new(out)?,
            frames: Writer::default(),
            holds: Holds::Ticks,
            tick: header.first_tick,
            keyframe_interval: settings.keyframe_interval,
            last_keyframe: None,
            files_written: 0,
            marks: vec![0; header.parts.len()],
            fingerprint: Fingerprint::default(),
        };
        header.write(&mut recorder.frames);
        recorder.write_files(simulation)?;
        if let Some(save) = start {
            recorder.write_file(&FileRead { path: START.to_owned(), outcome: Ok(save.into()) })?;
        }
        recorder.write_tick(simulation)?;
        recorder.flush()?;
        Ok(recorder)
    }

    /// Records the queued commands, then runs and records one tick.
    pub fn step(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        if simulation.tick() != self.tick {
            let (ours, theirs) = (self.tick, simulation.tick());
            let cause = format!("the recording is at tick {ours} and the simulation at {theirs}");
            return Err(Error::input(cause));
        }
        simulation.collect_mail();
        for order in simulation.pending_orders() {
            frame::write_order(&mut self.frames, order);
            self.flush_if_full()?;
        }
        if !simulation.pending_orders().is_empty() {
            self.flush()?;
        }
        let stepped = simulation.step_queued();
        self.write_files(simulation)?;
        stepped.inspect_err(|_| frame::write_unfinished(&mut self.frames))?;
        self.tick += 1;
        self.write_tick(simulation)?;
        let is_early =
            EARLY_KEYFRAMES.contains(&self.tick) && simulation.ids().count() <= SMALL_WORLD;
        if is_early || self.tick.is_multiple_of(self.keyframe_interval) {
            self.write_keyframe(simulation)?;
        }
        Ok(())
    }

    fn write_files(&mut self, simulation: &Simulation) -> Result<(), Error> {
        for read in &simulation.world().resource::<Files>().reads_from(self.files_written) {
            self.files_written += 1;
            self.write_file(read)?;
        }
        Ok(())
    }

    fn write_file(&mut self, read: &FileRead) -> Result<(), Error> {
        frame::write_file(&mut self.frames, read);
        self.holds = Holds::Files;
        self.flush_if_full()
    }

    fn write_tick(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.fingerprint = Fingerprint::next(&mut self.marks, simulation);
        self.fingerprint.write(&mut self.frames);
        self.flush_if_full()
    }

    /// A recording replays without keyframes, so a state that cannot be one is passed over.
    fn write_keyframe(&mut self, simulation: &Simulation) -> Result<(), Error> {
        if self.keyframe_interval == 0 || self.last_keyframe.replace(self.tick) == Some(self.tick) {
            return Ok(());
        }
        let Ok(save) = simulation.save_with(Extent::Changes) else { return Ok(()) };
        let (total, changed) = (self.fingerprint.total, self.marks.iter().copied().enumerate());
        let fingerprint = Fingerprint { total, changed: changed.collect() };
        let content = Keyframe { fingerprint, save }.to_bytes();
        if content.len() > MAX_BLOCK {
            return Ok(());
        }
        self.flush()?;
        self.blocks.write(&content, Holds::Keyframe, self.tick)
    }

    fn flush_if_full(&mut self) -> Result<(), Error> {
        if self.frames.bytes.len() >= BLOCK_BYTES { self.flush() } else { Ok(()) }
    }

    /// Writes out everything so far.
    pub fn flush(&mut self) -> Result<(), Error> {
        if !self.frames.bytes.is_empty() {
            self.blocks.write(&self.frames.bytes, self.holds, self.tick)?;
            self.frames.bytes.clear();
            self.holds = Holds::Ticks;
        }
        Ok(())
    }

    /// Ends the recording and hands the output back.
    pub fn finish(mut self, simulation: &Simulation, ending: &Ending) -> Result<W, Error> {
        if simulation.tick() == self.tick && simulation.ids().count() <= SMALL_WORLD {
            self.write_keyframe(simulation)?;
        }
        ending.write(&mut self.frames);
        self.flush()?;
        Ok(self.blocks.out)
    }
}
