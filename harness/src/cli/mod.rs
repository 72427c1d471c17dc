//! The command line.

#[cfg(feature = "server")]
pub(crate) mod network;
#[cfg(feature = "pictures")]
pub(crate) mod pictures;

use std::num::NonZero;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
use farwater::replay::Scenario;

use crate::delay::Delay;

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
    /// Write a Tracy capture of this command; it needs `tracy-capture`
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) capture: Option<PathBuf>,
}

const EXIT_CODES: &str =
    "Exit codes: 0 success, 1 a check failed, 2 bad input, 129 hung up, 130 interrupted.";

impl Cli {
    pub(crate) fn threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get).min(256);
        self.threads.map_or_else(cores, usize::from)
    }
}

// The subcommands. Doc comments in this module are the help text.
#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a crate with a small game, its first scenario and its test
    New(New),
    /// Run a scenario, or the tracks of a CSV or GPX file, and check its expectations
    Run(Run),
    /// Run a recording again and check the hash of every tick
    Replay(Replay),
    /// Run every scenario and recording in a folder, and compare with the snapshots
    Test(Test),
    /// Print the state of a scenario or a recording at one tick
    Inspect(Inspect),
    /// List the latest changes to a value, and the system or command that made each
    Why(Why),
    /// Find the first tick on which a condition holds
    Find(Find),
    /// Run again under changes that must not matter, and name the system that differs
    Check(Check),
    /// Play through a simulated network, and name what a client predicts wrongly
    Predict(Predict),
    /// Find where two recordings or saves differ
    Diff(Diff),
    /// Write a stretch of a recording as a scenario
    Extract(Extract),
    /// Add random commands to a scenario until an invariant breaks or a system fails
    Explore(Explore),
    /// Cut a failing scenario or recording down to what makes it fail
    Shrink(Shrink),
    /// Draw the tiles, the planet or the loaded voxels of a scenario as a PNG
    #[cfg(feature = "pictures")]
    Map(pictures::Map),
    /// Write the meshes of the loaded voxels of a scenario as binary glTF
    #[cfg(feature = "pictures")]
    Export(pictures::Scene),
    /// Write a scenario or a recording as a page to play in a browser
    View(View),
    /// Time every system, command and job, and list the slowest ticks
    Profile(Profile),
    #[cfg(feature = "server")]
    #[command(flatten)]
    Network(network::Network),
    /// Print the JSON Schema of this game's scenarios, for an editor
    Schema,
    /// Print the script that completes this program's commands in a shell
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
    // The child process of `check`: see `check/remote.rs`.
    #[command(hide = true)]
    Twin { file: PathBuf },
}

fn tick_count() -> clap::builder::RangedU64ValueParser {
    value_parser!(u64).range(1..=Scenario::MAX_TICKS)
}

#[derive(Args)]
pub(crate) struct Predict {
    /// A scenario or a recording
    pub(crate) file: PathBuf,
    /// Whose client it is [default: that of the scenario's `check.predict`]
    #[arg(long, value_name = "NAME")]
    pub(crate) player: Option<String>,
    /// The round trip [default: the scenario's, or 150ms]
    #[arg(long, value_name = "DURATION")]
    pub(crate) latency: Option<Delay>,
    /// Each way takes up to this much more or less [default: a tenth of the latency]
    #[arg(long, value_name = "DURATION")]
    pub(crate) jitter: Option<Delay>,
    /// The seed of the jitter [default: the scenario's, or 0]
    #[arg(long, value_name = "N")]
    pub(crate) seed: Option<u64>,
}

#[derive(Args)]
pub(crate) struct New {
    /// The folder to make, whose name the game gets
    pub(crate) folder: PathBuf,
    /// Where the game gets Farwater [default: where this program got it]
    #[arg(long, value_name = "FOLDER|URL")]
    pub(crate) source: Option<String>,
    /// Start a game with a window
    #[arg(long)]
    pub(crate) bevy: bool,
}

