//! What a file that the user names for output may replace.
//!
//! A mistyped path must lose nothing. So an output replaces only an empty file or an older one of
//! its own kind, which nobody is writing and which the command does not read.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use farwater::Error;
use farwater::format::Value;
use farwater::host::is_being_written;
use farwater::replay::{Replay, Scenario};
use farwater::sim::{Files, Simulation};
use farwater::stream::Areas;

use crate::atomic_file::{self, Draft, cannot_write};

/// How a scenario that a command has written starts. One that a person wrote is never replaced.
pub(crate) const SCENARIO_MARK: &str = "# Written by Farwater.";

/// What SQLite adds to a store's name for the files beside it.
const STORE_SUFFIXES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// The kinds of file that commands write. Each is recognised by its first bytes.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Save,
    Recording,
    Scenario,
    Page,
    #[cfg_attr(not(feature = "pictures"), expect(dead_code))]
    Picture,
    #[cfg_attr(not(feature = "pictures"), expect(dead_code))]
    Model,
    Report,
    Capture,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Save => "a save",
            Self::Recording => "a recording",
            Self::Scenario => "a scenario that `extract`, `shrink` or `explore` wrote",
            Self::Page => "a page that `view` wrote",
            Self::Picture => "a PNG",
            Self::Model => "binary glTF",
            Self::Report => "a JUnit report",
            Self::Capture => "a Tracy capture",
        }
    }

    fn is_start_of_one(self, start: &[u8]) -> bool {
        let text = String::from_utf8_lossy(start);
        match self {
            Self::Save => Simulation::is_save(start),
            Self::Recording => Replay::is_recording(start),
            Self::Scenario => text.starts_with(SCENARIO_MARK),
            Self::Page => text.starts_with("<!doctype html>") && text.contains("<title>Farwater<"),
            Self::Picture => start.starts_with(b"\x89PNG\r\n\x1a\n"),
            Self::Model => start.starts_with(b"glTF"),
            Self::Report => text.starts_with('<') && text.contains("<testsuite"),
            Self::Capture => start.starts_with(b"tr\xfdP"),
        }
    }
}

/// A canonical path, the same for all paths that lead to one file, whether it exists yet or not.
fn identity(path: &Path) -> PathBuf {
    let in_folder = || {
        let folder = Path::new(".").join(path).parent()?.canonicalize().ok()?;
        Some(folder.join(path.file_name()?))
    };
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

/// The store that `path` would belong to, if it is named like one of SQLite's side files.
fn store_beside(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    let store = STORE_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix))?;
    Some(path.with_file_name(store)).filter(|_| !store.is_empty())
}

fn check_not_beside_store(path: &Path) -> Result<(), Error> {
    if store_beside(&identity(path)).is_some_and(|store| store.is_file()) {
        let cause = "this name belongs to the store beside it";
        return Err(Error::input(cause).in_file(path.display()));
    }
    Ok(())
}

/// Fails if two of the flags name the same file.
pub(crate) fn check_distinct(flags: &[(&str, Option<&PathBuf>)]) -> Result<(), Error> {
    let mut taken: Vec<(&str, PathBuf)> = Vec::new();
    for (flag, path) in flags.iter().filter_map(|(flag, path)| Some((*flag, (*path)?))) {
        if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            continue;
        }
        let own = identity(path);
        let own = store_beside(&own).unwrap_or(own);
        if let Some((other, _)) = taken.iter().find(|(_, file)| *file == own) {
            let cause = format!("`{other}` and `{flag}` each need a file of their own");
            return Err(Error::input(cause).in_file(path.display()));
        }
        taken.push((flag, own));
    }
    Ok(())
}

/// The files that `simulation` has read or is known to read later, and `file`, its scenario's.
pub(crate) fn inputs(file: &Path, scenario: &Scenario, simulation: &Simulation) -> Vec<PathBuf> {
    let world = simulation.world();
    let mut paths = world.resource::<Files>().paths();
    for area in world.get_resource::<Areas>().into_iter().flat_map(Areas::iter) {
        paths.extend(area.scene.iter().chain(&area.assets).cloned());
    }
    let aliases = scenario.get("files").and_then(|files| files.fields().ok()).unwrap_or_default();
    paths.extend(aliases.iter().filter_map(|(_, path)| Value::decode::<String>(path).ok()));
    let folder = file.parent().unwrap_or(Path::new(""));
    paths.iter().map(|path| folder.join(path)).chain([file.to_owned()]).collect()
}

fn is_among(path: &Path, inputs: &[PathBuf]) -> bool {
    let Ok(existing) = path.canonicalize() else { return false };
    inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing))
}

/// Refuses a store that is one of `inputs`. SQLite would take an empty input for a new database.
pub(crate) fn check_store(store: &Path, inputs: &[PathBuf]) -> Result<(), Error> {
    if is_among(store, inputs) {
        let cause = "this is an input, and not a Farwater store";
        return Err(Error::input(cause).in_file(store.display()));
    }
    check_not_beside_store(store)
}

/// An output path that has been checked: writing a file of this kind there destroys nothing else.
pub(crate) struct Output {
    path: PathBuf,
    kind: Kind,
}

impl Output {
    /// Checks `path`. Call this before the work, so that a typo is refused at once. `inputs` are the files
    /// known by then to be read.
    pub(crate) fn claim(path: &Path, kind: Kind, inputs: &[PathBuf]) -> Result<Self, Error> {
        let output = Self { path: path.to_owned(), kind };
        output.check(inputs)?;
        // A draft shows whether the folder takes files. A pipe must be opened only once.
        if fs::metadata(path).ok().is_none_or(|existing| existing.is_file()) {
            Draft::create(path)?;
        }
        Ok(output)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn check(&self, inputs: &[PathBuf]) -> Result<(), Error> {
        let path = &self.path;
        let refuse = |cause: &str| Err(Error::input(cause).in_file(path.display()));
        check_not_beside_store(path)?;
        let Ok(existing) = fs::metadata(path) else { return Ok(()) };
        if existing.is_dir() {
            return refuse("this is a folder");
        } else if !existing.is_file() {
            return Ok(());
        } else if existing.permissions().readonly() {
            return refuse("it is read-only");
        }
        let mut start = Vec::new();
        let file = File::open(path).map_err(|error| cannot_write(path, error))?;
        (&file).take(1024).read_to_end(&mut start).map_err(|error| cannot_write(path, error))?;
        let is_replaceable = start.is_empty() || self.kind.is_start_of_one(&start);
        let kind = self.kind.name();
        match (is_replaceable, is_among(path, inputs)) {
            (true, false) => {}
            (true, true) => return refuse("writing it would overwrite an input"),
            (false, true) => {
                return refuse(&format!(
                    "it is not {kind}, and writing it would overwrite an input"
                ));
            }
            (false, false) => {
                return refuse(&format!("it is there already, and is not {kind}; remove it first"));
            }
        }
        if is_being_written(path) { refuse("another program is writing it") } else { Ok(()) }
    }

    /// Writes the file. It is checked once more, as the work may have taken long.
    pub(crate) fn write_with(
        &self,
        inputs: &[PathBuf],
        fill: impl FnOnce(&mut dyn Write) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let draft = atomic_file::draft(&self.path, fill)?;
        self.check(inputs)?;
        draft.publish()
    }

    pub(crate) fn write(&self, inputs: &[PathBuf], bytes: &[u8]) -> Result<(), Error> {
        self.write_with(inputs, |out| {
            out.write_all(bytes).map_err(|error| cannot_write(&self.path, error))
        })
    }
}
