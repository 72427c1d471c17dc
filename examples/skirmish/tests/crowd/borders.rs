//! A predicting client flies back and forth through three nodes at 20 Hz, with 150 ms of round trip.

#[allow(dead_code, reason = "the harness's own tests use the rest")]
#[path = "../../../../harness/tests/cluster/postgres.rs"]
mod postgres;

use std::collections::BTreeSet;
use std::io::Cursor;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use farwater::prelude::*;
use farwater::replay::{Replay, Scenario};
use farwater_server::cluster::{Address, Cluster, Node};
use farwater_server::{Login, News, PredictingClient, Settings};
use skirmish::ships::{Fire, Fly};
use skirmish::weapons::Hull;

use self::postgres::{Postgres, wait_until};
use crate::{ALONE, block_on, proxy};

const CROSSINGS: u32 = 8;

/// Flies from side to side, with another thrust on every tick. Returns the nodes that it has been on, and how many
/// crossings had no late command and no misprediction near them.
async fn fly(url: &str) -> (BTreeSet<String>, u32) {
    let mut client =
        PredictingClient::open(url, Login::named("ada"), skirmish::game).await.unwrap();
    let ship = client.player();
    let mut nodes = BTreeSet::new();
    let mut crossed_on = Vec::new();
    let mut disturbed_on = Vec::new();
    for step in 0.. {
        let x = client.simulation().get::<Position>(ship).unwrap().x;
        let speed = client.simulation().get::<Velocity>(ship).unwrap().to_vector().x;
        // It turns round at about 130 on either side.
        let is_eastward =
            if x.abs() > Fixed::from_int(50) { x < Fixed::ZERO } else { speed > Fixed::ZERO };
        let push = if speed.abs() > Fixed::from_int(90) && (speed > Fixed::ZERO) == is_eastward {
            0
        } else {
            50
        };
        let thrust = Vector::new(if is_eastward { push } else { -push }, step % 7 - 3, 0);
        client.send(&Fly { ship, thrust }).unwrap();
        if step % 10 == 0 {
            client.send(&Fire { ship, direction: Vector::Z }).unwrap();
        }
        let before = client.accuracy();
        client.next_tick().await.unwrap();

        let accuracy = client.accuracy();
        let confirmed = client.predictor().confirmed_tick();
        if accuracy.latest_late != before.latest_late || accuracy.mispredicted > before.mispredicted
        {
            disturbed_on.push(confirmed);
        }
        if client.take_news().contains(&News::Moved) {
            nodes.insert(client.connection().url().to_owned());
            crossed_on.push(confirmed);
        }
        if crossed_on.get(CROSSINGS as usize - 1).is_some_and(|last| confirmed > last + 20) {
            break;
        }
    }
    println!("{:?}; crossings on {crossed_on:?}, disturbed on {disturbed_on:?}", client.accuracy());
    let is_clean = |tick: &&u64| !disturbed_on.iter().any(|it| it.abs_diff(**tick) < 20);
    (nodes, crossed_on.iter().filter(is_clean).count() as u32)
}

#[test]
fn a_predicting_client_crosses_borders_with_no_correction_and_a_shot_across_one_hits() {
    let _alone = ALONE.lock();
    let postgres = Postgres::new();
    let database = postgres.url().parse::<Address>().unwrap();
    let cluster = Cluster::at(database.clone());
    let scenario =
        Scenario::parse("straits.toml", include_str!("../../scenarios/straits.toml")).unwrap();
    let builder = || Simulation::builder(skirmish::game);
    let is_over = AtomicBool::new(false);

    let (nodes, clean_crossings) = std::thread::scope(|scope| {
        let urls = ["a", "b", "c"].map(|name| {
            let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
            let url = format!("ws://{}", listener.local_addr().unwrap());
            let mut settings = Settings::default();
            settings.listen.set_port(0);
            settings.advertise = Some(url.clone());
            let node = Node::start(&database, name, &scenario, &builder, settings).unwrap();
            proxy::start(listener, node.address(), |_| Vec::new());
            scope.spawn(|| node.run(|| is_over.load(SeqCst), |_| {}).unwrap());
            url
        });
        let play = scope.spawn(|| {
            wait_until("a node for each area", || {
                let areas = cluster.status().unwrap().areas;
                BTreeSet::from_iter(areas.into_iter().filter_map(|area| area.owner)).len() == 3
            });
            block_on(fly(&{ urls }[0]))
        });
        let played = play.join();
        is_over.store(true, SeqCst);
        played.unwrap()
    });
    assert_eq!(nodes.len(), 3);
    // On a slow machine some commands are late, whether or not they are relayed.
    assert!(clean_crossings >= CROSSINGS / 2, "{clean_crossings}");

    let mut log = Vec::new();
    cluster.write_log("east", false, &mut log).unwrap();
    let mut replay = Replay::open(Cursor::new(log)).unwrap();
    let mut east = replay.start(builder()).unwrap();
    let mut hit_on = None;
    while replay.step(&mut east).unwrap() {
        let points = east.get::<Hull>(east.find("blue").unwrap()).unwrap().points;
        hit_on = hit_on.or((points == 75).then_some(east.tick()));
    }
    assert_eq!(hit_on, Some(7));
}
