//! What a 3D game needs: frames in systems, angular velocity, timers, spheres, orbits and sectors.

mod carried;
mod orbits;
mod sectors;
mod spheres;
mod timers;

use farwater::prelude::*;

use crate::start_with;

const FAR: Fixed = Fixed::lit("1e24");

fn try_world(scenario: &str, game: impl FnOnce(&mut Game)) -> Result<Simulation, farwater::Error> {
    let builder = Simulation::builder(|all| game(all.add(farwater::kit)));
    Ok(start_with(builder, &format!("ticks = 1\n{scenario}"))?.into_simulation())
}

fn world(scenario: &str, game: impl FnOnce(&mut Game)) -> Simulation {
    try_world(scenario, game).unwrap()
}

fn steps(simulation: &mut Simulation, count: u64) {
    (0..count).for_each(|_| simulation.step().unwrap());
}

#[track_caller]
fn assert_near(found: Vector, expected: [f64; 3], tolerance: f64) {
    let found = [found.x, found.y, found.z].map(Fixed::to_f64);
    assert!(
        found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance),
        "{found:?} is not {expected:?}"
    );
}

#[test]
fn the_kit_changes_no_hash_of_a_world_that_does_not_use_it() {
    let scenario = "spawn = [{ vessel = {}, observer = {} }, { velocity = [1, 2], rotation = { axis = [0, 0, 1], degrees = 5 } }]";
    let mut with = world(scenario, farwater::standard);
    let mut without = crate::start(&format!("ticks = 1\n{scenario}")).into_simulation();
    steps(&mut with, 3);
    steps(&mut without, 3);
    assert_eq!(with.hash(), without.hash());
}
