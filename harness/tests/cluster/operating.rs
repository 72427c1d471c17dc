//! Joining, draining, moving in, upgrading, pruning and connecting.

use std::fs;
use std::process::{Command, Stdio};

use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater::sim::Folder;
use farwater::store::Store;
use farwater::terrain::{TerrainView, Tile};
use farwater_server::{Connection, Login, News};

use crate::postgres::{PASSWORD, Postgres};
use crate::{Place, assert_has, block_on, entities, stop, wait_until};

const SERVE: &str = "serve a.toml --store DB --listen 127.0.0.1:0 --node";
const HOSTILE: &str = r#"area = [{ name = "x';DROP/**/SCHEMA/**/farwater/**/CASCADE;--" }, { name = "$1\\\"{,}ö", position = [1000, 0] }]
spawn = [{ name = "');--", velocity = [100, 0] }]"#;

#[test]
fn nodes_join_and_drain_while_bots_play() {
    let postgres = Postgres::new();
    let here = Place::new(include_str!("../../../scenarios/players-straits.toml"), postgres.url());
    let first = here.node("a", "--speed 8");
    let mut bots = here.command(&format!("bots {} --players 30 --ticks 100000", first.url));
    let bots = bots.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the bots", || postgres.sql("SELECT count(*) FROM farwater.players") == "30");
    let others = ["b", "c"].map(|name| here.node(name, "--speed 8"));
    here.wait_for_owners(3);
    here.wait_for_ticks(10);
    assert_has(&here.run("cluster drain a --store DB", 0), "a has stopped");
    first.expect_exit(0);
    here.wait_for_owners(2);
    here.wait_for_ticks(30);
    assert_has(&here.run("cluster drain a --store DB", 2), "unknown node");
    // Had a bot been left behind, it would not be sending commands.
    let mut senders = std::collections::BTreeSet::new();
    let last = here.cluster().status().unwrap().areas[0].tick;
    crate::signal(&bots, "INT");
    let output = bots.wait_with_output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert_has(&String::from_utf8_lossy(&output.stdout), " checked, 0 wrong");
    stop(others);
    here.replay(|areas| {
        let orders = areas
            .iter()
            .filter(|area| area.tick() + 15 > last)
            .flat_map(Simulation::applied_orders);
        senders.extend(
            orders
                .filter(|order| order.name == "steer" || order.name == "walk")
                .map(|order| order.sender.to_string()),
        );
    });
    assert_eq!(senders.len(), 30);
}

#[test]
fn a_node_that_does_not_belong_is_refused_by_name() {
    let postgres = Postgres::new();
    let here = Place::new(HOSTILE, postgres.url());
    assert_has(&here.run("cluster status --store DB", 2), "this database holds no world");
    let node = here.node("a", "--speed 50 --limit lease_s=1");
    here.wait_for_ticks(15);
    assert_has(
        &here.run(&format!("{SERVE} a --limit lease_s=1"), 2),
        "a node named a is running already",
    );
    assert_has(
        &here.run(&format!("{SERVE} b --set world.seed=2"), 2),
        "this node's scenario is a.toml (",
    );
    assert_has(&here.run(&format!("{SERVE} b';--"), 2), "a node's name");
    assert_has(&here.run(&format!("{SERVE} b --record a.rec"), 2), "a node keeps no file");
    let other = here.folder.path().join("other-build");
    fs::write(&other, [fs::read(env!("CARGO_BIN_EXE_farwater")).unwrap(), vec![0]].concat())
        .unwrap();
    fs::set_permissions(
        &other,
        fs::metadata(env!("CARGO_BIN_EXE_farwater")).unwrap().permissions(),
    )
    .unwrap();
    let run_other = |arguments: &str| {
        let mut output = None;
        // Another test's child may hold the new file open for a moment.
        wait_until("the other build", || {
            output = Command::new(&other)
                .current_dir(&here.folder)
                .args(here.command(arguments).get_args())
                .output()
                .ok();
            output.is_some()
        });
        output
            .map(|output| String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
            .unwrap()
    };
    assert_has(&run_other(&format!("{SERVE} b")), "this node's build is farwater ");
    assert_has(&run_other("cluster upgrade a.toml --store DB"), "the node a is running");

    drop(node);
    here.wait_for("the lease to end", |status| status.nodes.is_empty());
    assert_has(&here.run("cluster status --store DB", 1), "no owner");
    assert_has(&run_other("cluster upgrade a.toml --store DB"), "did not stop in good order");
    let tick = here.cluster().status().unwrap().areas[0].tick + 5;
    here.run(&format!("{SERVE} a --speed 50 --ticks {tick}"), 0);
    assert_has(
        &run_other("cluster upgrade a.toml --store DB --set world.tick=\"1s\""),
        "tick length is 600ms, and that cannot change",
    );
    assert_has(
        &run_other("cluster upgrade a.toml --store DB --set area.1.size=[1,1,1]"),
        "around [1000, 0, 0], with priority 0, and that cannot",
    );
    assert_has(&run_other("cluster upgrade a.toml --store DB"), "now takes this build");
    assert_has(&here.run(&format!("{SERVE} a"), 2), "this node's build is");
    run_other(&format!("{SERVE} a --speed 50 --ticks {}", tick + 5));
    let areas = here.replay(|_| {});
    assert_eq!(areas[0].get(Id::nth(1)), Some(&Position::new(60 * (tick + 5) as i64, 0, 0)));

    postgres.sql("UPDATE farwater.world SET version = 3");
    assert_has(&here.run(&format!("{SERVE} a"), 2), "version 3 of the schema");
}

#[test]
fn a_host_that_accepts_and_then_hangs_is_passed_over() {
    let postgres = Postgres::new();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = postgres.url().replace('@', &format!("@{},", silent.local_addr().unwrap()));
    let here = Place::new("spawn = [{ velocity = [1, 0] }]", url);
    here.run(&format!("{SERVE} a --speed 100 --ticks 5"), 0);
    assert_eq!(postgres.sql("SELECT tick FROM farwater.areas"), "5");
}

#[test]
fn a_host_that_has_refused_is_tried_again_while_another_hangs() {
    let mut postgres = Postgres::new();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = postgres.url().replace('@', &format!("@{},", silent.local_addr().unwrap()));
    let here = Place::new("", url);
    postgres.crash();
    // It makes only one attempt to connect.
    let status = here.command("cluster status --store DB").stderr(Stdio::piped()).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_secs(2));
    postgres.start();
    assert_has(
        &String::from_utf8_lossy(&status.wait_with_output().unwrap().stderr),
        "holds no world",
    );
}

