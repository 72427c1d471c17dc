//! `replay`.

use std::path::Path;

use farwater::replay::Ending;
use farwater::sim::Simulation;
use farwater::{Error, ErrorKind};

use super::report::Reporter;
use super::{Context, Exit};
use crate::console::Console;
use crate::input::{Input, Recording};
use crate::{cli, pace};

/// The version, the platform and a digest of this program.
pub(super) fn build_id() -> String {
    let program = std::env::current_exe().and_then(std::fs::read).unwrap_or_default();
    let (version, digest) = (env!("CARGO_PKG_VERSION"), xxhash_rust::xxh3::xxh3_64(&program));
    format!("farwater {version} {}-{} {digest:016x}", std::env::consts::ARCH, std::env::consts::OS)
}

pub(super) fn replay(args: &cli::Replay, context: &mut Context) -> Result<Exit, Error> {
    let Input::Recording(mut recording) = Input::open(&args.file, &[])? else {
        let cause = "this is not a recording; make one with `run FILE --record OUT`";
        return Err(Error::input(cause).in_file(args.file.display()));
    };
    let (mut simulation, reporter) = play(&mut recording, &args.file, args.to, true, context)?;
    reporter.finish(&mut simulation, None, &mut context.console);
    Ok(Exit::Success)
}

/// Replays to the tick `to`, or to the end.
pub(super) fn play(
    recording: &mut Recording,
    file: &Path,
    to: Option<u64>,
    with_events: bool,
    context: &mut Context,
) -> Result<(Simulation, Reporter), Error> {
    let Context { engine, console, .. } = context;
    let (then, now) = (recording.build(), build_id());
    if then != now {
        console.note(format_args!("it was recorded by another build: {then}; this is {now}"));
    }
    let played = recording.start(engine.builder()).and_then(|mut simulation| {
        let mut reporter = Reporter::new(to.or(recording.planned_ticks()));
        if with_events {
            reporter = reporter.with_events(&simulation, console);
        }
        advance(recording, &mut simulation, to, &mut reporter, console)?;
        Ok((simulation, reporter))
    });
    played.map_err(|error| match error.file() {
        Some(inner) if error.kind() == ErrorKind::Input && Path::new(inner) != file => {
            Error::input(format_args!("this game cannot run it: {error}")).in_file(file.display())
        }
        _ => error.in_file(file.display()),
    })
}

fn advance(
    recording: &mut Recording,
    simulation: &mut Simulation,
    to: Option<u64>,
    reporter: &mut Reporter,
    console: &mut Console,
) -> Result<(), Error> {
    reporter.tick(simulation, console)?;
    while to.is_none_or(|to| simulation.tick() < to) && recording.step(simulation)? {
        reporter.tick(simulation, console)?;
        simulation.check_invariants()?;
        if pace::is_interrupted() || console.is_closed() {
            console.warn(format_args!("interrupted after tick {}", simulation.tick()));
            return Ok(());
        }
    }
    let (last, next) = (simulation.tick(), simulation.tick() + 1);
    match (recording.ending(), to) {
        (None, _) | (Some(Ending::Finished), None) => {}
        (Some(Ending::Failed(_) | Ending::CutShort), Some(to)) if to == next => {
            console.warn(format_args!("tick {next} never finished, so it has no hash to check"));
            recording.step_unfinished(simulation)?;
            reporter.tick(simulation, console)?;
        }
        (Some(_), Some(to)) => {
            let cause = format!("the recording ends on tick {last}, before tick {to}");
            return Err(Error::input(cause));
        }
        (Some(Ending::Failed(cause)), None) => console.warn(format_args!(
            "the recorded run failed after tick {last} ({cause}); `--to {next}` runs the next tick"
        )),
        (Some(Ending::Interrupted), None) => {
            console.warn(format_args!("the recorded run was interrupted after tick {last}"));
        }
        (Some(_), None) => {
            console.warn(format_args!("the recording is cut short after tick {last}"))
        }
    }
    Ok(())
}
