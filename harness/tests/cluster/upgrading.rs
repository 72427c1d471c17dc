//! A cluster of version 1, which was dumped after tick 6 with an entity in transit and a player put away.

use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater::sim::Simulation;
use farwater::stream::Copies;
use farwater::sync::Session;

use crate::postgres::Postgres;
use crate::{Place, assert_has, entities};

const SERVE: &str = "serve a.toml --store DB --listen 127.0.0.1:0 --node a --speed 100";
const WORLD: &str = include_str!("../../../engine/tests/golden/world-1.toml");

fn version_1() -> (Postgres, Place) {
    let postgres = Postgres::new();
    postgres.sql(include_str!("../golden/cluster-1.sql"));
    let here = Place::new(WORLD, postgres.url());
    (postgres, here)
}

#[test]
fn it_upgrades_with_its_entities_and_its_logs_whole() {
    let (postgres, here) = version_1();
    let logs = |to: &str| {
        ["bay", "sea"].map(|area| {
            here.run(format!("cluster log {area} --store DB -o {area}.rec {to}").trim(), 0);
            here.run(&format!("replay {area}.rec"), 0).lines().last().unwrap().to_owned()
        })
    };
    let hashes = logs("");
    let before = here.replay(|_| {});
    assert_eq!(before[0].tick(), 6);
    assert_has(&here.run("cluster retain --store DB --hours 1", 2), "run `cluster upgrade` first");
    here.run("cluster upgrade a.toml --store DB", 0);
    assert_eq!(postgres.sql("SELECT retention_hours IS NULL FROM farwater.world"), "t");
    assert_eq!(postgres.sql("SELECT target, tick, source FROM farwater.messages"), "bay|6|bay");
    here.run(&format!("{SERVE} --ticks 6"), 0);
    assert_eq!(entities(&here.replay(|_| {})), entities(&before));

    here.run(&format!("{SERVE} --ticks 10"), 0);
    assert_eq!(logs("--to 6"), hashes);
    assert_has(
        &here.run("cluster log bay --store DB -o bay.rec --to 11", 2),
        "only run to tick 10",
    );
    let areas = here.replay(|_| {});
    assert_eq!(areas[1].get(areas[1].find("swimmer").unwrap()), Some(&Position::new(33, -9, 0)));
    assert_eq!(areas[0].get::<Session>(areas[0].find("@bob").unwrap()).unwrap().joined_tick(), 1);
    assert_eq!(areas[0].world().resource::<Copies>().iter::<Velocity>().count(), 0);

    let mut alone = Scenario::parse("a.toml", WORLD)
        .unwrap()
        .start(Simulation::builder(farwater::standard))
        .unwrap();
    (0..10).for_each(|_| alone.step().unwrap());
    let ids = alone.simulation().ids();
    let mut names = Vec::from_iter(ids.all_named().into_iter().map(|id| ids.label(id)));
    names.sort_unstable();
    assert_eq!(
        postgres.sql("SELECT convert_from(name, 'UTF8') FROM farwater.names WHERE until IS NULL ORDER BY name"),
        names.join("\n")
    );
}

#[test]
fn a_node_of_the_same_build_migrates_the_schema() {
    let (postgres, here) = version_1();
    let refusal = here.run(SERVE, 2);
    let build =
        refusal.split_once("this node's build is ").unwrap().1.split_once(", and").unwrap().0;
    postgres.sql(&format!("UPDATE farwater.world SET build = '{build}'"));
    here.run(&format!("{SERVE} --ticks 10"), 0);
    assert_eq!(postgres.sql("SELECT version FROM farwater.world"), "2");
}
