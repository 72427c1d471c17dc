use std::collections::BTreeMap;

use farwater::bevy_ecs::lifecycle::{Add, Remove};
use farwater::prelude::*;
use farwater::sim::{ArchiveView, Order};
use farwater::space::{Asleep, Frame, Stationary};
use farwater::stream::LoadState;
use farwater::stream::sectors::{SectorContents, SectorGenerator, Sectors};
use serde::{Deserialize, Serialize};

use super::{steps, try_world, world};
use crate::{order, start_with};

#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Ore(u32);

/// Three rocks with 1, 2 and 3 tons, and one of 4 that carries one of 5.
#[derive(Default)]
struct Rocks;

impl SectorGenerator for Rocks {
    const NAME: &'static str = "rocks 1";

    fn generate(&self, sector: &mut SectorContents) {
        let mut rng = sector.random("rocks");
        for tons in 1..=3 {
            sector.spawn(sector.random_offset(&mut rng), (Ore(tons), Stationary));
        }
        let carrier = sector.spawn(Vector::ZERO, (Ore(4), Frame::default()));
        sector.spawn_child(carrier, Position::new(0, 0, 1), Ore(5));
    }
}

fn game(game: &mut Game) {
    game.component::<Ore>("ore").sector_generator::<Rocks>();
}

const ONE_AT_A_TIME: &str = "sectors = { size = 100, load_radius = 0, unload_radius = 0 }
    spawn = [{ name = 'scout', observer = {}, position = [1e24, 0, 0] }]";

/// Takes the scout to the sector that is `height` above its first, and waits for that to load.
fn visit(simulation: &mut Simulation, height: i64) {
    let teleport = format!("{{ entity = 'scout', position = [1e24, 0, {}] }}", 100 * height);
    assert_eq!(order(simulation, "teleport", &teleport), None);
    steps(simulation, 3);
}

fn rocks(simulation: &Simulation) -> BTreeMap<u32, (Id, Position)> {
    let rocks = simulation.world().all_with::<Ore>();
    rocks.map(|(id, ore)| (ore.0, (id, *simulation.get(id).unwrap()))).collect()
}

#[test]
fn a_cube_of_sectors_loads_nearest_first_and_unloads_beyond_its_margin() {
    let scenario = "sectors = { size = 100, max_concurrent_loads = 7 }\nspawn = [{ name = 'scout', observer = {} }]";
    let mut simulation = world(scenario, game);
    let state = |simulation: &Simulation, at| simulation.world().resource::<Sectors>().state(at);
    steps(&mut simulation, 3);
    assert_eq!([[0, 0, -1], [1, 0, 0]].map(|at| state(&simulation, at)), [LoadState::Active; 2]);
    assert_ne!(state(&simulation, [1, 1, 0]), LoadState::Active);
    steps(&mut simulation, 6);
    assert_eq!(simulation.ids().count(), 1 + 27 * 5);
    order(&mut simulation, "teleport", "{ entity = 'scout', position = [0, 0, 200] }");
    steps(&mut simulation, 8);
    // The layers 1 to 3 are wanted, and 0 is kept.
    assert_eq!(simulation.ids().count(), 1 + 36 * 5);
    assert_eq!(state(&simulation, [0, 0, -1]), LoadState::Unloaded);
}

#[test]
fn untouched_sectors_come_back_the_same_and_store_nothing_and_run_no_observer() {
    let mut simulation = world(ONE_AT_A_TIME, |all| {
        all.add(game)
            .observer(|_: On<Add<Ore>>| -> () { panic!("added") })
            .observer(|_: On<Remove<Ore>>| -> () { panic!("removed") });
    });
    visit(&mut simulation, 0);
    let first = rocks(&simulation);
    assert_eq!(first.len(), 5);
    visit(&mut simulation, -1);
    assert!(rocks(&simulation).iter().all(|(tons, (id, _))| *id != first[tons].0));
    visit(&mut simulation, 0);
    assert_eq!(rocks(&simulation), first);
    assert!(ArchiveView::of(simulation.world()).is_empty());
}

