//! Physics through its public interface. The scenarios beside this crate have the closed forms.

mod characters;
mod fast;
mod islands;
mod memory;
mod refusals;

use farwater_core::Error;
use farwater_core::bevy_ecs::prelude::*;
use farwater_core::glam::DVec3;
use farwater_core::math::{Fixed, Position, Vector, Velocity};
use farwater_core::replay::Scenario;
use farwater_core::sim::{Builder, Id, Order, Simulation};

fn try_start_with(builder: Builder, scenario: &str) -> Result<Simulation, Error> {
    let tick = if scenario.contains("world.tick") { "" } else { "world.tick = '60Hz'" };
    let text = format!("ticks = 1\n{tick}\n{scenario}");
    Ok(Scenario::parse("test.toml", &text)?.start(builder)?.into_simulation())
}

fn try_start(scenario: &str) -> Result<Simulation, Error> {
    try_start_with(Simulation::builder(farwater_physics::feature), scenario)
}

fn start(scenario: &str) -> Simulation {
    try_start(scenario).unwrap()
}

fn run(simulation: &mut Simulation, ticks: u64) {
    (0..ticks).for_each(|_| simulation.step().unwrap());
}

/// Queues a command, whose keys are on lines of their own.
fn give(simulation: &mut Simulation, name: &str, keys: &str) {
    let value = format!("{{ {} }}", keys.replace('\n', ", ")).parse().unwrap();
    simulation.send_order(Order::new(name, value)).unwrap();
}

fn id(simulation: &Simulation, name: &str) -> Id {
    simulation.find(name).unwrap()
}

fn get<T: Component + Clone>(simulation: &Simulation, name: &str) -> T {
    simulation.get::<T>(id(simulation, name)).unwrap().clone()
}

fn floats(Vector { x, y, z }: Vector) -> DVec3 {
    DVec3::from([x, y, z].map(Fixed::to_f64))
}

fn position(simulation: &Simulation, name: &str) -> DVec3 {
    (get::<Position>(simulation, name) - Position::ZERO).to_f64()
}

fn velocity(simulation: &Simulation, name: &str) -> DVec3 {
    floats(get::<Velocity>(simulation, name).to_vector())
}

/// How many islands are awake, and how many sleep.
fn islands(simulation: &Simulation) -> [u64; 2] {
    let counts = simulation.read_world("islands").unwrap();
    ["awake", "sleeping"].map(|key| counts.get(key).unwrap().decode().unwrap())
}

const FLOOR: &str = "physics.gravity = [0, 0, -9.81]
[[spawn]]
name = 'floor'
position = [0, 0, -0.5]
collider.shape.cuboid = [200, 200, 1]
";

/// Spawns unit boxes `NAME-0` and on, one on another.
fn tower(name: &str, x: f64, height: u32, body: &str) -> String {
    let level = |level| {
        format!(
            "[[spawn]]\nname = '{name}-{level}'\nposition = [{x}, 0, {level}.5]\nbody = {body}\n\
             collider.shape.cuboid = [1, 1, 1]\n"
        )
    };
    (0..height).map(level).collect()
}
