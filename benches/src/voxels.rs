//! The rate and size of a planet's chunks.

use std::hint::black_box;

use farwater::prelude::*;
use farwater::space::Teleport;
use farwater::store::Store;
use farwater::voxel::{Block, Cell, FillSphere, Meshes, Opacity, Scale, Volume, VoxelView};

use crate::streaming::{figure, start, text};
use crate::{Comparison, alone};

/// An observer that hops from place to place on a planet's land, and leaves all its chunks behind.
struct Tourist {
    simulation: Simulation,
    hops: i64,
}

impl Tourist {
    fn new(threads: usize) -> Result<Self, String> {
        let scenario = "planet = {}\nvoxels = { load_radius = 3, unload_radius = 3, region_radius = 0 }\nspawn = [{ observer = {} }]";
        Ok(Self { simulation: start(scenario, threads)?, hops: 0 })
    }

    fn hop(&mut self) -> Result<(), farwater::Error> {
        let place = loop {
            self.hops += 1;
            let over = Position::new(
                self.hops * 7_654_321,
                self.hops * 3_141_592 % 12_000_000 - 6_000_000,
                0,
            );
            let ground = VoxelView::of(self.simulation.world())?
                .surface(over, |cell: Block| cell.opacity() == Opacity::Opaque)?;
            if let Some((place, _)) = ground.filter(|(place, _)| place.z > Fixed::ZERO) {
                break place;
            }
        };
        self.simulation.send(&Teleport::new(Id::nth(1), place))?;
        self.simulation.step().and_then(|()| self.simulation.step())
    }
}

/// Two threads against one.
pub(crate) fn compare_threads() -> Result<Comparison, String> {
    const HOPS: u32 = 40;
    let mut tourists =
        [(Tourist::new(1)?, Meshes::default()), (Tourist::new(2)?, Meshes::default())];
    let mut seconds = [[0.0; 2]; 2];
    let mut meshed = [0; 2];
    for (side, _) in (0..2).cycle().zip(0..2 * HOPS) {
        let (tourist, meshes) = &mut tourists[side];
        let began = std::time::Instant::now();
        tourist.hop().map_err(text)?;
        let loaded = began.elapsed();
        let batch = meshes.finish(tourist.simulation.world());
        seconds[side] = [
            seconds[side][0] + loaded.as_secs_f64(),
            seconds[side][1] + (began.elapsed() - loaded).as_secs_f64(),
        ];
        meshed[side] += batch.iter().filter(|(_, mesh)| !mesh.quads().is_empty()).count();
    }
    let [one, two] = tourists.each_mut().map(|(tourist, _)| {
        (tourist.simulation.hash(), figure(&tourist.simulation, "voxel loads"))
    });
    if one != two || meshed[0] != meshed[1] {
        return Err(text("the thread count changed the result"));
    }
    let [[load_one, mesh_one], [load_two, mesh_two]] =
        seconds.map(|side| side.map(|seconds| one.1 as f64 / seconds));
    let detail = format!(
        "generated {load_one:.0} chunks a second on one thread and {load_two:.0} on two; meshed {mesh_one:.0} and \
         {mesh_two:.0}; {:.0}% have faces",
        100.0 * meshed[0] as f64 / one.1 as f64
    );
    Ok(Comparison {
        ratio: seconds[0].iter().sum::<f64>() / seconds[1].iter().sum::<f64>(),
        detail,
    })
}

/// Against a byte to a cell, which is a quarter of what a [`Block`] takes.
pub(crate) fn compare_memory() -> Result<Comparison, String> {
    let mut tourist = Tourist::new(1)?;
    (0..100).try_for_each(|_| tourist.hop()).map_err(text)?;
    let volume = tourist.simulation.world().resource::<Volume>();
    let chunks = volume
        .iter()
        .filter(|(piece, state)| piece.scale == Scale::Chunk && state.is_loaded())
        .count();
    let bytes = figure(&tourist.simulation, "peak loaded voxel bytes") as f64 / chunks as f64;
    let detail = format!("at most {bytes:.0} bytes to a loaded chunk, over 100 places on land");
    Ok(Comparison { ratio: 64_f64.powi(3) / bytes, detail })
}

/// Flies round the planet in `ticks`, with a store, and digs on each. Returns the mean tick in ms.
pub(crate) fn fly(ticks: u64) -> Result<f64, farwater::Error> {
    let step = 40_075_264 / ticks as i64 + 1;
    let scenario = format!(
        "world.tick = '1s'\nplanet = {{}}\nvoxels = {{ load_radius = 1, region_radius = 0 }}\n\
         spawn = [{{ observer = {{}}, velocity = [{step}, 0] }}]"
    );
    let mut simulation = start(&scenario, 1).map_err(farwater::Error::failure)?;
    let folder = tempfile::tempdir().map_err(farwater::Error::failure)?;
    let mut store = Store::open(folder.path().join("world.db"), &mut simulation)?;
    let began = std::time::Instant::now();
    let mut meshes = Meshes::default();
    let place = |tick: u64| Position::new(tick as i64 * step, 0, -11_000);
    for tick in 1..=ticks {
        simulation.send(&FillSphere::new(place(tick), Fixed::from_int(6), Block::AIR))?;
        simulation.step()?;
        black_box(meshes.update(simulation.world()));
        if tick.is_multiple_of(500) {
            store.commit(&mut simulation)?;
        }
    }
    let elapsed = began.elapsed();
    let view = VoxelView::<Block>::of(simulation.world())?;
    if !(1..=ticks).all(|tick| view.get(place(tick)) == Ok(Block::AIR)) {
        return Err(farwater::Error::failure("an edit was lost"));
    }
    Ok(elapsed.as_secs_f64() * 1e3 / ticks as f64)
}

pub(crate) fn compare_flights() -> Result<Comparison, String> {
    let short = alone::measure("digger", 1000, 0.0)?;
    let long = alone::measure("digger", 10_000, 0.0)?;
    let detail = format!("{long} for 10,000 stops round the planet, {short} for 1,000");
    Ok(Comparison { ratio: short.peak_mib / long.peak_mib, detail })
}
