//! The solver's memory is state, and the scene is only a cache.

use farwater_core::glam::DVec3;
use farwater_core::math::{Fixed, Position, Rng};
use farwater_core::sim::{Despawn, Simulation};
use farwater_core::space::Teleport;
use farwater_physics::{Parted, Push, Touched};

use crate::{FLOOR, islands, position, run, start, tower, try_start_with};

/// Bodies of each shape that fall in a heap, with a chain, a sensor, a character and a paddle.
fn heap() -> String {
    let mut scenario = format!("{FLOOR}{}{}", tower("a", -6.0, 9, "{}"), tower("b", 20.0, 2, "{}"));
    for shape in ["ball = 0.3", "cuboid = [1, 0.5, 0.4]", "capsule = { radius = 0.2, height = 1 }"]
    {
        scenario += &format!(
            "[[spawn]]\ncount = 24\nposition = [0, 0, 6]\nscatter = {{ radius = 4, speed = 2 }}\nbody = {{}}\ncollider.shape.{shape}\n"
        );
    }
    scenario
        + "[[spawn]]\nname = 'link'\nposition = [10, 0, 3]\nbody = {}\ncollider = {}\njoints = [{ to = 'b-1', kind.rope = 11 }]
        [[spawn]]\ncollider = { shape.ball = 3, sensor = true }
        [[spawn]]\nposition = [-3, 8, 1]\ncharacter.walk = [0, -2, 0]
        [[spawn]]\nposition = [4, 0, 0.5]\nspin.period = '4s'\nbody.kind = 'kinematic'\ncollider.shape.cuboid = [5, 0.3, 1]"
}

fn meddle(simulation: &mut Simulation) {
    let mut rng = Rng::from_key(simulation.tick().into());
    let id = *rng.pick(&simulation.ids().all()[1..]).unwrap();
    match rng.below(60) {
        0 => simulation.send(&Despawn::new(id)),
        1 => simulation.send(&Teleport::new(id, Position::new(30, rng.range(0..=9), 1))),
        2 | 3 => simulation.send(&Push::new(id, rng.in_ball(Fixed::from_int(100)))),
        _ => Ok(()),
    }
    .unwrap();
    simulation.step().unwrap();
}

#[test]
fn a_run_is_the_same_after_any_restore_or_load_and_on_any_threads() {
    let heap = heap();
    let mut straight = start(&heap);
    let mut restored =
        try_start_with(Simulation::builder(farwater_physics::feature).threads(3), &heap).unwrap();
    let mut sleepers = 0;
    for tick in 0..500 {
        if tick % 23 == 0 {
            let save = restored.save().unwrap();
            assert_eq!(save, straight.save().unwrap(), "before tick {tick}");
            restored =
                try_start_with(Simulation::builder(farwater_physics::feature).threads(3), &heap)
                    .unwrap();
            restored.load(&save).unwrap();
        } else if tick % 3 == 0 {
            let checkpoint = restored.checkpoint().unwrap();
            (0..tick % 4).for_each(|_| meddle(&mut restored));
            restored.restore(&checkpoint).unwrap();
        }
        meddle(&mut straight);
        meddle(&mut restored);
        assert_eq!(straight.hash(), restored.hash(), "on tick {tick}");
        assert_eq!(straight.events::<Touched>(), restored.events::<Touched>());
        assert_eq!(straight.events::<Parted>(), restored.events::<Parted>());
        sleepers += islands(&straight)[1];
    }
    assert!(sleepers > 100);
}

#[test]
fn touched_and_parted_take_turns_for_each_pair_and_are_in_order() {
    let mut simulation = start(&heap());
    let mut touching = std::collections::BTreeSet::new();
    for _ in 0..300 {
        meddle(&mut simulation);
        let touched = Vec::from_iter(simulation.events::<Touched>().iter().map(|it| (it.a, it.b)));
        let parted = Vec::from_iter(simulation.events::<Parted>().iter().map(|it| (it.a, it.b)));
        assert!(touched.is_sorted() && parted.is_sorted());
        assert!(touched.into_iter().all(|pair| pair.0 < pair.1 && touching.insert(pair)));
        assert!(parted.iter().all(|pair| touching.remove(pair)));
    }
    assert!(touching.len() > 50);
    simulation.ids().all().into_iter().for_each(|id| simulation.send(&Despawn::new(id)).unwrap());
    simulation.step().unwrap();
    assert_eq!(simulation.events::<Parted>().len(), touching.len());
}

/// A save with some of its text replaced by other text of the same length, and its checksum mended.
fn rewritten(save: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let mut body = save[..save.len() - 4].to_vec();
    let places = Vec::from_iter((0..body.len()).filter(|at| body[*at..].starts_with(from)));
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| body[at..at + to.len()].copy_from_slice(to));
    let checksum = crc32fast::hash(&body).to_le_bytes();
    [body, checksum.to_vec()].concat()
}

#[test]
fn a_save_from_another_version_of_the_solver_opens_with_every_body_and_its_towers_stand() {
    let towers = format!(
        "{FLOOR}{}{}",
        tower("awake", 0.0, 10, "{ can_sleep = false }"),
        tower("asleep", 9.0, 3, "{}")
    );
    let mut simulation = start(&towers);
    run(&mut simulation, 200);
    assert_eq!(islands(&simulation), [1, 1]);
    let mut loaded = start(&towers);
    loaded
        .load(&rewritten(&simulation.save().unwrap(), b"rapier3d 0.36.1", b"rapier3d 0.35.0"))
        .unwrap();
    assert_eq!(loaded.hash(), simulation.hash());
    for _ in 0..300 {
        run(&mut loaded, 1);
        assert!(loaded.events::<Touched>().is_empty() && loaded.events::<Parted>().is_empty());
    }
    assert_eq!(islands(&loaded), [1, 1]);
    assert!(position(&loaded, "awake-9").distance(DVec3::Z * 9.5) < 0.1);
}

#[test]
fn the_feature_changes_no_hash_of_a_world_without_bodies() {
    let scenario = "spawn = [{ count = 9, scatter = { radius = 5, speed = 3 }, angular_velocity = [1, 2, 3] }]";
    let without = Simulation::builder(farwater_core::space::angular_velocity::feature);
    let [mut with, mut without] = [start(scenario), try_start_with(without, scenario).unwrap()];
    run(&mut with, 10);
    run(&mut without, 10);
    assert_eq!(with.hash(), without.hash());
    without.load(&with.save().unwrap()).unwrap();
}
