//! Areas go on without a node whose heartbeat has stopped, and without no other.

use farwater::prelude::*;
use farwater_server::cluster::Status;

use crate::postgres::Postgres;
use crate::{Place, signal, stop, wait_until};

/// One gull flies each way over the border at zero, and crosses it on tick 101.
const WORLD: &str = "world.tick = '50ms'
area = [{ name = 'east', position = [500, 0] }, { name = 'west', position = [-500, 0] }]
border = [{ between = ['east', 'west'] }]
spawn = [{ position = [-100.5, 0], velocity = [20, 0] }, { position = [100.5, 0], velocity = [-20, 0] }]";

fn ticks_of(node: &str, status: &Status) -> u64 {
    status.areas.iter().find(|area| area.owner.as_deref() == Some(node)).unwrap().tick
}

#[test]
fn an_area_goes_on_without_a_frozen_node_which_then_catches_up() {
    let postgres = Postgres::new();
    let here = Place::new(WORLD, postgres.url());
    let nodes = ["a", "b"].map(|name| here.node(name, "--limit lease_s=600"));
    here.wait_for_owners(2);
    here.wait_for_ticks(2);
    signal(&nodes[1].child, "STOP");
    let frozen_on = ticks_of("b", &here.cluster().status().unwrap());
    here.wait_for("the other area to go on", |status| {
        ticks_of("a", status) > frozen_on.max(101) + 20
    });
    signal(&nodes[1].child, "CONT");
    wait_until("both to be in step", || {
        postgres.sql("SELECT sum(coalesce(slack, 1)) FROM farwater.areas") == "0"
    });
    here.wait_for_ticks(3);
    stop(nodes);

    let areas = here
        .replay(|areas| assert!(areas.iter().map(|area| area.ids().count()).sum::<usize>() <= 2));
    assert_eq!(
        Vec::from_iter(areas.iter().map(|area| area.ids().all())),
        [[Id::nth(1)], [Id::nth(2)]]
    );
    // The gull that flew to the frozen node has missed no tick, as that has run them all since.
    let flown = [(0, 1), (1, 2)]
        .map(|(area, gull)| areas[area].get::<Position>(Id::nth(gull)).unwrap().x.abs());
    assert_eq!(
        flown[0].max(flown[1]) + "100.5".parse::<Fixed>().unwrap(),
        Fixed::from_int(areas[0].tick() as i64)
    );
}

#[test]
fn no_area_goes_past_one_that_is_only_slow() {
    let postgres = Postgres::new();
    let here = Place::new(WORLD, postgres.url());
    let nodes = ["a", "b"].map(|name| here.node(name, "--limit heartbeat_ms=1500"));
    here.wait_for_owners(2);
    here.wait_for_ticks(2);
    // While its row is locked, the area cannot commit.
    let lead = postgres.sql(
        "BEGIN; SELECT FROM farwater.areas WHERE name = 'east' FOR UPDATE; SELECT pg_sleep(4);
        SELECT max(tick) - min(tick) FROM farwater.areas",
    );
    assert_eq!(lead.lines().last(), Some("1"));
    here.wait_for_ticks(3);
    stop(nodes);
}

#[test]
fn a_nodes_connections_do_not_grow_with_its_areas() {
    let postgres = Postgres::new();
    let areas = (0..40).map(|n| format!("{{ name = 'a{n}', position = [{}, 0] }},", 1000 * n));
    let here = Place::new(&format!("area = [{}]", String::from_iter(areas)), postgres.url());
    let _node = here.node("a", "--speed 10");
    here.wait_for_ticks(5);
    let others = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()";
    wait_until("at most nine connections", || postgres.sql(others).parse::<u32>().unwrap() <= 9);
}

#[test]
fn an_area_that_catches_up_finds_names_as_they_were_on_its_tick() {
    let postgres = Postgres::new();
    let script = "
        at = [
            { tick = 1, spawn = { name = 'hen', position = [-50, 0] } },
            { tick = 1, spawn = { name = 'duck', position = [50, 0] } },
            { tick = 100, spawn = { name = 'chick', position = [50, 0], owned_by = 'hen' } },
            { tick = 100, spawn = { name = 'duckling', position = [-50, 0], owned_by = 'duck' } },
            { tick = 110, despawn = { entity = 'hen' } },
            { tick = 110, despawn = { entity = 'duck' } },
        ]";
    let here = Place::new(&format!("{WORLD}{script}"), postgres.url());
    let nodes = ["a", "b"].map(|name| here.node(name, "--limit lease_s=600 --limit segment_s=1"));
    here.wait_for_owners(2);
    here.wait_for_ticks(2);
    signal(&nodes[1].child, "STOP");
    here.wait_for("the other area to go on", |status| ticks_of("a", status) > 140);
    signal(&nodes[1].child, "CONT");
    let names =
        "SELECT string_agg(convert_from(name, 'UTF8'), ' ' ORDER BY name) FROM farwater.names";
    wait_until("the old names to be pruned", || postgres.sql(names) == "chick duckling");
}
