//! `check`.

use std::path::Path;

use clap::ValueEnum;
use farwater::Error;
use farwater::tooling::{Script, UncleanRefusal};
use serde::Deserialize;
use serde_json::json;

use super::{Context, Exit};
use crate::check::{Check, Checker, Coverage, Divergence, Finding, Plan};
use crate::console::Console;
use crate::game_factory::GameFactory;
use crate::input::has_extension;
use crate::prediction::PredictionCheck;
use crate::quiet::QuietPanics;
use crate::snapshot::Suite;
use crate::{cli, differences, source};

/// A scenario's `[check]` table.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Section {
    skip: Vec<Check>,
    /// `test` and `predict` read it.
    predict: Option<PredictionCheck>,
}

pub(super) fn check(args: &cli::Check, context: &mut Context) -> Result<Exit, Error> {
    let mut files = vec![args.file.clone()];
    if args.file.is_dir() {
        files = Suite::find(&args.file)?.tests.into_iter().map(|test| test.path).collect();
        files.retain(|path| !has_extension(path, &["snap"]));
    }
    let mut exit = Exit::Success;
    let mut failed = 0;
    for file in &files {
        let outcome = check_file(file, args, context.factory, &mut context.console);
        let outcome = outcome.unwrap_or_else(|error| {
            context.console.error(&error, None);
            Exit::of(&error)
        });
        exit = exit.max(outcome);
        failed += usize::from(outcome != Exit::Success);
        crate::interrupt::check_running()?;
    }
    let passed = files.len() - failed;
    context.console.result(
        format_args!("{passed} passed, {failed} failed"),
        json!({"type": "summary", "passed": passed, "failed": failed}),
    );
    Ok(exit)
}

/// The checks that the arguments select, each with whether the scenario skips it.
fn chosen(args: &cli::Check, script: &Script) -> Result<Vec<(Check, bool)>, Error> {
    let section = script.scenario().get("check").map(|table| table.decode::<Section>()).transpose();
    let section = section.map_err(|error| script.scenario().locate(error.under("check")))?;
    let skipped = section.unwrap_or_default().skip;
    let mut checks = Check::value_variants().to_vec();
    checks.retain(|check| {
        (args.only.is_empty() || args.only.contains(check)) && !args.skip.contains(check)
    });
    if checks.is_empty() {
        return Err(Error::input("`--only` and `--skip` leave no check to run"));
    }
    Ok(checks
        .into_iter()
        .map(|check| (check, args.only.is_empty() && skipped.contains(&check)))
        .collect())
}

fn check_file(
    file: &Path,
    args: &cli::Check,
    factory: GameFactory,
    console: &mut Console,
) -> Result<Exit, Error> {
    if file.metadata().is_ok_and(|file| !file.is_file()) {
        let cause = "`check` reads its input several times, so it must be a plain file";
        return Err(Error::input(cause).in_file(file.display()));
    }
    let script = source::open(file, factory)?;
    let checks = chosen(args, &script)?;
    let _quiet = QuietPanics::new();
    let coverage = match args {
        cli::Check { all: true, .. } => Coverage::All,
        cli::Check { short: true, .. } => Coverage::Short,
        _ => Coverage::Usual,
    };
    let plan = Plan::new(&script, factory, coverage)?;
    let name = file.display().to_string();
    let sampling = plan.sampling();
    let heading =
        differences::report(name.clone(), sampling.clone().map(|how| format!("sampled: {how}")));
    console.result(heading, json!({"type": "file", "file": name, "sampling": sampling}));

    let wanted = checks.iter().filter(|(_, is_skipped)| !is_skipped).map(|(check, _)| *check);
    let checker = Checker::new(factory, file, &script, &plan, args.seed, wanted);
    let mut failed = Vec::new();
    let has_repeated = checks.contains(&(Check::Repeat, false));
    for (check, is_skipped) in checks {
        let finding = match check {
            _ if is_skipped => Finding::Moot("the scenario skips it".to_owned()),
            // If the run does not repeat, every other check would wrongly blame its own variation.
            _ if failed.contains(&Check::Repeat) => {
                Finding::Moot("the run does not even repeat".to_owned())
            }
            _ => checker.run(check)?,
        };
        let (text, mut json) = describe(check, &finding);
        let mut lines = Vec::new();
        if !matches!(finding, Finding::Same | Finding::Moot(_)) {
            let is_stale = matches!(&finding, Finding::Diverged(found) if found.is_unmarked);
            let advice = match check {
                _ if is_stale => Check::Hash.advice(),
                _ if matches!(&finding, Finding::Diverged(found) if found.lossy_part.is_some()) => {
                    "Look for `#[serde(skip)]` in it. Make that field plain, or move it to a cache."
                }
                Check::Registered | Check::Repeat | Check::Refusal => check.advice(),
                _ if !has_repeated
                    && matches!(checker.run(Check::Repeat)?, Finding::Diverged(_)) =>
                {
                    Check::Repeat.advice()
                }
                Check::Resume | Check::Rollback | Check::Archive
                    if failed.contains(&Check::Shuffle) =>
                {
                    "This also changes the order of entities. Mend `shuffle` first."
                }
                _ => check.advice(),
            };
            failed.push(check);
            lines.push(advice.to_owned());
            lines.push(format!("Repeat: {}", repeat_command(&name, check, args)));
        }
        json["type"] = "check".into();
        json["file"] = name.clone().into();
        json["check"] = check.name().into();
        console.result(differences::report(format!("{}: {text}", check.name()), lines), json);
        console.flush();
    }
    if let Some(failure) = &plan.failure {
        let cause = format!("the run itself fails, so no later tick was checked: {failure}");
        return Err(Error::failure(cause).in_file(name));
    }
    Ok(if failed.is_empty() { Exit::Success } else { Exit::CheckFailed })
}

