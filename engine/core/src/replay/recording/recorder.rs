//! Writing a recording.

use std::io::Write;
use std::sync::Arc;

use super::blocks::{BLOCK_BYTES, BlockKind};
use super::frame::{self, Ending, Fingerprint, Header, START};
use super::output::{BackgroundOutput, Output};
use crate::format::binary::Writer;
use crate::replay::Scenario;
use crate::sim::{BlobWriter, Blobs, Extent, FileData, FileRead, Files, Simulation, Watch};
use crate::{Error, profile};

/// Worlds up to this size also get keyframes early on and at the end, for short runs.
const SMALL_WORLD: usize = 100_000;
const EARLY_KEYFRAMES: [u64; 3] = [16, 128, 1024];

/// The settings of a [`Recorder`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecorderSettings {
    /// Identifies the build of the program. Only the same build trusts the keyframes.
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
///
/// It writes each file once. Of the archive it writes only the blobs that the run reads or changes.
pub struct Recorder<W: Write> {
    output: Arc<Output<W>>,
    frames: Writer,
    holds: BlockKind,
    tick: u64,
    keyframe_interval: u64,
    last_keyframe: Option<u64>,
    files_written: usize,
    marks: Vec<u16>,
    fingerprint: Fingerprint,
    archive: Watch,
    /// The sum of the archive that the recording starts from, or 0 if a replay builds it.
    base: u128,
}

impl<W: Write> Recorder<W> {
    /// Starts with a `simulation` that was built from `scenario`, on whatever tick it has reached.
    pub fn new(
        out: W,
        scenario: &Scenario,
        simulation: &mut Simulation,
        settings: &RecorderSettings,
    ) -> Result<Self, Error> {
        Self::start(Arc::new(Output::new(out)?), scenario, simulation, settings)
    }

    /// Like [`new`](Self::new), but no tick has to compress or write an area's assets.
    pub fn with_output(
        out: BackgroundOutput<W>,
        scenario: &Scenario,
        simulation: &mut Simulation,
        settings: &RecorderSettings,
    ) -> Result<Self, Error> {
        Self::start(out.output, scenario, simulation, settings)
    }

    fn start(
        output: Arc<Output<W>>,
        scenario: &Scenario,
        simulation: &mut Simulation,
        settings: &RecorderSettings,
    ) -> Result<Self, Error> {
        let planned_ticks = settings.planned_ticks;
        let mut header =
            Header { planned_ticks, ..Header::of(scenario, simulation, &settings.build) };
        let files = simulation.world().resource::<Files>();
        let archive = simulation.world().resource::<Blobs>();
        let needs_start = !simulation.is_as_built();
        if needs_start {
            header.overrides.push(format!("save={START}"));
        }
        let base = if needs_start { archive.sum() } else { 0 };
        let mut recorder = Self {
            output,
            frames: Writer::default(),
            holds: BlockKind::Ticks,
            tick: header.first_tick,
            keyframe_interval: settings.keyframe_interval,
            last_keyframe: None,
            files_written: 0,
            marks: vec![0; header.parts.len()],
            fingerprint: Fingerprint::default(),
            archive: files.watch_archive(base != 0),
            base,
        };
        if !needs_start {
            // A keyframe replaces the blobs that the setup has archived, so the first must hold those too.
            recorder.archive.add_written(archive.keys()?);
        }
        for read_again in &simulation.registry.archive_caches {
            read_again(simulation.world());
        }
        header.write(&mut recorder.frames);
        frame::write_versions(&mut recorder.frames, simulation);
        if needs_start {
            recorder.flush()?;
            frame::write_start(&mut recorder.frames, base);
            recorder.write_state(simulation, BlockKind::Files)??;
        }
        let (earlier, files_written) = files.begin_recording();
        recorder.files_written = files_written;
        earlier.into_iter().try_for_each(|read| recorder.write_file(read, files))?;
        recorder.write_files(simulation)?;
        recorder.write_tick(simulation)?;
        recorder.flush()?;
        Ok(recorder)
    }

