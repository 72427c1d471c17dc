//! Files of each format version, which every later release must open. They are never rewritten.

use farwater::prelude::*;
use farwater::replay::{Ending, Playback, Replay};
use farwater::sim::Memory;
use farwater::terrain::TileMap;

use crate::{get, run, start_with};

/// Of the last tick of `scenario-1.toml`.
const HASH: &str = include_str!("../golden/hash-1.txt");

fn scenario() -> Playback {
    let files = Memory::default().with("ferry.csv", include_bytes!("../golden/ferry.csv"));
    let builder = Simulation::builder(farwater::standard).content(files);
    start_with(builder, include_str!("../golden/scenario-1.toml")).unwrap()
}

#[test]
fn scenario_1_runs_to_the_same_hash() {
    let mut world = scenario();
    let simulation = run(&mut world);
    assert_eq!(get::<Position>(simulation, "ferry"), Position::new(9, 9, 0));
    assert_eq!(simulation.hash().to_string(), HASH.trim());
}

#[test]
fn recording_1_replays() {
    let mut replay = Replay::open(&include_bytes!("../golden/recording-1.rec")[..]).unwrap();
    let mut simulation = replay.start(Simulation::builder(farwater::standard)).unwrap();
    while replay.step(&mut simulation).unwrap() {}
    assert_eq!(replay.ending(), Some(&Ending::Finished));
    assert_eq!(simulation.hash().to_string(), HASH.trim());
}

#[test]
fn save_1_loads_and_runs_on() {
    let mut world = scenario();
    world.simulation_mut().load(include_bytes!("../golden/save-1.bin")).unwrap();
    assert_eq!(world.simulation().tick(), 6);
    assert_eq!(run(&mut world).hash().to_string(), HASH.trim());
}

#[test]
fn scene_1_loads() {
    let files = Memory::default().with("s", include_bytes!("../golden/data/scene-1.toml"));
    let scenario =
        "ticks = 2\narea = [{ name = 'a', position = [7, 0], scene = 's', always_loaded = true }]";
    let mut world =
        start_with(Simulation::builder(farwater::standard).content(files), scenario).unwrap();
    let simulation = run(&mut world);
    assert_eq!(get::<Position>(simulation, "post"), Position::new(8, 2, 3));
    assert_eq!(
        simulation.world().resource::<farwater::stream::Areas>().contents("a").unwrap().assets,
        ["s"]
    );
}

fn tile_map() -> String {
    let world = scenario();
    let map = world.simulation().world().resource::<TileMap>();
    let row = |y: i32| {
        let tiles =
            (-40..40).map(|x| b"~.:#"[map.tile_at(Position::new(x * 8, y * 16, 0)) as usize]);
        let start = Position::new(0, y * 16, 0);
        let tiles = String::from_utf8(tiles.collect()).unwrap();
        format!("{tiles} {:?} {}\n", map.biome_at(start), map.elevation_at(start))
    };
    (-12..12).map(row).collect()
}

#[test]
fn tiles_1_are_unchanged() {
    assert_eq!(tile_map(), include_str!("../golden/tiles-1.txt"));
}

const WORLD: &str = include_str!("../golden/world-1.toml");
const WORLD_HASH: &str = include_str!("../golden/world-1.txt");

#[test]
fn world_1_runs_replays_and_loads_to_the_same_hash() {
    let mut whole = crate::start(WORLD);
    let mut loaded = crate::start(WORLD);
    loaded.simulation_mut().load(include_bytes!("../golden/world-1.bin")).unwrap();
    assert_eq!(loaded.simulation().tick(), 6);
    let mut replay = Replay::open(&include_bytes!("../golden/world-1.rec")[..]).unwrap();
    let mut replayed = replay.start(Simulation::builder(farwater::standard)).unwrap();
    while replay.step(&mut replayed).unwrap() {}
    for simulation in [run(&mut whole), run(&mut loaded), &mut replayed] {
        assert_eq!(simulation.hash().to_string(), WORLD_HASH.trim());
    }
}