fn repeat_command(file: &str, check: Check, args: &cli::Check) -> String {
    let is_plain = file.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    let file =
        if is_plain { file.to_owned() } else { format!("'{}'", file.replace('\'', r"'\''")) };
    let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    let program = program.file_stem().unwrap_or_default();
    let flags = [(args.all, " --all"), (args.short, " --short")];
    let coverage = flags.iter().find(|(is_set, _)| *is_set).map_or("", |(_, flag)| flag);
    format!(
        "{} check {file} --only {} --seed {}{coverage}",
        program.display(),
        check.name(),
        args.seed
    )
}

fn describe(check: Check, finding: &Finding) -> (String, serde_json::Value) {
    match finding {
        Finding::Same => ("ok".to_owned(), json!({"status": "ok"})),
        Finding::Moot(reason) => {
            (format!("skipped: {reason}"), json!({"status": "skipped", "reason": reason}))
        }
        Finding::Unregistered(tick, unregistered) => {
            let lines = unregistered.iter().map(|state| {
                let kind = if state.is_resource { "resource" } else { "component" };
                let from = if state.culprit.is_empty() { "the setup" } else { &state.culprit };
                format!("{kind} {}, from {from}", state.type_name)
            });
            let types: Vec<&str> = unregistered.iter().map(|state| &*state.type_name).collect();
            let text = differences::report(format!("unregistered state at tick {tick}"), lines);
            (
                text,
                json!({"status": "failed", "tick": tick, "culprit": unregistered[0].culprit, "types": types}),
            )
        }
        Finding::UncleanRefusal(tick, UncleanRefusal { command, parts, differences, .. }) => {
            let mut lines = differences::lines(differences, ["before", "after"]);
            if lines.is_empty() {
                lines.push(format!("in `{}`", parts.join("`, `")));
            }
            let culprit = format!("command {command}");
            let json = json!({
                "status": "failed", "tick": tick, "culprit": culprit, "parts": parts,
                "differences": differences::json(differences),
            });
            let heading =
                format!("at tick {tick}, the {culprit} was refused after it had made changes");
            (differences::report(heading, lines), json)
        }
        Finding::Diverged(found) => describe_divergence(check, found),
    }
}

fn describe_divergence(check: Check, found: &Divergence) -> (String, serde_json::Value) {
    let Divergence {
        tick,
        culprit,
        parts,
        differences,
        is_unmarked,
        is_intermittent,
        lossy_part,
        failures,
    } = found;
    let sides = match check {
        _ if *is_unmarked => ["before", "after"],
        Check::Threads => ["on one thread", "on many"],
        _ => ["in the reference run", "here"],
    };
    let mut lines = differences::lines(differences, sides);
    if lines.is_empty() && !parts.is_empty() {
        lines.push(format!("in `{}`", parts.join("`, `")));
    }
    let failed = failures.iter().zip(sides);
    lines.extend(
        failed.filter_map(|(failure, side)| Some(format!("{side}, {}", failure.as_ref()?))),
    );
    lines.extend(
        lossy_part.iter().map(|part| format!("`{part}` has a value that serde does not keep")),
    );
    let place = match culprit {
        Some(culprit) => format!(", in {culprit}"),
        None if *is_intermittent => ", though not when run again to find the system".to_owned(),
        None if parts.is_empty() => String::new(),
        None => ", before its first command or system".to_owned(),
    };
    let json = json!({
        "status": "failed", "tick": tick, "culprit": culprit, "parts": parts,
        "differences": differences::json(differences), "failures": failures, "intermittent": is_intermittent,
        "lossy_part": lossy_part,
    });
    (differences::report(format!("diverged at tick {tick}{place}"), lines), json)
}