    /// Records the queued commands, then runs and records one tick.
    pub fn step(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        if simulation.tick() != self.tick {
            let ours = self.tick;
            let theirs = simulation.tick();
            let cause = format!("the recording is at tick {ours} and the simulation at {theirs}");
            return Err(Error::input(cause));
        }
        let _zone = profile::zone(profile::Work::Engine, "record");
        // Invariants and expectations read between ticks.
        self.write_files(simulation)?;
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

    /// Sets a note from this tick on, or ends it with `None`.
    ///
    /// A note is text that a host keeps with a recording, such as who was connected. No tick reads it.
    pub fn set_note(&mut self, key: &str, text: Option<&str>) -> Result<(), Error> {
        frame::write_note(&mut self.frames, key, text);
        // A seek reads the earlier blocks of this kind.
        self.holds = BlockKind::Files;
        self.flush_if_full()
    }

    /// Writes the files and the inherited blobs that have been read since the last call.
    fn write_files(&mut self, simulation: &Simulation) -> Result<(), Error> {
        let files = simulation.world().resource::<Files>();
        for read in files.reads_from(self.files_written) {
            self.files_written += 1;
            self.write_file(read, files)?;
        }
        for blob in self.archive.take_read() {
            frame::write_inherited(&mut self.frames, &blob);
            self.holds = BlockKind::Files;
            self.flush_if_full()?;
        }
        Ok(())
    }

    fn write_file(&mut self, read: FileRead, files: &Files) -> Result<(), Error> {
        let FileRead { path, outcome } = read;
        // Skip the start and the blobs of a recording that is being replayed: this recording has its own.
        if self.base != 0 && path.starts_with(".store/") || path == START {
            return Ok(());
        }
        match outcome {
            Ok(asset @ FileData::Asset { digest, .. }) => {
                let lost = |reason| Error::input(format_args!("cannot record {path:?}: {reason}"));
                let bytes = || files.bytes_of(&path, asset).map_err(lost);
                let number = self.output.write_asset(digest, bytes)?;
                frame::write_asset(&mut self.frames, &path, number, digest);
            }
            Ok(FileData::Kept(bytes)) => frame::write_file(&mut self.frames, &path, &Ok(bytes)),
            Err(reason) => frame::write_file(&mut self.frames, &path, &Err(reason)),
        }
        self.holds = BlockKind::Files;
        self.flush_if_full()
    }

    fn write_blocks(&self, content: &[u8], holds: BlockKind) -> Result<(), Error> {
        self.output.with_blocks(|blocks| blocks.write(content, holds, self.tick))
    }

    fn write_tick(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.fingerprint = Fingerprint::next(&mut self.marks, simulation);
        self.fingerprint.write(&mut self.frames);
        self.flush_if_full()
    }

    /// Writes a keyframe, or skips it if the state cannot be saved: a recording replays without keyframes.
    fn write_keyframe(&mut self, simulation: &Simulation) -> Result<(), Error> {
        if self.keyframe_interval == 0 || self.last_keyframe.replace(self.tick) == Some(self.tick) {
            return Ok(());
        }
        self.flush()?;
        if self.write_changed_blobs(simulation.world().resource())? {
            let changed = self.marks.iter().copied().enumerate().collect();
            Fingerprint { total: self.fingerprint.total, changed }.write(&mut self.frames);
            drop(self.write_state(simulation, BlockKind::Keyframe)?);
        }
        Ok(())
    }

    /// Writes the blobs that have changed since the last keyframe, and returns whether all could be read.
    /// The others are tried again for the next keyframe.
    fn write_changed_blobs(&mut self, archive: &Blobs) -> Result<bool, Error> {
        let mut blocks = BlobWriter::default();
        let mut unread = Vec::new();
        for key in self.archive.take_written() {
            let Ok(bytes) = archive.peek(&key) else {
                unread.push(key);
                continue;
            };
            if let Some(full) = blocks.push(&key, bytes.as_deref()) {
                self.write_blocks(&full, BlockKind::Blobs)?;
            }
        }
        if let Some(last) = blocks.finish() {
            self.write_blocks(&last, BlockKind::Blobs)?;
        }
        let is_whole = unread.is_empty();
        self.archive.add_written(unread);
        Ok(is_whole)
    }

    /// Writes the pending frame and a save without blobs after it. The outer error is the output's,
    /// and the inner one is why the state cannot be saved.
    fn write_state(
        &mut self,
        simulation: &Simulation,
        holds: BlockKind,
    ) -> Result<Result<(), Error>, Error> {
        let mut pending = std::mem::take(&mut self.frames.bytes);
        self.output.with_blocks(|blocks| {
            let mut written = Ok(());
            let saved = simulation.save_with(Extent::Sums { base: self.base }, &mut |bytes| {
                written = blocks.stream(&mut pending, bytes, holds, self.tick);
                written.clone()
            });
            written?;
            match saved {
                Ok(()) => blocks.write(&pending, holds, self.tick)?,
                Err(_) => blocks.write(&[], BlockKind::Abandoned, self.tick)?,
            }
            Ok(saved)
        })
    }

    fn flush_if_full(&mut self) -> Result<(), Error> {
        if self.frames.bytes.len() >= BLOCK_BYTES { self.flush() } else { Ok(()) }
    }

    /// Writes out everything so far.
    pub fn flush(&mut self) -> Result<(), Error> {
        if !self.frames.bytes.is_empty() {
            self.write_blocks(&self.frames.bytes, self.holds)?;
            self.frames.bytes.clear();
            self.holds = BlockKind::Ticks;
        }
        Ok(())
    }

    /// Ends the recording and hands the output back.
    pub fn finish(mut self, simulation: &Simulation, ending: &Ending) -> Result<W, Error> {
        self.write_files(simulation)?;
        if simulation.tick() == self.tick && simulation.ids().count() <= SMALL_WORLD {
            self.write_keyframe(simulation)?;
        }
        ending.write(&mut self.frames);
        self.flush()?;
        self.output.end()
    }
}
