//! Runs a Farwater world in real time for clients on WebSocket, and connects to one.
//!
//! A [`Server`] gives each command its tick and its order, so every live run replays. A
//! [`Connection`] is the other end, with a mirror of what its player sees. A [`PredictingClient`] also
//! predicts that player, by the game's own systems.
//!
//! ```
//! use farwater::replay::Scenario;
//! use farwater::sim::Simulation;
//! use farwater_server::{Server, Settings};
//!
//! let scenario = Scenario::parse("empty.toml", "world.tick = \"10ms\"")?;
//! let mut settings = Settings::default();
//! settings.listen.set_port(0);
//! let mut server = Server::start(&scenario, Simulation::builder(farwater::standard), settings)?;
//! println!("listening on {}", server.address());
//! while server.simulation().tick() < 3 {
//!     std::thread::sleep(server.until_next_tick());
//!     server.step()?;
//! }
//! server.stop()?;
//! # Ok::<(), farwater::Error>(())
//! ```

#![cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "only nodes send clients on"))]

pub mod bots;
mod client;
#[cfg(feature = "postgres")]
pub mod cluster;
mod host_notes;
mod identity;
mod key;
mod limits;
mod link;
mod live_world;
mod local_files;
mod metrics;
mod net;
mod pacer;
mod refusal_notes;
mod replayed;
mod segments;
mod send_gate;
mod server;
mod sessions;
mod settings;
#[cfg(feature = "tls")]
mod tls;
mod token;
mod token_bucket;
mod wire;

pub use self::client::{
    Connection, ConnectionOf, Login, News, PredictingClient, PredictingClientOf,
};
pub use self::limits::Limits;
pub use self::replayed::ReplayedServer;
pub use self::server::Server;
pub use self::settings::{Page, Settings};
pub use self::token::Secret;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use self::wire::fuzz::fuzz;
pub use self::wire::{Closed, Code, Update};
