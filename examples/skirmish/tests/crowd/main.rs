//! Sixteen clients play at 60 Hz with default settings, through a network with 150 ms of round trip, jitter and stalls.
//!
//! On a slow machine more commands are late, and so fewer ticks have to be exact.

#[cfg(unix)]
mod borders;
mod proxy;

use std::sync::Mutex;

use farwater::predict::Accuracy;
use farwater::prelude::*;
use farwater::replay::{Replay, Scenario};
use farwater_server::{Login, PredictingClient, Server, Settings};
use skirmish::ships::{Fire, Fly, Ship};
use skirmish::weapons::{Hit, Hull};

const PLAYERS: usize = 16;
/// For how many of the server's ticks each plays.
const TICKS: u64 = 600;
/// Its ships pass through each other, as two that start in contact would be mispredicted.
const ARENA: &str = "world.tick = '60Hz'
view.entities = 2000
players.player = { scatter.radius = 150, ship = {}, hull.points = 100000, collider.collides_with = 0 }";

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

/// Held by each test, as clients that play in real time need the cores to themselves.
static ALONE: Mutex<()> = Mutex::new(());

fn stalls(connection: u64) -> Vec<(f64, f64)> {
    let start = 4.0 + 0.1 * connection as f64;
    vec![(start, start + if connection == 0 { 3.5 } else { 0.4 })]
}

#[derive(Debug, Default)]
struct Outcome {
    accuracy: Accuracy,
    /// The ticks that no late command and no hit came before, within the client's lead.
    undisturbed_ticks: u64,
    hits: u32,
    leads: Vec<u64>,
    bytes: u64,
}

/// It steers on every tick. Once a second it fires at the ship whose id follows its own.
fn give_commands(client: &mut PredictingClient, step: u64) -> Vector {
    let ship = client.player();
    let thrust = Vector::new(Angle::from_turns(step as i64, 120).unwrap().cos(), 0, 0);
    client.send(&Fly { ship, thrust }).unwrap();
    let shown = client.simulation();
    let ships = Vec::from_iter(shown.world().all_with::<Hull>().into_iter().map(|(id, _)| id));
    let target = ships.iter().find(|id| **id > ship).unwrap_or(&ships[0]);
    if step % 60 == 30 && *target != ship {
        let [from, to] = [ship, *target].map(|id| *shown.get::<Position>(id).unwrap());
        client.send(&Fire { ship, direction: from.vector_to(to) }).unwrap();
    }
    thrust
}

async fn play(url: &str, name: String) -> Outcome {
    let mut client =
        PredictingClient::open(url, Login::named(name).checked(), skirmish::game).await.unwrap();
    let ship = client.player();
    let mut outcome = Outcome::default();
    // A prediction up to this tick was made before the client knew of the latest disturbance.
    let mut excused_until = client.predictor().tick();
    let end = client.predictor().confirmed_tick() + TICKS;
    for step in 0.. {
        let before = (client.accuracy(), client.predictor().tick());
        let is_next = client.predictor().next_command_tick(3) == before.1 + 1;
        let thrust = give_commands(&mut client, step);
        client.next_tick().await.unwrap();

        let accuracy = client.accuracy();
        let predictor = client.predictor();
        if is_next && predictor.tick() > before.1 && accuracy.latest_late == before.0.latest_late {
            assert_eq!(client.simulation().get::<Ship>(ship).unwrap().thrust, thrust);
        }
        let hits = client.simulation().events::<Hit>().iter();
        let hits = hits.filter(|hit| hit.target == ship || hit.shooter == ship).count();
        outcome.hits += hits as u32;
        if hits > 0 || accuracy.latest_late != before.0.latest_late {
            excused_until = predictor.tick();
        }
        assert!(
            accuracy.latest_mispredicted <= Some(excused_until),
            "{accuracy:?} after {excused_until}"
        );
        if predictor.confirmed_tick() > excused_until {
            outcome.undisturbed_ticks += accuracy.ticks - before.0.ticks;
        }
        outcome.leads.push(predictor.tick() - predictor.confirmed_tick());
        if predictor.confirmed_tick() >= end {
            break;
        }
    }
    outcome.accuracy = client.accuracy();
    outcome.bytes = client.connection().received_bytes();
    client.close().await;
    outcome
}

#[test]
fn sixteen_clients_predict_exactly_unless_a_command_is_late_or_a_bullet_hits() {
    let _alone = ALONE.lock();
    let folder = tempfile::tempdir().unwrap();
    let recording = folder.path().join("a.rec");
    let mut settings = Settings::default();
    settings.listen.set_port(0);
    settings.record = Some(recording.clone());
    let scenario = Scenario::parse("arena.toml", ARENA).unwrap();
    let mut server =
        Server::start(&scenario, Simulation::builder(skirmish::game), settings).unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = &format!("ws://{}", listener.local_addr().unwrap());
    proxy::start(listener, server.address(), stalls);

    let outcomes = std::thread::scope(|scope| {
        let client = |number| scope.spawn(move || block_on(play(url, format!("pilot-{number}"))));
        let clients = Vec::from_iter((0..PLAYERS).map(client));
        while !clients.iter().all(|client| client.is_finished()) {
            std::thread::sleep(server.until_next_tick());
            server.step().unwrap();
        }
        Vec::from_iter(clients.into_iter().map(|client| client.join().unwrap()))
    });
    let hash = server.stop().unwrap().hash();

    let total = |of: fn(&Outcome) -> u64| outcomes.iter().map(of).sum::<u64>();
    let mut leads = Vec::from_iter(outcomes.iter().flat_map(|it| it.leads.iter().copied()));
    leads.sort_unstable();
    println!(
        "{} ticks, {} undisturbed, {} mispredicted; {} hits heard of; a median lead of {}; {} bytes a second each",
        total(|it| it.accuracy.ticks),
        total(|it| it.undisturbed_ticks),
        total(|it| it.accuracy.mispredicted),
        total(|it| it.hits.into()),
        leads[leads.len() / 2],
        total(|it| it.bytes) * 60 / TICKS / PLAYERS as u64,
    );
    assert!(total(|it| it.undisturbed_ticks) > 0 && total(|it| it.hits.into()) > 0);

    let mut replay = Replay::open(std::fs::File::open(recording).unwrap()).unwrap();
    let mut simulation = replay.start(Simulation::builder(skirmish::game)).unwrap();
    while replay.step(&mut simulation).unwrap() {}
    assert_eq!(simulation.hash(), hash);
}
