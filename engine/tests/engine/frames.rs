use farwater::glam::{DQuat, DVec3};
use farwater::prelude::*;
use farwater::space::{Family, Parent, Poses, Transforms};
use farwater::stream::{ChunkCoord, Chunks, LoadState};
use proptest::prelude::*;

use crate::{get, order, run, start, start_with};

const SYSTEM: &str = "ticks = 5\nworld.tick = '10s'\nspawn = [
    { name = 'walker', parent = 'table', position = [3, 4, 5], velocity = [0.5, 0, 0], spin.period = '7s' },
    { name = 'planet', position = [1e24, 0, 0], velocity = [30000, 0, 0], frame = {}, rotation = { axis = [1, 0, 0], degrees = 23 }, spin = { axis = [0.1, 0.3, 1], period = '1000s' } },
    { name = 'table', parent = 'planet', position = [6371000, 0, 0], frame = {}, spin = { axis = [1, 0, 0], period = '90s' } },
    { name = 'crate', parent = 'table', position = [1, 1, 1] },
    { name = 'moon', position = [1e24, 4e8, 0], frame = {}, spin.period = '333s' },
]";

fn root(simulation: &Simulation, name: &str) -> farwater::space::Pose {
    simulation.world().pose_in(simulation.find(name).unwrap(), None).unwrap()
}

fn turn(axis: [f64; 3], turns: f64) -> DQuat {
    DQuat::from_axis_angle(DVec3::from(axis).normalize(), turns * std::f64::consts::TAU)
}

#[test]
fn a_root_position_is_what_floating_point_gives_near_zero() {
    let mut world = start(SYSTEM);
    let simulation = run(&mut world);
    let planet = turn([0.1, 0.3, 1.0], 50.0 / 1000.0) * turn([1.0, 0.0, 0.0], 23.0 / 360.0);
    let on_planet =
        DVec3::X * 6_371_000.0 + turn([1.0, 0.0, 0.0], 50.0 / 90.0) * DVec3::new(28.0, 4.0, 5.0);
    let found = (root(simulation, "walker").position - get::<Position>(simulation, "planet"))
        .to_vector()
        .unwrap();
    let found = DVec3::new(found.x.to_f64(), found.y.to_f64(), found.z.to_f64());
    assert!(found.distance(planet * on_planet) < 1e-7, "{found}");
}

#[test]
fn two_on_one_frame_are_exact_to_each_other_and_in_its_f32_frame() {
    let mut world = start(&SYSTEM.replace(
        "name = 'crate',",
        "name = 'crate', origin = { frame = 'table', threshold = 9 },",
    ));
    let mut transforms = Transforms::default();
    for tick in 1..=5 {
        world.step().unwrap();
        let simulation = world.simulation();
        let [walker, from] = ["walker", "crate"].map(|name| simulation.find(name).unwrap());
        let offset = simulation.world().pose_in(walker, Some(from)).unwrap().position;
        assert_eq!(offset, Position::new(2 + 5 * tick, 3, 4));

        let origin = get::<Origin>(simulation, "crate");
        transforms.update(simulation.world(), origin.local_frame());
        let (_, drawn) = transforms.iter().find(|(id, _)| *id == walker).unwrap();
        assert_eq!(
            (origin.rebases, drawn.translation.to_array()),
            (0, [3.0 + 5.0 * tick as f32, 4.0, 5.0])
        );
    }
}

#[test]
fn an_observer_in_a_frame_streams_the_ground_underfoot() {
    let scenario = SYSTEM.replace("name = 'crate',", "name = 'crate', observer.frame = 'table',");
    let mut world = start(&format!("{scenario}\nchunks.load_radius = 0"));
    let chunks = run(&mut world).world().resource::<Chunks>();
    assert_eq!(chunks.iter().collect::<Vec<_>>(), [(ChunkCoord::new(0, 0), LoadState::Active)]);
}

#[test]
fn keep_motion_carries_on_where_the_old_frame_would_have_gone() {
    let mut stays = start(SYSTEM);
    let mut leaves = start(SYSTEM);
    stays.step().unwrap();
    let reparent = "{ entity = 'walker', parent = 'moon', keep_motion = true }";
    assert_eq!(order(leaves.simulation_mut(), "reparent", reparent), None);
    let [stayed, left] = [&stays, &leaves].map(|world| root(world.simulation(), "walker").position);
    assert!(stayed.distance(left).to_f64() < 1e-8);
}

