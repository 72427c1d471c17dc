//! The hash, checkpoints and saves.

use farwater::prelude::*;
use farwater::replay::Playback;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{order, run, start, start_with};

pub(crate) const BUSY: &str = r#"
    ticks = 30
    chunks = { size = 8, tile = 2, load_radius = 1, load_ticks = 3, max_concurrent_loads = 4 }
    spawn = [
        { name = "e0", vessel = { speed = 4 }, observer = {}, origin.threshold = 9 },
        { name = "e1", velocity = [7, 1], observer = {} },
        { count = 70, scatter = { radius = 100, speed = 3 } },
    ]"#;

pub(crate) fn command() -> impl Strategy<Value = (&'static str, String)> {
    (0..8, 0..4, 0..4, -40..40_i32).prop_map(|(kind, who, other, n)| match kind {
        0 => ("spawn", format!("{{ name = 'e{who}', velocity = [{n}, 2], origin = {{}} }}")),
        1 => ("despawn", format!("{{ entity = 'e{who}' }}")),
        2 => ("despawn", format!("{{ entity = '#{}' }}", n + 41)),
        3 => ("teleport", format!("{{ entity = 'e{who}', position = [{n}, {n}] }}")),
        4 => ("set", format!("{{ entity = 'e{who}', velocity = [1, {n}], observer = {{}} }}")),
        5 => ("set", format!("{{ entity = 'e{who}', name = 'e{other}' }}")),
        6 => ("remove", format!("{{ entity = 'e{who}', component = 'velocity' }}")),
        _ => ("steer", format!("{{ vessel = 'e{who}', heading = {} }}", (n + 40) * 25)),
    })
}

