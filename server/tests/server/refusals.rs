//! A refusal reaches its player even if the connection is lost.

use std::time::Duration;

use farwater::format::Value as Command;
use farwater_server::{Login, Settings};
use serde_json::{Value, json};

use crate::raw::Raw;
use crate::{Running, assert_has, serve, update};

/// A player may not spawn.
fn forbidden(number: u64) -> Value {
    json!({"command": {"number": number, "name": "spawn", "value": {}}})
}

fn wait_for_refusals(server: &Running, count: u32) {
    let has_all = || {
        std::thread::sleep(Duration::from_millis(10));
        server.metric("refused_commands_total") == f64::from(count)
    };
    assert!(std::iter::repeat_with(has_all).take(6000).any(|has_all| has_all));
}

/// Sends commands with these numbers, and is cut off without having read the answers.
fn lose_refusals(server: &Running, numbers: &[u64]) {
    let mut ada = server.raw_as("ada");
    numbers.iter().for_each(|number| ada.send(forbidden(*number)));
    wait_for_refusals(server, numbers.len() as u32);
}

fn refused_numbers(client: &mut Raw) -> Vec<u64> {
    let update = client.until("update");
    update["refused"].as_array().unwrap().iter().map(|it| it[0].as_u64().unwrap()).collect()
}

#[test]
fn a_refusal_is_repeated_on_each_connection_until_one_has_read_it() {
    let server = serve("", |_| {});
    lose_refusals(&server, &[1, 2]);
    drop(server.raw_as("ada"));
    let mut ada = server.raw_as("ada");
    let update = ada.until("update");
    assert_eq!(update["done"], 2);
    assert_eq!(update["refused"][0][0], 1);
    assert_has(update["refused"][1][1].as_str().unwrap(), "operator");
    // Reading on answers the server's ping, which is then ahead of this command.
    while !ada.0.read().unwrap().is_ping() {}
    ada.0.flush().unwrap();
    ada.send(json!({"command": {"number": 3, "name": "focus", "value": {"player": "@ada"}}}));
    while let update = ada.until("update")
        && update["done"] != 3
    {
        assert_eq!(update["refused"], json!([]));
    }
    assert_eq!(refused_numbers(&mut server.raw_as("ada")), [0; 0]);
}

#[test]
fn a_refusal_outlasts_the_players_stay_and_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let with_store = |settings: &mut Settings| {
        settings.store = Some(folder.path().join("a.db"));
        settings.limits.linger_s = 1;
    };
    let server = serve("", with_store);
    lose_refusals(&server, &[7]);
    while server.metric("players") > 0.0 {
        std::thread::sleep(Duration::from_millis(50));
    }
    server.stop().unwrap();
    let server = serve("", with_store);
    assert_eq!(refused_numbers(&mut server.raw_as("bob")), [0; 0]);
    assert_eq!(refused_numbers(&mut server.raw_as("ada")), [7]);
}

#[test]
fn no_refusal_is_dropped_however_many_come_at_once() {
    let server = serve("", |settings| {
        settings.limits.messages_per_s = 10_000;
        settings.limits.commands_per_tick = 2000;
        settings.limits.waiting = 5000;
    });
    let mut ada = server.raw_as("ada");
    (1..=1500).for_each(|number| ada.send(forbidden(number)));
    let mut numbers = Vec::new();
    while numbers.last() != Some(&1500) {
        numbers.extend(refused_numbers(&mut ada));
    }
    assert_eq!(numbers, Vec::from_iter(1..=1500));
}

#[tokio::test]
async fn a_player_who_starts_anew_gets_no_refusals_of_the_old_one() {
    let server = serve("", |_| {});
    lose_refusals(&server, &[1]);
    let mut boss = server.join(server.operator("boss")).await;
    assert_eq!(crate::order(&mut boss, "despawn", "{ entity = '@ada' }").await, None);
    assert_eq!(refused_numbers(&mut server.raw_as("ada")), [0; 0]);
}

#[tokio::test]
async fn the_client_reports_each_refusal_once_across_reconnects() {
    let server = serve("", |_| {});
    let mut ada = server.join(Login::named("ada")).await;
    ada.send("spawn", &"{}".parse::<Command>().unwrap()).unwrap();
    ada.flush().await;
    wait_for_refusals(&server, 1);
    ada.reconnect().await.unwrap();
    assert_eq!(ada.done(), 0);
    assert_eq!(update(&mut ada).await.refused[0].0, 1);
    assert_eq!(ada.done(), 1);
    ada.reconnect().await.unwrap();
    assert_eq!(update(&mut ada).await.refused, []);
}
