//! The command line.

use std::num::NonZero;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
use farwater::replay::Scenario;

/// Runs, replays, tests and inspects Farwater scenarios.
#[derive(Parser)]
#[command(name = "farwater", version, after_help = EXIT_CODES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Print one JSON object per line
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Threads to work on; no result depends on it [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    /// Wait for the Tracy profiler to connect before the first tick
    #[arg(long, global = true)]
    pub(crate) tracy: bool,
}

const EXIT_CODES: &str = "Exit codes: 0 success, 1 a check failed, 2 bad input, 130 interrupted.";

impl Cli {
    pub(crate) fn threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get).min(256);
        self.threads.map_or_else(cores, usize::from)
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a scenario, or the tracks of a CSV or GPX file, and check its expectations
    Run(Run),
    /// Run a recording again and check the hash of every tick
    Replay(Replay),
    /// Run every scenario and recording in a folder, and compare with the snapshots
    Test(Test),
    /// Print the state of a scenario or a recording at one tick
    Inspect(Inspect),
}

fn tick_count() -> clap::builder::RangedU64ValueParser {
    value_parser!(u64).range(1..=Scenario::MAX_TICKS)
}

#[derive(Args)]
pub(crate) struct Run {
    /// A .toml, .csv or .gpx file
    pub(crate) file: PathBuf,
    /// Write a recording that replays without any other file
    #[arg(long, value_name = "FILE")]
    pub(crate) record: Option<PathBuf>,
    /// Run this many ticks; later commands and expectations are left out
    #[arg(long, value_name = "N", value_parser = tick_count())]
    pub(crate) ticks: Option<u64>,
    /// Change a value of the scenario, as in chunks.size=256 or spawn.boat.position=[0,9]
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) set: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Replay {
    /// A recording
    pub(crate) file: PathBuf,
    /// Stop after this tick
    #[arg(long, value_name = "TICK")]
    pub(crate) to: Option<u64>,
}

#[derive(Args)]
pub(crate) struct Test {
    /// A folder of scenarios, or one that holds `scenarios` and `snapshots`
    #[arg(default_value = ".")]
    pub(crate) folder: PathBuf,
    /// Only tests whose name contains this text
    #[arg(long, value_name = "TEXT")]
    pub(crate) filter: Option<String>,
    /// Write new and changed snapshots, for scenarios whose expectations hold
    #[arg(long)]
    pub(crate) accept: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    pub(crate) junit: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Inspect {
    /// A scenario, a track file or a recording
    pub(crate) file: PathBuf,
    /// The tick to stop at [default: the last]
    #[arg(long, value_name = "N")]
    pub(crate) tick: Option<u64>,
    /// Only this entity, by name or as #ID; may be repeated
    #[arg(long, value_name = "NAME")]
    pub(crate) entity: Vec<String>,
    /// Change a value of the scenario
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) set: Vec<String>,
}
