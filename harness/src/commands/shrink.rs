//! `shrink`.

use std::path::{Path, PathBuf};

use farwater::Error;
use farwater::format::Value;
use farwater::replay::Script;
use serde_json::json;

use super::{Context, Exit};
use crate::console::Console;
use crate::engine::Engine;
use crate::minimise::{Failure, Judge, ScenarioFile, Shrinker};
use crate::output::{self, Kind, Output};
use crate::quiet::QuietPanics;
use crate::{cli, source};

/// Many short runs go faster on one thread.
pub(super) fn judge<'a>(script: &Script, engine: Engine<'a>) -> Result<Judge<'a>, Error> {
    let engine = Engine { threads: 1, ..engine };
    Ok(Judge { engine, first_tick: script.start(engine.builder())?.simulation().tick() })
}

/// Where to write, which must be nothing that `script`, from `file`, reads.
pub(super) fn output(
    given: Option<&PathBuf>,
    (file, script): (&Path, &Script),
    suffix: &str,
    engine: Engine,
) -> Result<Output, Error> {
    let stem = file.file_stem().unwrap_or_default().display();
    let path = given.cloned().unwrap_or_else(|| format!("{stem}-{suffix}.toml").into());
    let started = path.exists().then(|| script.start(engine.builder())).transpose()?;
    let inputs = started.map(|it| output::inputs(file, script.scenario(), it.simulation()));
    Output::claim(&path, Kind::Scenario, &inputs.unwrap_or_default())
}

/// The script without the commands that an `[[at]]` table cannot hold.
pub(super) fn well_formed(script: &Script, engine: Engine) -> Result<Script, Error> {
    let started = script.start(engine.builder())?.into_simulation();
    let commands = script.commands().iter().filter(|(_, order)| started.check_order(order).is_ok());
    Ok(script.with_commands(&commands.collect(), script.ticks()))
}

pub(super) fn shrink(args: &cli::Shrink, context: &mut Context) -> Result<Exit, Error> {
    let mut script = source::open(&args.file, context.engine)?;
    let in_file = |error: Error| error.in_file(args.file.display());
    let judge = judge(&script, context.engine).map_err(in_file)?;
    let _quiet = QuietPanics::new();
    let output = output(args.output.as_ref(), (&args.file, &script), "shrunk", judge.engine)?;
    // A recording that was stopped early never reached its scenario's expectations.
    let failure = judge.failure(&script).or_else(|_| {
        script = script.with_entry("expect", None);
        judge.failure(&script)
    });
    crate::interrupt::check_running()?;
    let failure = failure?.ok_or_else(|| {
        let cause = "it does not fail, so there is nothing to shrink; for a replay that differs, \
                     use `diff` or `check`";
        Error::input(cause).in_file(args.file.display())
    })?;
    shrink_and_write(judge, &script, failure, &output, &mut context.console)?;
    Ok(Exit::Success)
}

pub(super) fn shrink_and_write(
    judge: Judge,
    script: &Script,
    failure: Failure,
    output: &Output,
    console: &mut Console,
) -> Result<(), Error> {
    let expectation = failure.expectation.clone().map(|table| Value::List(vec![table]));
    let mut shrinker = Shrinker::new(judge, script.with_entry("expect", expectation), failure)?;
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
    let mut playback = script.start(judge.engine.builder())?;
    _ = (judge.first_tick..script.ticks()).try_for_each(|_| playback.step());
    let comment = failure.message.clone();
    let played = playback.into_simulation();
    ScenarioFile { script: &script, played, comment }.write(output, judge.engine)?;

    let (commands, ticks, file) =
        (script.commands().len(), script.ticks(), output.path().display().to_string());
    console.result(
        format_args!("{}\nwrote {file}: {commands} commands, {ticks} ticks", failure.message),
        json!({"type": "shrunk", "file": file, "commands": commands, "ticks": ticks, "failure": failure.message}),
    );
    Ok(())
}
