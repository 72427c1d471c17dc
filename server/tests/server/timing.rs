//! Commands that name their ticks, and limits that follow the tick.

use std::time::Duration;

use farwater::prelude::*;
use farwater::replay::Replay;
use farwater::sync::lag;
use farwater_server::{Login, Settings};
use serde_json::{Value, json};

use crate::abuse::beside_an_honest_player;
use crate::raw::Raw;
use crate::{SEA, assert_has, order, serve, serve_game, update};

const QUICK: &str = "world.tick = '60Hz'\nplayers.player.visible = {}";

fn at_default_rates(settings: &mut Settings) {
    settings.speed = 1.0;
    settings.limits = farwater_server::Limits::default();
}

fn focus(number: u64) -> Value {
    json!({"number": number, "name": "focus", "value": {"player": "@ada"}})
}

fn next_tick(raw: &mut Raw) -> u64 {
    raw.send(json!({"timing": {}}));
    raw.until("timing")["tick"].as_u64().unwrap()
}

/// The update that acknowledges a command.
fn until_done(raw: &mut Raw, number: u64) -> Value {
    std::iter::repeat_with(|| raw.until("update"))
        .find(|it| it["done"].as_u64() >= Some(number))
        .unwrap()
}

#[test]
fn an_early_command_waits_a_late_one_runs_and_the_recording_has_both_with_their_lag() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rec");
    let game = |game: &mut Game| _ = game.add(farwater::standard).add(lag::feature);
    let server = serve_game(game, QUICK, |settings| {
        at_default_rates(settings);
        settings.limits.lead_ms = 5000;
        settings.record = Some(path.clone());
    });
    let mut ada = server.raw_as("ada");
    let early = next_tick(&mut ada) + 120;
    ada.send(json!({"timed_command": {"command": focus(1), "tick": early, "seen": early - 8}}));
    assert!(next_tick(&mut ada) < early, "a timing request has waited behind a command");
    assert_eq!(until_done(&mut ada, 1)["tick"], early);
    ada.send(json!({"timed_command": {"command": focus(2), "tick": 1, "seen": 0}}));
    let late = until_done(&mut ada, 2);
    assert_eq!(late["refused"], json!([]));
    assert_eq!(server.metric("late_commands_total"), 1.0);
    let hash = server.stop().unwrap().hash();

    let mut replay = Replay::open(std::fs::File::open(path).unwrap()).unwrap();
    let mut simulation = replay.start(Simulation::builder(game)).unwrap();
    let mut lags = Vec::new();
    while replay.step(&mut simulation).unwrap() {
        if let [lag, command, _] = simulation.applied_orders() {
            assert_eq!(command.name, "focus");
            lags.push((
                simulation.tick(),
                lag.value.get("ticks").unwrap().decode::<u64>().unwrap(),
            ));
        }
    }
    // The distant past counts as the window, which is 300 ms.
    assert_eq!(lags, [(early, 7), (late["tick"].as_u64().unwrap(), 18)]);
    assert_eq!(simulation.hash(), hash);
}

#[tokio::test]
async fn a_client_that_lies_about_ticks_gains_nothing_and_delays_nobody() {
    beside_an_honest_player(SEA, |_| {}, |server| {
        let mut ada = server.raw_as("ada");
        for (number, tick) in [(1, next_tick(&mut ada) + 1000), (2, u64::MAX)] {
            ada.send(json!({"timed_command": {"command": focus(number), "tick": tick, "seen": u64::MAX}}));
            assert_has(&until_done(&mut ada, number)["refused"].to_string(), "at most 50 ticks ahead");
        }
        // Commands for ticks that have passed are no way round the limit for one tick.
        (3..43).for_each(|number| ada.send(json!({"timed_command": {"command": focus(number), "tick": number - 3}})));
        let mut done = 2;
        while done < 42 {
            let before = std::mem::replace(&mut done, ada.until("update")["done"].as_u64().unwrap());
            assert!(done <= before + 4);
        }
        (0..10_000).for_each(|_| ada.send(json!({"timing": {}})));
        assert_has(&ada.why_closed(), "flood");
    })
    .await;
}

#[test]
fn what_a_stall_has_held_up_is_no_flood() {
    let server = serve(QUICK, at_default_rates);
    let mut ada = server.raw_as("ada");
    // It is ten seconds of one command a tick, and more than may wait at once.
    (1..=600).for_each(|number| ada.send(json!({"command": focus(number)})));
    assert_eq!(until_done(&mut ada, 600)["refused"], json!([]));
}

#[test]
fn a_client_that_never_catches_up_is_dropped() {
    let server = serve(QUICK, |settings| {
        at_default_rates(settings);
        settings.limits.messages_per_s = 100_000;
        settings.limits.waiting = 8;
        settings.limits.silence_s = 2;
    });
    let mut ada = server.raw_as("ada");
    (1..=1500).for_each(|number| ada.send(json!({"command": focus(number)})));
    assert_eq!(ada.why_closed(), "slow: a ping has had no answer for 2s");
}

#[tokio::test]
async fn a_connection_keeps_up_with_every_tick_and_shows_its_backlog_and_round_trip() {
    let server = serve(QUICK, at_default_rates);
    let mut ada = server.join(Login::named("ada")).await;
    assert_eq!((ada.backlog(), ada.round_trip()), (0, None));
    assert_eq!(order(&mut ada, "focus", "{ player = '@ada' }").await, None);
    assert!(ada.round_trip() > Some(Duration::ZERO));
    let value: farwater::format::Value = "{ player = '@ada' }".parse().unwrap();
    (0..200).for_each(|_| _ = ada.send("focus", &value).unwrap());
    assert_eq!(ada.backlog(), 200);
    // All of them go out at once, so the server has them though the client then does nothing.
    ada.flush().await;
    let has_all = |_| {
        std::thread::sleep(Duration::from_millis(100));
        server.metric("commands_total") == 201.0
    };
    assert!((0..150).any(has_all));
    while ada.backlog() > 0 {
        let tick = ada.tick();
        assert_eq!(update(&mut ada).await.tick, tick + 1);
    }
}
