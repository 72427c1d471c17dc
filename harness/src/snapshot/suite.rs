//! Finding the tests of a folder, and running one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use farwater::replay::Scenario;
use farwater::sim::Folder;
use farwater::tooling::Script;
use farwater::{Error, ErrorKind};

use super::first_difference::Vocabulary;
use super::store::lead_from_file;
use super::transcript::Transcript;
use crate::console::quoted;
use crate::expect::Failure;
use crate::game_factory::GameFactory;
use crate::input::{Input, Recording, has_extension};
use crate::interrupt::check_running;
use crate::prediction::{PredictionCheck, describe};
use crate::run::Run;

const MAX_DEPTH: usize = 16;

/// The tests found in a folder, and the folder that holds their snapshots.
pub(crate) struct Suite {
    /// Sorted by name.
    pub(crate) tests: Vec<Test>,
    pub(crate) snapshots: PathBuf,
}

/// One test: a scenario, a recording, or a snapshot without a scenario, which always fails.
pub(crate) struct Test {
    /// The path in the folder, with `__` between its parts. A scenario's has no extension.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
}

fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
    entries.map_err(|error| Error::io("list it", &error).in_file(folder.display()))
}

fn collect(folder: &Path, prefix: &str, depth: usize, tests: &mut Vec<Test>) -> Result<(), Error> {
    if depth > MAX_DEPTH {
        let cause = format!("folders nest more than {MAX_DEPTH} deep");
        return Err(Error::input(cause).in_file(folder.display()));
    }
    for path in list(folder)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if name.starts_with('.') || ["data", "snapshots", "target", "Cargo.toml"].contains(&&*name)
        {
            continue;
        } else if path.is_dir() {
            collect(&path, &format!("{prefix}{name}__"), depth + 1, tests)?;
        } else if has_extension(&path, &["toml"]) {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            tests.push(Test { name: format!("{prefix}{stem}"), path });
        } else if has_extension(&path, &["rec"]) {
            tests.push(Test { name: format!("{prefix}{name}"), path });
        }
    }
    Ok(())
}

impl Suite {
    /// `folder` holds the scenarios or a folder `scenarios`. Snapshots are in `snapshots`: beside
    /// a folder of that name, and inside any other.
    pub(crate) fn find(folder: &Path) -> Result<Self, Error> {
        let inner = folder.join("scenarios");
        let scenarios = if inner.is_dir() { &inner } else { folder };
        let snapshots = match scenarios.canonicalize() {
            _ if scenarios.ends_with("scenarios") => scenarios.with_file_name("snapshots"),
            Ok(full) if full.ends_with("scenarios") => full.with_file_name("snapshots"),
            _ => scenarios.join("snapshots"),
        };
        let mut tests = Vec::new();
        collect(scenarios, "", 0, &mut tests)?;
        if tests.is_empty() {
            let cause = "there are no scenarios (.toml) or recordings (.rec) here";
            return Err(Error::failure(cause).in_file(scenarios.display()));
        }
        let mut names = BTreeSet::new();
        if let Some(second) = tests.iter().find(|test| !names.insert(test.name.clone())) {
            let cause = format!("another test is also named `{}`", second.name);
            return Err(Error::input(cause).in_file(second.path.display()));
        }
        for path in if snapshots.is_dir() { list(&snapshots)? } else { Vec::new() } {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if has_extension(&path, &["snap"]) && !names.contains(&stem) {
                tests.push(Test { name: format!("{stem}.snap"), path });
            }
        }
        tests.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self { tests, snapshots })
    }
}

/// The result of running a test, before its snapshot is compared.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The text of the snapshot, from a scenario that ran to its end.
    pub(crate) transcript: Option<String>,
    /// Messages that are ready to print.
    pub(crate) failures: Vec<String>,
    pub(crate) is_bad_input: bool,
    scenario: Option<Scenario>,
    vocabulary: Vocabulary,
}

impl Outcome {
    pub(crate) fn fail(&mut self, error: &Error, scenario: Option<&Scenario>, hint: &str) {
        self.is_bad_input |= error.kind() == ErrorKind::Input;
        self.failures.push(quoted(error, scenario) + hint);
    }
}

