//! Prints a line for each scenario given: its last hash, and a digest of every tick's hash, of
//! the tiles that loaded and of the last f32 transforms. The hash alone would miss those two.

use std::error::Error;
use std::path::Path;

use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater::sim::Folder;
use farwater::space::Transforms;
use farwater::stream::ChunkChanged;
use farwater::terrain::{InstructionSet, TerrainView};
use xxhash_rust::xxh3::Xxh3;

fn digest(path: &Path) -> Result<String, Box<dyn Error>> {
    let scenario = Scenario::parse(&path.display().to_string(), std::fs::read(path)?)?;
    let folder = Folder::new(path.parent().unwrap_or(Path::new("")));
    let builder = Simulation::builder(|game| {
        game.add(farwater::standard).add(farwater::kit).add(farwater::physics::feature);
    });
    let mut playback = scenario.start(builder.content(folder))?;
    let mut digest = Xxh3::new();
    while playback.simulation().tick() < playback.ticks() {
        playback.step()?;
        let simulation = playback.simulation_mut();
        digest.update(&simulation.hash().to_bits().to_le_bytes());
        for change in simulation.events::<ChunkChanged>() {
            let tiles = TerrainView::of(simulation.world())?.chunk(change.at)?;
            for elevation in tiles.iter().flat_map(|tiles| tiles.elevations()) {
                digest.update(&(elevation.to_bits() as i64).to_le_bytes());
            }
        }
    }
    let simulation = playback.simulation_mut();
    let mut transforms = Transforms::default();
    transforms.update(simulation.world(), LocalFrame::default());
    let mut transforms: Vec<_> = transforms.iter().collect();
    transforms.sort_by_key(|(id, _)| *id);
    for (_, transform) in transforms {
        let numbers =
            transform.translation.to_array().into_iter().chain(transform.rotation.to_array());
        numbers.for_each(|number| digest.update(&number.to_le_bytes()));
    }
    digest.update(&simulation.save()?);
    Ok(format!("{} {:016x}", simulation.hash(), digest.digest()))
}

fn main() -> Result<(), Box<dyn Error>> {
    eprintln!("{} with {:?} noise", std::env::consts::ARCH, InstructionSet::best());
    for path in std::env::args().skip(1) {
        println!("{} {path}", digest(Path::new(&path))?);
    }
    Ok(())
}
