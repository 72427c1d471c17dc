//! A bug that a player hits on a server becomes a short scenario.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use farwater::format::Value;
use farwater_server::bots::{self, Plan};
use farwater_server::{Code, Connection, Login};

use crate::{Folder, assert_has};

const GAME: &str = "panicking boiler";

async fn burst_the_boiler(url: &str) {
    let mut ada = Connection::open(url, Login::named("ada")).await.unwrap();
    let orders = [
        ("fire", "flame = 'low'"),
        ("fill", "litres = 80"),
        ("fire", "flame = 'high'"),
        ("valve", "sealed = true"),
        ("fill", "litres = 10"),
        ("fire", "flame = 'high'"),
    ];
    for (name, fields) in orders {
        let number = ada
            .send(name, &format!("{{ ship = '@ada', {fields} }}").parse::<Value>().unwrap())
            .unwrap();
        while ada.done() < number {
            if let Err(closed) = ada.next().await {
                return assert_eq!((closed.code, number), (Code::Failed, 6));
            }
        }
    }
    panic!("the server has survived");
}

pub(crate) fn a_panic_that_a_client_sets_off_is_extracted_and_shrunk() {
    let here = Folder::with(&[("a.toml", "players.player = { vessel = {}, boiler = {} }")]);
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.current_dir(&here.0).env("GAME", GAME).stdout(Stdio::piped()).stderr(Stdio::piped());
    let arguments = "serve a.toml --listen 127.0.0.1:0 --speed 20 --record a.rec --ticks 3000";
    let mut server = command.args(arguments.split(' ')).spawn().unwrap();
    let line = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let url = line.replace("listening on ", "ws://");
    let mut plan = Plan::new(&url, 5, 20);
    plan.behaviour = farwater::sailing::bot::act;
    assert_eq!(bots::run(&plan, || false).unwrap().joined, 5);
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
        .block_on(burst_the_boiler(&url));
    let output = server.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&output.stderr), &["a boiler burst"]);

    here.run(GAME, "extract a.rec -o night.toml", 0);
    assert!(here.read("night.toml").matches("[[at]]").count() > 30);
    here.run(GAME, "shrink night.toml -o bug.toml", 0);
    let bug = here.read("bug.toml");
    assert_eq!(bug.matches("[[at]]").count(), 4, "{bug}");
    assert_has(&bug, &["join = ", "fill = ", "valve = ", "fire = "]);
    assert_has(&here.run(GAME, "run bug.toml", 1), &["a boiler burst"]);
}
