//! Scenario files. Their keys are in `docs/scenarios.md`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::playback::Checks;
use super::{Playback, overrides};
use crate::error::PathStep;
use crate::format::binary::check_version;
use crate::format::{Value, toml_text};
use crate::math::Period;
use crate::sim::{Builder, Files, SCENARIO_KEYS, Seed, Simulation, Upgrade};
use crate::{Error, ErrorKind};

const VERSION: u64 = 1;

/// A world, the commands that it gets and what should come of them, as TOML.
///
/// The default is an empty scenario, for recording a simulation that is set up in code.
#[derive(Clone, Debug)]
pub struct Scenario {
    file: String,
    text: String,
    overrides: Vec<(String, Vec<PathStep>)>,
    root: Value,
}

impl Default for Scenario {
    fn default() -> Self {
        let root = Value::Table(Vec::new());
        Self { file: "scenario".to_owned(), text: String::new(), overrides: Vec::new(), root }
    }
}

/// A scenario's table `[world]`: the seed and the length of a tick.
#[derive(Deserialize)]
struct WorldSection {
    seed: Option<Value>,
    tick: Option<Period>,
}

impl Scenario {
    /// The largest scenario file.
    pub const MAX_BYTES: u64 = toml_text::MAX_BYTES;
    /// The longest run.
    pub const MAX_TICKS: u64 = 1_000_000_000;

    /// Reads a scenario. `file` is what messages call it.
    pub fn parse(file: &str, bytes: impl AsRef<[u8]>) -> Result<Self, Error> {
        if bytes.as_ref().len() as u64 > Self::MAX_BYTES {
            let cause = format!("a scenario is at most {} MiB", Self::MAX_BYTES >> 20);
            return Err(Error::input(cause).in_file(file));
        }
        let text = &toml_text::text(bytes.as_ref()).map_err(|error| error.in_file(file))?;
        let root = toml_text::parse(text).map_err(|error| error.in_file(file))?;
        let scenario =
            Self { file: file.to_owned(), text: text.to_owned(), overrides: Vec::new(), root };
        // A newer format is the cause of whatever else looks wrong, so it is reported first.
        if let Some(format) = scenario.get("format") {
            let version = format.decode().and_then(|v| check_version("scenario", v, VERSION));
            version.map_err(|error| scenario.locate(error.under("format")))?;
        }
        Ok(scenario)
    }

    /// The scenario that plays the CSV or GPX file at `path`, with an observer and an origin on
    /// each track and the default chunks.
    pub fn for_tracks(path: &str) -> Result<Self, Error> {
        let file = Value::from(path);
        let each = "each = { observer = {}, origin = {} }";
        Self::parse(
            &format!("the scenario for {path}"),
            format!("[chunks]\n\n[[tracks]]\nfile = {file}\n{each}\n"),
        )
    }

    /// The scenario with these top-level keys and values.
    pub fn of_entries(file: &str, entries: Vec<(String, Value)>) -> Self {
        let root = Value::Table(entries);
        Self { file: file.to_owned(), text: toml_text::write(&root), overrides: Vec::new(), root }
    }

    /// The scenario of a recording, as the game reads it now. Its text stays, for errors to point
    /// into. It loses its commands, which the recording holds apart.
    #[cfg(feature = "recording")]
    pub(super) fn upgraded(&self, upgrade: &Upgrade, keeps_save: bool) -> Result<Self, Error> {
        let is_kept = |key: &str| key != "at" && (keeps_save || key != "save");
        let root = Value::table(self.entries().iter().filter(|(key, _)| is_kept(key)).cloned());
        let root = upgrade.scenario(root).map_err(|error| in_recording(self.locate(error)))?;
        let overrides = self.overrides.clone();
        Ok(Self { file: self.file.clone(), text: self.text.clone(), overrides, root })
    }

    /// Changes one value, given as `KEY=VALUE`: `chunks.size=256`, `spawn.boat.position=[0,9]`.
    /// An item of a list is picked by its `name` or by its number from 0.
    pub fn set(&mut self, assignment: &str) -> Result<(), Error> {
        let mut root = self.root.clone();
        let path = overrides::apply(&mut root, assignment);
        let path = path.map_err(|error| error.at(None, None).in_file(source(assignment)))?;
        self.root = root;
        self.overrides.push((assignment.to_owned(), path));
        Ok(())
    }

    /// The name of the scenario in error messages.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The text as it was read.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A copy that has the greatest length, unless it states one. A host that runs past the end needs none.
    pub fn without_end(&self) -> Result<Self, Error> {
        let mut scenario = self.clone();
        if scenario.get("ticks").is_none() {
            scenario.set(&format!("ticks={}", Self::MAX_TICKS))?;
        }
        Ok(scenario)
    }

    /// What has been [`set`](Self::set), in order.
    pub fn overrides(&self) -> impl Iterator<Item = &str> {
        self.overrides.iter().map(|(assignment, _)| assignment.as_str())
    }

