//! What honest clients get.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use farwater::prelude::*;
use farwater::replay::Replay;
use farwater::space::Poses;
use farwater::stream::ChunkCoord;
use farwater::sync::{ChunkKey, Session};
use farwater_server::bots::{self, Plan};
use farwater_server::{Code, Connection, Login, News};
use serde_json::json;

use crate::{SEA, assert_has, order, serve, serve_game, until, update};

/// Its first tick, and its end.
fn replay(path: &Path) -> (u64, Simulation) {
    let mut replay = Replay::open(BufReader::new(File::open(path).unwrap())).unwrap();
    let mut simulation = replay.start(Simulation::builder(farwater::standard)).unwrap();
    let first = simulation.tick();
    while replay.step(&mut simulation).unwrap() {}
    (first, simulation)
}

#[test]
fn each_segment_of_a_run_with_bots_replays_alone() {
    for has_store in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let server = serve(SEA, |settings| {
            settings.record = Some(folder.path().join("a.rec"));
            settings.store = has_store.then(|| folder.path().join("a.db"));
            settings.limits.segment_s = 12;
            settings.limits.commit_s = 1;
        });
        // The second lot come back from where the first were put away.
        for _ in 0..2 {
            let mut plan = Plan::new(server.url(), 12, 30);
            plan.behaviour = farwater::sailing::bot::act;
            let report = bots::run(&plan, || false).unwrap();
            assert_eq!((report.joined, report.failures.len()), (12, 0), "{:?}", report.failures);
            assert!(report.latencies.len() as u64 > report.refused + 24, "{report:?}");
        }
        let mut last = server.stop().unwrap();
        let count = last.tick() / 20;
        let mut end = 0;
        for name in (1..=count).map(|number| format!("a.{number}.rec")).chain(["a.rec".to_owned()])
        {
            let (first, mut simulation) = replay(&folder.path().join(&name));
            assert_eq!(first, std::mem::replace(&mut end, simulation.tick()), "{name}");
            assert_eq!(simulation.hash() == last.hash(), end == last.tick());
        }
        assert!(count >= 3 && end == last.tick());
    }
}

#[tokio::test]
async fn two_clients_far_from_zero_agree_on_where_each_other_is() {
    let server = serve(&format!("players.vessel.position = [1e20, -1e20]\n{SEA}"), |_| {});
    let mut ada = server.join(Login::named("ada")).await;
    order(&mut ada, "steer", "{ vessel = '@ada/vessel', heading = 256, speed = 0.5 }").await;
    until(&mut ada, |_, it| {
        (it.transform_of(it.player())?.translation.length() > 3.0).then_some(())
    })
    .await;
    order(&mut ada, "steer", "{ vessel = '@ada/vessel', speed = 0 }").await;
    // Her frame starts afresh where she is now, and his where she began.
    let mut ada = server.join(Login::named("ada")).await;
    let mut bob = server.join(Login::named("bob")).await;
    until(&mut ada, |_, it| it.transform_of(bob.player())).await;
    assert_ne!(ada.frame().origin(), bob.frame().origin());
    update(&mut bob).await;
    let place = |seer: &Connection, seen: &Connection| {
        seer.scene().pose_in(seen.player(), None).unwrap().position
    };
    assert_eq!([place(&ada, &ada), place(&ada, &bob)], [place(&bob, &ada), place(&bob, &bob)]);
    let far = 100_000_000_000_000_000_000_i128;
    assert_eq!([place(&ada, &bob).x.floor(), place(&ada, &bob).y.floor()], [far, -far]);
    let apart = |seer: &Connection| {
        seer.transform_of(ada.player()).unwrap().translation
            - seer.transform_of(bob.player()).unwrap().translation
    };
    assert!(apart(&ada).length() > 2.0 && apart(&ada).distance(apart(&bob)) < 1e-5);
}

#[tokio::test]
async fn a_chunk_comes_with_its_edits_and_goes_out_of_range() {
    let voxels = "voxels = { load_radius = 1, unload_radius = 2 }";
    let server = serve(&format!("{voxels}\n{SEA}"), |_| {});
    let mut ada = server.join(server.operator("ada")).await;
    let tiles = ChunkKey::Tiles(ChunkCoord::new(1, 0));
    let cells = ChunkKey::Voxels([0, 0, 0]);
    order(&mut ada, "set_tile", "{ position = [34, 1], kind = 'dirt' }").await;
    let kind = |it: &Connection, key, index| Some(it.chunk(key)?.cells().nth(index)?.0);
    [tiles, cells].into_iter().for_each(|key| ada.ask_for(key));
    until(&mut ada, |_, it| it.chunk(tiles).and(it.chunk(cells)).map(drop)).await;
    assert_eq!(
        (ada.chunk(tiles).unwrap().first, ada.chunk(tiles).unwrap().size),
        ([32, 0, 0], [32, 32, 1])
    );
    assert_eq!([33, 34, 35].map(|index| kind(&ada, tiles, index)), [Some(0), Some(2), Some(0)]);

    let before = kind(&ada, cells, 1);
    assert_eq!(order(&mut ada, "set_tile", "{ position = [35, 1], kind = 'stone' }").await, None);
    assert_eq!(order(&mut ada, "set_voxel", "{ position = [1, 0, 0], cell = 'ice' }").await, None);
    until(&mut ada, |_, it| {
        (kind(it, tiles, 35) == Some(3) && kind(it, cells, 1) != before).then_some(())
    })
    .await;
    ada.send(
        "teleport",
        &farwater::space::Teleport::new(Id::of("@ada/vessel"), Position::new(500, 0, 0)),
    )
    .unwrap();
    let gone =
        |news, _: &_| if let News::NoChunk { reason, .. } = news { Some(reason) } else { None };
    assert_eq!(until(&mut ada, gone).await, "it has gone out of range");
}

