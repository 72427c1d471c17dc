//! A hang-up of the terminal.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};

use signal_hook::consts::SIGHUP;
use tempfile::TempDir;

use crate::place::Place;

const SERVE: &str = "serve a.toml --listen 127.0.0.1:0 --store a.db";

fn place() -> Place {
    let place = Place(TempDir::new().unwrap());
    std::fs::write(place.0.path().join("a.toml"), "ticks = 1000\nworld.tick = '10ms'").unwrap();
    place
}

/// Returns once it listens.
fn start(command: &mut Command) -> (Child, Lines<BufReader<ChildStdout>>) {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("listening on")));
    (child, lines)
}

fn send(signal: i32, child: &Child) {
    let kill = format!("kill -{signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[test]
fn under_nohup_a_server_outlasts_a_hang_up() {
    let here = place();
    let mut command = Command::new("nohup");
    command.arg(env!("CARGO_BIN_EXE_farwater")).args(SERVE.split(' ')).args(["--ticks", "200"]);
    let (mut child, mut lines) = start(command.current_dir(&here.0));
    send(SIGHUP, &child);
    assert!(lines.any(|line| line.unwrap() == "ticks 200"));
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn otherwise_a_hang_up_commits_and_is_no_success() {
    // A child inherits an ignored signal, as from a test run under `nohup`, but not a handler.
    signal_hook::flag::register(SIGHUP, std::sync::Arc::<std::sync::atomic::AtomicBool>::default())
        .unwrap();
    let here = place();
    let (mut child, lines) = start(&mut here.command(SERVE));
    send(SIGHUP, &child);
    let ticks = lines.map(Result::unwrap).find(|line| line.starts_with("ticks ")).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(129));
    let resumed = here.run("run a.toml --store a.db", 0);
    let expected = ticks.replace("ticks ", "the store is at tick ");
    assert!(ticks == "ticks 0" || resumed.contains(&expected), "{resumed}");
}
