//! `serve`, `token` and `bots`, as processes.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use farwater::format::Value;
use farwater::prelude::*;
use farwater_server::{Connection, Login, News, Secret};
use tempfile::TempDir;

use crate::place::Place;

struct Serving {
    child: Child,
    #[cfg_attr(not(unix), expect(dead_code))]
    output: BufReader<ChildStdout>,
    address: String,
}

impl Place {
    fn new() -> Self {
        let place = Self(TempDir::new().unwrap());
        fs::write(
            place.0.path().join("sea.toml"),
            include_str!("../../../scenarios/players-sea.toml"),
        )
        .unwrap();
        place
    }

    fn serve(&self, address: &str, arguments: &str) -> Serving {
        let mut command =
            self.command(&format!("serve sea.toml --speed 20 --listen {address} {arguments}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let mut line = String::new();
        output.read_line(&mut line).unwrap();
        let address = line.trim().strip_prefix("listening on ").map(str::to_owned);
        let address = address.unwrap_or_else(|| {
            panic!("{}", std::io::read_to_string(child.stderr.take().unwrap()).unwrap())
        });
        Serving { child, output, address }
    }
}

impl Serving {
    /// Returns the rest of its output, and then its errors.
    #[cfg(unix)]
    fn terminate(mut self) -> String {
        use std::io::Read;
        use std::process::Command;

        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -TERM {}", self.child.id())])
                .status()
                .unwrap()
                .success()
        );
        let mut text = String::new();
        self.output
            .by_ref()
            .chain(self.child.stderr.take().unwrap())
            .read_to_string(&mut text)
            .unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{text}");
        text
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        _ = self.child.kill().and(self.child.wait());
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[cfg(unix)]
fn hash(text: &str) -> &str {
    text.lines().find(|line| line.starts_with("hash ")).unwrap()
}

#[cfg(unix)]
#[test]
fn bots_with_tokens_play_and_the_run_replays_after_sigterm() {
    let here = Place::new();
    let made = here.run("token ada --secret key", 0);
    assert_has(&made, "wrote a new secret to key");
    let server =
        here.serve("127.0.0.1:0", "--secret key --record a.rec --store a.db --set players.most=6");
    let bots = format!("bots ws://{} --ticks 25 --players", server.address);
    assert_has(&here.run(&format!("{bots} 6 --secret key"), 0), " checked, 0 wrong");
    assert_has(&here.run(&format!("{bots} 2"), 1), "2 of 2 stopped: this server needs a token");
    assert_has(
        &here.run(&format!("{bots} 7 --secret key"), 1),
        "1 of 7 stopped: the server is full",
    );
    let log = server.terminate();
    assert!(!log.contains("eyJ"), "{log}");
    assert_eq!(hash(&here.run("replay a.rec", 0)), hash(&log));
    assert_eq!(hash(&here.run("run sea.toml --store a.db", 0)), hash(&log));
    here.run("check a.rec", 0);
}

#[cfg(unix)]
#[test]
fn the_servers_own_work_has_rows_live_and_in_a_profile_of_its_recording() {
    let here = Place::new();
    let server = here.serve("127.0.0.1:0", "--record a.rec --store a.db --profile");
    here.run(&format!("bots ws://{} --ticks 25 --players 3", server.address), 0);
    let live = server.terminate();
    let store = fs::read(here.0.path().join("a.db")).unwrap();
    let replayed = here.run("profile a.rec", 0);
    for row in
        ["collect changes", "client updates", "client digests", "encode updates", "store log"]
    {
        assert_has(&live, row);
        assert_has(&replayed, row);
    }
    assert!(fs::read(here.0.path().join("a.db")).unwrap() == store);
    here.run("run sea.toml --record b.rec", 0);
    assert!(!here.run("profile b.rec", 0).contains("client updates"));
}

#[cfg(unix)]
#[test]
fn a_server_with_an_audience_takes_only_tokens_for_it() {
    let here = Place::new();
    here.run("token ada --secret key --audience sea", 0);
    let server = here.serve("127.0.0.1:0", "--secret key --audience sea");
    let bots = format!("bots ws://{} --ticks 2 --players 1 --secret key", server.address);
    here.run(&format!("{bots} --audience sea"), 0);
    assert_has(&here.run(&bots, 1), "the token needs an `aud`");
    assert!(!server.terminate().contains("key="));
}

#[test]
fn what_cannot_be_served_is_refused_and_no_file_is_harmed() {
    let here = Place::new();
    let server = here.serve("127.0.0.1:0", "--store a.db");
    let cases = [
        ("--listen 192.0.2.1:0", "players need tokens"),
        (&format!("--listen {}", server.address), "cannot listen on"),
        ("--listen 127.0.0.1:0 --store a.db", "another writer has this store open"),
        ("--listen 127.0.0.1:0 --record sea.toml", "is not a recording"),
        ("--listen 127.0.0.1:0 --store sea.toml", "not a Farwater store"),
        ("--limit conections=1", "connections"),
        ("--limit connections=0", "from 1 to"),
        ("--speed 0", "the speed is from"),
        ("--secret none", "cannot read the secret"),
        ("--origin *", "an origin is a scheme and a host"),
    ];
    for (arguments, expected) in cases {
        assert_has(&here.run(&format!("serve sea.toml {arguments}"), 2), expected);
    }
    assert_has(&here.run("token a/b --secret key", 2), "a player's name");
    here.run("run sea.toml", 0);
}

/// Each command spawns a marker with its own number as its height, so none can hide another.
async fn drop_markers(url: String, secret: Secret, player: i64, count: u64) -> u64 {
    let token = secret.token(&format!("p{player}"), true, Duration::from_hours(1)).unwrap();
    let login = Login::with_token(token).checked();
    let mut connection = Connection::open(&url, login).await.unwrap();
    let mut sent = 0;
    let mut reconnects = 0;
    while connection.done() < count {
        if sent < count && sent < connection.done() + 2 {
            let marker: Value =
                format!("{{ position = [{}, 0, {}], driven = {{}} }}", 9000 + player, sent + 1)
                    .parse()
                    .unwrap();
            sent = connection.send("spawn", &marker).unwrap();
        }
        match connection.next().await {
            Ok(News::Update(update)) => assert_eq!(update.refused, []),
            Ok(_) => {}
            Err(mut closed) => loop {
                assert!(closed.is_passing(), "{closed}");
                tokio::time::sleep(Duration::from_millis(20)).await;
                match connection.reconnect().await {
                    Ok(()) => break reconnects += 1,
                    Err(again) => closed = again,
                }
            },
        }
    }
    reconnects
}

#[tokio::test]
async fn after_kills_every_acknowledged_command_has_been_applied_once() {
    const PLAYERS: i64 = 20;
    const EACH: u64 = 120;
    let here = Place::new();
    let arguments = "--store a.db --secret key --limit commit_s=1 --limit messages_per_s=500";
    let secret = Secret::create(here.0.path().join("key")).unwrap();
    let mut server = here.serve("127.0.0.1:0", arguments);
    let address = server.address.clone();
    let mut players = tokio::task::JoinSet::new();
    (0..PLAYERS).for_each(|player| {
        _ = players.spawn(drop_markers(format!("ws://{address}"), secret.clone(), player, EACH))
    });
    let all = tokio::spawn(tokio::time::timeout(Duration::from_secs(200), players.join_all()));
    for round in 0.. {
        // Some lives reach a commit, and some only the log.
        tokio::time::sleep(Duration::from_millis([1300, 470, 710, 1050, 333][round % 5])).await;
        drop(server);
        if all.is_finished() {
            break;
        }
        server = here.serve(&address, arguments);
    }
    assert!(all.await.unwrap().unwrap().iter().all(|reconnects| *reconnects >= 2));

    let scenario = farwater::replay::Scenario::parse(
        "sea.toml",
        fs::read(here.0.path().join("sea.toml")).unwrap(),
    );
    let mut simulation =
        scenario.unwrap().start(Simulation::builder(farwater::standard)).unwrap().into_simulation();
    let _store = farwater::store::Store::open(here.0.path().join("a.db"), &mut simulation).unwrap();
    let places = simulation.ids().all().into_iter().filter_map(|id| simulation.get::<Position>(id));
    let mut markers = Vec::from_iter(
        places.filter(|at| at.z > Fixed::ZERO).map(|at| (at.x.floor() - 9000, at.z.floor())),
    );
    markers.sort_unstable();
    let expected = (0..PLAYERS.into())
        .flat_map(|player| (1..=EACH.into()).map(move |number| (player, number)));
    assert_eq!(markers, Vec::from_iter(expected));
}
