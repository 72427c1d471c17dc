//! Runs, records, replays, inspects and snapshot-tests the scenarios of a Farwater game.
//!
//! One line gives a game the whole command line:
//!
//! ```no_run
//! fn game(game: &mut farwater::sim::Game) {
//!     game.add(farwater::standard);
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     farwater_harness::main(game)
//! }
//! ```
//!
//! and [`scenario_tests!`] makes its scenarios part of `cargo test`.

mod atomic_file;
mod autosave;
mod build_id;
mod check;
mod cli;
mod commands;
mod console;
mod delay;
mod differences;
mod expect;
mod game_factory;
mod input;
mod interrupt;
mod lead;
mod output;
#[cfg(feature = "pictures")]
mod picture;
mod prediction;
mod profile;
mod progress;
mod quiet;
mod run;
mod selection;
mod shrink;
mod snapshot;
mod source;
mod tick_cursor;
mod tracy;
mod view;

use std::process::ExitCode;

use clap::Parser;
use farwater::sim::Game;

/// Runs the command line for `game`, a function that registers it.
///
/// The exit code is 0 for success, 1 for a failed check, 2 for bad input, 129 for a hang-up and
/// 130 for Ctrl-C. Signal handlers that the game has set by then keep running.
pub fn main(game: impl Fn(&mut Game) + Sync) -> ExitCode {
    match cli::Cli::try_parse() {
        Ok(cli) => commands::execute(&game, cli),
        Err(error) if console::without_urls(&error) == error.to_string() => error.exit(),
        Err(error) => clap::Error::raw(
            error.kind(),
            console::without_urls(&error).trim_start_matches("error: "),
        )
        .exit(),
    }
}

/// Defines a test that runs every scenario and recording in the crate's `scenarios` folder and
/// compares each scenario with its [insta](https://insta.rs) snapshot in `snapshots`.
///
/// A second argument names another folder that holds those two, relative to the crate.
#[macro_export]
macro_rules! scenario_tests {
    ($game:expr) => {
        $crate::scenario_tests!($game, ".");
    };
    ($game:expr, $folder:expr) => {
        #[test]
        fn scenarios() {
            let folder = ::std::path::Path::new(::std::env!("CARGO_MANIFEST_DIR")).join($folder);
            $crate::__macro::test_folder($game, &folder, |name, text| {
                $crate::__macro::insta::assert_snapshot!(name, text)
            });
        }
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/bevy.md")]
#[doc = include_str!("../../docs/games.md")]
#[doc = include_str!("../../docs/embedding.md")]
#[doc = include_str!("../../docs/extending.md")]
#[doc = include_str!("../../docs/kit.md")]
#[cfg_attr(feature = "physics", doc = include_str!("../../docs/physics.md"))]
#[doc = include_str!("../../docs/prediction.md")]
#[doc = include_str!("../../docs/profiling.md")]
#[doc = include_str!("../../docs/sectors.md")]
#[doc = include_str!("../../docs/server.md")]
#[doc = include_str!("../../docs/space.md")]
#[doc = include_str!("../../docs/store.md")]
#[doc = include_str!("../../docs/sync.md")]
#[doc = include_str!("../../docs/terrain.md")]
#[doc = include_str!("../../docs/viewer.md")]
#[doc = include_str!("../../docs/voxels.md")]
struct Manual;

#[doc(hidden)]
pub mod __macro {
    pub use insta;

    pub use crate::snapshot::test_folder;
}
