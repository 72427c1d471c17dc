//! The engine through its public interface.

mod actors;
mod areas;
mod assets;
mod built_in_code;
mod changed_game;
mod commands;
mod deck_edge;
mod embedding;
mod fast_paths;
mod frames;
mod golden;
mod helm;
mod hulls;
mod idioms;
mod index;
mod kit;
mod long_runs;
mod looks;
mod map_locs;
mod maps;
mod meshes;
mod planet;
mod prediction;
mod recording;
mod rollback;
mod saves;
mod scenario;
mod shards;
mod space;
mod state;
mod streaming;
mod sync;
mod systems;
mod terrain;
mod tiled_locs;
mod tracks;
#[cfg(target_os = "linux")]
mod vessel_memory;
mod vox;
mod voxel_shapes;
mod voxels;

use farwater::Error;
use farwater::prelude::*;
use farwater::replay::{Playback, Scenario};
use farwater::sim::{Builder, Order, Refused};

fn start_with(builder: Builder, scenario: &str) -> Result<Playback, Error> {
    Scenario::parse("test.toml", scenario)?.start(builder)
}

fn start(scenario: &str) -> Playback {
    start_with(Simulation::builder(farwater::standard), scenario).unwrap()
}

fn run(playback: &mut Playback) -> &mut Simulation {
    while playback.simulation().tick() < playback.ticks() {
        playback.step().unwrap();
    }
    playback.simulation_mut()
}

/// Applies one command and returns why it was refused.
fn order(simulation: &mut Simulation, name: &str, value: &str) -> Option<String> {
    simulation.send_order(Order::new(name, value.parse().unwrap())).unwrap();
    simulation.step().unwrap();
    simulation.events::<Refused>().first().map(|refused| refused.reason.clone())
}

fn get<T: Component + Clone>(simulation: &Simulation, name: &str) -> T {
    simulation.get::<T>(simulation.find(name).unwrap()).unwrap().clone()
}

fn raw(bits: i128) -> Fixed {
    Fixed::from_bits(bits.max(-i128::MAX)).unwrap()
}