impl Test {
    /// Where its snapshot is.
    pub(crate) fn snapshot_in(&self, snapshots: &Path) -> PathBuf {
        snapshots.join(format!("{}.snap", self.name))
    }

    /// Lines that say where `outcome` first differs from its snapshot, and how `program` can show why.
    pub(crate) fn explain_snapshot(
        &self,
        outcome: &Outcome,
        snapshots: &Path,
        program: &str,
    ) -> Option<String> {
        let lead = lead_from_file(
            outcome.transcript.as_ref()?,
            &outcome.vocabulary,
            &self.snapshot_in(snapshots),
        )?;
        Some(lead.lines(program, &self.path, outcome.scenario.as_ref()?))
    }

    /// `program` is the command that runs the game, for the hints after a failure.
    pub(crate) fn run(&self, factory: GameFactory, program: &str) -> Outcome {
        let mut outcome = Outcome::default();
        if let Err(error) = self.run_into(&mut outcome, factory, program) {
            outcome.fail(&error.in_file(self.path.display()), None, "");
        }
        outcome
    }

    fn run_into(
        &self,
        outcome: &mut Outcome,
        factory: GameFactory,
        program: &str,
    ) -> Result<(), Error> {
        if has_extension(&self.path, &["snap"]) {
            return Err(Error::failure("no scenario has this snapshot's name; delete it"));
        }
        let (scenario, folder) = match Input::open(&self.path, &[])? {
            Input::Recording(mut recording) => return replay(&mut recording, factory),
            Input::Scenario(scenario, folder) => (scenario, folder),
        };
        match transcribe(&scenario, &folder, factory) {
            Ok(((transcript, vocabulary), failures)) => {
                outcome.transcript = Some(transcript);
                outcome.vocabulary = vocabulary;
                for Failure { error, lead } in failures {
                    outcome.fail(
                        &error,
                        Some(&scenario),
                        &lead.lines(program, &self.path, &scenario),
                    );
                }
            }
            Err(error) => outcome.fail(&error, Some(&scenario), ""),
        }
        if outcome.transcript.is_some()
            && let Err(error) = check_prediction(&scenario, &folder, factory, outcome)
        {
            outcome.fail(&error.in_file(self.path.display()), Some(&scenario), "");
        }
        outcome.scenario = Some(scenario);
        Ok(())
    }
}

fn transcribe(
    scenario: &Scenario,
    folder: &Path,
    factory: GameFactory,
) -> Result<((String, Vocabulary), Vec<Failure>), Error> {
    let mut run = Run::start(factory, scenario, folder)?;
    let mut transcript = Transcript::new(run.selection.clone());
    transcript.observe(run.simulation())?;
    while run.simulation().tick() < run.ticks() {
        check_running()?;
        run.step(None)?;
        transcript.observe(run.simulation())?;
    }
    Ok((transcript.finish(run.simulation()), run.verdict().failures))
}

/// Holds the scenario to its `check.predict`, if it has one.
fn check_prediction(
    scenario: &Scenario,
    folder: &Path,
    factory: GameFactory,
    outcome: &mut Outcome,
) -> Result<(), Error> {
    let Some(check) = PredictionCheck::of(scenario)? else { return Ok(()) };
    let report =
        check.run(&Script::new(scenario, Folder::new(folder), factory.builder())?, factory)?;
    if let Err(error) = check.judge(&report, scenario) {
        let kinds: String =
            report.kinds.iter().map(|kind| format!("\n{}", describe(kind))).collect();
        outcome.fail(&error, Some(scenario), &kinds);
    }
    Ok(())
}

fn replay(recording: &mut Recording, factory: GameFactory) -> Result<(), Error> {
    let mut simulation = recording.start(factory.builder())?;
    while recording.step(&mut simulation)? {
        check_running()?;
        simulation.check_invariants()?;
    }
    // The recording of a crash is a test that passes once the crash is fixed.
    if recording.unfinished_tick().is_some() {
        recording.step_unfinished(&mut simulation)?;
        simulation.check_invariants()?;
    }
    Ok(())
}
