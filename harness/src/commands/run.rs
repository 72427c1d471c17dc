//! `run`.

use std::fs::File;
use std::path::PathBuf;

use farwater::Error;
use farwater::replay::{BackgroundOutput, Ending, Recorder, RecorderSettings, Scenario};
use farwater::sim::Simulation;

use super::report::Reporter;
use super::{Context, Exit};
use crate::atomic_file::{self, Draft};
use crate::autosave::Autosave;
use crate::build_id::build_id;
use crate::console::Console;
use crate::expect::Failure;
use crate::input::{Input, database_url};
use crate::output::{self, Kind, Output};
use crate::run::Run;
use crate::{cli, interrupt, lead};

pub(super) fn run(args: &cli::Run, context: &mut Context) -> Result<Exit, Error> {
    let Input::Scenario(mut scenario, folder) = Input::open(&args.file, &args.set)? else {
        return Err(Error::input("this is a recording; use `replay`").in_file(args.file.display()));
    };
    if let Some(ticks) =
        args.ticks.filter(|_| scenario.get("ticks").or(scenario.get("tracks")).is_none())
    {
        scenario.set(&format!("ticks={ticks}"))?;
    }
    if args.store.as_deref().and_then(database_url).is_some() {
        return Err(Error::input("`run` keeps a world in a file; `serve` takes PostgreSQL"));
    }
    let scenario = &*context.scenario.insert(scenario);
    let flags = [("--record", &args.record), ("--save", &args.save), ("--store", &args.store)];
    output::check_distinct(&flags.map(|(flag, path)| (flag, path.as_ref())))?;
    let mut recording = None;
    let mut save = None;
    let mut autosave = None;
    let mut run = Run::resume(context.factory, scenario, &folder, |simulation| {
        let inputs = output::inputs(&args.file, scenario, simulation);
        let claim = |path: &Option<PathBuf>, kind| {
            path.as_ref().map(|path| Output::claim(path, kind, &inputs)).transpose()
        };
        recording = claim(&args.record, Kind::Recording)?;
        save = claim(&args.save, Kind::Save)?;
        if let Some(output) = save.as_ref().filter(|_| !simulation.has_whole_archive()) {
            check_partial_save(output, &mut context.console)?;
        }
        if let Some(path) = &args.store {
            output::check_store(path, &inputs)?;
            autosave = Some(Autosave::open(path, args.rerun_log, simulation)?);
        }
        Ok(())
    })?;
    let first = run.simulation().tick();
    let ticks = args.ticks.unwrap_or(run.ticks());
    if autosave.is_some() && first > 0 {
        context.console.note(format_args!("the store is at tick {first}"));
    }
    let mut recorder = None;
    if let Some(output) = &recording {
        recorder = Some(start_recording(output, scenario, run.simulation(), ticks)?);
    }

    let console = &mut context.console;
    let mut reporter =
        Reporter::new(run.simulation(), Some(ticks)).with_events(run.simulation(), console);
    let outcome =
        advance(&mut run, ticks, recorder.as_mut(), autosave.as_mut(), &mut reporter, console);
    let ending = match &outcome {
        Ok(()) if run.simulation().tick() < ticks => Ending::Interrupted,
        Ok(()) => Ending::Finished,
        Err(error) => Ending::Failed(error.to_string()),
    };
    let recorded = recorder.zip(recording).map_or(Ok(()), |(recorder, output)| {
        atomic_file::sync(&recorder.finish(run.simulation(), &ending)?, output.path())
    });
    let verdict = run.verdict();
    for Failure { error, lead } in &verdict.failures {
        // The scenario alone does not give the ticks of a run that went on from a store.
        let is_repeatable = autosave.is_none() || first == 0;
        let hint = is_repeatable.then(|| lead.lines(&lead::own_program(), &args.file, scenario));
        let remark = || lead.remark.iter().map(|remark| format!("\n  {remark}")).collect();
        console.error_with_lead(error, Some(scenario), Some((lead, &hint.unwrap_or_else(remark))));
    }
    outcome.and(recorded)?;
    if let Some(output) = save {
        output.write_with(&run.inputs(&args.file), |out| run.simulation().save_to(out))?;
    }
    if ending == Ending::Interrupted {
        console.warn(format_args!("interrupted after tick {} of {ticks}", run.simulation().tick()));
    }
    reporter.finish(run.simulation(), Some(&verdict), console);
    Ok(if verdict.failures.is_empty() { Exit::Success } else { Exit::CheckFailed })
}

/// A save that lacks part of its world must not take the place of one that may be whole.
fn check_partial_save(output: &Output, console: &mut Console) -> Result<(), Error> {
    let cause = "this world comes from a recording, so its save lacks the edits that the run did \
                 not touch, and opens only with this scenario";
    if output.path().metadata().is_ok_and(|existing| existing.len() > 0) {
        let cause = format!("{cause}; name a new file");
        return Err(Error::input(cause).in_file(output.path().display()));
    }
    console.warn(format_args!("{cause}"));
    Ok(())
}

/// Runs to tick `ticks`. It goes on even if stdout is closed, as the output files and the exit code depend on
/// the run's end.
fn advance(
    run: &mut Run,
    ticks: u64,
    mut recorder: Option<&mut Recorder<File>>,
    mut autosave: Option<&mut Autosave>,
    reporter: &mut Reporter,
    console: &mut Console,
) -> Result<(), Error> {
    reporter.tick(run.simulation(), console)?;
    while run.simulation().tick() < ticks && !interrupt::is_interrupted() {
        run.step(recorder.as_deref_mut())?;
        if reporter.tick(run.simulation(), console)?
            && let Some(recorder) = &mut recorder
        {
            recorder.flush()?;
        }
        if let Some(autosave) = &mut autosave {
            autosave.commit_if_due(run.simulation())?;
        }
    }
    autosave.map_or(Ok(()), |autosave| autosave.commit(run.simulation()))
}

/// Starts the recording. An older file is replaced only once the new one replays to tick 0.
fn start_recording(
    output: &Output,
    scenario: &Scenario,
    simulation: &mut Simulation,
    ticks: u64,
) -> Result<Recorder<File>, Error> {
    let path = output.path();
    let (file, draft) = Draft::create(path)?;
    let mut settings = RecorderSettings::default();
    settings.build = build_id().to_owned();
    settings.planned_ticks = Some(ticks);
    let recorder = BackgroundOutput::new(file, simulation)
        .and_then(|out| Recorder::with_output(out, scenario, simulation, &settings));
    let recorder = recorder.map_err(|error| error.in_file(path.display()))?;
    output.check(&[])?;
    draft.publish()?;
    Ok(recorder)
}