#[test]
fn old_entries_are_pruned_and_the_rest_replays() {
    let postgres = Postgres::new();
    let here = Place::new("spawn = [{ velocity = [1, 0] }]", postgres.url());
    for ticks in [10, 20, 30] {
        here.run(&format!("{SERVE} a --speed 100 --ticks {ticks} --limit segment_s=1"), 0);
    }
    let before = here.run("replay DB", 0);
    let alone = here.run("run a.toml --ticks 30", 0);
    assert_has(&here.run("cluster prune --store DB --keep-ticks 5", 0), "pruned 20 entries");
    assert_eq!(postgres.sql("SELECT min(tick), count(*) FROM farwater.log"), "21|10");
    let hash = |text: &str| text.lines().find(|line| line.starts_with("hash ")).unwrap().to_owned();
    assert_eq!([hash(&here.run("replay DB", 0)), hash(&before)], [hash(&alone), hash(&alone)]);
    assert_has(&here.run("cluster prune --store DB --keep-ticks 0", 0), "pruned 10 entries");
    here.run(&format!("{SERVE} a --speed 100 --ticks 35"), 0);
    assert_eq!(hash(&here.run("replay DB", 0)), hash(&here.run("run a.toml --ticks 35", 0)));
}

#[test]
fn a_new_world_prunes_its_logs_to_its_retention() {
    let postgres = Postgres::new();
    let here = Place::new("world.tick = '3600s'\nspawn = [{ velocity = [1, 0] }]", postgres.url());
    let first_entry = || postgres.sql("SELECT min(tick) FROM farwater.log").parse::<u64>().unwrap();
    // A tick is an hour, so a node at its usual speed runs at most one. A node that stops leaves a save.
    let serve_after = |saves: &[u64]| {
        for tick in saves {
            here.run(&format!("{SERVE} a --speed 1000000 --ticks {tick} --limit segment_s=1"), 0);
        }
        here.node("a", "--limit segment_s=1")
    };

    let node = serve_after(&[20, 35, 90, 100]);
    wait_until("the default retention of 72 hours", || first_entry() == 21);
    assert_has(&here.run("cluster retain --store DB --hours 10", 0), "for 10 h");
    wait_until("the new retention", || first_entry() == 91);
    assert_has(&here.run("cluster retain --store DB", 2), "--forever");
    assert_has(&here.run("cluster retain --store DB --forever", 0), "for ever");
    stop([node]);

    let node = serve_after(&[200]);
    std::thread::sleep(std::time::Duration::from_secs(3));
    stop([node]);
    assert_eq!(first_entry(), 91);
    let area = here.replay(|_| {}).remove(0);
    assert_eq!(area.get(Id::nth(1)), Some(&Position::new(3600 * area.tick() as i64, 0, 0)));
}

