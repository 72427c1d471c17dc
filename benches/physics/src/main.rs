//! Times a hashed tick beside a step of bare Rapier with the same cargo features, and prints `RATIO DETAILS`.

mod piles;
mod sparse;
#[allow(dead_code, reason = "the other comparisons use the rest")]
#[path = "../../src/timing.rs"]
mod timing;

use std::hint::black_box;

use farwater::prelude::*;
use farwater::sim::Setup;

type Failure = Box<dyn std::error::Error>;

const RATE: u64 = 60;

fn build(
    threads: usize,
    fill: impl FnOnce(&mut Setup) + 'static,
) -> Result<Simulation, farwater::Error> {
    let builder = Simulation::builder(farwater::physics::feature).threads(threads);
    let builder = builder.tick_length(format!("{RATE}Hz").parse()?).populate(|setup| {
        fill(setup);
        Ok(())
    });
    builder.build()
}

fn hashed_step(simulation: &mut Simulation) {
    simulation.step().expect("nothing here can fail");
    black_box(simulation.hash());
}

fn point(vector: Vector) -> rapier3d::math::Vector {
    [vector.x, vector.y, vector.z].map(Fixed::to_f32).into()
}

/// How many islands are awake.
fn awake_islands(simulation: &Simulation) -> Result<usize, Failure> {
    Ok(simulation.read_world("islands")?.get("awake").ok_or("islands have no count")?.decode()?)
}

fn main() -> Result<(), Failure> {
    let (ratio, detail) = match std::env::args().nth(1).as_deref() {
        Some("physics") => piles::compare()?,
        Some("physics-sparse") => sparse::compare()?,
        _ => return Err("name `physics` or `physics-sparse`".into()),
    };
    println!("{ratio} {detail}");
    Ok(())
}
