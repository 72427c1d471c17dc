//! Nothing is lost or doubled, whatever happens to nodes, connections and the database.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use farwater::format::Value;
use farwater::prelude::*;
use farwater::sailing::{Collision, Level};
use farwater::sim::Refused;
use farwater::terrain::TerrainView;
use farwater_server::{Connection, Login, News};

use crate::postgres::{PASSWORD, Postgres};
use crate::proxy::{Cut, Proxy};
use crate::{Place, assert_has, block_on, signal, stop, wait_until};

const AREAS: i64 = 6;
const SWIMMERS: i64 = 1000;
const PLAYERS: i64 = 8;
const FLAGS: &str = "--speed 12 --limit lease_s=2 --limit commit_s=2 --limit silence_s=4 --limit messages_per_s=500";

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    Freeze,
    Cuts,
    Restart,
    FailOver,
    HungPrimary,
}

fn setting(name: &str) -> i64 {
    std::env::var(name).map_or(1, |text| text.parse().unwrap())
}

/// Areas are 30 wide, from 0 eastward. Swimmers come from the west in a long line, at 6 a tick.
fn start_of(swimmer: i64, rounds: i64) -> i64 {
    -swimmer * rounds
}

fn world(rounds: i64) -> String {
    let areas = (0..AREAS).map(|n| {
        format!("{{ name = 'a{n}', position = [{}, 0], size = [30, 9999, 9999] }},\n", 30 * n + 15)
    });
    let borders =
        (1..AREAS).map(|n| format!("{{ between = ['a{}', 'a{n}'], overlap = 10 }},\n", n - 1));
    let swimmers = (1..=SWIMMERS).map(|n| {
        format!(
            "{{ position = [{}, 5], velocity = [10, 0], visible = {{}} }},\n",
            start_of(n, rounds)
        )
    });
    let [areas, borders, swimmers] =
        [String::from_iter(areas), String::from_iter(borders), String::from_iter(swimmers)];
    format!(
        "players.player.visible = {{}}\nchunks = {{ load_radius = 0, unload_radius = 0 }}
        area = [{areas}]\nborder = [{borders}]
        spawn = [{swimmers}{{ name = 'ferry', position = [100, 0], frame = {{}} }}]"
    )
}

/// A player's command with this number. An odd one drops a marker whose height is the number.
///
/// Most of them concern other areas: the marker's owner, the ferry that carries it, and the tiles and the door
/// that all players change.
fn command(player: i64, number: i64) -> (&'static str, String) {
    let x = (number * 7 + player * 31) % (30 * AREAS);
    let marker = format!("position = [{x}, {}, {number}]", 1000 + player);
    let kind = ["water", "dirt", "stone"][((number / 12 + player) % 3) as usize];
    match number % 12 {
        1 | 7 => ("spawn", format!("{{ {marker} }}")),
        3 | 9 => ("spawn", format!("{{ {marker}, parent = 'ferry' }}")),
        5 | 11 => ("spawn", format!("{{ {marker}, owned_by = '@p{}' }}", (player + 1) % PLAYERS)),
        2 => ("set_tile", format!("{{ position = [{}, 0], kind = '{kind}' }}", x / 30 * 30)),
        6 => ("set_loc", format!("{{ position = [59, 0], size = [2, 1], kind = {number} }}")),
        10 if player == 0 => ("teleport", format!("{{ entity = 'ferry', position = [{x}, 0] }}")),
        _ => ("teleport", format!("{{ entity = '@p{player}', position = [{x}, 0] }}")),
    }
}