/// The save is of tick 6, and the recording starts on tick 5.
#[test]
fn world_1_in_version_2_loads_replays_and_takes_its_commands_from_a_file() {
    let mut loaded = crate::start(WORLD);
    loaded.simulation_mut().load(include_bytes!("../golden/world-2.bin")).unwrap();
    assert_eq!(loaded.simulation().tick(), 6);
    let open =
        || Replay::open(std::io::Cursor::new(include_bytes!("../golden/world-2.rec"))).unwrap();
    let [mut replayed, mut sought] = [5, 9].map(|tick| {
        let mut replay = open();
        let mut simulation = replay.seek(Simulation::builder(farwater::standard), tick).unwrap();
        assert_eq!(simulation.tick(), tick);
        while replay.step(&mut simulation).unwrap() {}
        simulation
    });
    let files = Memory::default().with("c", include_bytes!("../golden/world-1.commands"));
    let scenario = format!("{}at = [{{ file = 'c' }}]", WORLD.split_once("at = [\n").unwrap().0);
    let mut listed =
        start_with(Simulation::builder(farwater::standard).content(files), &scenario).unwrap();
    for simulation in [run(&mut loaded), &mut replayed, &mut sought, run(&mut listed)] {
        assert_eq!(simulation.hash().to_string(), WORLD_HASH.trim());
    }
}

#[test]
fn planet_1_is_unchanged() {
    let mut world = crate::start(include_str!("../golden/planet-1.toml"));
    let simulation = run(&mut world);
    let places = (-6..6)
        .flat_map(|x| (-2..=2).map(move |y| format!("[{}, {}]", x * 3_000_017, y * 4_000_037)));
    let answer = |probe, place: &str| simulation.probe(probe, &place.parse().unwrap()).unwrap();
    let lines = places
        .map(|at| format!("{at} {} {}\n", answer("planet", &at), answer("voxel_surface", &at)));
    let found = String::from_iter(lines);
    assert!(found == include_str!("../golden/planet-1.txt"), "\n{found}");
}

#[test]
fn a_newer_version_of_any_is_refused_by_name() {
    let newer = |golden: &[u8]| [&golden[..8], &[3], &golden[9..]].concat();
    let mut scene = {
        let files = Memory::default().with("s", "format = 2");
        let scenario = "ticks = 2\narea = [{ name = 'a', scene = 's', always_loaded = true }]";
        start_with(Simulation::builder(farwater::standard).content(files), scenario).unwrap()
    };
    let areas = run(&mut scene).world().resource::<farwater::stream::Areas>();
    let started =
        |text| start_with(Simulation::builder(farwater::standard), text).err().unwrap().to_string();
    let refusals = [
        (
            "recording",
            Replay::open(&newer(include_bytes!("../golden/recording-1.rec"))[..])
                .err()
                .unwrap()
                .to_string(),
        ),
        (
            "save",
            scenario()
                .simulation_mut()
                .load(&newer(include_bytes!("../golden/save-1.bin")))
                .unwrap_err()
                .to_string(),
        ),
        ("list of commands", {
            let mut newer = include_bytes!("../golden/world-1.commands").to_vec();
            newer[8] = 2;
            let builder =
                Simulation::builder(farwater::standard).content(Memory::default().with("c", newer));
            start_with(builder, "ticks = 1\nat = [{ file = 'c' }]").err().unwrap().to_string()
        }),
        ("scenario", started("format = 2\nfuture = true")),
        ("scene", areas.contents("a").unwrap().failure.clone().unwrap()),
        ("tile", started("ticks = 1\nchunks.tile_version = 2")),
        ("planet", started("ticks = 1\nplanet.version = 2")),
    ];
    for (what, refusal) in refusals {
        let newest = if ["recording", "save"].contains(&what) { 2 } else { 1 };
        let versions = [format!("version {}", newest + 1), format!("up to {newest}")];
        assert!(
            refusal.contains(what) && versions.iter().all(|it| refusal.contains(it)),
            "{refusal}"
        );
    }
}
