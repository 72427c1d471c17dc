//! Nothing is lost or doubled, whatever happens to nodes, connections and the database.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use farwater::format::Value;
use farwater::prelude::*;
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
        "players.player.visible = {{}}\narea = [{areas}]\nborder = [{borders}]\nspawn = [{swimmers}]"
    )
}

/// Odd commands drop a marker whose height is their number, and even ones jump to another area.
/// Returns the latest that was acknowledged.
async fn play(url: String, key: String, player: i64, is_over: Arc<AtomicBool>) -> i64 {
    let login = Login::with_key(format!("p{player}"), key).checked();
    let mut connection = Connection::open(&url, login).await.unwrap();
    let mut sent = 0;
    while !is_over.load(SeqCst) || connection.done() < sent as u64 {
        while !is_over.load(SeqCst) && (sent as u64) < connection.done() + 2 {
            sent += 1;
            let x = (sent * 7 + player * 31) % (30 * AREAS);
            let (name, value) = match sent % 2 {
                1 => ("spawn", format!("{{ position = [{x}, {}, {sent}] }}", 1000 + player)),
                _ => ("teleport", format!("{{ entity = '@p{player}', position = [{x}, 0] }}")),
            };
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

    let is_over = Arc::new(AtomicBool::new(false));
    let url = nodes[0].url.clone();
    let players = Vec::from_iter((0..PLAYERS).map(|player| {
        let url = url.clone();
        let is_over = is_over.clone();
        let key = nodes[0].key.clone();
        std::thread::spawn(move || block_on(play(url, key, player, is_over)))
    }));
    wait_until("the players", || {
        primary.sql("SELECT count(*) FROM farwater.players") == PLAYERS.to_string()
    });
    for _ in 0..rounds {
        let mut faults = [Fault::Kill, Fault::Freeze, Fault::Cuts, Fault::Restart, Fault::FailOver];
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
                Fault::FailOver => {
                    primary.crash();
                    standby.sql("SELECT pg_promote()");
                    let next = standby.synchronous_standby();
                    primary = std::mem::replace(&mut standby, next);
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
    here.wait_for_ticks(3);
    stop(nodes);
    assert_has(&here.log(), "lost the area");

    let shared = "SELECT count(*) FROM (SELECT FROM farwater.log GROUP BY area, epoch HAVING count(DISTINCT node) > 1) AS _";
    let back = "SELECT count(*) FROM farwater.log a JOIN farwater.log b ON (b.area, b.tick) = (a.area, a.tick + 1) WHERE b.epoch < a.epoch";
    assert_eq!([primary.sql(shared), primary.sql(back)], ["0", "0"]);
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
        for swimmer in 1..=SWIMMERS {
            let id = Id::nth(swimmer as u64);
            let x = start_of(swimmer, rounds) + 6 * areas[0].tick() as i64;
            assert_eq!(holders[&id].get(id), Some(&Position::new(x, 5, 0)));
        }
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
    assert!(done.iter().all(|done| *done > 20), "{done:?}");
    println!("{} ticks, {} commands", areas[0].tick(), done.iter().sum::<i64>());
}
