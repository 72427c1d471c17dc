//! Recording a local simulation to a file.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::host::{check_can_record_to, mark_as_being_written};
use farwater::replay::{Ending, Recorder, RecorderSettings, Scenario};
use farwater::sim::Simulation;

/// The most play that a crash loses.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct FileRecorder {
    recorder: Recorder<File>,
    path: PathBuf,
    flushed_at: Instant,
}

fn cannot_write(error: io::Error) -> Error {
    Error::io("write it", &error)
}

fn create(path: &Path) -> Result<File, Error> {
    check_can_record_to(path)?;
    fs::create_dir_all(path.with_file_name("")).map_err(cannot_write)?;
    let file = File::create(path).map_err(cannot_write)?;
    mark_as_being_written(&file);
    Ok(file)
}

impl FileRecorder {
    pub(super) fn start(
        path: &Path,
        scenario: &Scenario,
        simulation: &mut Simulation,
    ) -> Result<Self, Error> {
        let settings = RecorderSettings::default();
        let recorder = create(path)
            .and_then(|file| Recorder::new(file, scenario, simulation, &settings))
            .map_err(|error| error.in_file(path.display()))?;
        Ok(Self { recorder, path: path.to_owned(), flushed_at: Instant::now() })
    }

    pub(super) fn step(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.recorder.step(simulation)?;
        if self.flushed_at.elapsed() >= FLUSH_INTERVAL {
            self.flushed_at = Instant::now();
            self.recorder.flush().map_err(|error| error.in_file(self.path.display()))?;
        }
        Ok(())
    }

    pub(super) fn finish(
        self,
        simulation: &Simulation,
        failure: Option<&Error>,
    ) -> Result<(), Error> {
        let ending = failure.map_or(Ending::Finished, |error| Ending::Failed(error.to_string()));
        let file = self.recorder.finish(simulation, &ending);
        let synced = file.and_then(|file| file.sync_all().map_err(cannot_write));
        synced.map_err(|error| error.in_file(self.path.display()))
    }
}
