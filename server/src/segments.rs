//! A recording that rolls over into segments, each of which replays alone.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use farwater::Error;
use farwater::replay::{Ending, Recorder, RecorderSettings, Replay, Scenario};
use farwater::sim::Simulation;

pub(crate) struct Segments {
    path: PathBuf,
    scenario: Scenario,
    settings: RecorderSettings,
    recorder: Recorder<File>,
    ticks_each: u64,
    last_tick: u64,
}

/// `a.7.rec` for `a.rec`, where the highest number so far is 6.
fn next_name(path: &Path) -> io::Result<PathBuf> {
    let (stem, extension) = (path.file_stem().unwrap_or_default(), path.extension());
    let prefix = format!("{}.", stem.display());
    let suffix = extension.map(|extension| format!(".{}", extension.display())).unwrap_or_default();
    let mut highest = 0_u64;
    for entry in fs::read_dir(std::path::absolute(path)?.with_file_name(""))? {
        let name = entry?.file_name().display().to_string();
        let number = name
            .strip_prefix(&prefix)
            .and_then(|rest| rest.strip_suffix(&suffix)?.parse::<u32>().ok());
        highest = highest.max(number.unwrap_or(0).into());
    }
    Ok(path.with_file_name(format!("{prefix}{}{suffix}", highest + 1)))
}

/// Moves an earlier recording aside. Any other file is left alone.
fn create(path: &Path) -> Result<File, Error> {
    let cannot = |error: io::Error| Error::input(format_args!("cannot write it: {}", error.kind()));
    if let Ok(metadata) = fs::metadata(path) {
        let mut start = [0; 8];
        let is_recording = metadata.is_file()
            && File::open(path)
                .and_then(|mut file| io::Read::read_exact(&mut file, &mut start))
                .map_or(metadata.len() == 0, |()| Replay::is_recording(&start));
        if !is_recording {
            return Err(Error::input("it is there already, and is not a recording"));
        }
        next_name(path).and_then(|older| fs::rename(path, older)).map_err(cannot)?;
    }
    File::create_new(path).map_err(cannot)
}

fn begin(
    path: &Path,
    scenario: &Scenario,
    simulation: &mut Simulation,
    settings: &RecorderSettings,
) -> Result<Recorder<File>, Error> {
    let recorder =
        create(path).and_then(|file| Recorder::new(file, scenario, simulation, settings));
    recorder.map_err(|error| error.in_file(path.display()))
}

impl Segments {
    pub(crate) fn start(
        path: &Path,
        scenario: &Scenario,
        simulation: &mut Simulation,
        build: &str,
        ticks_each: u64,
    ) -> Result<Self, Error> {
        let mut settings = RecorderSettings::default();
        build.clone_into(&mut settings.build);
        let recorder = begin(path, scenario, simulation, &settings)?;
        let (path, scenario, last_tick) =
            (path.to_owned(), scenario.clone(), simulation.tick() + ticks_each);
        Ok(Self { path, scenario, settings, recorder, ticks_each, last_tick })
    }

    pub(crate) fn step(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.recorder.step(simulation)
    }

    /// Writes out the hashes so far, and starts the next segment if this one is whole. No command
    /// may be queued.
    pub(crate) fn flush(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.recorder.flush().map_err(|error| error.in_file(self.path.display()))?;
        if simulation.tick() >= self.last_tick {
            let next = begin(&self.path, &self.scenario, simulation, &self.settings)?;
            std::mem::replace(&mut self.recorder, next).finish(simulation, &Ending::Finished)?;
            self.last_tick = simulation.tick() + self.ticks_each;
        }
        Ok(())
    }

    pub(crate) fn finish(self, simulation: &Simulation, ending: &Ending) -> Result<(), Error> {
        self.recorder
            .finish(simulation, ending)
            .map(drop)
            .map_err(|error| error.in_file(self.path.display()))
    }
}
