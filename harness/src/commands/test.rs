//! `test`.

use std::path::Path;
use std::time::Instant;

use farwater::Error;
use serde_json::json;

use super::junit::{self, Case};
use super::{Context, Exit};
use crate::output::{Kind, Output};
use crate::snapshot::{Compared, Outcome, Suite, Test, compare_with_file};
use crate::{cli, interrupt, lead};

pub(super) fn test(args: &cli::Test, context: &mut Context) -> Result<Exit, Error> {
    let Suite { mut tests, snapshots } = Suite::find(&args.folder)?;
    let inputs = Vec::from_iter(tests.iter().map(|test| test.path.clone()));
    let junit = args.junit.as_ref().map(|path| Output::claim(path, Kind::Report, &inputs));
    let junit = junit.transpose()?;
    if let Some(filter) = &args.filter {
        let pattern = filter.replace(['/', '\\'], "__");
        tests.retain(|test| test.name.contains(pattern.trim_end_matches(".toml")));
        if tests.is_empty() {
            return Err(Error::failure(format_args!("no test's name contains {filter:?}")));
        }
    }
    let mut cases = Vec::new();
    let mut exit = Exit::Success;
    for test in &tests {
        let name = &test.name;
        let began = Instant::now();
        let mut outcome = test.run(context.factory, &lead::own_program());
        if interrupt::is_interrupted() {
            break;
        }
        let was_written = check_snapshot(test, &mut outcome, &snapshots, args.accept);
        let failure = (!outcome.failures.is_empty()).then(|| outcome.failures.join("\n"));
        let status = if failure.is_some() {
            exit = exit.max(if outcome.is_bad_input { Exit::BadInput } else { Exit::CheckFailed });
            "FAILED"
        } else if was_written {
            "accepted"
        } else {
            "ok"
        };
        let lines = failure.iter().flat_map(|text| text.lines());
        let details: String = lines.map(|line| format!("\n    {line}")).collect();
        context.console.result(
            format_args!("{status} {name}{details}"),
            json!({"type": "test", "name": name, "status": status.to_lowercase(), "message": failure}),
        );
        context.console.flush();
        cases.push(Case { name, seconds: began.elapsed().as_secs_f64(), failure });
    }
    let failed = cases.iter().filter(|case| case.failure.is_some()).count();
    let passed = cases.len() - failed;
    context.console.result(
        format_args!("{passed} passed, {failed} failed"),
        json!({"type": "summary", "passed": passed, "failed": failed}),
    );
    // Half a report would look like a pass.
    if let Some(output) = junit.filter(|_| !interrupt::is_interrupted()) {
        output.write(&inputs, junit::report(&cases).as_bytes())?;
    }
    Ok(exit)
}

/// Returns whether the snapshot was written.
fn check_snapshot(test: &Test, outcome: &mut Outcome, snapshots: &Path, accept: bool) -> bool {
    let Some(transcript) = &outcome.transcript else { return false };
    let path = test.snapshot_in(snapshots);
    match compare_with_file(transcript, &path, accept && outcome.failures.is_empty()) {
        Ok(Compared::Written) => return true,
        Ok(Compared::Same) => {}
        Ok(Compared::Differs(text)) => {
            let hint = test.explain_snapshot(outcome, snapshots, &lead::own_program());
            outcome.failures.push(text.trim_end().to_owned() + &hint.unwrap_or_default());
        }
        Err(error) => outcome.fail(&error, None, ""),
    }
    false
}