#[test]
fn what_would_not_be_a_tree_is_refused_by_name() {
    for (name, value, expected) in [
        ("reparent", "{ entity = 'planet', parent = 'table' }", "planet cannot be in table"),
        ("reparent", "{ entity = 'moon', parent = 'moon' }", "moon cannot be in moon"),
        ("reparent", "{ entity = 'moon', parent = 'crate' }", "crate is not a frame"),
        ("spawn", "{ parent = 'crate' }", "crate is not a frame"),
        ("set", "{ entity = 'moon', parent = 'planet' }", "`reparent`"),
        ("remove", "{ entity = 'table', component = 'frame' }", "carries"),
    ] {
        let reason = order(start(SYSTEM).simulation_mut(), name, value).unwrap_or_default();
        assert!(reason.contains(expected), "{value}: {reason}");
    }
    let chain = |length: usize| {
        let links = (1..=length).map(|n| format!("{{ frame = {{}}, parent = '#{n}' }},"));
        format!("{{ frame = {{}} }}, {}", links.collect::<String>())
    };
    let load = |spawns: &str| {
        start_with(
            Simulation::builder(farwater::standard),
            &format!("ticks = 1\nspawn = [{spawns}]"),
        )
    };
    assert!(load(&chain(Family::MAX_DEPTH)).is_ok());
    for (spawns, expected) in [
        (&*chain(Family::MAX_DEPTH + 1), "at most 64 deep"),
        (
            "{ name = 'a', frame = {}, parent = 'b' }, { name = 'b', frame = {}, parent = 'a' }",
            "a cannot be in b",
        ),
        ("{ spin.axis = [0, 0, 0] }", "must not be zero"),
    ] {
        let error = load(spawns).err().unwrap();
        assert!(error.line() == Some(2) && error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_system_that_makes_a_cycle_fails_the_tick() {
    let knot = |mut commands: Commands, ids: Res<Ids>| {
        commands.entity(ids.entity(Id::nth(2)).unwrap()).insert(Parent(Id::nth(3)));
    };
    let builder =
        Simulation::builder(|game| _ = game.add(farwater::standard).system(Phase::Logic, knot));
    let error = start_with(builder, SYSTEM).unwrap().step().unwrap_err().to_string();
    assert!(error.contains("is in a cycle of frames"), "{error}");
}

const NAMES: [&str; 5] = ["planet", "table", "moon", "walker", "crate"];

proptest! {
    #[test]
    fn reparenting_and_despawning_frames_move_nobody_and_can_be_undone(
        edits in prop::collection::vec((0..5_usize, 0..5_usize), 1..12),
    ) {
        // Nothing moves or spins, so any change of pose would come from the edits.
        let still = SYSTEM.replace("velocity = [0.5, 0, 0],", "").replace("velocity = [30000, 0, 0],", "");
        let still = ["'7s'", "'1000s'", "'90s'", "'333s'"].iter().fold(still, |text, period| {
            text.replace(&format!("period = {period}"), "angle = 71")
        });
        let mut world = start(&still);
        let simulation = world.simulation_mut();
        let before = NAMES.map(|name| root(simulation, name));
        let hash = simulation.hash();
        let checkpoint = simulation.checkpoint().unwrap();
        for (who, to) in edits {
            match (NAMES[who], to) {
                (who, 0..3) => order(simulation, "reparent", &format!("{{ entity = '{who}', parent = '{}' }}", NAMES[to])),
                (who, 3) => order(simulation, "reparent", &format!("{{ entity = '{who}' }}")),
                (who, _) => order(simulation, "despawn", &format!("{{ entity = '{who}' }}")),
            };
            for (name, was) in NAMES.iter().zip(before).filter(|(name, _)| simulation.find(name).is_some()) {
                let now = root(simulation, name);
                prop_assert!(now.position.distance(was.position).to_f64() < 1e-7, "{}", name);
                prop_assert!(now.rotation.to_quat().dot(was.rotation.to_quat()).abs() > 0.999_999);
            }
        }
        let mut fresh = start(&still);
        let later = simulation.hash();
        fresh.simulation_mut().load(&simulation.save().unwrap()).unwrap();
        prop_assert_eq!(fresh.simulation_mut().hash(), later);
        simulation.restore(&checkpoint).unwrap();
        prop_assert_eq!(simulation.hash(), hash);
        let children: Vec<Id> = simulation.world().resource::<Family>().children(Id::nth(3)).collect();
        prop_assert_eq!(children, [Id::nth(1), Id::nth(4)]);
    }
}

#[test]
fn a_stationary_frame_neither_moves_nor_spins_under_one_who_keeps_motion() {
    let mut playback = start(
        "ticks = 10\nworld.tick = '1s'\n\
         spawn = [{ name = 'dock', frame = {}, stationary = true, velocity = [7, 0], spin.period = '9s' },\n\
                  { name = 'walker', velocity = [1, 0] }]\n\
         at = [{ tick = 3, reparent = { entity = 'walker', parent = 'dock', keep_motion = true } }]",
    );
    let simulation = run(&mut playback);
    assert_eq!(
        simulation.world().pose_in(Id::nth(2), None).unwrap().position,
        Position::new(10, 0, 0)
    );
    let refusal = order(simulation, "reparent", "{ entity = 'dock', keep_motion = true }");
    assert!(refusal.unwrap().contains("stationary"));
}

#[test]
fn a_vessel_faces_the_way_that_it_sails_after_its_frame_has_gone() {
    let mut playback = start(
        "ticks = 4\nspawn = [{ name = 'sea', frame = {}, rotation = { axis = [0, 0, 1], degrees = 90 } },\n\
                  { name = 'boat', parent = 'sea', vessel = {} }, { name = 'twin', vessel.angle = 1536 }]\n\
         at = [{ tick = 2, despawn = { entity = 'sea' } }]",
    );
    let simulation = run(&mut playback);
    assert_eq!(get::<Rotation>(simulation, "boat"), get(simulation, "twin"));
    assert_eq!(get::<Vessel>(simulation, "boat").angle(), Heading::EAST);
}

#[test]
fn an_origin_names_the_frame_that_it_is_measured_in() {
    let mut playback = start(
        "ticks = 2\nspawn = [{ name = 'cave', independent = true }, { name = 'raft', frame = {} },\n\
                  { name = 'bat', parent = 'cave', origin = {} }, { name = 'gull', origin.frame = 'raft' }]\n\
         at = [{ tick = 2, despawn = { entity = 'raft' } }]",
    );
    let simulation = run(&mut playback);
    assert_eq!(
        ["bat", "gull"].map(|name| get::<Origin>(simulation, name).frame),
        [Some(Id::nth(1)), None]
    );
}

#[test]
fn a_system_that_takes_the_frame_from_under_others_fails_the_tick() {
    fn unframe(
        all: Query<Entity, With<farwater::space::Frame>>,
        clock: Res<Clock>,
        mut commands: Commands,
    ) {
        for entity in all.iter().filter(|_| clock.tick() == 2) {
            commands.entity(entity).remove::<farwater::space::Frame>();
        }
    }
    let builder =
        Simulation::builder(|game| _ = game.add(farwater::standard).system(Phase::Logic, unframe));
    let scenario = "ticks = 2\nspawn = [{ name = 'raft', frame = {} }, { parent = 'raft' }]";
    let mut playback = start_with(builder, scenario).unwrap();
    playback.step().unwrap();
    let error = playback.step().unwrap_err().to_string();
    assert!(error.contains("raft lost its `frame`"), "{error}");
}

/// The vessel's move in a cycle is known from a twin world in which the crate stays aboard.
#[test]
fn keep_motion_has_a_vessels_turn_and_its_change_of_speed() {
    let deck = "deck = { from = [0, 0], zones = [1, 1] }";
    for (orders, tick, ticks_per_cycle) in [
        ("heading = 1000, turn_rate = 8", "600ms", 1),
        ("heading = 1500, ordered_speed = 4, acceleration = 0.5", "600ms", 1),
        ("heading = 16, turn_rate = 8, ordered_speed = 1", "600ms", 1),
        ("heading = 1000, turn_rate = 8, ordered_speed = 1", "200ms", 3),
    ] {
        let scenario = format!(
            "ticks = {}\nworld.tick = '{tick}'\nspawn = [{{ name = 'barge', vessel = {{ {orders}, {deck} }} }},\n\
             {{ name = 'crate', parent = 'barge', position = [8, 4] }}]",
            2 * ticks_per_cycle
        );
        let mut stays = start(&scenario);
        let mut leaves = start(&scenario);
        run(&mut stays);
        let reparent = "{ entity = 'crate', keep_motion = true }";
        assert_eq!(order(run(&mut leaves), "reparent", reparent), None);
        (0..ticks_per_cycle).for_each(|_| stays.step().unwrap());
        (1..ticks_per_cycle).for_each(|_| leaves.step().unwrap());
        let [stayed, left] =
            [&stays, &leaves].map(|world| root(world.simulation(), "crate").position);
        // Over several ticks a straight line leaves the arc, by under r θ² / 2.
        let tolerance = if ticks_per_cycle == 1 { 1e-8 } else { 0.0012 };
        assert!(stayed.distance(left).to_f64() < tolerance, "{orders}: {stayed:?}, {left:?}");
    }
}
