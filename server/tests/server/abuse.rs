//! Each broken client is refused or dropped, and an honest one beside it misses nothing.

use std::io::{Read, Write};
use std::time::Duration;

use farwater::stream::ChunkCoord;
use farwater::sync::ChunkKey;
use farwater_server::{Code, Connection, Login, News, Settings};
use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use crate::{Running, SEA, assert_has, order, serve, until, update};

/// The honest one must get every tick while `abuse` runs, and still be obeyed after it.
pub(crate) async fn beside_an_honest_player(
    scenario: &str,
    change: impl FnOnce(&mut Settings),
    abuse: fn(&Running),
) {
    let server = std::sync::Arc::new(serve(scenario, change));
    let mut honest = server.join(Login::named("honest")).await;
    let shared = server.clone();
    let abuser = std::thread::spawn(move || abuse(&shared));
    while !abuser.is_finished() {
        let tick = honest.tick();
        assert_eq!(update(&mut honest).await.tick, tick + 1);
    }
    abuser.join().unwrap();
    assert_eq!(order(&mut honest, "steer", "{ vessel = '@honest/vessel', speed = 1 }").await, None);
}

#[tokio::test]
async fn a_message_that_cannot_be_taken_closes_its_connection() {
    beside_an_honest_player(
        SEA,
        |_| {},
        |server| {
            let nested = |depth| {
                format!(
                    r#"{{"command":{{"number":1,"name":"walk","value":{}{}}}}}"#,
                    "[".repeat(depth),
                    "]".repeat(depth)
                )
            };
            let deep_binary = [&[1, 1, 1, b'x', 0xd0, 0x0f][..], &[11, 1].repeat(1000)].concat();
            let cases = [
                (Message::text("x".repeat(20_000)), "too_large: a message has at most 16384 bytes"),
                (Message::text("{"), "malformed: this is not JSON"),
                (Message::text(r#"{"fly":1}"#), "malformed: "),
                (
                    Message::text(r#"{"command":{"number":-1,"name":"walk","value":1}}"#),
                    "malformed: ",
                ),
                (Message::text(nested(17)), "malformed: a message nests at most 16 deep"),
                (Message::text(nested(8000)), "malformed: "),
                (
                    Message::text(r#"{"hello":{"version":1,"player":"b"}}"#),
                    "malformed: a client says hello once",
                ),
                (Message::binary(vec![0xff; 100]), "malformed: a binary message cannot be read"),
                (Message::binary(deep_binary), "malformed: "),
                (
                    Message::binary(b"\x01\x01\x01x\x05\x04\x0303.".to_vec()),
                    "malformed: an exact number is spelt as in JSON",
                ),
                (
                    Message::text(r#"{"command":{"number":0,"name":"walk","value":1}}"#),
                    "numbered from 1",
                ),
            ];
            for (message, expected) in cases {
                let mut raw = server.raw_as("vandal");
                _ = raw.0.send(message);
                assert_has(&raw.why_closed(), expected);
            }
            let mut raw = server.raw();
            raw.send(json!({"hello": {"version": 2, "anything": []}}));
            assert_eq!(
                raw.why_closed(),
                "version: this server speaks version 1 of the protocol and, in binary, version 2; this hello has 2"
            );
            let mut raw = server.raw();
            raw.send(json!({"chunk": {"tiles": [0, 0]}}));
            assert_eq!(raw.why_closed(), "malformed: a client's first message is a hello");
        },
    )
    .await;
}

#[tokio::test]
async fn a_flood_is_cut_off() {
    beside_an_honest_player(
        SEA,
        |settings| settings.limits.messages_per_s = 30,
        |server| {
            let mut raw = server.raw_as("vandal");
            (1..3000).for_each(|number| {
                raw.send(json!({"command": {"number": number, "name": "x", "value": 0}}))
            });
            assert_eq!(raw.why_closed(), "flood: a client sends at most 30 messages a second");
            let mut raw = server.raw_as("vandal");
            (1..3000).for_each(|_| _ = raw.0.send(Message::Ping(Vec::new().into())));
            assert_has(&raw.why_closed(), "flood");
        },
    )
    .await;
}

#[tokio::test]
async fn a_handshake_that_never_ends_is_cut_off() {
    beside_an_honest_player(
        SEA,
        |settings| settings.limits.handshake_s = 1,
        |server| {
            let mut silent = server.socket();
            let mut half = server.socket();
            let mut no_hello = server.raw();
            half.write_all(b"GET / HTTP/1.1\r\nHost: loc").unwrap();
            assert_eq!(no_hello.why_closed(), "slow: no hello came in 1s");
            silent.read_to_end(&mut Vec::new()).and(half.read_to_end(&mut Vec::new())).unwrap();
        },
    )
    .await;
}

fn wait_until_dropped_as_slow(server: &Running) {
    let is_dropped = |_| {
        std::thread::sleep(Duration::from_millis(100));
        server.metric("closed_total{code=\"slow\"}") == 1.0
    };
    assert!((0..600).any(is_dropped));
}

#[tokio::test]
async fn a_client_that_stops_reading_is_dropped_by_its_backlog() {
    let busy = format!(
        "{SEA}view.entities = 100000\nspawn = [{{ count = 500, visible = {{}}, velocity = [1, 1] }}]"
    );
    let change = |settings: &mut Settings| {
        (settings.limits.backlog_bytes, settings.limits.silence_s) = (1 << 20, 1000)
    };
    beside_an_honest_player(&busy, change, |server| {
        let _deaf = server.raw_as("deaf");
        wait_until_dropped_as_slow(server);
    })
    .await;
}

#[tokio::test]
async fn a_client_that_stops_reading_in_a_quiet_world_is_dropped_by_a_ping() {
    beside_an_honest_player(
        SEA,
        |settings| settings.limits.silence_s = 3,
        |server| {
            let _deaf = server.raw_as("deaf");
            wait_until_dropped_as_slow(server);
        },
    )
    .await;
}

#[tokio::test]
async fn sockets_past_the_limit_are_turned_away() {
    beside_an_honest_player(
        SEA,
        |settings| settings.limits.connections = 3,
        |server| {
            let _held = [server.raw(), server.raw()];
            let mut answer = String::new();
            server.socket().read_to_string(&mut answer).unwrap();
            let (head, body) = answer.split_once("\r\n\r\n").unwrap();
            assert_has(head, "503");
            assert_has(head, &format!("Content-Length: {}", body.len()));
        },
    )
    .await;
}

#[tokio::test]
async fn a_player_commands_only_what_is_theirs() {
    let server = serve(SEA, |_| {});
    let mut ada = server.join(Login::named("ada")).await;
    let mut boss = server.join(server.operator("boss")).await;
    let teleport = "{ entity = '@ada/vessel', position = [9, 9] }";
    let cases = [
        ("walk", "{ actor = '@boss', to = [1, 1] }", "does not belong to"),
        ("steer", "{ vessel = '@boss/vessel', speed = 1 }", "does not belong to"),
        ("focus", "{ player = '@ada', on = '@boss' }", "does not belong to"),
        ("focus", "{ player = '@ada', on = '@boss/vessel' }", "does not belong to"),
        ("teleport", teleport, "operator"),
        ("spawn", "{}", "operator"),
        ("set_tile", "{ position = [0, 0], kind = 'stone' }", "operator"),
        ("join", "{ player = 'ada', operator = true }", "operator"),
        ("fly", "{}", "unknown command"),
        ("steer", "{ vessel = '@ada/vessel', speed = 99 }", "speed"),
    ];
    for (name, value, expected) in cases {
        assert_has(&order(&mut ada, name, value).await.unwrap(), expected);
    }
    assert_eq!(order(&mut boss, "teleport", teleport).await, None);
    assert_has(&order(&mut boss, "received", "{ '@ada' = 999 }").await.unwrap(), "only the server");
}

#[tokio::test]
async fn far_chunks_and_too_many_are_refused() {
    let server = serve(SEA, |settings| settings.limits.chunks = 1);
    let mut ada = server.join(Login::named("ada").without_watching()).await;
    let tiles = |x| ChunkKey::Tiles(ChunkCoord::new(x, 0));
    let cases = [
        (tiles(2), Some("it is 2 chunks away, and the range is 1")),
        (tiles(i128::MAX), Some("chunks away")),
        (ChunkKey::Voxels([0; 3]), Some("no voxels")),
        (tiles(1), None),
        (tiles(0), Some("at most 1 chunks")),
    ];
    for (key, expected) in cases {
        ada.ask_for(key);
        match until(&mut ada, |news, _| Some(news).filter(|it| !matches!(it, News::Update(_))))
            .await
        {
            News::NoChunk { reason, .. } => assert_has(&reason, expected.unwrap()),
            other => assert_eq!((other, expected), (News::Chunk(key), None)),
        }
    }
    ada.forget(tiles(1));
    ada.ask_for(tiles(0));
    until(&mut ada, |_, it| it.chunk(tiles(0)).map(drop)).await;
}

#[tokio::test]
async fn one_player_too_many_is_told_that_the_server_is_full() {
    let server = serve(&format!("players.most = 2\n{SEA}"), |_| {});
    let ada = server.join(Login::named("ada")).await;
    let _bob = server.join(Login::named("bob")).await;
    let closed = Connection::open(&server.url(), Login::named("cy")).await.err().unwrap();
    assert_eq!((closed.code, &*closed.reason), (Code::Full, "the server is full"));
    server.join(server.operator("boss")).await.close().await;
    ada.close().await;
    let mut bob = server.join(Login::named("bob")).await;
    until(&mut bob, |_, it| it.scene().vessels.len().eq(&1).then_some(())).await;
    server.join(Login::named("cy")).await;
}

#[tokio::test]
async fn a_tick_takes_few_commands_of_one_client_and_records_none_that_is_closed() {
    let folder = tempfile::tempdir().unwrap();
    let server = serve(SEA, |settings| settings.record = Some(folder.path().join("a.rec")));
    let mut ada = server.join(Login::named("ada")).await;
    for (name, value) in
        [("walk", "{ actor = '@ada', to = [1, 1] }"), ("spawn", "{}"), ("walk", "[0, 0, 0]")]
            .repeat(8)
    {
        ada.send(name, &value.parse::<farwater::format::Value>().unwrap()).unwrap();
    }
    while ada.done() < 24 {
        let done = ada.done();
        assert!(update(&mut ada).await.done <= done + 4);
    }
    drop(server);
    let mut replay =
        farwater::replay::Replay::open(std::fs::File::open(folder.path().join("a.rec")).unwrap())
            .unwrap();
    let orders = std::iter::from_fn(|| replay.skip().unwrap()).flatten();
    assert_eq!(orders.filter(|order| order.name == "walk" || order.name == "spawn").count(), 8);
}
