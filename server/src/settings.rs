//! How a server is set up.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use farwater::Error;
use farwater::sim::Simulation;

use crate::{Limits, Secret};

/// The settings of a [`Server`](crate::Server).
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The default is `127.0.0.1:7878`. Port 0 picks a free one.
    pub listen: SocketAddr,
    /// Where clients find this node of a cluster, as in `wss://a.example.com`. The default is
    /// where it listens.
    pub advertise: Option<String>,
    /// The key of players' tokens. With a secret, every client needs a token. Without one, the server stays
    /// on loopback.
    pub secret: Option<Secret>,
    /// Where browsers may come from besides the server itself, as in `https://example.com`.
    pub origins: Vec<String>,
    /// The SQLite file that keeps the world.
    pub store: Option<PathBuf>,
    /// Whether the store is [opened](farwater::store::Store::open_rerunning_log) even if its log
    /// no longer gives its hashes.
    pub rerun_log: bool,
    /// The recording's latest segment. The earlier ones of `a.rec` are `a.1.rec`, `a.2.rec` and so on.
    pub record: Option<PathBuf>,
    /// Names the program in recordings.
    pub build: String,
    /// Simulated seconds in a real one, from 0.001 to a million.
    pub speed: f64,
    /// What clients may cost.
    pub limits: Limits,
    /// What a browser is shown.
    pub page: Option<Arc<dyn Page>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7878).into(),
            advertise: None,
            secret: None,
            origins: Vec::new(),
            store: None,
            rerun_log: false,
            record: None,
            build: String::new(),
            speed: 1.0,
            limits: Limits::default(),
            page: None,
        }
    }
}

impl Settings {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let is_origin = |text: &&String| {
            text.split_once("://")
                .is_some_and(|(_, host)| !host.is_empty() && !host.contains(['/', '*']))
        };
        let is_socket = |url: &str| {
            url.parse::<axum::http::Uri>()
                .is_ok_and(|url| matches!(url.scheme_str(), Some("ws" | "wss")))
        };
        if self.secret.is_none() && !self.listen.ip().to_canonical().is_loopback() {
            return Err(Error::input(format_args!(
                "{} is not loopback, so players need tokens; give the server a secret",
                self.listen.ip()
            )));
        } else if !(1e-3..=1e6).contains(&self.speed) {
            return Err(Error::input("the speed is from 0.001 to 1000000"));
        } else if self.advertise.as_ref().is_some_and(|url| !is_socket(url)) {
            return Err(Error::input("a node advertises ws://HOST:PORT or wss://HOST"));
        } else if let Some(odd) = self.origins.iter().find(|origin| !is_origin(origin)) {
            let cause =
                format!("an origin is a scheme and a host, as in https://example.com, not {odd:?}");
            return Err(Error::input(cause));
        }
        self.limits.check()
    }
}

/// A page that shows operators the running world.
pub trait Page: Send + Sync {
    /// The answer to `GET /`.
    fn html(&self) -> String;

    /// Called after each tick, once clients have been told of it. The next tick waits for it, so it
    /// should leave any drawing to another thread.
    fn observe(&self, simulation: &Simulation);

    /// The JSON that answers `GET /frames?after=TICK`. It is called on another thread.
    fn frames(&self, after: Option<u64>) -> Vec<u8>;
}
