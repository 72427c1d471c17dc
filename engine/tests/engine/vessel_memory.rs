//! The memory that a vessel takes. Each fleet sails in a process of its own, whose peak is then its own.

use std::process::Command;

use farwater::prelude::*;
use farwater::sailing::{Collision, Deck, Hull, Level};
use farwater::sim::Memory;
use farwater::space::Parent;
use farwater::sync::{Client, Feed};

use crate::start_with;

/// The variable that tells the test to be one of those processes, and how many sloops to sail.
const FLEET_SIZE: &str = "FARWATER_TEST_FLEET_SIZE";
/// The root holds too few vessels to measure well, so the rest ride on this many.
const CARRIERS: u64 = 1024;

/// Sails `count` sloops, with the hash and a feed.
fn sail(count: u64) {
    let content = Memory::default()
        .with("sloop.tmx", include_str!("../../../scenarios/data/sloop.tmx").as_bytes());
    let builder = Simulation::builder(farwater::standard).content(content).populate(move |setup| {
        let deck = Deck::new([100, 100], [1, 2])?;
        let sloop = Vessel::default().with_hull(Hull::SLOOP)?.with_deck(deck);
        for number in 0..count {
            let id = setup.spawn(sloop.clone());
            if number >= CARRIERS {
                setup.insert(id, Parent(Id::nth(1 + number % CARRIERS)))?;
            }
        }
        Ok(())
    });
    let scenario = "ticks = 4\nmap = [{ file = 'sloop.tmx', at = [800, 800] }]";
    let mut playback = start_with(builder, scenario).unwrap();
    let simulation = playback.simulation_mut();
    let mut feed = Feed::default();
    let mut client = Client::new(Id::nth(1));
    for _ in 0..4 {
        simulation.step().unwrap();
        simulation.hash();
        feed.update(simulation.world()).messages(&mut client);
    }
    let last = Collision::of(simulation.world(), Some(Id::nth(count)), Level::GROUND);
    let fittings = [[4, 8], [4, 11], [3, 4]].map(|[x, y]| last.locs_at(Position::new(x, y, 0)));
    assert_eq!(fittings.map(|locs| locs[0].kind), [1, 2, 3]);
}

/// The peak memory in KiB of a process that sails `count` sloops.
fn peak_of(count: u64) -> u64 {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--nocapture", "--exact", "vessel_memory::a_sloop_from_tiled_takes_under_2_kib"])
        .env(FLEET_SIZE, count.to_string())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    let (_, peak) = text.split_once("VmHWM:").unwrap();
    peak.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn a_sloop_from_tiled_takes_under_2_kib() {
    if let Ok(count) = std::env::var(FLEET_SIZE) {
        sail(count.parse().unwrap());
        println!("{}", std::fs::read_to_string("/proc/self/status").unwrap());
        return;
    }
    let bytes = (peak_of(CARRIERS + 20_000) - peak_of(CARRIERS)) * 1024 / 20_000;
    println!("each of 20,000 sloops takes {bytes} bytes");
    assert!(bytes < 2048);
}
