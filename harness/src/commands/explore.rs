//! `explore`.

use farwater::Error;
use farwater::sim::Kind;
use farwater::tooling::{Explorer, Script};
use serde_json::json;

use super::shrink::{output, predicate, shrink_and_write, well_formed};
use super::{Context, Exit};
use crate::game_factory::GameFactory;
use crate::interrupt::check_running;
use crate::progress::Progress;
use crate::quiet::QuietPanics;
use crate::shrink::Failure;
use crate::{cli, source};

/// The least length of a run of `explore`, unless `--ticks` says.
const EXPLORE_TICKS: u64 = 100;

pub(super) fn explore(args: &cli::Explore, context: &mut Context) -> Result<Exit, Error> {
    let script = source::open(&args.file, context.factory)?.with_entry("expect", None);
    let in_file = |error: Error| error.in_file(args.file.display());
    let predicate = predicate(&script, context.factory).map_err(in_file)?;
    let _quiet = QuietPanics::new();
    let output = output(args.output.as_ref(), (&args.file, &script), "found", predicate.factory)?;
    let console = &mut context.console;
    let ticks = args.ticks.map_or(script.ticks().max(predicate.first_tick + EXPLORE_TICKS), |n| {
        predicate.first_tick + n
    });
    let given = script.with_commands(script.commands(), ticks);
    let script = well_formed(&given, predicate.factory)?;
    if let dropped @ 1.. = given.commands().len() - script.commands().len() {
        console.warn(format_args!("left out {dropped} commands that a scenario cannot hold"));
    }

    let mut commands = script.start(predicate.factory.builder())?.simulation().names(Kind::Command);
    if let Some(name) =
        args.only.iter().chain(&args.skip).find(|name| !commands.contains(&name.as_str()))
    {
        return Err(Error::unknown("command", name, commands));
    }
    let is_in = |names: &[String], name: &str| names.iter().any(|listed| listed == name);
    commands.retain(|name| {
        (args.only.is_empty() || is_in(&args.only, name)) && !is_in(&args.skip, name)
    });
    if commands.is_empty() {
        return Err(Error::input("`--only` and `--skip` leave no command to send"));
    }

    let mut progress = Progress::new(Some(args.runs)).counting("run");
    let mut runs = 0;
    let mut sent = 0;
    for run in (args.shard.index - 1..args.runs).step_by(args.shard.count as usize) {
        let mut explorer = Explorer::new(&script, &commands, args.seed, run);
        let (tried, failure) = try_run(&script, &mut explorer, predicate.factory)?;
        runs += 1;
        sent += tried.commands().len();
        if let Some(failure) = failure {
            console.note(format_args!("run {run} of seed {} failed", args.seed));
            shrink_and_write(predicate, &tried, failure, &output, console)?;
            return Ok(Exit::CheckFailed);
        }
        progress.update(run, console);
    }
    console.result(
        format_args!("no failure in {runs} runs with {sent} commands"),
        json!({"type": "summary", "runs": runs, "commands": sent}),
    );
    Ok(Exit::Success)
}

/// Returns the script with the explorer's commands in it.
fn try_run(
    script: &Script,
    explorer: &mut Explorer,
    factory: GameFactory,
) -> Result<(Script, Option<Failure>), Error> {
    let mut playback = script.start(factory.builder())?;
    let mut commands = Vec::new();
    let mut failure = None;
    while playback.simulation().tick() < script.ticks() && failure.is_none() {
        check_running()?;
        playback.send_next()?;
        let simulation = playback.simulation_mut();
        for order in explorer.orders(simulation) {
            simulation.send_order(order)?;
        }
        let tick = simulation.tick() + 1;
        commands.extend(simulation.pending_orders().iter().map(|order| (tick, order.clone())));
        let stepped = simulation.step().and_then(|()| simulation.check_invariants());
        failure = stepped.err().map(|error| Failure::of_run(&error, tick));
    }
    Ok((
        script.with_commands(&commands.into_iter().collect(), playback.simulation().tick()),
        failure,
    ))
}
