//! `shrink`.

use std::path::{Path, PathBuf};

use farwater::Error;
use farwater::format::Value;
use farwater::tooling::Script;
use serde_json::json;

use super::{Context, Exit};
use crate::console::Console;
use crate::game_factory::GameFactory;
use crate::output::{self, Kind, Output};
use crate::quiet::QuietPanics;
use crate::shrink::{Failure, FailurePredicate, ScenarioFile, Shrinker};
use crate::{cli, source};

/// The predicate for `script`. It uses one thread, on which many short runs go faster.
pub(super) fn predicate<'a>(
    script: &Script,
    factory: GameFactory<'a>,
) -> Result<FailurePredicate<'a>, Error> {
    let factory = GameFactory { threads: 1, ..factory };
    Ok(FailurePredicate {
        factory,
        first_tick: script.start(factory.builder())?.simulation().tick(),
    })
}

/// Claims the output path, which must not be a file that `script`, from `file`, reads.
pub(super) fn output(
    given: Option<&PathBuf>,
    (file, script): (&Path, &Script),
    suffix: &str,
    factory: GameFactory,
) -> Result<Output, Error> {
    let stem = file.file_stem().unwrap_or_default().display();
    let path = given.cloned().unwrap_or_else(|| format!("{stem}-{suffix}.toml").into());
    let started = path.exists().then(|| script.start(factory.builder())).transpose()?;
    let inputs = started.map(|it| output::inputs(file, script.scenario(), it.simulation()));
    Output::claim(&path, Kind::Scenario, &inputs.unwrap_or_default())
}

/// The script without the commands that an `[[at]]` table cannot hold.
pub(super) fn well_formed(script: &Script, factory: GameFactory) -> Result<Script, Error> {
    let started = script.start(factory.builder())?.into_simulation();
    let commands = script.commands().iter().filter(|(_, order)| started.check_order(order).is_ok());
    Ok(script.with_commands(&commands.collect(), script.ticks()))
}

pub(super) fn shrink(args: &cli::Shrink, context: &mut Context) -> Result<Exit, Error> {
    let mut script = source::open(&args.file, context.factory)?;
    let in_file = |error: Error| error.in_file(args.file.display());
    let predicate = predicate(&script, context.factory).map_err(in_file)?;
    let _quiet = QuietPanics::new();
    let output = output(args.output.as_ref(), (&args.file, &script), "shrunk", predicate.factory)?;
    // A recording that was stopped early never reached its scenario's expectations.
    let failure = predicate.failure(&script).or_else(|_| {
        script = script.with_entry("expect", None);
        predicate.failure(&script)
    });
    crate::interrupt::check_running()?;
    let failure = failure?.ok_or_else(|| {
        let cause = "it does not fail, so there is nothing to shrink; for a replay that differs, \
                     use `diff` or `check`";
        Error::input(cause).in_file(args.file.display())
    })?;
    shrink_and_write(predicate, &script, failure, &output, &mut context.console)?;
    Ok(Exit::Success)
}

pub(super) fn shrink_and_write(
    predicate: FailurePredicate,
    script: &Script,
    failure: Failure,
    output: &Output,
    console: &mut Console,
) -> Result<(), Error> {
    let expectation = failure.expectation.clone().map(|table| Value::List(vec![table]));
    let mut shrinker = Shrinker::new(predicate, script.with_entry("expect", expectation), failure)?;
    console.note(format_args!(
        "shrinking {} commands: {}",
        script.commands().len(),
        shrinker.failure.message
    ));
    shrinker.shrink();
    if shrinker.gave_up() {
        console.warn(format_args!("stopped after {} runs; it may shrink further", shrinker.runs));
    }
    let Shrinker { script, failure, .. } = shrinker;
    let mut playback = script.start(predicate.factory.builder())?;
    _ = (predicate.first_tick..script.ticks()).try_for_each(|_| playback.step());
    let comment = failure.message.clone();
    let played = playback.into_simulation();
    ScenarioFile { script: &script, played, comment }.write(output, predicate.factory)?;

    let commands = script.commands().len();
    let ticks = script.ticks();
    let file = output.path().display().to_string();
    console.result(
        format_args!("{}\nwrote {file}: {commands} commands, {ticks} ticks", failure.message),
        json!({"type": "shrunk", "file": file, "commands": commands, "ticks": ticks, "failure": failure.message}),
    );
    Ok(())
}