const ISLANDS: &str = r#"ticks = 40
chunks = { load_radius = 0, unload_radius = 0, props = true }
area = [{ name = "home" }, { name = "camp", position = [9000, 0], scene = "camp.toml" }]
players.player = { position = [5, 5], visible = {} }
spawn = [{ name = "scout", position = [9000, 0], observer = {} }, { name = "gull", position = [8000, 0], velocity = [-200, 1] }]
at = [
    { tick = 1, join = { player = "ada" } }, { tick = 1, join = { player = "bob" } },
    { tick = 2, teleport = { entity = "@ada", position = [30, 40] } }, { tick = 3, leave = { player = "@ada" } },
    { tick = 4, despawn = { entity = "goat-1" } }, { tick = 4, set_tile = { position = [9001, 1], kind = "stone" } },
    { tick = 5, teleport = { entity = "scout", position = [0, 0] } },
    { tick = 30, teleport = { entity = "scout", position = [9000, 0] } },
]"#;

#[test]
fn a_world_moves_from_sqlite_with_nothing_lost() {
    let postgres = Postgres::new();
    let here = Place::new(ISLANDS, postgres.url());
    here.write("camp.toml", "spawn = [{ name = 'goat', count = 3 }]");
    assert_has(
        &here.run("cluster import a.toml --sqlite a.db --store DB", 2),
        "there is no such store",
    );
    here.run("run a.toml --store a.db --ticks 20", 0);
    assert_has(&here.run("cluster import a.toml --sqlite a.db --store DB", 0), "at tick 20");
    assert_has(
        &here.run("cluster import a.toml --sqlite a.db --store DB", 2),
        "holds a world already",
    );
    here.run(&format!("{SERVE} a --speed 100 --ticks 40"), 0);
    here.run("run a.toml --store a.db", 0);
    here.write("camp.toml", "");
    assert_has(&here.run(&format!("{SERVE} a"), 2), "this node's scenario is");
    here.write("camp.toml", "spawn = [{ name = 'goat', count = 3 }]");

    let builder = Simulation::builder(farwater::standard).content(Folder::new(here.folder.path()));
    let mut alone =
        Scenario::parse("a.toml", ISLANDS).unwrap().start(builder).unwrap().into_simulation();
    let _store = Store::open(here.folder.path().join("a.db"), &mut alone).unwrap();
    let areas = here.replay(|_| {});
    assert_eq!(entities(&areas), entities([&alone]));
    assert!(areas[0].find("goat-1").is_none() && areas[0].find("goat-2").is_some());
    assert_eq!(
        TerrainView::of(areas[0].world()).unwrap().ground(Position::new(9001, 1, 0)).unwrap().kind,
        Tile::Stone
    );

    let node = here.node("a", "--speed 20");
    block_on(async {
        let mut ada = Connection::open(&node.url, Login::named("ada")).await.unwrap();
        ada.next().await.unwrap();
        assert!(
            ada.scene()
                .entities
                .values()
                .any(|it| (it.id, it.position) == (ada.player(), Position::new(30, 40, 0)))
        );
    });
}

#[test]
fn a_tick_that_fails_stops_the_node_and_can_be_replayed() {
    let postgres = Postgres::new();
    // These observers want more voxel chunks than a world may keep.
    let here = Place::new(
        "voxels = {}\nat = [{ tick = 3, spawn = { count = 99000, scatter = { radius = 1e6, flat = true }, observer = {} } }]",
        postgres.url(),
    );
    assert_has(&here.run(&format!("{SERVE} a --speed 100"), 1), "the area world: tick 3");
    assert_has(&here.run("cluster status --store DB", 1), "failed on tick 3");
    here.run("cluster log world --store DB -o a.rec --failed", 0);
    assert_has(&here.run("replay a.rec --to 3", 1), "tick 3");
}

