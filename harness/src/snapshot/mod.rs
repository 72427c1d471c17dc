//! Snapshot tests of a folder of scenarios and recordings.

mod events;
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

    let mut failures = Vec::new();
    for test in &suite.tests {
        let mut outcome = test.run(GameFactory { game: &game, threads: 2 });
        // Insta prints the diff and panics. The other scenarios should still run.
        if let Some(transcript) = &outcome.transcript
            && catch_unwind(AssertUnwindSafe(|| assert_snapshot(&test.name, transcript))).is_err()
        {
            outcome.failures.push("the snapshot is new or differs; see the diff above".to_owned());
        }
        failures.extend(outcome.failures.iter().map(|cause| format!("{}: {cause}", test.name)));
    }
    assert!(failures.is_empty(), "\n{}\n", failures.join("\n"));
}
