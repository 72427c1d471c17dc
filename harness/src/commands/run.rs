//! `run`.

use std::fs::File;
use std::path::Path;

use farwater::Error;
use farwater::replay::{Ending, Recorder, RecorderSettings, Scenario};
use farwater::sim::{Files, Simulation};

use super::report::Reporter;
use super::{Context, Exit};
use crate::atomic_file::{self, Draft};
use crate::build_id::build_id;
use crate::console::Console;
use crate::input::{Input, database_url};
use crate::keeper::Keeper;
use crate::run::Run;
use crate::{cli, interrupt};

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
    let outputs = Vec::from_iter([&args.record, &args.save, &args.store].into_iter().flatten());
    if (1..outputs.len()).any(|index| outputs[..index].contains(&outputs[index])) {
        return Err(Error::input(
            "`--record`, `--save` and `--store` each need a file of their own",
        ));
    }
    let mut keeper = None;
    let mut run = Run::resume(context.engine, scenario, &folder, |simulation| {
        let read = simulation.world().resource::<Files>().paths();
        let inputs = || read.iter().map(|path| folder.join(path)).chain([args.file.clone()]);
        outputs.iter().try_for_each(|output| atomic_file::check_is_not(output, inputs()))?;
        keeper = args.store.as_ref().map(|path| Keeper::open(path, simulation)).transpose()?;
        let mut others = args.record.iter().chain(&args.save);
        others.try_for_each(|output| atomic_file::check_is_not(output, args.store.clone()))
    })?;
    let (first, ticks) = (run.simulation().tick(), args.ticks.unwrap_or(run.ticks()));
    if keeper.is_some() && first > 0 {
        context.console.note(format_args!("the store is at tick {first}"));
    }
    let mut recorder = None;
    if let Some(path) = &args.record {
        recorder = Some(start_recording(path, scenario, run.simulation(), ticks)?);
    }

    let console = &mut context.console;
    let mut reporter =
        Reporter::new(run.simulation(), Some(ticks)).with_events(run.simulation(), console);
    let outcome =
        advance(&mut run, ticks, recorder.as_mut(), keeper.as_mut(), &mut reporter, console);
    let ending = match &outcome {
        Ok(()) if run.simulation().tick() < ticks => Ending::Interrupted,
        Ok(()) => Ending::Finished,
        Err(error) => Ending::Failed(error.to_string()),
    };
    let recorded = recorder.map(|recorder| recorder.finish(run.simulation(), &ending)).transpose();
    let verdict = run.verdict();
    verdict.failures.iter().for_each(|failure| console.error(failure, Some(scenario)));
    outcome.and(recorded)?;
    if let Some(path) = &args.save {
        atomic_file::write(path, &run.simulation().save()?)?;
    }
    if ending == Ending::Interrupted {
        console.warn(format_args!("interrupted after tick {} of {ticks}", run.simulation().tick()));
    }
    reporter.finish(run.simulation(), Some(&verdict), console);
    Ok(if verdict.failures.is_empty() { Exit::Success } else { Exit::CheckFailed })
}

/// A reader that leaves stops the run, unless a recording, a store or the exit code depends on it.
fn advance(
    run: &mut Run,
    ticks: u64,
    mut recorder: Option<&mut Recorder<File>>,
    mut keeper: Option<&mut Keeper>,
    reporter: &mut Reporter,
    console: &mut Console,
) -> Result<(), Error> {
    reporter.tick(run.simulation(), console)?;
    while run.simulation().tick() < ticks && !interrupt::is_interrupted() {
        if console.is_closed() && recorder.is_none() && keeper.is_none() && !run.has_expectations()
        {
            break;
        }
        run.step(recorder.as_deref_mut())?;
        if reporter.tick(run.simulation(), console)?
            && let Some(recorder) = &mut recorder
        {
            recorder.flush()?;
        }
        keeper.iter_mut().try_for_each(|keeper| keeper.commit_if_due(run.simulation()))?;
    }
    keeper.map_or(Ok(()), |keeper| keeper.commit(run.simulation()))
}

/// An older file is replaced only when the new one already replays to tick 0.
fn start_recording(
    path: &Path,
    scenario: &Scenario,
    simulation: &mut Simulation,
    ticks: u64,
) -> Result<Recorder<File>, Error> {
    let (file, draft) = Draft::create(path)?;
    let mut settings = RecorderSettings::default();
    (settings.build, settings.planned_ticks) = (build_id().to_owned(), Some(ticks));
    let recorder = Recorder::new(file, scenario, simulation, &settings);
    let recorder = recorder.map_err(|error| error.in_file(path.display()))?;
    draft.publish()?;
    Ok(recorder)
}
