//! The commands that serve a world, or connect to one.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};
use farwater::math::Period;

use super::tick_count;

// The subcommands that need the `server` feature.
#[derive(Subcommand)]
pub(crate) enum Network {
    /// Run a scenario in real time for clients on WebSocket
    Serve(Serve),
    /// Print a signed token that lets a player connect
    Token(Token),
    /// Connect bots that play the game, and check their mirrors
    Bots(Bots),
    /// Look after a world that several nodes share in PostgreSQL
    Cluster(Cluster),
}

// The arguments that name the scenario of a served world.
#[derive(Args)]
pub(crate) struct World {
    /// A scenario
    pub(crate) file: PathBuf,
    /// Change a value of the scenario, as in players.most=100
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) set: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    pub(crate) world: World,
    /// Port 0 picks a free one; any address but loopback needs --secret
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7878")]
    pub(crate) listen: SocketAddr,
    /// Keep the world in this SQLite file or postgres:// database, and go on from it if it is there
    #[arg(long, value_name = "FILE|URL")]
    pub(crate) store: Option<PathBuf>,
    /// Open a store that was not closed even if its log now gives another state than it did
    #[arg(long, requires = "store", conflicts_with = "node")]
    pub(crate) rerun_log: bool,
    /// This server's name among those that share a database
    #[arg(long, value_name = "NAME", requires = "store")]
    pub(crate) node: Option<String>,
    /// Where other nodes send clients to find this one [default: ws://ADDRESS]
    #[arg(long, value_name = "URL", requires = "node")]
    pub(crate) advertise: Option<String>,
    /// Record the run; earlier segments of a.rec become a.1.rec, a.2.rec and so on
    #[arg(long, value_name = "FILE")]
    pub(crate) record: Option<PathBuf>,
    /// Let in only players whose tokens are signed with the key in this file
    #[arg(long, value_name = "FILE")]
    pub(crate) secret: Option<PathBuf>,
    /// Take only tokens with this `aud` [default: farwater, or none]
    #[arg(long, value_name = "NAME", requires = "secret")]
    pub(crate) audience: Option<String>,
    /// Let pages from this origin connect, as in https://example.com; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    pub(crate) origin: Vec<String>,
    /// Change a limit, as in connections=100; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) limit: Vec<String>,
    /// Simulated seconds in a real one
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    pub(crate) speed: f64,
    /// Stop after this tick [default: on SIGTERM or Ctrl-C]
    #[arg(long, value_name = "N", value_parser = tick_count())]
    pub(crate) ticks: Option<u64>,
    /// Time every system, command and part of the server, and print the table on stopping
    #[arg(long, conflicts_with = "node")]
    pub(crate) profile: bool,
}

#[derive(Args)]
pub(crate) struct Token {
    /// The player's name
    pub(crate) player: String,
    /// The server's key; a random one is written if the file is not there
    #[arg(long, value_name = "FILE")]
    pub(crate) secret: PathBuf,
    /// Let the player give any command, and see the live page and the metrics
    #[arg(long)]
    pub(crate) operator: bool,
    /// The token's `aud`, for a server that is given one
    #[arg(long, value_name = "NAME")]
    pub(crate) audience: Option<String>,
    /// How long the token can be used to connect, and an operator's right lasts
    #[arg(long, value_name = "DURATION", default_value = "24h")]
    pub(crate) lifetime: Period,
}

#[derive(Args)]
pub(crate) struct Bots {
    /// The server, as in ws://127.0.0.1:7878
    pub(crate) url: String,
    /// How many bots
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=100_000))]
    pub(crate) players: u32,
    /// For how many of the server's ticks each plays
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = tick_count())]
    pub(crate) ticks: u64,
    /// They are called NAME-1, NAME-2 and so on
    #[arg(long, default_value = "bot")]
    pub(crate) name: String,
    /// The server's key, with which they sign their own tokens
    #[arg(long, value_name = "FILE")]
    pub(crate) secret: Option<PathBuf>,
    /// The `aud` of their tokens, for a server that is given one
    #[arg(long, value_name = "NAME", requires = "secret")]
    pub(crate) audience: Option<String>,
}

#[derive(Args)]
pub(crate) struct Cluster {
    #[command(subcommand)]
    pub(crate) task: Task,
    /// The database, as in postgres://user@host/name; the password may be in PGPASSWORD
    #[arg(long, global = true, value_name = "URL")]
    pub(crate) store: Option<String>,
}

// The subcommands of `cluster`.
#[derive(Subcommand)]
pub(crate) enum Task {
    /// Show the nodes, and each area's owner, tick, lag and entities in transit
    Status,
    /// Have a node hand its areas on and stop, and wait until it has
    Drain {
        /// Its name
        node: String,
    },
    /// Move the world of an SQLite store into an empty database
    Import {
        #[command(flatten)]
        world: World,
        /// The store, which keeps the world too
        #[arg(long, value_name = "FILE")]
        sqlite: PathBuf,
    },
    /// Make this build and scenario the world's, once its nodes have stopped
    Upgrade {
        #[command(flatten)]
        world: World,
    },
    /// Delete the old entries of the logs that are behind a save
    Prune {
        /// Keep at least this many of the latest ticks
        #[arg(long, value_name = "N")]
        keep_ticks: u64,
    },
    /// Set how much of the logs the nodes keep when they prune by themselves
    #[group(required = true, multiple = false)]
    Retain {
        /// Keep at least this many hours of the world's time
        #[arg(long, value_name = "N")]
        hours: Option<std::num::NonZeroU32>,
        /// Keep all
        #[arg(long)]
        forever: bool,
    },
    /// Write an area's log as a recording
    Log {
        /// The area's name
        area: String,
        /// The recording to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// End with the latest tick that failed, even if the area has gone on since
        #[arg(long)]
        failed: bool,
        /// End with this tick, which may be from before an upgrade
        #[arg(long, value_name = "TICK", conflicts_with = "failed")]
        to: Option<u64>,
    },
}
