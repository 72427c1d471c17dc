//! What an earlier version of a game stored, read by a later one.

use farwater::format::Value;
use farwater::prelude::*;
use farwater::replay::{Ending, Recorder, Replay, Scenario};
use farwater::sim::{Archive, Builder, Memory, Refused};
use serde::{Deserialize, Serialize};

use crate::{get, order, run, start_with};

macro_rules! state {
    ($($item:item)*) => {$(
        #[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        $item
    )*};
}

mod old {
    use super::*;

    state! {
        pub(super) struct Crate { pub(super) tons: u32 }
        pub(super) struct Hold { pub(super) crates: Vec<Crate>, pub(super) duty: Duty }
        pub(super) enum Duty { #[default] Idle, Haul { trips: u8 } }
        pub(super) struct Cargo { pub(super) tons: u32, pub(super) wet: bool }
        pub(super) struct Lamp;
        pub(super) struct Sell { pub(super) ship: Id, pub(super) tons: u32 }
    }

    pub(super) fn game(game: &mut Game) {
        game.add(farwater::standard).component::<Hold>("hold").component::<Cargo>("cargo");
        game.component::<Lamp>("lamp");
        game.command("sell", |In(sale): In<Sent<Sell>>, mut cargo: ById<&mut Cargo>| {
            cargo.get_mut(sale.ship)?.tons -= sale.tons;
            Ok(())
        });
    }
}

state! {
    struct Crate { tons: u32, label: String }
    struct Hold { crates: Vec<Crate>, duty: Duty }
    enum Duty { #[default] Idle, Haul { trips: u8, is_urgent: bool } }
    struct Cargo { #[serde(alias = "tons")] load: u32, wet: bool }
    #[require(Oil(9))]
    struct Lamp;
    struct Oil(u8);
    struct Sell { ship: Id, tons: u32, price: u32 }
}

/// It has gained fields, an alias and a requirement, and needs no migration.
fn game(game: &mut Game) {
    game.add(farwater::standard).component::<Hold>("hold").component::<Cargo>("cargo");
    game.component::<Lamp>("lamp").component::<Oil>("oil");
    game.command("sell", |In(sale): In<Sent<Sell>>, mut cargo: ById<&mut Cargo>| {
        cargo.get_mut(sale.ship)?.load -= sale.tons;
        Ok(())
    });
}

fn world(game: fn(&mut Game), scenario: &str) -> Simulation {
    start_with(Simulation::builder(game), &format!("ticks = 9\n{scenario}"))
        .unwrap()
        .into_simulation()
}

fn record(builder: Builder, scenario: &str) -> Vec<u8> {
    let scenario = Scenario::parse("a.toml", scenario).unwrap();
    let mut playback = scenario.start(builder).unwrap();
    let mut recorder =
        Recorder::new(Vec::new(), &scenario, playback.simulation_mut(), &Default::default())
            .unwrap();
    for _ in 0..playback.ticks() {
        playback.send_next().and_then(|()| recorder.step(playback.simulation_mut())).unwrap();
    }
    recorder.finish(playback.simulation(), &Ending::Finished).unwrap()
}

fn replay(builder: Builder, recording: &[u8]) -> Result<Simulation, farwater::Error> {
    let mut replay = Replay::open(recording)?;
    let mut simulation = replay.start(builder)?;
    while replay.step(&mut simulation)? {}
    Ok(simulation)
}

const LOADED: &str = "spawn = [
    { name = 'a', hold = { crates = [{ tons = 3 }], duty.Haul.trips = 2 }, cargo.tons = 8 },
    { name = 'b', hold = {} },
]";

#[test]
fn new_fields_in_lists_and_variants_and_an_alias_need_nothing() {
    let scenario =
        format!("ticks = 2\n{LOADED}\nat = [{{ tick = 1, sell = {{ ship = 'a', tons = 5 }} }}]");
    let mut loaded = world(game, "");
    loaded
        .load(
            &run(&mut start_with(Simulation::builder(old::game), &scenario).unwrap())
                .save()
                .unwrap(),
        )
        .unwrap();
    let replayed =
        replay(Simulation::builder(game), &record(Simulation::builder(old::game), &scenario));
    for simulation in [loaded, replayed.unwrap()] {
        let crates = vec![Crate { tons: 3, label: String::new() }];
        let duty = Duty::Haul { trips: 2, is_urgent: false };
        assert_eq!(get::<Hold>(&simulation, "a"), Hold { crates, duty });
        assert_eq!(get::<Hold>(&simulation, "b"), Hold::default());
        assert_eq!(get::<Cargo>(&simulation, "a").load, 3);
    }
}

#[test]
fn an_alias_works_in_a_scenario_and_in_a_command() {
    let mut simulation = world(game, "spawn = [{ name = 'a', cargo = { tons = 8, wet = true } }]");
    assert_eq!(order(&mut simulation, "set", "{ entity = 'a', cargo.tons = 2 }"), None);
    assert_eq!(get::<Cargo>(&simulation, "a"), Cargo { load: 2, wet: true });
}

#[test]
fn a_component_that_has_become_required_starts_as_its_requirement_says() {
    let save =
        world(old::game, "spawn = [{ name = 'a', lamp = true }, { name = 'b' }]").save().unwrap();
    // What the world had before the load must not show.
    for before in ["", "spawn = [{ oil = 1 }, { oil = 2, lamp = true }]"] {
        let mut loaded = world(game, before);
        loaded.load(&save).unwrap();
        assert_eq!([1, 2].map(|n| loaded.get::<Oil>(Id::nth(n))), [Some(&Oil(9)), None]);
    }
}

#[test]
fn a_required_component_that_a_system_has_removed_stays_away() {
    fn draining(game: &mut Game) {
        game.add(self::game).system(
            Phase::Logic,
            |lamps: Query<Entity, With<Oil>>, mut commands: Commands| {
                lamps.iter().for_each(|lamp| _ = commands.entity(lamp).remove::<Oil>());
            },
        );
    }
    let mut drained = world(draining, "spawn = [{ lamp = true }]");
    let mut loaded = world(draining, "");
    drained.step().unwrap();
    loaded.load(&drained.save().unwrap()).unwrap();
    assert_eq!((loaded.hash(), loaded.get::<Oil>(Id::nth(1))), (drained.hash(), None));
}

state! {
    struct Freight { kilos: u64, wet: bool }
}

/// `cargo` has another name and unit, and the rest has gone.
fn migrated(game: &mut Game) {
    game.add(farwater::standard).component::<Freight>("freight").renamed("cargo", "freight");
    game.version::<Freight>(2, |_, old| {
        let tons: u64 = old.get("tons").unwrap_or(&Value::Null).decode()?;
        let wet = old.get("wet").cloned().unwrap_or(Value::Bool(false));
        Ok(Value::table([("kilos", Value::from(tons * 1000)), ("wet", wet)]))
    });
    game.removed("hold").removed("lamp").removed("sell");
}

#[test]
fn a_component_that_is_gone_is_refused_with_the_line_that_mends_it() {
    let save = world(old::game, LOADED).save().unwrap();
    let error = world(farwater::standard, "").load(&save).unwrap_err().to_string();
    assert!(error.contains("\"cargo\"") && error.contains("`removed` or `renamed`"), "{error}");
    let mut loaded = world(migrated, "");
    loaded.load(&save).unwrap();
    assert_eq!((get::<Freight>(&loaded, "a").kilos, loaded.ids().count()), (8000, 2));
}

#[test]
fn entities_that_are_put_away_are_migrated_when_they_come_back() {
    let mut left = world(old::game, "players.player = { cargo.tons = 4, lamp = true }");
    order(&mut left, "join", "{ player = 'ada' }");
    assert_eq!(order(&mut left, "leave", "{ player = '@ada' }"), None);
    let mut loaded = world(migrated, "");
    loaded.load(&left.save().unwrap()).unwrap();
    assert_eq!(order(&mut loaded, "join", "{ player = 'ada' }"), None);
    assert_eq!(get::<Freight>(&loaded, "@ada").kilos, 4000);
}

#[test]
fn a_recorded_change_to_one_field_leaves_the_others_alone() {
    let scenario = "ticks = 5
        spawn = [{ name = 'a', cargo = { tons = 8, wet = true } }, { name = 'b', cargo = { tons = 7, wet = true } }, { name = 'c', cargo = {} }]
        at = [
            { tick = 1, set = { entity = 'a', cargo.tons = 0 } },
            { tick = 2, set = { entity = 'b', cargo.wet = false, lamp = true } },
            { tick = 3, remove = { entity = 'c', component = 'cargo' } },
            { tick = 4, set = { entity = 'c', lamp = true } },
            { tick = 5, remove = { entity = 'c', component = 'lamp' } },
        ]";
    let recording = record(Simulation::builder(old::game), scenario);
    let replayed = replay(Simulation::builder(migrated), &recording).unwrap();
    assert_eq!(get::<Freight>(&replayed, "a"), Freight { kilos: 0, wet: true });
    assert_eq!(get::<Freight>(&replayed, "b"), Freight { kilos: 7000, wet: false });
    assert_eq!(
        (replayed.get::<Freight>(Id::nth(3)), replayed.events::<Refused>()),
        (None, &[][..])
    );
}

#[test]
fn a_migrated_component_that_goes_otherwise_is_caught_at_the_next_keyframe() {
    let recording =
        record(Simulation::builder(old::game), "ticks = 20\nspawn = [{ cargo.tons = 1 }]");
    let leaking = Simulation::builder(|game| {
        game.add(migrated).system(Phase::Logic, |mut all: Query<&mut Freight>| {
            all.iter_mut().for_each(|mut freight| freight.kilos -= 1);
        });
    });
    let error = replay(leaking, &recording).err().unwrap().to_string();
    assert_eq!(error, "tick 16: the state differs from the recording in `freight`");
}

#[test]
fn a_command_that_was_malformed_is_refused_again() {
    let scenario = Scenario::parse("a.toml", format!("ticks = 1\n{LOADED}")).unwrap();
    let mut simulation = scenario.start(Simulation::builder(old::game)).unwrap().into_simulation();
    let mut recorder =
        Recorder::new(Vec::new(), &scenario, &mut simulation, &Default::default()).unwrap();
    simulation
        .send_order(farwater::sim::Order::new("teleport", "{ entity = 'a' }".parse().unwrap()))
        .unwrap();
    recorder.step(&mut simulation).unwrap();
    let recording = recorder.finish(&simulation, &Ending::Finished).unwrap();
    let replayed = replay(Simulation::builder(migrated), &recording).unwrap();
    assert_eq!(replayed.events::<Refused>()[0].reason, "`position` is missing");
}

#[test]
fn an_error_in_a_recording_does_not_name_the_file_on_disk_as_its_place() {
    let recording = record(Simulation::builder(old::game), "ticks = 1\nspawn = [{ lamp = true }]");
    let error = replay(Simulation::builder(farwater::standard), &recording).err().unwrap();
    assert_eq!(error.file(), None);
    assert!(
        error.message().starts_with("this game cannot read the recorded copy of a.toml:2:"),
        "{error}"
    );
}

#[test]
fn a_data_file_that_has_moved_is_read_from_where_it_was_recorded() {
    #[derive(Resource, Serialize, Deserialize)]
    struct Rules {
        toll: u8,
    }
    let at =
        |path: &'static str| Simulation::builder(move |game| _ = game.data::<Rules>("rules", path));
    let recording =
        record(at("old.toml").content(Memory::default().with("old.toml", "toll = 3")), "ticks = 1");
    assert_eq!(replay(at("new.toml"), &recording).unwrap().world().resource::<Rules>().toll, 3);
}

/// The previous release wrote it, with `cargo` at version 1, and listed no versions in it.
#[test]
fn a_recording_of_version_1_is_migrated_with_or_without_its_keyframes() {
    let recording = include_bytes!("../golden/cargo-1.rec");
    let mut seeking = Replay::open(std::io::Cursor::new(recording)).unwrap();
    let mut sought = seeking.seek(Simulation::builder(migrated), 0).unwrap();
    while seeking.step(&mut sought).unwrap() {}
    for replayed in [replay(Simulation::builder(migrated), recording).unwrap(), sought] {
        assert_eq!(get::<Freight>(&replayed, "a"), Freight { kilos: 2000, wet: true });
    }
}

#[test]
fn a_value_in_the_archive_gets_new_fields_and_its_own_migration() {
    let put = |mut archive: Archive| -> Result {
        archive.put("crates", &vec![old::Crate { tons: 3 }])?;
        Ok(archive.put("cargo", &old::Cargo { tons: 2, wet: true })?)
    };
    let save = Simulation::builder(|game| _ = game.on_start(put)).build().unwrap().save().unwrap();
    let read = |mut archive: Archive| -> Result {
        assert_eq!(archive.get("crates")?, Some(vec![Crate { tons: 3, label: String::new() }]));
        let freight: Freight = archive.get("cargo")?.unwrap();
        assert_eq!(freight, Freight { kilos: 2000, wet: true });
        Ok(archive.put("cargo", &freight)?)
    };
    let builder = Simulation::builder(|game| {
        game.system(Phase::Logic, read).archive_version::<Freight>(2, |_, old| {
            old.renamed("tons", "kilos")
                .converted("kilos", |tons| Ok((tons.decode::<u64>()? * 1000).into()))
        });
    });
    let mut later = builder.build().unwrap();
    later.load(&save).unwrap();
    // The second tick reads what the first has written, which must not be migrated again.
    later.step().and_then(|()| later.step()).unwrap();
}

#[test]
fn an_alias_inside_a_list_is_no_difference_in_a_replay() {
    state! {
        struct Crate { #[serde(alias = "tons")] load: u32 }
        struct Hold { crates: Vec<Crate>, duty: old::Duty, is_sealed: bool }
    }
    let scenario = "ticks = 20\nspawn = [{ name = 'a', hold.crates = [{ tons = 3 }] }]";
    let recording = record(Simulation::builder(old::game), scenario);
    let builder = Simulation::builder(|game| {
        game.add(farwater::standard).component::<Hold>("hold");
    });
    assert_eq!(get::<Hold>(&replay(builder, &recording).unwrap(), "a").crates, [Crate { load: 3 }]);
}

#[test]
fn a_new_version_of_a_type_in_the_archive_is_no_difference_in_a_replay() {
    fn game(game: &mut Game) {
        game.system(Phase::Logic, |mut archive: Archive| -> Result {
            Ok(archive.put("oil", &Oil(1))?)
        });
    }
    let recording = record(Simulation::builder(game), "ticks = 20");
    let builder = Simulation::builder(|later| {
        later.add(game).archive_version::<Oil>(2, |_, old| Ok(old));
    });
    assert_eq!(replay(builder, &recording).unwrap().tick(), 20);
}
