//! Nodes as processes, on databases that these tests start. Run them with `cargo test --test cluster`.

#![cfg(unix)]

mod failing_alone;
mod faults;
mod files;
mod operating;
mod postgres;
mod proxy;
mod tls;
mod upgrading;
mod voyage;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Cursor};
use std::process::{Child, Command, Stdio};

use farwater::prelude::*;
use farwater::replay::Replay;
use farwater_server::cluster::{Cluster, Status};
use tempfile::TempDir;

use self::postgres::{PASSWORD, PATIENCE, signal, wait_until};

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(30 * PATIENCE, work).await.unwrap() })
}

/// A folder with the scenario `a.toml`, and a database.
struct Place {
    folder: TempDir,
    url: String,
}

struct Node {
    child: Child,
    url: String,
    key: String,
}

impl Place {
    fn new(scenario: &str, url: String) -> Self {
        let place = Self { folder: TempDir::new().unwrap(), url };
        place.write("a.toml", scenario);
        place
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    /// `DB` stands for the database's URL.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_farwater"));
        command.current_dir(&self.folder).args(arguments.replace("DB", &self.url).split(' '));
        command
    }

    /// Its standard output and then its errors.
    #[track_caller]
    fn run(&self, arguments: &str, code: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{arguments}\n{text}");
        assert!(!text.contains(PASSWORD), "{text}");
        text
    }

    fn node(&self, name: &str, more: &str) -> Node {
        let log =
            File::options().append(true).create(true).open(self.folder.path().join("log")).unwrap();
        let arguments = format!(
            "serve a.toml --store DB --node {name} --listen 127.0.0.1:0 --threads 1 {more}"
        );
        let mut child =
            self.command(arguments.trim()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        let mut next_line = || lines.next().unwrap_or_else(|| panic!("{}", self.log())).unwrap();
        let url = next_line().replace("listening on ", "ws://");
        let key = next_line().split_once("?key=").unwrap().1.to_owned();
        Node { child, url, key }
    }

    /// The errors of all its nodes.
    fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    fn cluster(&self) -> Cluster {
        Cluster::at(self.url.parse().unwrap())
    }

    #[track_caller]
    fn wait_for(&self, what: &str, holds: impl Fn(&Status) -> bool) {
        wait_until(what, || self.cluster().status().is_ok_and(|status| holds(&status)));
    }

    /// Until each of this many nodes has an area, and each area a node.
    #[track_caller]
    fn wait_for_owners(&self, count: usize) {
        self.wait_for("the owners", |status| {
            let owners: Option<BTreeSet<_>> =
                status.areas.iter().map(|area| area.owner.as_ref()).collect();
            owners.is_some_and(|owners| owners.len() == count)
        });
    }

    /// Until every area has run this many more.
    #[track_caller]
    fn wait_for_ticks(&self, count: u64) {
        let mut first = None;
        wait_until("more ticks", || {
            let least = self
                .cluster()
                .status()
                .ok()
                .and_then(|status| status.areas.iter().map(|area| area.tick).min());
            least.is_some_and(|least| least >= *first.get_or_insert(least) + count)
        });
    }

    /// Replays all logs side by side, each against its hashes, to the latest tick that all have.
    fn replay(&self, mut on_tick: impl FnMut(&[Simulation])) -> Vec<Simulation> {
        let areas = self.cluster().status().unwrap().areas;
        let (mut replays, mut simulations): (Vec<_>, Vec<_>) = areas
            .iter()
            .map(|area| {
                let mut log = Vec::new();
                self.cluster().write_log(&area.name, false, &mut log).unwrap();
                let mut replay = Replay::open(Cursor::new(log)).unwrap();
                let simulation = replay.start(Simulation::builder(farwater::standard)).unwrap();
                (replay, simulation)
            })
            .unzip();
        for _ in simulations[0].tick()..areas.iter().map(|area| area.tick).min().unwrap() {
            for (replay, simulation) in replays.iter_mut().zip(&mut simulations) {
                assert!(replay.step(simulation).unwrap());
            }
            on_tick(&simulations);
        }
        simulations
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let log = self.log();
        if std::thread::panicking() {
            println!("the nodes said:\n{log}");
        } else {
            assert!(!log.contains(PASSWORD), "{log}");
        }
    }
}

impl Node {
    #[track_caller]
    fn expect_exit(mut self, code: i32) {
        wait_until("a node to exit", || self.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().code(), Some(code));
    }
}

#[track_caller]
fn stop(nodes: impl IntoIterator<Item = Node>) {
    let nodes = Vec::from_iter(nodes);
    nodes.iter().for_each(|node| signal(&node.child, "TERM"));
    nodes.into_iter().for_each(|node| node.expect_exit(0));
}

impl Drop for Node {
    fn drop(&mut self) {
        _ = self.child.kill().and(self.child.wait());
    }
}

/// Every component of every entity, but for those that say who is connected.
fn entities<'a>(simulations: impl IntoIterator<Item = &'a Simulation>) -> Vec<String> {
    let mut lines = Vec::new();
    for simulation in simulations {
        for (id, part) in simulation.ids().all().into_iter().flat_map(|id| {
            simulation.names(farwater::sim::Kind::Component).into_iter().map(move |part| (id, part))
        }) {
            let value = simulation.read(id, part).unwrap().filter(|_| part != "session");
            lines.extend(value.map(|value| format!("{id} {part} {value}")));
        }
    }
    lines.sort_unstable();
    lines
}
