//! Each version of the protocol stays as it is.

use std::fmt::Write;

use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater_server::{Server, Settings};
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

const WORLD: &str = r#"
chunks = { size = 2, tile = 1, load_radius = 4, unload_radius = 8 }
terrain.tile_thresholds = [2, 2, 2]
map = [{ at = [800, 800], rows = ["....", "....", "....", "...."] }]
players.vessel = { position = [1e20, 0], vessel.deck = { from = [100, 100], zones = [1, 1], helm = [1, 1] } }
spawn = [
    { position = [1e20, 3], velocity = [0.5, 0], visible = {} },
    { position = [1e20, 4], actor = {} },
    { position = [1e20, 5], ground_item = { kind = 995, count = 30 }, lifetime = 3 },
]
at = [{ tick = 3, set_tile = { position = [1e20, 1], kind = "stone", elevation = 0.5 } }]
"#;

fn hex(bytes: &[u8]) -> String {
    String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")))
}

/// The server may ping at any time.
fn next(socket: &mut WebSocket<std::net::TcpStream>) -> Message {
    std::iter::repeat_with(|| socket.read().unwrap()).find(|message| !message.is_ping()).unwrap()
}

/// Lines that start with `>` are sent, `tick` runs one, and those with `<` must come back.
fn converse(golden: &str, is_binary: bool) {
    let mut settings = Settings::default();
    settings.listen.set_port(0);
    let scenario = Scenario::parse("a.toml", WORLD).unwrap();
    let mut server =
        Server::start(&scenario, Simulation::builder(farwater::standard), settings).unwrap();
    let stream = std::net::TcpStream::connect(server.address()).unwrap();
    stream.set_read_timeout(Some(std::time::Duration::from_secs(20))).unwrap();
    let mut socket = tungstenite::client(format!("ws://{}", server.address()), stream).unwrap().0;
    let mut heard = String::new();
    for line in golden.lines() {
        if let Some(text) = line.strip_prefix("> ") {
            let bytes = || {
                (0..text.len())
                    .step_by(2)
                    .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
            };
            socket
                .send(if is_binary {
                    Message::binary(Vec::from_iter(bytes()))
                } else {
                    Message::text(text)
                })
                .unwrap();
        } else if line == "tick" {
            // The second pong shows that the server has passed on all that came before the first ping.
            for _ in 0..2 {
                socket.send(Message::Ping(Vec::new().into())).unwrap();
                assert!(next(&mut socket).is_pong(), "more came than:\n{heard}");
            }
            server.step().unwrap();
        } else {
            let data = next(&mut socket).into_data();
            writeln!(
                heard,
                "< {}",
                if is_binary { hex(&data) } else { String::from_utf8_lossy(&data).into() }
            )
            .unwrap();
            continue;
        }
        writeln!(heard, "{line}").unwrap();
    }
    assert!(heard == golden, "{heard}");
}

#[test]
fn json_is_as_it_was() {
    converse(include_str!("../golden/wire-1.json.txt"), false);
}

#[test]
fn binary_is_as_it_was() {
    converse(include_str!("../golden/wire-1.binary.txt"), true);
}

#[test]
fn the_state_stream_is_as_it_was() {
    converse(include_str!("../golden/wire-2.binary.txt"), true);
}