/// Returns the number of the latest command that was acknowledged.
async fn play(
    url: String,
    key: String,
    player: i64,
    [has_begun, is_over]: [Arc<AtomicBool>; 2],
) -> i64 {
    let login = Login::with_key(format!("p{player}"), key).checked();
    let mut connection = Connection::open(&url, login).await.unwrap();
    let mut sent = 0;
    while !has_begun.load(SeqCst) {
        connection.next().await.unwrap();
    }
    while !is_over.load(SeqCst) || connection.done() < sent as u64 {
        while !is_over.load(SeqCst) && (sent as u64) < connection.done() + 2 {
            sent += 1;
            let (name, value) = command(player, sent);
            connection.send(name, &value.parse::<Value>().unwrap()).unwrap();
        }
        match connection.next().await {
            Ok(News::Update(update)) => assert_eq!(update.refused, []),
            Ok(_) => {}
            Err(mut closed) => loop {
                assert!(closed.is_passing(), "{closed}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                let Err(again) = connection.reconnect().await else { break };
                closed = again;
            },
        }
    }
    sent
}

#[test]
fn faults_lose_and_double_nothing() {
    let rounds = setting("FARWATER_FAULT_ROUNDS");
    let seed = setting("FARWATER_FAULT_SEED");
    println!("FARWATER_FAULT_SEED={seed} FARWATER_FAULT_ROUNDS={rounds}");
    let mut dice = Clock::default().random("faults", Id::nth(seed as u64));
    let mut primary = Postgres::new();
    let mut standby = primary.synchronous_standby();
    let mut proxies = [Proxy::to(primary.port), Proxy::to(standby.port)];
    let hosts = format!("127.0.0.1:{},127.0.0.1:{}", proxies[0].port, proxies[1].port);
    let here =
        Place::new(&world(rounds), format!("postgres://farwater:{PASSWORD}@{hosts}/postgres"));
    let names = ["a", "b", "c"];
    let mut nodes = names.map(|name| here.node(name, FLAGS));
    here.wait_for_owners(3);

    let flags = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
    let [has_begun, is_over] = flags.clone();
    let url = nodes[0].url.clone();
    let players = Vec::from_iter((0..PLAYERS).map(|player| {
        let url = url.clone();
        let flags = flags.clone();
        let key = nodes[0].key.clone();
        std::thread::spawn(move || block_on(play(url, key, player, flags)))
    }));
    wait_until("the players", || {
        primary.sql("SELECT count(*) FROM farwater.players") == PLAYERS.to_string()
    });
    has_begun.store(true, SeqCst);
    for _ in 0..rounds {
        let mut faults = [
            Fault::Kill,
            Fault::Freeze,
            Fault::Cuts,
            Fault::Restart,
            Fault::FailOver,
            Fault::HungPrimary,
        ];
        faults.sort_by_cached_key(|_| dice.next_u64());
        for fault in faults {
            here.wait_for_owners(3);
            here.wait_for_ticks(10);
            std::thread::sleep(Duration::from_millis(dice.below(500)));
            let victim = dice.below(3) as usize;
            let began = Instant::now();
            match fault {
                Fault::Kill => {
                    nodes[victim].child.kill().unwrap();
                    here.wait_for_ticks(3);
                    nodes[victim] = here.node(names[victim], FLAGS);
                }
                Fault::Freeze => {
                    signal(&nodes[victim].child, "STOP");
                    here.wait_for_ticks(3);
                    signal(&nodes[victim].child, "CONT");
                    // This time it thaws with its lease, and its own areas catch up.
                    here.wait_for_owners(3);
                    signal(&nodes[victim].child, "STOP");
                    std::thread::sleep(Duration::from_millis(dice.below(1200)));
                    signal(&nodes[victim].child, "CONT");
                }
                Fault::Cuts => {
                    for cut in [Cut::Before, Cut::After].repeat(5) {
                        *proxies[0].cut.lock().unwrap() = Some(cut);
                        wait_until("a commit", || proxies[0].cut.lock().unwrap().is_none());
                    }
                }
                Fault::Restart => {
                    primary.crash();
                    std::thread::sleep(Duration::from_millis(dice.below(3000)));
                    primary.start();
                }
                Fault::FailOver | Fault::HungPrimary => {
                    match fault {
                        Fault::FailOver => primary.crash(),
                        _ => primary.freeze(),
                    }
                    standby.sql("SELECT pg_promote()");
                    let next = standby.synchronous_standby();
                    let _old =
                        std::mem::replace(&mut primary, std::mem::replace(&mut standby, next));
                    here.wait_for_ticks(3);
                    proxies.swap(0, 1);
                    proxies[1].target.store(standby.port, SeqCst);
                }
            }
            println!("{fault:?} took {:.1?}", began.elapsed());
        }
    }
    let last_crossing = ((30 * AREAS - start_of(SWIMMERS, rounds)) / 6) as u64;
    while here.cluster().status().ok().is_none_or(|status| status.areas[0].tick <= last_crossing) {
        here.wait_for_ticks(5);
    }
    is_over.store(true, SeqCst);
    let done = Vec::from_iter(players.into_iter().map(|player| player.join().unwrap()));
    here.wait_for("all areas to be in step", |status| {
        status.areas.iter().all(|area| area.lag <= 1)
    });
    wait_until("the last swimmer", || primary.sql("SELECT count(*) FROM farwater.transit") == "0");
    here.wait_for_ticks(10 * AREAS as u64);
    stop(nodes);
    assert_has(&here.log(), "lost the area");

    let shared = "SELECT count(*) FROM (SELECT FROM farwater.log GROUP BY area, epoch HAVING count(DISTINCT node) > 1) AS _";
    let back = "SELECT count(*) FROM farwater.log a JOIN farwater.log b ON (b.area, b.tick) = (a.area, a.tick + 1) WHERE b.epoch < a.epoch";
    assert_eq!([primary.sql(shared), primary.sql(back)], ["0", "0"]);
    // An entity misses the ticks for which an area that is behind has it in transit.
    let mut ticks_swum = vec![0; SWIMMERS as usize];
    let areas = here.replay(|areas| {
        let mut holders = BTreeMap::new();
        for (area, id) in
            areas.iter().flat_map(|area| area.ids().all().into_iter().map(move |id| (area, id)))
        {
            assert!(
                holders.insert(id, area).is_none(),
                "{id} is in two areas on tick {}",
                area.tick()
            );
        }
        for (swimmer, ticks) in (1..=SWIMMERS).zip(&mut ticks_swum) {
            let id = Id::nth(swimmer as u64);
            if let Some(holder) = holders.get(&id) {
                *ticks += 1;
                assert_eq!(
                    holder.get(id),
                    Some(&Position::new(start_of(swimmer, rounds) + 6 * *ticks, 5, 0))
                );
            }
        }
        assert!(areas.iter().all(|area| area.events::<Refused>().is_empty()));
    });
    assert!(
        (1..=SWIMMERS as u64)
            .all(|swimmer| areas[AREAS as usize - 1].get::<Position>(Id::nth(swimmer)).is_some())
    );
    let places = areas
        .iter()
        .flat_map(|area| area.ids().all().into_iter().filter_map(|id| area.get::<Position>(id)));
    let mut markers = Vec::from_iter(
        places
            .filter(|at| at.z > Fixed::ZERO)
            .map(|at| (at.y.floor() as i64 - 1000, at.z.floor() as i64)),
    );
    markers.sort_unstable();
    let expected = (0..PLAYERS).flat_map(|player| {
        (1..=done[player as usize]).step_by(2).map(move |number| (player, number))
    });
    assert_eq!(markers, Vec::from_iter(expected));
    let views = areas.iter().map(|area| {
        let tile = |n| {
            TerrainView::of(area.world()).unwrap().ground(Position::new(30 * n, 0, 0)).unwrap().kind
        };
        let doors =
            Collision::of(area.world(), None, Level::GROUND).locs_at(Position::new(60, 0, 0));
        (Vec::from_iter((0..AREAS).map(tile)), doors)
    });
    let views = Vec::from_iter(views);
    assert!(views.iter().all(|view| *view == views[0]) && views[0].1.len() == 1, "{views:?}");
    assert!(done.iter().all(|done| *done > 20), "{done:?}");
    println!("{} ticks, {} commands", areas[0].tick(), done.iter().sum::<i64>());
}
