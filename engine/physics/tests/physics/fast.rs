//! Impacts at any speed.

use farwater_core::glam::DVec3;
use farwater_core::math::Rng;
use farwater_physics::Touched;

use crate::{FLOOR, position, run, start, velocity};

const SHAPES: [&str; 5] = [
    "{ ball = 0.05 }",
    "{ cuboid = [0.1, 0.1, 0.1] }",
    "{ capsule = { radius = 0.02, height = 0.4 } }",
    "{ hull = [[0, 0, 0], [0.2, 0, 0], [0, 0.2, 0], [0, 0, 0.2]] }",
    "{ compound = [{ shape.ball = 0.05 }, { shape.ball = 0.03, offset = [0, 0.1, 0] }] }",
];

/// The closed form is `u = v ± (1 + e) × closing speed × the other's share of the mass`.
#[test]
fn balls_that_meet_head_on_follow_the_closed_form() {
    let mut rng = Rng::from_key(1);
    for _ in 0..200 {
        let [mass, other_mass] = [(); 2].map(|()| rng.range(1..=9) as f64);
        let speed = *rng.pick(&[1, 2, 3, 5, 7, 9, 13, 20, 45, 300, 2000]).unwrap() as f64;
        let restitution = *rng.pick(&[0.0, 0.25, 0.5, 0.8, 1.0]).unwrap();
        let gap = 1.0 + speed * rng.range(100..=500) as f64 / 1000.0;
        let collider = format!("collider = {{ restitution = {restitution}, friction = 0 }}");
        let scenario = format!(
            "spawn = [
                {{ name = 'a', velocity = [{speed}, 30000, 0], body.mass = {mass}, {collider} }},
                {{ name = 'b', velocity = [0, 30000, 0], position = [{gap}, 0, 0], body.mass = {other_mass}, {collider} }},
            ]"
        );
        let mut simulation = start(&scenario);
        run(&mut simulation, 60);
        let exchange = (1.0 + restitution) * speed / (mass + other_mass);
        for (name, expected) in [("a", speed - exchange * other_mass), ("b", exchange * mass)] {
            let found = velocity(&simulation, name);
            assert!(
                found.distance(DVec3::new(expected, 30000.0, 0.0)) < 0.005,
                "{name} {found}, not {expected}: {scenario}"
            );
        }
    }
}

#[test]
fn no_shape_passes_a_thin_wall_of_any_kind_at_any_speed() {
    let mut rng = Rng::from_key(2);
    for _ in 0..300 {
        let shape = rng.pick(&SHAPES).unwrap();
        let speed = *rng.pick(&[3, 10, 50, 300, 2000, 20_000]).unwrap() as f64;
        let kind = rng.pick(&["fixed", "kinematic", "dynamic"]).unwrap();
        let tick = rng.pick(&["60Hz", "20Hz"]).unwrap();
        let restitution = rng.pick(&[0.0, 0.7]).unwrap();
        let x = -1.0 - speed * rng.range(0..=200) as f64 / 1000.0;
        let degrees = rng.range(0..=359);
        let scenario = format!(
            "world.tick = '{tick}'
            spawn = [
                {{ name = 'wall', body = {{ kind = '{kind}', mass = 1000, turns = false }}, collider.shape.cuboid = [0.1, 100, 100] }},
                {{ name = 'bullet', position = [{x}, 0, 0], velocity = [{speed}, 1, 0], body = {{}}, \
                   rotation = {{ axis = [1, 2, 3], degrees = {degrees} }}, collider = {{ shape = {shape}, restitution = {restitution} }} }},
            ]"
        );
        let mut simulation = start(&scenario);
        for _ in 0..40 {
            run(&mut simulation, 1);
            let ahead = position(&simulation, "bullet") - position(&simulation, "wall");
            // A hull's position is at its corner, which may be in the wall's face.
            assert!(
                ahead.x < 0.1 || ahead.y.abs().max(ahead.z.abs()) > 49.0,
                "{ahead} on {}: {scenario}",
                simulation.tick()
            );
        }
    }
}

#[test]
fn a_ball_that_bounces_between_walls_more_often_than_a_tick_is_split_stays_between_them() {
    let mut simulation = start(
        "spawn = [
            { position = [-0.5, 0, 0], collider.shape.cuboid = [0.1, 10, 10] },
            { position = [0.5, 0, 0], collider.shape.cuboid = [0.1, 10, 10] },
            { name = 'ball', velocity = [5000, 0, 0], body = {}, collider = { shape.ball = 0.05, restitution = 1, friction = 0 } },
        ]",
    );
    for _ in 0..60 {
        run(&mut simulation, 1);
        assert!(position(&simulation, "ball").x.abs() < 0.45, "{}", position(&simulation, "ball"));
    }
}

