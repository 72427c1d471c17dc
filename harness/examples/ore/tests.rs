//! The field through a store, a server, a transport of its own, and the areas of a cluster.

use farwater::host::{Incoming, Received, Recipient, ShardLink, StoredMessage, check_is_open};
use farwater::prelude::*;
use farwater::replay::{Ending, Playback, Recorder, RecorderSettings, Replay, Scenario};
use farwater::sim::{ArchiveView, Order, Seed};
use farwater::store::Store;
use farwater::sync::{Client, FeedOf, Join, Message, MirrorOf, Session};
use farwater_server::{ConnectionOf, Login, Server, Settings};

use crate::channel::KnownOre;
use crate::field::{generate, mined};
use crate::mining::Mine;
use crate::ore;
use crate::streaming::Deposits;

const HOME: [i128; 3] = [0, 0, 0];
const DIG: Mine = Mine { position: Position::ZERO, tons: 30 };

fn scenario(text: &str) -> Scenario {
    Scenario::parse("test.toml", format!("ticks = 100\n{text}")).unwrap()
}

fn start(scenario: &Scenario, threads: usize) -> Playback {
    scenario.start(Simulation::builder(ore).threads(threads)).unwrap()
}

fn tons_after_digging() -> u32 {
    generate(Seed::default(), HOME) - DIG.tons
}

#[test]
fn workers_change_no_hash() {
    let scenario = scenario(
        "spawn = [{ observer = {}, velocity = [0, 30, 90], count = 20, scatter.radius = 900 }]",
    );
    let [mut alone, mut shared] = [1, 4].map(|threads| start(&scenario, threads));
    for _ in 0..50 {
        alone.step().unwrap();
        shared.step().unwrap();
        assert_eq!(alone.simulation_mut().hash(), shared.simulation_mut().hash());
    }
    let [alone, shared] =
        [&alone, &shared].map(|run| &run.simulation().world().resource::<Deposits>().0);
    assert!(alone.len() > 20 && alone == shared);
}

#[test]
fn an_edit_outlasts_a_restart_and_a_recording_of_the_next_run_replays_alone() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = scenario("spawn = [{ observer = {} }]");
    let open = || {
        let mut simulation = start(&scenario, 1).into_simulation();
        (Store::open(folder.path().join("ore.db"), &mut simulation).unwrap(), simulation)
    };
    let (mut store, mut simulation) = open();
    simulation.send(&DIG).unwrap();
    (0..4).for_each(|_| simulation.step().unwrap());
    store.commit(&mut simulation).unwrap();
    drop((store, simulation));

    let (_store, mut simulation) = open();
    let mut bytes = Vec::new();
    let mut recorder =
        Recorder::new(&mut bytes, &scenario, &mut simulation, &RecorderSettings::default())
            .unwrap();
    recorder.step(&mut simulation).unwrap();
    recorder.finish(&simulation, &Ending::Finished).unwrap();
    let mut replay = Replay::open(std::io::Cursor::new(bytes)).unwrap();
    let mut replayed = replay.start(Simulation::builder(ore)).unwrap();
    while replay.step(&mut replayed).unwrap() {}
    for simulation in [&simulation, &replayed] {
        assert_eq!(simulation.world().resource::<Deposits>().0[&HOME], tons_after_digging());
    }
}

#[test]
fn a_client_of_the_server_follows_the_channel() {
    let mut settings = Settings::default();
    settings.listen.set_port(0);
    settings.speed = 60.0;
    let mut server = Server::start(&scenario(""), Simulation::builder(ore), settings).unwrap();
    let url = format!("ws://{}", server.address());
    let play = async move {
        let mut ada =
            ConnectionOf::<KnownOre>::open(&url, Login::named("ada").checked()).await.unwrap();
        ada.send("mine", &DIG).unwrap();
        while ada.done() < 1 || ada.scene().channels.0.len() < 3 {
            ada.next().await.unwrap();
        }
        ada.scene().channels.0[&HOME]
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let player = std::thread::spawn(move || runtime.block_on(play));
    while !player.is_finished() {
        std::thread::sleep(server.until_next_tick());
        server.step().unwrap();
    }
    assert_eq!(player.join().unwrap(), tons_after_digging());
}

/// The host is the one of `docs/extending.md`, with lines of JSON in place of a network.
#[test]
fn another_transport_needs_only_the_public_interface() {
    let mut simulation = start(&scenario(""), 1).into_simulation();
    simulation.send(&Join::new("ada", false)).unwrap();
    simulation.step().unwrap();
    let ada = simulation.find("@ada").unwrap();
    let despawn = simulation.order(&Despawn::new(ada)).unwrap();
    assert!(check_is_open(&simulation, &despawn).is_err());
    let order: Order = simulation.order(&DIG).unwrap().sent_by(ada);
    check_is_open(&simulation, &order).unwrap();
    simulation.send_order(order).unwrap();
    simulation.send(&Received([(ada, 1)].into())).unwrap();

    let mut feed = FeedOf::<KnownOre>::default();
    let mut client = Client::new(ada);
    let mut mirror = MirrorOf::<KnownOre>::default();
    for _ in 0..3 {
        simulation.step().unwrap();
        for message in feed.update(simulation.world()).messages(&mut client) {
            let line = serde_json::to_string(&message).unwrap();
            mirror.apply(&serde_json::from_str::<Message>(&line).unwrap()).unwrap();
        }
    }
    assert_eq!(simulation.get::<Session>(ada).unwrap().last_acked(), 1);
    assert_eq!(mirror.scene().channels.0[&HOME], tons_after_digging());
}

#[test]
fn another_area_gets_an_edit_once() {
    let scenario = scenario(
        "area = [{ name = 'west', position = [0, 0], size = [100, 100, 100] }, { name = 'east', position = [100, 0], size = [100, 100, 100] }]",
    );
    let mut areas = ["west", "east"].map(|name| {
        let simulation = start(&scenario, 1).into_simulation();
        (ShardLink::new(&simulation, name, false).unwrap(), simulation)
    });
    for tick in 1..=5 {
        let sent = areas.each_ref().map(|(link, _)| link.outgoing().messages.clone());
        for (own, (link, simulation)) in areas.iter_mut().enumerate() {
            let edits = sent[1 - own].iter().filter(|message| message.to == Recipient::Others);
            let messages = edits.map(|message| StoredMessage {
                tick: tick - 1,
                source: ["east", "west"][own].to_owned(),
                number: 0,
                entity: None,
                kind: message.kind,
                bytes: message.bytes.clone().into(),
            });
            let incoming = Incoming { messages: messages.collect(), ..Incoming::default() };
            link.begin_tick(simulation, incoming, [], |_, _| Ok::<_, farwater::Error>(Vec::new()))
                .unwrap();
            if (tick, own) == (2, 0) {
                simulation.send(&DIG).unwrap();
            }
            simulation.step().unwrap();
            link.end_tick(simulation).unwrap();
        }
    }
    for (_, simulation) in &areas {
        assert_eq!(mined(ArchiveView::of(simulation.world()), HOME).unwrap(), DIG.tons);
    }
}
