//! Opening the file that a command is given.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use farwater::Error;
use farwater::replay::{RecordingFile, Replay, Scenario};
use farwater::sim::Simulation;

/// A recording that is read from a file.
pub(crate) type Recording = Replay<BufReader<RecordingFile>>;

/// The opened file that a command runs. A track file becomes a scenario.
pub(crate) enum Input {
    /// The scenario, and the folder that its paths are relative to.
    Scenario(Scenario, PathBuf),
    Recording(Box<Recording>),
}

pub(crate) fn cannot_read(error: io::Error) -> Error {
    Error::io("read it", &error)
}

pub(crate) fn read_at_most(path: &Path, mebibytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take((mebibytes << 20) + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > mebibytes << 20 {
        return Err(io::Error::other(format!("it is larger than the limit of {mebibytes} MiB")));
    }
    Ok(bytes)
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let extension = path.extension().unwrap_or_default();
    extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The path as a PostgreSQL URL, if it is one. A URL may hold a password, so no message may show it.
pub(crate) fn database_url(path: &Path) -> Option<&str> {
    path.to_str()
        .filter(|text| text.starts_with("postgres://") || text.starts_with("postgresql://"))
}

impl Input {
    /// Opens a scenario, a track file or a recording, and applies `overrides`.
    pub(crate) fn open(path: &Path, overrides: &[String]) -> Result<Self, Error> {
        if database_url(path).is_some() {
            return Err(Error::input(
                "this takes a file; `cluster log` writes an area's as a recording",
            ));
        }
        let mut input = Self::read(path).map_err(|error| error.in_file(path.display()))?;
        for assignment in overrides {
            let Self::Scenario(scenario, _) = &mut input else {
                return Err(Error::input("a recording cannot be changed with `--set`"));
            };
            scenario.set(assignment)?;
        }
        Ok(input)
    }

    pub(crate) fn recording(path: &Path) -> Result<Box<Recording>, Error> {
        let Self::Recording(recording) = Self::open(path, &[])? else {
            let cause = "this is not a recording; make one with `run FILE --record OUT`";
            return Err(Error::input(cause).in_file(path.display()));
        };
        Ok(recording)
    }

    fn read(path: &Path) -> Result<Self, Error> {
        let mut file = File::open(path).map_err(cannot_read)?;
        let mut bytes = Vec::new();
        file.by_ref().take(8).read_to_end(&mut bytes).map_err(cannot_read)?;
        if Replay::is_recording(&bytes) || has_extension(path, &["rec"]) {
            let mut replay = Replay::open_file(file)?;
            replay.find_versions()?;
            return Ok(Self::Recording(Box::new(replay)));
        }
        if Simulation::is_save(&bytes) {
            return Err(Error::input(
                "this is a save; start a scenario from it with `save = \"PATH\"`",
            ));
        }
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        if has_extension(path, &["csv", "tsv", "gpx"]) {
            let name = path.file_name().and_then(|name| name.to_str());
            let name = name.ok_or_else(|| Error::input("the file's name is not UTF-8"))?;
            return Ok(Self::Scenario(Scenario::for_tracks(name)?, folder));
        }
        file.take(Scenario::MAX_BYTES).read_to_end(&mut bytes).map_err(cannot_read)?;
        Ok(Self::Scenario(Scenario::parse(&path.display().to_string(), bytes)?, folder))
    }
}