#[derive(Args)]
pub(crate) struct Run {
    /// A .toml, .csv or .gpx file
    pub(crate) file: PathBuf,
    /// Write a recording that replays without any other file
    #[arg(long, value_name = "FILE")]
    pub(crate) record: Option<PathBuf>,
    /// Write the last state as a save
    #[arg(long, value_name = "FILE")]
    pub(crate) save: Option<PathBuf>,
    /// Keep the world in this SQLite file, and go on from it if it is there
    #[arg(long, value_name = "FILE")]
    pub(crate) store: Option<PathBuf>,
    /// Open a store that was not closed even if its log now gives another state than it did
    #[arg(long, requires = "store")]
    pub(crate) rerun_log: bool,
    /// Stop after this tick; later commands and expectations are left out
    #[arg(long, value_name = "N", value_parser = tick_count())]
    pub(crate) ticks: Option<u64>,
    /// Change a value of the scenario, as in chunks.size=256 or spawn.boat.position=[0,9]
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) set: Vec<String>,
}

// The arguments that `view`, `find` and `profile` share: which ticks to run, and changes to the scenario.
#[derive(Args)]
pub(crate) struct Stretch {
    /// The first tick; a recording seeks to it
    #[arg(long, value_name = "TICK")]
    pub(crate) from: Option<u64>,
    /// The last tick
    #[arg(long, value_name = "TICK")]
    pub(crate) to: Option<u64>,
    /// Change a value of the scenario
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) set: Vec<String>,
}

#[derive(Args)]
pub(crate) struct View {
    /// A scenario, a track file or a recording
    pub(crate) file: PathBuf,
    /// The page to write
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: PathBuf,
    /// Overlay this run, and open where the two first differ
    #[arg(long, value_name = "OTHER")]
    pub(crate) against: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) stretch: Stretch,
    /// Open the page on this tick
    #[arg(long, value_name = "N")]
    pub(crate) tick: Option<u64>,
    /// Open the page with this entity selected, by name or as #ID
    #[arg(long, value_name = "NAME")]
    pub(crate) entity: Option<String>,
    /// Thin the run until the page is no larger
    #[arg(long, value_name = "MB", default_value_t = 16, value_parser = value_parser!(u32).range(1..=64))]
    pub(crate) max_mb: u32,
}

#[derive(Args)]
pub(crate) struct Profile {
    /// A scenario, a track file or a recording
    pub(crate) file: PathBuf,
    #[command(flatten)]
    pub(crate) stretch: Stretch,
    /// Show what has changed since this output of `profile --json`
    #[arg(long, value_name = "FILE")]
    pub(crate) baseline: Option<PathBuf>,
    /// Fail if the mean tick is more than this much slower than the baseline's
    #[arg(long, value_name = "PERCENT", requires = "baseline")]
    pub(crate) fail_above: Option<u32>,
}