#[test]
fn what_was_changed_or_destroyed_stays_so_through_visits_and_a_save() {
    let mut simulation = world(ONE_AT_A_TIME, game);
    visit(&mut simulation, 0);
    let first = rocks(&simulation);
    order(&mut simulation, "despawn", &format!("{{ entity = '{}' }}", first[&1].0));
    order(&mut simulation, "set", &format!("{{ entity = '{}', ore = 20 }}", first[&2].0));
    order(&mut simulation, "set", &format!("{{ entity = '{}', ore = 50 }}", first[&5].0));
    let expected =
        BTreeMap::from([(3, first[&3]), (4, first[&4]), (20, first[&2]), (50, first[&5])]);
    for _ in 0..2 {
        visit(&mut simulation, 7);
        assert_eq!(simulation.ids().count(), 6);
        let save = simulation.save().unwrap();
        simulation = world(ONE_AT_A_TIME, game);
        simulation.load(&save).unwrap();
        visit(&mut simulation, 0);
        assert_eq!(rocks(&simulation), expected);
    }
    let other_size = world(&ONE_AT_A_TIME.replace("size = 100", "size = 200"), game)
        .load(&simulation.save().unwrap());
    assert!(other_size.unwrap_err().to_string().contains("sectors.size is 100, not 200"));
    let other_generator = world(ONE_AT_A_TIME, |game| _ = game.component::<Ore>("ore"))
        .load(&simulation.save().unwrap());
    assert!(other_generator.unwrap_err().to_string().contains("[rocks 1], not []"));
}

#[test]
fn a_rock_that_leaves_for_an_unloaded_sector_waits_there_and_is_never_doubled() {
    let mut simulation = world(ONE_AT_A_TIME, game);
    visit(&mut simulation, 0);
    let (id, _) = rocks(&simulation)[&3];
    order(
        &mut simulation,
        "teleport",
        &format!("{{ entity = '{id}', position = [1e24, 0, 250] }}"),
    );
    for (height, count, is_here) in [(0, 4, false), (2, 6, true), (0, 4, false), (2, 6, true)] {
        visit(&mut simulation, height);
        assert_eq!(simulation.ids().count(), 1 + count);
        assert_eq!(simulation.ids().entity(id).is_some(), is_here);
    }
}

#[test]
fn a_rock_that_carries_a_stranger_stays_in_the_world() {
    let mut simulation = world(ONE_AT_A_TIME, game);
    visit(&mut simulation, 0);
    let first = rocks(&simulation);
    order(&mut simulation, "spawn", &format!("{{ name = 'miner', parent = '{}' }}", first[&4].0));
    visit(&mut simulation, 3);
    assert_eq!(simulation.ids().count(), 2 + 5 + 2);
    visit(&mut simulation, 0);
    assert_eq!((rocks(&simulation), simulation.ids().count()), (first, 2 + 5));
    visit(&mut simulation, 3);
    order(&mut simulation, "despawn", "{ entity = 'miner' }");
    assert_eq!(simulation.ids().count(), 1 + 5);
}

#[test]
fn strays_of_many_ticks_all_come_back_and_a_sleeper_sleeps_on() {
    let mut simulation = world(ONE_AT_A_TIME, game);
    visit(&mut simulation, 0);
    for tons in 10..14 {
        let wreck = format!("{{ ore = {tons}, position = [1e24, 0, 250], sector_member = {{}} }}");
        assert_eq!(order(&mut simulation, "spawn", &wreck), None);
        assert_eq!(simulation.ids().count(), 1 + 5);
    }
    let (sleeper, _) = rocks(&simulation)[&1];
    order(&mut simulation, "set", &format!("{{ entity = '{sleeper}', ore = 9 }}"));
    for _ in 0..2 {
        visit(&mut simulation, 2);
        assert!(rocks(&simulation).into_keys().eq([1, 2, 3, 4, 5, 10, 11, 12, 13]));
        visit(&mut simulation, 7);
    }
    order(&mut simulation, "teleport", "{ entity = 'scout', position = [1e24, 0, 0] }");
    steps(&mut simulation, 2);
    assert!(simulation.get::<Asleep>(sleeper).is_some());
}

