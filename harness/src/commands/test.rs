//! `test`.

use std::path::Path;
use std::time::Instant;

use farwater::Error;
use serde_json::json;

use super::junit::{self, Case};
use super::{Context, Exit};
use crate::run::Engine;
use crate::snapshot::{Compared, Failure, Suite, Test, compare_with_file};
use crate::{atomic_file, cli, pace};

pub(super) fn test(args: &cli::Test, context: &mut Context) -> Result<Exit, Error> {
    let Suite { mut tests, snapshots } = Suite::find(&args.folder)?;
    if let Some(filter) = &args.filter {
        let pattern = filter.replace(['/', '\\'], "__");
        tests.retain(|test| test.name.contains(pattern.trim_end_matches(".toml")));
        if tests.is_empty() {
            return Err(Error::failure(format_args!("no test's name contains {filter:?}")));
        }
    }
    let (mut cases, mut exit) = (Vec::new(), Exit::Success);
    for test in &tests {
        let (name, began) = (&test.name, Instant::now());
        let outcome = check(test, &snapshots, args.accept, context.engine);
        if pace::is_interrupted() {
            break;
        }
        let (status, failure) = match outcome {
            Ok(status) => (status, None),
            Err(Failure { text, is_bad_input }) => {
                exit = exit.max(if is_bad_input { Exit::BadInput } else { Exit::CheckFailed });
                ("FAILED", Some(text))
            }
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
    if let Some(path) = args.junit.as_ref().filter(|_| !pace::is_interrupted()) {
        atomic_file::write(path, junit::report(&cases).as_bytes())?;
    }
    Ok(exit)
}

fn check(
    test: &Test,
    snapshots: &Path,
    accept: bool,
    engine: Engine,
) -> Result<&'static str, Failure> {
    let Some(story) = test.run(engine)? else { return Ok("ok") };
    let compared =
        compare_with_file(&story, &snapshots.join(format!("{}.snap", test.name)), accept);
    match compared.map_err(|error| Failure::of(&error, None))? {
        Compared::Same => Ok("ok"),
        Compared::Written => Ok("accepted"),
        Compared::Differs(text) => Err(Failure { text, is_bad_input: false }),
    }
}
