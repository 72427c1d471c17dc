//! The code that a Bevy user would write is right, or is refused with what to write instead.

mod events;
mod hooks;
mod messages;
mod order;
mod state_types;
mod unregistered;

use farwater::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Log(Vec<u64>);

fn log<const NUMBER: u64>(mut log: ResMut<Log>) {
    log.0.push(NUMBER);
}

fn build(game: impl FnOnce(&mut Game)) -> Result<Simulation, farwater::Error> {
    Simulation::builder(|all| game(all.resource::<Log>("log"))).build()
}

/// What the next tick adds to the log.
fn logged(simulation: &mut Simulation) -> Vec<u64> {
    let before = simulation.world().resource::<Log>().0.len();
    simulation.step().unwrap();
    simulation.world().resource::<Log>().0[before..].to_vec()
}

#[track_caller]
fn assert_fails<T>(result: Result<T, farwater::Error>, parts: &[&str]) {
    let error = result.err().expect("it should have failed").to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "expected {parts:?} in: {error}");
}
