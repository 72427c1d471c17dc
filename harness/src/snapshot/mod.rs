//! Snapshot tests of a folder of scenarios and recordings.

mod events;
mod first_difference;
mod messages;
mod store;
mod suite;
mod transcript;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use farwater::sim::Game;
pub(crate) use store::{Compared, compare_with_file};
pub(crate) use suite::{Outcome, Suite, Test};

use crate::game_factory::GameFactory;

/// The body of [`scenario_tests!`](crate::scenario_tests). `assert_snapshot` comes from the
/// macro, so that insta sees the user's crate.
pub fn test_folder(
    game: impl Fn(&mut Game) + Sync,
    folder: &Path,
    assert_snapshot: impl Fn(&str, &str),
) {
    let suite = Suite::find(folder).unwrap_or_else(|error| panic!("{error}"));
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(&suite.snapshots);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();

    // A test is not the game's program, but cargo knows which that is.
    let package = std::env::var("CARGO_PKG_NAME").map(|name| format!(" -p {name}"));
    let program = format!("cargo run{} --", package.unwrap_or_default());
    let mut failures = Vec::new();
    for test in &suite.tests {
        let mut outcome = test.run(GameFactory { game: &game, threads: 2 }, &program);
        // Insta prints the diff and panics. The other scenarios should still run.
        if let Some(transcript) = &outcome.transcript
            && catch_unwind(AssertUnwindSafe(|| assert_snapshot(&test.name, transcript))).is_err()
        {
            let hint =
                test.explain_snapshot(&outcome, &suite.snapshots, &program).unwrap_or_default();
            outcome
                .failures
                .push(format!("the snapshot is new or differs; see the diff above{hint}"));
        }
        failures.extend(outcome.failures.iter().map(|cause| format!("{}: {cause}", test.name)));
    }
    assert!(failures.is_empty(), "\n{}\n", failures.join("\n"));
}