#[derive(Args)]
pub(crate) struct Replay {
    /// A recording, or the postgres:// database of a cluster
    pub(crate) file: PathBuf,
    /// The area of that cluster whose log to replay
    #[arg(long, value_name = "NAME")]
    pub(crate) area: Option<String>,
    /// Start from the last keyframe at or before this tick, whichever build made it
    #[arg(long, value_name = "TICK")]
    pub(crate) from: Option<u64>,
    /// Report where the state parts from the recording, and go on with the recorded commands
    #[arg(long)]
    pub(crate) rerun: bool,
    /// Stop after this tick; without --from, start from the keyframe before it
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

#[derive(Args)]
pub(crate) struct Why {
    /// A scenario, a track file or a recording
    pub(crate) file: PathBuf,
    /// Whose value it is, by name or as #ID [default: the world's]
    #[arg(long, value_name = "NAME")]
    pub(crate) entity: Option<String>,
    /// A component, resource or reading, or a field of one, as in cargo.tons or position.x
    #[arg(long, value_name = "PATH")]
    pub(crate) field: String,
    /// Explain the value that this tick ended with [default: the last]
    #[arg(long, value_name = "N")]
    pub(crate) tick: Option<u64>,
    /// List this many changes, however far back they are [default: up to 10 near the latest]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    pub(crate) last: Option<u32>,
    /// Change a value of the scenario
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) set: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Find {
    /// A scenario, a track file or a recording
    pub(crate) file: PathBuf,
    /// The keys of an [[expect]], as in 'entity = "tug", tank.fuel.at_most = 0'
    #[arg(required = true)]
    pub(crate) condition: Vec<String>,
    /// Find the first tick on which it does not hold
    #[arg(long)]
    pub(crate) not: bool,
    #[command(flatten)]
    pub(crate) stretch: Stretch,
}

#[derive(Args)]
pub(crate) struct Check {
    /// A scenario, a track file, a recording, or a folder as for `test`
    pub(crate) file: PathBuf,
    /// Only these checks
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(crate) only: Vec<crate::check::Check>,
    /// Not these checks
    #[arg(long, value_name = "NAME", value_delimiter = ',', hide_possible_values = true)]
    pub(crate) skip: Vec<crate::check::Check>,
    /// Picks the shuffles, rewinds and delays
    #[arg(long, default_value_t = 1)]
    pub(crate) seed: u64,
    /// Check every tick, however long the run
    #[arg(long)]
    pub(crate) all: bool,
    /// Check fewer ticks of a long run, as a new game's `cargo test` does
    #[arg(long, conflicts_with = "all")]
    pub(crate) short: bool,
}

#[derive(Args)]
pub(crate) struct Diff {
    /// A recording or a save
    pub(crate) a: PathBuf,
    /// Another
    pub(crate) b: PathBuf,
}

#[derive(Args)]
pub(crate) struct Extract {
    /// A recording
    pub(crate) file: PathBuf,
    /// The tick whose state the scenario starts from
    #[arg(long, value_name = "TICK", default_value_t = 0)]
    pub(crate) from: u64,
    /// Its last tick [default: the recording's]
    #[arg(long, value_name = "TICK")]
    pub(crate) to: Option<u64>,
    /// The scenario to write; its save and files go in data/ beside it
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: PathBuf,
}

#[derive(Args)]
pub(crate) struct Explore {
    /// A scenario or a recording
    pub(crate) file: PathBuf,
    /// How many runs, over all shards
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = tick_count())]
    pub(crate) runs: u64,
    /// Picks the commands
    #[arg(long, default_value_t = 1)]
    pub(crate) seed: u64,
    /// Do only the Ith of N shares of the runs, from 1/N to N/N
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = Shard::parse)]
    pub(crate) shard: Shard,
    /// The length of each run [default: the scenario's, and at least 100]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000_000))]
    pub(crate) ticks: Option<u64>,
    /// Send only these commands
    #[arg(long, value_name = "COMMAND", value_delimiter = ',')]
    pub(crate) only: Vec<String>,
    /// Do not send these commands
    #[arg(long, value_name = "COMMAND", value_delimiter = ',')]
    pub(crate) skip: Vec<String>,
    /// Where to write a failure [default: NAME-found.toml]
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
}

/// The value of `--shard`: share number `index` of `count`, counting from 1.
#[derive(Clone, Copy)]
pub(crate) struct Shard {
    pub(crate) index: u64,
    pub(crate) count: u64,
}

impl Shard {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let numbers =
            text.split_once('/').and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
        let shard = numbers.filter(|(index, count): &(u32, u32)| (1..=*count).contains(index));
        let (index, count) = shard.ok_or("expected I/N with I from 1 to N, such as 2/8")?;
        Ok(Self { index: index.into(), count: count.into() })
    }
}

#[derive(Args)]
pub(crate) struct Shrink {
    /// A scenario or a recording that fails
    pub(crate) file: PathBuf,
    /// The scenario to write [default: NAME-shrunk.toml]
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
}