#[test]
fn a_member_that_orbits_goes_with_its_centre_and_comes_back_on_its_orbit() {
    let scenario = format!(
        "world.tick = '1s'\n{}",
        ONE_AT_A_TIME.replace(
            "spawn = [",
            "spawn = [{ name = 'sun', position = [1e24, 50, 50] },
            { name = 'moon', sector_member = {}, orbit = { around = 'sun', semi_major_axis = 900, period = '4s' } },"
        )
    );
    let mut simulation = world(&scenario, game);
    steps(&mut simulation, 4);
    let first: Position = crate::get(&simulation, "moon");
    order(&mut simulation, "despawn", "{ entity = 'sun' }");
    visit(&mut simulation, 5);
    assert_eq!(simulation.ids().named("moon"), None);
    visit(&mut simulation, 0);
    steps(&mut simulation, 3);
    assert_eq!(crate::get::<Position>(&simulation, "moon"), first);
}

#[test]
fn threads_and_restores_in_the_middle_of_loads_change_nothing() {
    let scenario =
        "ticks = 1\nsectors = { size = 100, load_ticks = 3, spawn = [{ velocity = [0, 90, 0] }] }
        spawn = [{ name = 'scout', observer = {}, velocity = [70, 0, 40] }]";
    let hashes = [1, 3].map(|threads| {
        let mut simulation = start_with(Simulation::builder(game).threads(threads), scenario)
            .unwrap()
            .into_simulation();
        Vec::from_iter((0..14).map(|_| {
            if threads > 1 {
                let checkpoint = simulation.checkpoint().unwrap();
                simulation
                    .send_order(Order::new("despawn", "{ entity = 'scout' }".parse().unwrap()))
                    .unwrap();
                steps(&mut simulation, 2);
                simulation.restore(&checkpoint).unwrap();
            }
            simulation.step().and_then(|()| simulation.check_invariants()).unwrap();
            simulation.hash()
        }))
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn a_game_without_sectors_opens_a_save_in_which_they_were_idle() {
    let scenario = "spawn = [{ name = 'scout', position = [1, 2, 3] }]";
    let mut with_sectors = world(scenario, |_| {});
    let scenario =
        farwater::replay::Scenario::parse("test.toml", format!("ticks = 1\n{scenario}")).unwrap();
    let builder = Simulation::builder(farwater::standard);
    let mut without = scenario.start(builder).unwrap().into_simulation();
    without.load(&with_sectors.save().unwrap()).unwrap();
    assert_eq!(without.hash(), with_sectors.hash());
}

#[test]
fn settings_that_cannot_work_are_refused_with_their_key() {
    for (settings, key) in [
        ("size = 0", "sectors.size"),
        ("load_radius = 17", "sectors.load_radius"),
        ("load_radius = 2, unload_radius = 1", "sectors.unload_radius"),
        ("load_ticks = 0", "sectors.load_ticks"),
        ("max_loaded = 26", "sectors.max_loaded"),
        ("spawn = [{ count = 100001 }]", "sectors.spawn"),
        ("spawn = [{ name = 'rock' }]", "no `name`"),
        ("spawn = [{ observer = {} }]", "without end"),
        ("spawn = [{ radius = -1 }]", "radius"),
    ] {
        let error =
            try_world(&format!("sectors = {{ {settings} }}"), |_| {}).err().unwrap().to_string();
        assert!(error.contains(key), "{settings}: {error}");
    }
}