fn play(world: &mut Playback, commands: &[(&str, String)]) -> Vec<farwater::sim::StateHash> {
    let simulation = world.simulation_mut();
    let step = |(name, value): &(&str, String)| {
        order(simulation, name, value);
        simulation.hash()
    };
    commands.iter().map(step).collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn the_running_hash_is_that_of_a_fresh_world_with_the_same_state(
        commands in prop::collection::vec(command(), 1..25),
    ) {
        let mut running = start(BUSY);
        let mut fresh = start(BUSY);
        let hashes = play(&mut running, &commands);
        fresh.simulation_mut().load(&running.simulation().save().unwrap()).unwrap();
        prop_assert_eq!(hashes.last(), Some(&fresh.simulation_mut().hash()));
        prop_assert_eq!(fresh.simulation().save(), running.simulation().save());
    }

    #[test]
    fn the_future_is_the_same_after_a_restore_or_a_load(
        past in prop::collection::vec(command(), 0..12),
        future in prop::collection::vec(command(), 1..12),
    ) {
        let mut world = start(BUSY);
        let mut other = start(BUSY);
        play(&mut world, &past);
        let checkpoint = world.simulation().checkpoint().unwrap();
        let save = world.simulation().save().unwrap();
        let expected = play(&mut world, &future);

        world.simulation_mut().restore(&checkpoint).unwrap();
        prop_assert_eq!(&play(&mut world, &future), &expected);
        play(&mut other, &future);
        other.simulation_mut().load(&save).unwrap();
        prop_assert_eq!(&play(&mut other, &future), &expected);
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    let scenario = "ticks = 4\nchunks.load_radius = 6\n\
        spawn = [{ count = 40000, scatter = { radius = 900, speed = 9 } }, { observer = {} }]";
    let [one, three] = [1, 3].map(|threads| {
        let builder = Simulation::builder(farwater::standard).threads(threads);
        run(&mut start_with(builder, scenario).unwrap()).hash()
    });
    assert_eq!(one, three);
}

#[test]
fn worlds_that_differ_by_a_little_have_different_hashes() {
    let spawns = [
        "{}, {}",
        "{}",
        "{ position = [0.0000000003, 0] }, {}",
        "{ position = [0, 0.0000000003] }, {}",
        "{}, { position = [0.0000000003, 0] }",
        "{ position = [4294967296, 0] }, {}",
        "{ position = [-4294967296, 0] }, {}",
        "{ velocity = [0, 0] }, {}",
        "{ name = 'a' }, { name = 'b' }",
        "{ name = 'b' }, { name = 'a' }",
    ];
    let hash = |spawn| start(&format!("ticks = 1\nspawn = [{spawn}]")).simulation_mut().hash();
    assert_eq!(std::collections::HashSet::from(spawns.map(hash)).len(), spawns.len());
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Hold {
    fish: u32,
}

#[derive(Component, Clone, Serialize, Deserialize)]
struct LargerHold {
    salt: u32,
    fish: u32,
}

impl Default for LargerHold {
    fn default() -> Self {
        Self { salt: 7, fish: 0 }
    }
}

#[test]
fn new_features_and_fields_leave_old_hashes_and_saves_alone() {
    let scenario = "ticks = 1\nspawn = [{ hold.fish = 3 }]";
    let old = Simulation::builder(|game| {
        game.add(farwater::space::feature).component::<Hold>("hold");
    });
    let new = Simulation::builder(|game| {
        game.add(farwater::standard).component::<LargerHold>("hold");
    });
    let mut old = start_with(old, scenario).unwrap();
    let mut new = start_with(new, scenario).unwrap();
    let old = old.simulation_mut();
    let new = new.simulation_mut();
    assert_eq!(old.hash(), new.hash());
    new.load(&old.save().unwrap()).unwrap();
    assert_eq!(new.get::<LargerHold>(Id::nth(1)).map(|hold| (hold.salt, hold.fish)), Some((7, 3)));
}

#[test]
fn a_damaged_save_is_refused_and_changes_nothing() {
    let mut world = start("ticks = 2\nspawn = [{ name = 'a', velocity = [1, 2] }]");
    let save = world.simulation().save().unwrap();
    let simulation = run(&mut world);
    let hash = simulation.hash();
    for index in 0..save.len() {
        let mut flipped = save.clone();
        flipped[index] ^= 0x10;
        assert!(simulation.load(&flipped).is_err() && simulation.load(&save[..index]).is_err());
    }
    assert_eq!(simulation.hash(), hash);
}

#[test]
fn a_save_of_another_seed_is_refused() {
    let save = start("ticks = 1\nworld.seed = 1").simulation().save().unwrap();
    let error = start("ticks = 1").simulation_mut().load(&save).unwrap_err();
    assert!(error.to_string().contains("another seed"), "{error}");
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Flag;

#[test]
fn a_new_component_and_a_new_field_leave_old_recordings_valid() {
    use farwater::replay::{Ending, Recorder, Replay, Scenario};

    let old = Simulation::builder(|game| {
        game.add(farwater::standard).component::<Hold>("hold");
        game.system(Phase::Logic, |mut holds: Query<&mut Hold>| {
            holds.iter_mut().for_each(|mut hold| hold.fish += 1)
        });
    });
    let new = |salting: u32| {
        Simulation::builder(move |game| {
            game.add(farwater::standard).component::<Flag>("flag").component::<LargerHold>("hold");
            game.system(Phase::Logic, move |mut holds: Query<&mut LargerHold>| {
                holds.iter_mut().for_each(|mut hold| {
                    *hold = LargerHold { salt: hold.salt + salting, fish: hold.fish + 1 }
                });
            });
        })
    };
    let scenario = Scenario::parse("a.toml", "ticks = 5\nspawn = [{ hold.fish = 3 }]").unwrap();
    let mut simulation = scenario.start(old).unwrap().into_simulation();
    let mut recorder =
        Recorder::new(Vec::new(), &scenario, &mut simulation, &Default::default()).unwrap();
    (0..5).for_each(|_| recorder.step(&mut simulation).unwrap());
    let recording = recorder.finish(&simulation, &Ending::Finished).unwrap();
    // They stay valid until the new field leaves its default.
    for (salting, expected) in
        [(0, Ok(5)), (1, Err("tick 1: the state differs from the recording in `hold`".to_owned()))]
    {
        let mut replay = Replay::open(&recording[..]).unwrap();
        let mut simulation = replay.start(new(salting)).unwrap();
        let steps = (0..5).try_for_each(|_| replay.step(&mut simulation).map(drop));
        assert_eq!(steps.map(|()| simulation.tick()).map_err(|error| error.to_string()), expected);
    }
}