    /// A top-level value.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.root.get(key)
    }

    /// Every top-level key with its value.
    pub fn entries(&self) -> &[(String, Value)] {
        self.root.fields().unwrap_or_default()
    }

    /// Gives an error about a value the file and line, or the override, that wrote it.
    pub fn locate(&self, error: Error) -> Error {
        let mut overrides = self.overrides.iter().rev();
        match overrides.find(|(_, path)| error.path().starts_with(path)) {
            Some((assignment, _)) => error.in_file(source(assignment)),
            None => toml_text::locate(error, &self.file, &self.text),
        }
    }

    /// Builds the world and checks the commands. `builder` brings the game, the threads and the
    /// files.
    pub fn start(&self, builder: Builder) -> Result<Playback, Error> {
        let start = || Playback::new(self, self.build(builder)?, Checks::All);
        start().map_err(|error| self.locate(error))
    }

    /// Like [`start`](Self::start), for a caller that loads a save of this scenario's world next. It leaves out the
    /// entities of `[[spawn]]` and of `save`, and so cannot check them or the commands.
    ///
    /// A game that has an [`on_start`](crate::sim::Game::on_start) system still gets the entities of `[[spawn]]`, as
    /// that system may make of them what no save holds.
    pub fn start_empty(&self, builder: Builder) -> Result<Playback, Error> {
        let start = || {
            let simulation =
                self.configure(builder.alias(self.aliases()?).skip_spawns())?.build()?;
            // The save is still one of the scenario's files.
            self.read_save(&simulation)?;
            Playback::new(self, simulation, Checks::None)
        };
        start().map_err(|error| self.locate(error))
    }

    /// The length that the file states.
    pub(super) fn ticks(&self) -> Result<Option<u64>, Error> {
        let ticks = self.get("ticks").map(Value::decode::<u64>).transpose();
        match ticks.map_err(|error| error.under("ticks"))? {
            Some(ticks) if !(1..=Self::MAX_TICKS).contains(&ticks) => {
                let cause = format!("a run has from 1 to {} ticks", Self::MAX_TICKS);
                Err(Error::input(cause).under("ticks"))
            }
            ticks => Ok(ticks),
        }
    }

    /// The table `[files]`.
    pub(super) fn aliases(&self) -> Result<BTreeMap<String, String>, Error> {
        let aliases = self.get("files").map(Value::decode).transpose();
        Ok(aliases.map_err(|error| error.under("files"))?.unwrap_or_default())
    }

    /// Builds the world, at tick 0 or at its save. Unlike [`start`](Self::start), it reads no commands and needs no length.
    pub fn build(&self, builder: Builder) -> Result<Simulation, Error> {
        self.build_resolved(builder.alias(self.aliases()?))
    }

    /// Builds the world from the files of a recording, which need no aliases and may need an upgrade.
    pub(super) fn build_recorded(
        &self,
        builder: Builder,
        upgrade: Arc<Upgrade>,
    ) -> Result<Simulation, Error> {
        let built = self.build_resolved(builder.upgrading(upgrade));
        built.map_err(|error| in_recording(self.locate(error)))
    }

    fn build_resolved(&self, builder: Builder) -> Result<Simulation, Error> {
        let mut simulation = self.configure(builder)?.build()?;
        if let Some(save) = self.read_save(&simulation)? {
            simulation.load(&save).map_err(|error| Error::input(error).under("save"))?;
        }
        Ok(simulation)
    }

    fn read_save(&self, simulation: &Simulation) -> Result<Option<Arc<[u8]>>, Error> {
        let files = simulation.world().resource::<Files>();
        let read = |path: &Value| files.read_unkept(&path.decode::<String>()?);
        self.get("save").map(read).transpose().map_err(|error| error.under("save"))
    }

    fn configure(&self, mut builder: Builder) -> Result<Builder, Error> {
        self.ticks()?;
        for (key, value) in self.root.fields()? {
            if key == "spawn" && builder.skips_spawns() {
                builder = builder.section(key, names_and_counts(value));
            } else if builder.section_names().any(|name| name == key) {
                builder = builder.section(key, value.clone());
            } else if !SCENARIO_KEYS.contains(&key.as_str()) {
                let known =
                    builder.section_names().chain(SCENARIO_KEYS).map(|name| -> &str { name });
                return Err(Error::unknown("key", key, known).under(key));
            }
        }
        let Some(world) = self.get("world") else { return Ok(builder) };
        let WorldSection { seed, tick } = world.decode().map_err(|error| error.under("world"))?;
        if let Some(seed) = seed {
            builder = builder.seed(read_seed(&seed).map_err(|e| e.under("seed").under("world"))?);
        }
        if let Some(tick) = tick {
            builder = builder.tick_length(tick);
        }
        Ok(builder)
    }
}

/// Rewords `error` to say that its file is the copy in a recording, as the file on disk may differ.
pub(super) fn in_recording(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Input => {
            Error::input(format_args!("this game cannot read the recorded copy of {error}"))
        }
        _ => Error::failure(error.message()),
    }
}

/// The tables of `[[spawn]]` without their components, which can be large to copy.
fn names_and_counts(spawns: &Value) -> Value {
    let keep = |spawn: &Value| {
        Value::table(
            ["name", "count"].into_iter().filter_map(|key| Some((key, spawn.get(key)?.clone()))),
        )
    };
    Value::List(spawns.items().unwrap_or_default().iter().map(keep).collect())
}

fn source(assignment: &str) -> String {
    format!("--set {assignment}")
}

fn read_seed(seed: &Value) -> Result<Seed, Error> {
    match seed {
        Value::Text(text) => Ok(text.as_str().into()),
        Value::Int(number) if *number < 0 => Ok(seed.decode::<i64>()?.cast_unsigned().into()),
        Value::Int(_) => Ok(seed.decode::<u64>()?.into()),
        _ => Err(seed.mismatch("text or a whole number")),
    }
}