#[test]
fn tls_is_used_when_the_url_asks_and_no_password_is_printed() {
    let mut postgres = Postgres::new();
    let here = Place::new("", postgres.url());
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=db -keyout key.pem -out cert.pem \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    assert!(
        Command::new("openssl")
            .args(request.split_whitespace())
            .current_dir(&here.folder)
            .output()
            .unwrap()
            .status
            .success()
    );
    let status = |query: &str, code| here.run(&format!("cluster status --store DB{query}"), code);
    assert_has(&status("?sslmode=require", 2), "does not support TLS");
    for (from, to) in [("key.pem", "data/server.key"), ("cert.pem", "data/server.crt")] {
        postgres.give(to, &fs::read(here.folder.path().join(from)).unwrap());
    }
    postgres.sql("ALTER SYSTEM SET ssl = on");
    postgres.give("data/pg_hba.conf", b"hostssl all all 127.0.0.1/32 scram-sha-256\n");
    postgres.crash();
    postgres.start();
    assert_has(&status("?sslmode=disable", 2), "no encryption");
    assert_has(&status("?sslmode=require", 2), "certificate");
    assert_has(&status("?sslmode=verify-full&sslrootcert=cert.pem", 2), "holds no world");

    let port = postgres.port;
    for url in [
        format!(
            "postgres://farwater:{PASSWORD}x@127.0.0.1:{port}/postgres?sslmode=require&sslrootcert=cert.pem"
        ),
        format!("postgres://farwater:a@{PASSWORD}@127.0.0.1:{port}/postgres"),
        format!("postgres://farwater:a?{PASSWORD}=@127.0.0.1:{port}/postgres"),
        format!("postgres://farwater@127.0.0.1:{port}/postgres?password={PASSWORD}&{PASSWORD}=1"),
    ] {
        for command in [
            "cluster status --store",
            "cluster status",
            "replay",
            "inspect",
            "check",
            "test",
            "diff a.toml",
            "run a.toml --store",
            "serve a.toml --store",
        ] {
            here.run(&format!("{command} {url}"), 2);
        }
    }
}

#[test]
fn the_owner_of_a_ready_made_schema_needs_no_other_right() {
    let postgres = Postgres::new();
    postgres.sql(&format!(
        "CREATE ROLE game LOGIN PASSWORD '{PASSWORD}'; CREATE SCHEMA farwater AUTHORIZATION game"
    ));
    let here = Place::new("", postgres.url().replace("farwater:", "game:"));
    here.run(&format!("{SERVE} a --speed 100 --ticks 3"), 0);
}

#[test]
fn a_refusal_follows_its_player_to_another_area_and_outlasts_the_node() {
    let postgres = Postgres::new();
    let scenario = "players.player.visible = {}\narea = [\n\
        { name = 'west', size = [100, 100, 100] },\n\
        { name = 'east', position = [100, 0], size = [100, 100, 100] },\n]";
    let here = Place::new(scenario, postgres.url());
    let first = here.node("a", "--speed 10");
    let kept = || postgres.sql("SELECT count(*) FROM farwater.refusals");
    block_on(async {
        let mut ada =
            Connection::open(&first.url, Login::with_key("ada", &first.key)).await.unwrap();
        for (name, value) in
            [("no\0such", "{}"), ("teleport", "{ entity = '@ada', position = [100, 0] }")]
        {
            ada.send(name, &value.parse::<farwater::format::Value>().unwrap()).unwrap();
        }
        ada.flush().await;
        wait_until("the hand-off", || postgres.sql("SELECT area FROM farwater.players") == "east");
    });
    assert_eq!(kept(), "1");
    drop(first);
    let second = here.node("b", "--speed 10");
    block_on(async {
        let mut ada = Connection::open(&second.url, Login::named("ada")).await.unwrap();
        let News::Update(update) = ada.next().await.unwrap() else {
            panic!("an update comes first")
        };
        assert_eq!(update.done, 2);
        assert_eq!(Vec::from_iter(update.refused.iter().map(|it| it.0)), [1]);
        while kept() != "0" {
            ada.next().await.unwrap();
        }
    });
}

#[test]
fn an_import_takes_the_refusals_that_no_client_has_confirmed() {
    let postgres = Postgres::new();
    let here = Place::new("ticks = 1", postgres.url());
    let playback = Scenario::parse("a.toml", "ticks = 1")
        .unwrap()
        .start(Simulation::builder(farwater::standard));
    let mut simulation = playback.unwrap().into_simulation();
    let mut store = Store::open(here.folder.path().join("a.db"), &mut simulation).unwrap();
    store.set_note("refusal ada 7".to_owned(), Some("no".to_owned()));
    store.flush().unwrap();
    drop((store, simulation));
    here.run("cluster import a.toml --sqlite a.db --store DB", 0);
    assert_eq!(
        postgres.sql("SELECT player, number, encode(reason, 'escape') FROM farwater.refusals"),
        "ada|7|no"
    );
}

#[test]
fn a_node_says_so_when_an_area_gets_no_connection() {
    let postgres = Postgres::new();
    postgres.sql(&format!("CREATE ROLE few LOGIN PASSWORD '{PASSWORD}' CONNECTION LIMIT 2; GRANT CREATE ON DATABASE postgres TO few"));
    let here = Place::new(HOSTILE, postgres.url().replace("farwater:", "few:"));
    let _node = here.node("a", "--speed 50");
    wait_until("a warning", || here.log().contains("waits for the database: too many connections"));
    postgres.sql("ALTER ROLE few CONNECTION LIMIT 9");
    here.wait_for_ticks(3);
}
