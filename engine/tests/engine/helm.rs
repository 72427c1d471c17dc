use farwater::prelude::*;
use proptest::prelude::*;

use crate::{get, order, run, start};

fn quarters(position: Position) -> [i64; 2] {
    [position.x, position.y].map(|at| (at.to_f64() * 4.0) as i64)
}

fn first_move(angle: u16, halves: u8) -> [i64; 2] {
    let vessel = format!("angle = {angle}, speed = {}", f64::from(halves) / 2.0);
    let mut world =
        start(&format!("ticks = 1\nspawn = [{{ name = 'a', vessel = {{ {vessel} }} }}]"));
    quarters(get(run(&mut world), "a"))
}

#[test]
fn moves_match_the_table() {
    let moves = |angle| (1..=8).map(|halves| first_move(angle, halves)).collect::<Vec<_>>();
    assert_eq!(moves(1152), [[1, 2], [2, 4], [2, 6], [3, 7], [4, 9], [5, 11], [5, 13], [6, 15]]);
    assert_eq!(moves(1280), [[1, 1], [3, 3], [4, 4], [6, 6], [7, 7], [9, 9], [10, 10], [11, 11]]);
}

#[test]
fn every_angle_and_speed_moves_as_floating_point_says() {
    for halves in 0..=8 {
        let builder = Simulation::builder(farwater::standard).populate(move |setup| {
            (0..2048).for_each(|angle| _ = setup.spawn(Vessel::new(Heading::wrapping(angle))));
            Ok(())
        });
        let mut simulation = builder.build().unwrap();
        let speed = Speed::from_halves(halves).unwrap();
        (1..=2048).for_each(|number| {
            simulation.send(&Steer::new(Id::nth(number)).with_speed(speed)).unwrap()
        });
        simulation.step().unwrap();
        for angle in 0..2048 {
            let (sin, cos) = (angle as f64 / 2048.0 * std::f64::consts::TAU).sin_cos();
            let expected =
                [sin, cos].map(|u| ((-u * f64::from(halves) * 64.0).round() / 32.0).round() as i64);
            assert_eq!(
                quarters(*simulation.get(Id::nth(angle + 1)).unwrap()),
                expected,
                "{angle} {halves}"
            );
        }
    }
}

#[test]
fn from_dead_astern_the_angle_increases() {
    let mut world = start("ticks = 1\nspawn = [{ name = 'a', vessel.angle = 2000 }]");
    order(world.simulation_mut(), "steer", "{ vessel = 'a', heading = 976 }");
    assert_eq!(get::<Vessel>(world.simulation(), "a").angle().units(), 80);
}

#[test]
fn drift_adds_to_the_move() {
    let mut world =
        start("ticks = 2\nspawn = [{ name = 'a', vessel = { speed = 1, drift = [5, 0] } }]");
    assert_eq!(get::<Position>(run(&mut world), "a"), Position::new(6, -2, 0));
}

fn steer() -> impl Strategy<Value = Steer> {
    (prop::option::of(0..2048_i64), 0..11_u8).prop_map(|(heading, halves)| {
        let order = Steer::new(Id::nth(1));
        let order =
            heading.map_or(order.clone(), |units| order.with_heading(Heading::wrapping(units)));
        match Speed::from_halves(halves) {
            Some(speed) => order.with_speed(speed),
            None if halves == 9 => order.astern(),
            None => order,
        }
    })
}

proptest! {
    #[test]
    fn no_flood_of_orders_beats_the_limits(
        turn_rate in 1..=128_i32,
        acceleration in 1..=8_i32,
        ticks_per_cycle in 1..4_u64,
        orders in prop::collection::vec(prop::collection::vec(steer(), 0..5), 1..40),
    ) {
        let mut world = start(&format!(
            "ticks = 1\nworld.tick = '{}ms'\n[[spawn]]\nname = 'a'\n\
             vessel = {{ turn_rate = {turn_rate}, acceleration = {} }}",
            600 / ticks_per_cycle,
            f64::from(acceleration) / 2.0,
        ));
        let simulation = world.simulation_mut();
        let read = |simulation: &Simulation| {
            let vessel = get::<Vessel>(simulation, "a");
            let speed = i32::from(vessel.speed().halves()) * if vessel.is_backing() { -1 } else { 1 };
            (i32::from(vessel.angle().units()), speed, get::<Position>(simulation, "a"))
        };
        let apart = |a: i32, b: i32| (a - b).rem_euclid(2048).min((b - a).rem_euclid(2048));
        for orders in orders {
            let before = read(simulation);
            orders.iter().for_each(|order| simulation.send(order).unwrap());
            simulation.step().unwrap();
            let after = read(simulation);
            if !simulation.tick().is_multiple_of(ticks_per_cycle) {
                prop_assert_eq!(before, after);
                continue;
            }
            let goal = i32::from(get::<Vessel>(simulation, "a").heading().units());
            prop_assert_eq!(apart(before.0, after.0), apart(before.0, goal).min(turn_rate));
            prop_assert_eq!(apart(after.0, goal), (apart(before.0, goal) - turn_rate).max(0));
            prop_assert!((after.1 - before.1).abs() <= acceleration && (-1..=8).contains(&after.1));
            // Each axis is rounded by at most 1/8 + 1/256 of a tile.
            let rounding = (0.125 + 1.0 / 256.0) * std::f64::consts::SQRT_2;
            prop_assert!(before.2.distance(after.2).to_f64() <= f64::from(after.1.abs()) / 2.0 + rounding);
        }
    }
}

#[test]
fn the_invariant_catches_a_system_that_spins_a_vessel() {
    let spin = |mut vessels: Query<&mut Vessel>| {
        vessels.iter_mut().for_each(|mut v| *v = Vessel::new(Heading::WEST))
    };
    let builder =
        Simulation::builder(|game| _ = game.add(farwater::standard).system(Phase::Logic, spin));
    let mut world =
        crate::start_with(builder, "ticks = 1\nspawn = [{ name = 'a', vessel = {} }]").unwrap();
    world.simulation().check_invariants().unwrap();
    let error = run(&mut world).check_invariants().unwrap_err();
    assert!(error.to_string().ends_with("limits` broke: a turned by 512"), "{error}");
}

#[test]
fn a_heading_holds_across_chunk_loads_and_rebases() {
    let mut world = start(
        "ticks = 1500\nchunks = {}\n[[spawn]]\nname = 'ship'\nposition = [1e15, -1e15]\n\
         vessel = { angle = 1152, speed = 4 }\nobserver = {}\norigin = {}",
    );
    let simulation = run(&mut world);
    // Six quarters east and fifteen north in each cycle.
    let start = Position::new(10_i64.pow(15), -(10_i64.pow(15)), 0);
    assert_eq!(get::<Position>(simulation, "ship"), start + Vector::new(2250, 5625, 0));
    assert_eq!(get::<Vessel>(simulation, "ship").angle().units(), 1152);
    assert!(get::<Origin>(simulation, "ship").rebases > 0);
    let chunks = simulation.world().resource::<farwater::stream::Chunks>();
    assert!(chunks.iter().count() > 0 && chunks.iter().all(|(at, _)| at.x > 0));
}
