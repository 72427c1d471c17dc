//! Merging, splitting, sleeping and waking.

use farwater_core::glam::DVec3;
use farwater_core::math::{Position, Rotation, Vector, Velocity};
use farwater_core::space::angular_velocity::AngularVelocity;
use farwater_physics::{Parted, Touched};

use crate::{FLOOR, floats, get, give, islands, position, run, start, tower, velocity};

const AWAKE: &str = "{ can_sleep = false }";

#[test]
fn a_body_that_passes_within_reach_changes_no_bit_of_a_tower_and_keeps_its_exact_path() {
    let alone = format!("{FLOOR}{}", tower("box", 0.0, 10, AWAKE));
    for speed in [3, 300, 30_000] {
        let passer = format!(
            "[[spawn]]\nname = 'ball'\nposition = [-{speed}, 1.05, 5]\nvelocity = [{speed}, 0, 0]\nbody.mass = 100\n\
             force = [0, 0, 981]\ncollider = {{}}\n"
        );
        let [mut alone, mut passed] = [start(&alone), start(&format!("{alone}{passer}"))];
        let mut events = 0;
        for _ in 0..120 {
            run(&mut alone, 1);
            run(&mut passed, 1);
            events += passed.events::<Touched>().len() + passed.events::<Parted>().len();
        }
        assert_eq!(events, 10);
        assert!(
            position(&passed, "box-9").distance(position(&alone, "box-9")) < 1e-5,
            "at {speed}"
        );
        assert!(position(&passed, "ball").distance(DVec3::new(speed.into(), 1.05, 5.0)) < 1e-7);
    }
}

#[test]
fn a_tower_stands_while_a_larger_island_takes_it_in_and_lets_it_go_again_and_again() {
    let bridge = "[[spawn]]\nname = 'bridge'\nposition = [1.5, 50, 0.5]\nbody = {}\ncollider.shape.cuboid = [1.9, 1, 1]\n";
    let towers = tower("small", 0.0, 10, AWAKE) + &tower("large", 3.0, 11, AWAKE);
    let mut simulation = start(&format!("{FLOOR}{towers}{bridge}"));
    let mut counts = Vec::new();
    for round in 0..60 {
        let y = if round % 2 == 0 { 0 } else { 50 };
        give(
            &mut simulation,
            "teleport",
            &format!("entity = 'bridge'\nposition = [1.5, {y}, 0.5]"),
        );
        // A large island is split within sixteen ticks.
        run(&mut simulation, 16);
        counts.push(islands(&simulation)[0]);
    }
    assert!(counts.chunks(2).all(|counts| counts == [1, 3]), "{counts:?}");
    assert!(position(&simulation, "small-9").distance(DVec3::Z * 9.5) < 0.1);
}

#[test]
fn each_kind_of_disturbance_wakes_a_sleeper_and_no_other() {
    let sleepers = format!("{FLOOR}{}{}", tower("near", 0.0, 1, "{}"), tower("far", 50.0, 1, "{}"));
    for (name, value, awake) in [
        ("push", "entity = 'near-0'\nimpulse = [0, 0, 0.001]", 1),
        ("teleport", "entity = 'near-0'\nposition = [1, 0, 0.5]", 1),
        ("set", "entity = 'near-0'\nforce = [0.001, 0, 0]", 1),
        ("set", "entity = 'near-0'\ntorque = [0, 0, 20]", 1),
        ("set", "entity = 'near-0'\nangular_velocity = [0, 0, 1]", 1),
        ("set", "entity = 'near-0'\ncollider.shape.ball = 0.5", 1),
        ("set", "entity = 'far-0'\njoints = [{ to = 'near-0', kind.rope = 60 }]", 1),
        ("spawn", "position = [0, 0, 1.5]\nbody = {}\ncollider = {}", 1),
        ("spawn", "position = [1, 0, 0.5]\ncollider = {}", 1),
        ("set", "entity = 'floor'\nvelocity = [1, 0, 0]", 2),
        ("set", "entity = 'floor'\ncollider.friction = 0", 2),
        ("teleport", "entity = 'floor'\nposition = [0, 0, -0.51]", 2),
        ("set", "physics.gravity = [5, 0, -9.81]", 2),
        ("spawn", "position = [0, 0, 0.5]\ncollider.sensor = true", 0),
        ("spawn", "position = [2, 0, 0.5]\ncollider = {}", 0),
        ("set", "entity = 'near-0'\nvelocity = [0, 0, 0]", 0),
    ] {
        let mut simulation = start(&sleepers);
        run(&mut simulation, 60);
        assert_eq!(islands(&simulation), [0, 2]);
        give(&mut simulation, name, value);
        run(&mut simulation, 1);
        assert_eq!(islands(&simulation)[0], awake, "{name} {value}");
    }
}