#[derive(Resource, Clone, Default, serde::Serialize, serde::Deserialize)]
struct Tally {
    knocks: u64,
    joins: u64,
    leaves: u64,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Knock {
    fatal: bool,
}

fn counting(game: &mut Game) {
    let knock = |In(knock): In<Sent<Knock>>, mut tally: ResMut<Tally>| -> Result<(), Refusal> {
        assert!(!knock.fatal, "a secret of the game");
        tally.knocks += 1;
        Ok(())
    };
    game.add(farwater::standard)
        .resource::<Tally>("tally")
        .command("knock", knock)
        .open(|_: &Knock, _, _| Ok(()));
    game.on_join(|_: In<Joined>, mut tally: ResMut<Tally>| tally.joins += 1);
    game.on_leave(|_: In<Left>, mut tally: ResMut<Tally>| tally.leaves += 1);
}

#[test]
fn a_command_that_is_repeated_on_another_connection_is_applied_once() {
    let server = serve_game(counting, "", |_| {});
    let knock =
        |number| json!({"command": {"number": number, "name": "knock", "value": {"fatal": false}}});
    let mut first = server.raw_as("ada");
    [1, 2, 2].into_iter().for_each(|number| first.send(knock(number)));
    while first.until("update")["done"] != 2 {}
    let mut second = server.raw_as("ada");
    assert_eq!(first.why_closed(), "replaced: this player has connected again");
    [1, 2, 3].into_iter().for_each(|number| second.send(knock(number)));
    while second.until("update")["done"] != 3 {}
    let simulation = server.stop().unwrap();
    assert_eq!(second.why_closed(), "stopping: the server is stopping");
    let Tally { knocks, joins, leaves } = simulation.world().resource();
    assert_eq!([knocks, joins, leaves], [&3, &1, &0]);
}

#[tokio::test]
async fn a_player_who_is_cut_off_lingers_and_one_who_says_goodbye_does_not() {
    let server = serve_game(counting, "", |settings| settings.limits.linger_s = 3);
    let mut watcher = server.join(Login::named("watcher")).await;
    let cut = server.join(Login::named("cut")).await;
    let polite = server.join(Login::named("polite")).await;
    let ids = [cut.player(), polite.player()];
    let seen = |it: &Connection| ids.map(|id| it.transform_of(id).is_some());
    until(&mut watcher, |_, it| (seen(it) == [true, true]).then_some(())).await;
    drop(cut);
    polite.close().await;
    until(&mut watcher, |_, it| (seen(it) == [true, false]).then_some(())).await;
    until(&mut watcher, |_, it| (seen(it) == [false, false]).then_some(())).await;
    let simulation = server.stop().unwrap();
    assert_eq!(
        (
            simulation.world().resource::<Tally>().leaves,
            simulation.world().all_with::<Session>().count()
        ),
        (2, 1)
    );
}

#[tokio::test]
async fn a_command_that_fails_a_tick_is_not_in_the_store_nor_sent_again() {
    let folder = tempfile::tempdir().unwrap();
    let server =
        serve_game(counting, "", |settings| settings.store = Some(folder.path().join("a.db")));
    let address = server.address;
    let mut ada = server.join(Login::named("ada")).await;
    order(&mut ada, "knock", "{ fatal = false }").await;
    ada.send("knock", &Knock { fatal: true }).unwrap();
    let closed = loop {
        if let Err(closed) = ada.next().await {
            break closed;
        }
    };
    assert_eq!((closed.code, &*closed.reason), (Code::Failed, "the server has failed"));
    assert_has(server.stop().err().unwrap().message(), "a secret of the game");

    let server = serve_game(counting, "", |settings| {
        settings.listen = address;
        settings.store = Some(folder.path().join("a.db"));
    });
    ada.reconnect().await.unwrap();
    assert_eq!(update(&mut ada).await.refused, [(2, "given up, as the server failed".to_owned())]);
    assert_eq!(order(&mut ada, "knock", "{ fatal = false }").await, None);
    assert_eq!(server.stop().unwrap().world().resource::<Tally>().knocks, 2);
}

#[test]
fn a_player_of_the_scenario_outlasts_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = "at = [{ tick = 1, join.player = 'extra' }]";
    for _ in 0..2 {
        let server = serve(scenario, |settings| {
            (settings.store, settings.limits.linger_s) = (Some(folder.path().join("a.db")), 1)
        });
        let first = server.metric("tick");
        let mut watcher = server.raw_as("watcher");
        while watcher.until("update")["tick"].as_f64() < Some(first + 60.0) {}
        assert!(server.stop().unwrap().find("@extra").is_some());
    }
}
