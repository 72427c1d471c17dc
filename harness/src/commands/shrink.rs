//! `shrink`.

use std::path::{Path, PathBuf};

use farwater::Error;
use farwater::format::Value;
use farwater::replay::Script;
use farwater::sim::Files;
use serde_json::json;

use super::{Context, Exit};
use crate::console::Console;
use crate::engine::Engine;
use crate::minimise::{Failure, Judge, ScenarioFile, Shrinker, with_entry};
use crate::quiet::QuietPanics;
use crate::source;
use crate::{atomic_file, cli};

/// Many short runs go faster on one thread.
pub(super) fn judge<'a>(script: &Script, engine: Engine<'a>) -> Result<Judge<'a>, Error> {
    let engine = Engine { threads: 1, ..engine };
    Ok(Judge { engine, first_tick: script.start(engine.builder())?.simulation().tick() })
}

/// Where to write, which must be nothing that `file` reads.
pub(super) fn output(
    given: Option<&PathBuf>,
    file: &Path,
    suffix: &str,
    engine: Engine,
) -> Result<PathBuf, Error> {
    let stem = file.file_stem().unwrap_or_default().display();
    let path = given.cloned().unwrap_or_else(|| format!("{stem}-{suffix}.toml").into());
    if path.exists() {
        let started = source::open(file, engine)?.start(engine.builder())?;
        let read = started.simulation().world().resource::<Files>().paths();
        let inputs =
            read.into_iter().map(|read| file.with_file_name(read)).chain([file.to_owned()]);
        atomic_file::check_is_not(&path, inputs)?;
    }
    Ok(path)
}

/// The script without commands that a scenario cannot hold. They were refused as malformed.
pub(super) fn well_formed(
    script: &Script,
    engine: Engine,
    console: &mut Console,
) -> Result<Script, Error> {
    let (started, mut commands) = (script.start(engine.builder())?, script.commands().to_vec());
    commands.retain(|(_, order)| started.simulation().check_order(order).is_ok());
    if let dropped @ 1.. = script.commands().len() - commands.len() {
        console.warn(format_args!("left out {dropped} commands that a scenario cannot hold"));
    }
    Ok(script.with_commands(commands, script.ticks()))
}

pub(super) fn shrink(args: &cli::Shrink, context: &mut Context) -> Result<Exit, Error> {
    let path = output(args.output.as_ref(), &args.file, "shrunk", context.engine)?;
    let script = source::open(&args.file, context.engine)?;
    let (judge, _quiet) = (judge(&script, context.engine)?, QuietPanics::new());
    let mut script = well_formed(&script, judge.engine, &mut context.console)?;
    // A recording that was stopped early never reached its scenario's expectations.
    if judge.failure(&script).is_err() {
        script = with_entry(&script, "expect", None)?;
    }
    let failure = judge.failure(&script)?.ok_or_else(|| {
        let cause = "it does not fail, so there is nothing to shrink; for a replay that differs, \
                     use `diff` or `check`";
        Error::input(cause).in_file(args.file.display())
    })?;
    shrink_and_write(judge, &script, failure, &path, &mut context.console)?;
    Ok(Exit::Success)
}

pub(super) fn shrink_and_write(
    judge: Judge,
    script: &Script,
    failure: Failure,
    path: &Path,
    console: &mut Console,
) -> Result<(), Error> {
    let expectation = failure.expectation.clone().map(|table| Value::List(vec![table]));
    let mut shrinker = Shrinker::new(judge, with_entry(script, "expect", expectation)?, failure);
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
    let later_files = playback.simulation().world().resource::<Files>().paths();
    let comment = failure.message.clone();
    ScenarioFile { script: &script, save: None, comment, later_files }.write(path, judge.engine)?;

    let (commands, ticks, file) =
        (script.commands().len(), script.ticks(), path.display().to_string());
    console.result(
        format_args!("{}\nwrote {file}: {commands} commands, {ticks} ticks", failure.message),
        json!({"type": "shrunk", "file": file, "commands": commands, "ticks": ticks, "failure": failure.message}),
    );
    Ok(())
}