#[test]
fn a_ball_that_is_struck_towards_a_wall_outside_its_island_does_not_pass_it() {
    let mut simulation = start(
        "spawn = [
            { name = 'cue', position = [-0.3, -0.3, 0], velocity = [2000, 2000, 0], body = {}, collider = { shape.ball = 0.05, restitution = 1, friction = 0 } },
            { name = 'ball', position = [0, -0.07, 0], body = {}, collider = { shape.ball = 0.05, restitution = 1, friction = 0 } },
            { position = [10, 0, 0], collider.shape.cuboid = [0.1, 14, 10] },
        ]",
    );
    run(&mut simulation, 1);
    assert!(
        (9.0..9.95).contains(&position(&simulation, "ball").x),
        "{}",
        position(&simulation, "ball")
    );
}

#[test]
fn a_crate_lands_on_a_thin_floor_in_ticks_of_a_second() {
    let mut simulation = start(
        "world.tick = '1s'
        physics.gravity = [0, 0, -9.81]
        spawn = [
            { collider.shape.cuboid = [10, 10, 0.1] },
            { name = 'crate', position = [0, 0, 3], body = {}, collider.shape.cuboid = [1, 1, 1] },
        ]",
    );
    run(&mut simulation, 5);
    assert!(
        (position(&simulation, "crate").z - 0.55).abs() < 0.01,
        "{}",
        position(&simulation, "crate")
    );
}

/// It bounces at x = 2.95, and goes on upwards at 45°.
#[test]
fn a_ricochet_meets_what_is_on_its_bent_path_and_nothing_on_the_straight_one() {
    let ricochet = |other: &str| {
        let mut simulation = start(&format!(
            "spawn = [
                {{ position = [0, 0, -0.5], collider = {{ shape.cuboid = [100, 100, 1], friction = 0 }} }},
                {{ {other} }},
                {{ name = 'ball', position = [0, 0, 3], velocity = [400, 0, -400], body = {{}}, collider = {{ shape.ball = 0.05, restitution = 1 }} }},
            ]"
        ));
        run(&mut simulation, 1);
        (position(&simulation, "ball").x, simulation.events::<Touched>().len())
    };
    assert!(ricochet("position = [4, 0, 0.5], collider.shape.cuboid = [0.5, 10, 1.5]").0 < 3.75);
    assert!(ricochet("position = [3, 0, 3.2], collider.shape.cuboid = [1, 1, 1]").0 > 6.5);
    assert_eq!(
        ricochet("position = [5, 0, 2.05], collider = { shape.cuboid = [1, 1, 1], sensor = true }")
            .1,
        2
    );
}

/// The top of its arc is 0.45 above the line between its ends.
#[test]
fn a_thrown_ball_meets_what_is_at_the_top_of_one_ticks_arc() {
    for is_sensor in [false, true] {
        let mut simulation = start(&format!(
            "world.tick = '600ms'
            physics.gravity = [0, 0, -10]
            spawn = [
                {{ position = [3, 0, 0.5], collider = {{ shape.cuboid = [0.2, 50, 0.4], sensor = {is_sensor} }} }},
                {{ name = 'ball', velocity = [10, 0, 3], body = {{}}, collider.shape.ball = 0.1 }},
            ]"
        ));
        run(&mut simulation, 1);
        assert_eq!(simulation.events::<Touched>().len(), 1);
        assert_eq!(position(&simulation, "ball").x > 3.0, is_sensor);
    }
}

/// Either end of the blade passes the ball once in π / 20 seconds.
#[test]
fn a_turning_sensor_reports_each_pass() {
    let mut simulation = start(
        "spawn = [
            { angular_velocity = [0, 0, 20], body.kind = 'kinematic', collider = { shape.cuboid = [6, 0.1, 1], sensor = true } },
            { position = [0, 2.5, 0], body = {}, collider.shape.ball = 0.1 },
        ]",
    );
    let touches = (0..60).map(|_| {
        run(&mut simulation, 1);
        simulation.events::<Touched>().len()
    });
    assert_eq!(touches.sum::<usize>(), 6);
}

#[test]
fn a_ball_rolls_on_however_fast_it_turns() {
    let ball = "name = 'ball'\nposition = [-50, 0, 0.1]\nvelocity = [10, 0, 0]\nangular_velocity = [0, 100, 0]";
    let mut simulation =
        start(&format!("{FLOOR}[[spawn]]\n{ball}\nbody = {{}}\ncollider.shape.ball = 0.1"));
    run(&mut simulation, 120);
    assert!(
        (velocity(&simulation, "ball").x - 10.0).abs() < 0.2,
        "{}",
        velocity(&simulation, "ball")
    );
}