#[test]
fn a_slow_drift_in_contact_is_not_put_to_sleep() {
    let mut simulation = start(
        "spawn = [
            { name = 'a', velocity = [0.001, 0, 0], body = {}, collider = {} },
            { name = 'b', position = [1, 0, 0], body = {}, collider = {} },
        ]",
    );
    run(&mut simulation, 600);
    assert!((velocity(&simulation, "a").x + velocity(&simulation, "b").x - 0.001).abs() < 1e-6);
}

#[test]
fn a_crate_slides_for_kilometres_and_a_platform_carries_one() {
    let mut simulation = start(
        "physics.gravity = [0, 0, -10]
        spawn = [
            { position = [2000, 0, -0.5], collider = { shape.cuboid = [5000, 10, 1], friction = 0.5 } },
            { name = 'slab', position = [0, 0, 0.25], velocity = [150, 0, 0], body = {}, collider.shape.cuboid = [4, 4, 0.5] },
            { name = 'platform', position = [0, 50, -0.5], velocity = [0, 1000, 2], body.kind = 'kinematic', collider.shape.cuboid = [4, 4, 1] },
            { name = 'rider', position = [1, 50, 0.5], velocity = [0, 1000, 2], body = {}, collider.shape.cuboid = [1, 1, 1] },
        ]",
    );
    run(&mut simulation, 2000);
    // 150² / (2 × 0.5 × 10)
    assert!(
        position(&simulation, "slab").distance(DVec3::new(2250.0, 0.0, 0.25)) < 10.0,
        "{}",
        position(&simulation, "slab")
    );
    let on_platform = position(&simulation, "rider") - position(&simulation, "platform");
    assert!(on_platform.distance(DVec3::new(1.0, 0.0, 1.0)) < 0.01, "{on_platform}");
}

#[test]
fn a_frames_own_collider_holds_up_what_is_on_it_and_not_what_is_inside() {
    let mut simulation = start(
        "spawn = [
            { name = 'raft', gravity = [0, 0, -10], velocity = [500, 0, 0], collider.shape.cuboid = [8, 8, 8] },
            { name = 'on', parent = 'raft', position = [0, 0, 5], body = {}, collider = {} },
            { name = 'in', parent = 'raft', position = [0, 0, 3], body = {}, collider = {} },
        ]",
    );
    run(&mut simulation, 60);
    assert!((position(&simulation, "on").z - 4.5).abs() < 0.01);
    assert!((position(&simulation, "in").z + 2.0).abs() < 1e-6);
}

#[test]
fn a_free_body_turns_about_its_centre_of_mass() {
    let mut simulation = start(
        "[[spawn]]\nname = 'club'\nangular_velocity = [0, 0, 2]\nbody = {}\n\
         collider.shape.compound = [{ shape.ball = 1, offset = [3, 0, 0] }]",
    );
    run(&mut simulation, 100);
    let centre = get::<Position>(&simulation, "club")
        + get::<Rotation>(&simulation, "club") * Vector::new(3, 0, 0);
    assert!(floats(Position::new(3, 0, 0).vector_to(centre)).length() < 1e-5);
    assert_eq!(get::<Velocity>(&simulation, "club"), Velocity::ZERO);
}

#[test]
fn a_slow_motor_and_a_slight_force_keep_their_bodies_awake() {
    let mut simulation = start(&format!(
        "{FLOOR}[[spawn]]\nname = 'lift'\nposition = [0, 0, 5]\nbody = {{}}
        joints = [{{ to = 'floor', kind.slider = [0, 0, 1], motor = {{ speed = 0.03, force = 1000 }} }}]
        [[spawn]]\nname = 'puck'\nposition = [9, 0, 0.5]\nbody = {{}}\nforce = [0.02, 0, 0]
        collider = {{ shape.cuboid = [1, 1, 1], friction = 0 }}"
    ));
    run(&mut simulation, 600);
    assert!(
        (position(&simulation, "lift").z - 5.3).abs() < 0.02,
        "{}",
        position(&simulation, "lift")
    );
    assert!(
        (position(&simulation, "puck").x - 10.0).abs() < 0.02,
        "{}",
        position(&simulation, "puck")
    );
}

#[test]
fn a_joint_to_a_bodys_own_frame_holds_it_there() {
    let mut simulation = start(
        "spawn = [
            { name = 'ship', gravity = [0, 0, -10], spin.period = '3s', collider.shape.ball = 9 },
            { name = 'lamp', parent = 'ship', body = {}, collider = {}, joints = [{ to = 'ship', kind.rope = 2 }] },
        ]",
    );
    run(&mut simulation, 120);
    assert!(
        position(&simulation, "lamp").distance(DVec3::Z * -2.0) < 0.01,
        "{}",
        position(&simulation, "lamp")
    );
}

#[test]
fn a_spin_that_is_given_later_leaves_the_angular_velocity_alone() {
    let mut simulation = start(&format!("{FLOOR}{}", tower("box", 0.0, 1, "{}")));
    run(&mut simulation, 5);
    give(&mut simulation, "set", "entity = 'box-0'\nspin.period = '3s'");
    run(&mut simulation, 30);
    assert!(floats(get::<AngularVelocity>(&simulation, "box-0").0).length() < 0.01);
}
