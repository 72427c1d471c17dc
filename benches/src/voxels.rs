//! Meshing against `binary-greedy-meshing`, and the rate and size of a planet's chunks.

use std::collections::BTreeSet;
use std::hint::black_box;

use binary_greedy_meshing::{self as peer, Mesher};
use farwater::prelude::*;
use farwater::space::Teleport;
use farwater::store::Store;
use farwater::terrain::Noise;
use farwater::voxel::{
    Block, Cell, ChunkCells, Face, FillSphere, Meshes, Opacity, Scale, Volume, VoxelView,
};
use serde::{Deserialize, Serialize};

use crate::streaming::{figure, start, text};
use crate::{Comparison, alone, in_turns};

/// The peer's edge. It takes its neighbours as a shell of one cell.
const THEIRS: usize = 62;
const CHUNKS: i64 = 8;

/// Two bytes, as the peer's cells are.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Voxel(u16);

impl Cell for Voxel {
    fn to_bits(self) -> u64 {
        self.0.into()
    }

    fn from_bits(bits: u64) -> Option<Self> {
        bits.try_into().ok().map(Self)
    }

    fn opacity(self) -> Opacity {
        if self.0 == 0 { Opacity::Empty } else { Opacity::Opaque }
    }
}

type Land<'a> = &'a dyn Fn([i64; 3]) -> u16;

fn cube(first: [i64; 3], land: Land) -> Vec<Voxel> {
    let cell = |at: i64| land([first[0] + at % 64, first[1] + at / 64 % 64, first[2] + at / 4096]);
    (0..64 * 64 * 64).map(cell).map(Voxel).collect()
}

/// Counts cell by cell the faces in a cube.
fn faces(first: [i64; 3], edge: i64, land: Land) -> u64 {
    let cells = (0..edge.pow(3))
        .map(|at| [first[0] + at % edge, first[1] + at / edge % edge, first[2] + at / edge / edge]);
    let open = |at: [i64; 3]| {
        Face::ALL
            .iter()
            .filter(|face| land([0, 1, 2].map(|a| at[a] + face.normal()[a])) == 0)
            .count()
    };
    cells.filter(|at| land(*at) != 0).map(open).sum::<usize>() as u64
}

fn mesh(name: &str, land: Land) -> Result<Comparison, String> {
    let firsts = Vec::from_iter((0..CHUNKS).map(|number| [number * 64, 0, 0]));
    let around = |first: &[i64; 3]| {
        Face::ALL.map(|face| {
            ChunkCells::pack(&cube([0, 1, 2].map(|a| first[a] + 64 * face.normal()[a]), land))
        })
    };
    let ours = Vec::from_iter(firsts.iter().map(|first| (cube(*first, land), around(first))));
    // Its slowest axis is up too, so both walk the same memory.
    let shelled = |first: &[i64; 3]| {
        Vec::from_iter(cube(first.map(|at| at - 1), land).iter().map(|cell| cell.0))
    };
    let theirs = Vec::from_iter(firsts.iter().map(shelled));
    let mut mesher = Mesher::<THEIRS>::new();
    let nothing_clear = BTreeSet::new();
    let no_mask = vec![0; 64 * 64];
    let mut mesh_theirs = |cells: &Vec<u16>, look: &mut dyn FnMut(&Mesher<THEIRS>)| {
        mesher.clear();
        mesher.fast_mesh(
            cells,
            &peer::compute_opaque_mask::<THEIRS>(cells, &nothing_clear),
            &no_mask,
        );
        look(&mesher);
    };
    let mesh_ours =
        |cells: &ChunkCells, around: &[ChunkCells; 6]| cells.mesh(around.each_ref().map(Some));
    let packed =
        Vec::from_iter(ours.iter().map(|(cells, around)| (ChunkCells::pack(cells), around)));
    let times = in_turns(
        100,
        [
            &mut || {
                ours.iter().for_each(|(cells, around)| {
                    _ = black_box(mesh_ours(&ChunkCells::pack(cells), around))
                })
            },
            &mut || {
                theirs.iter().for_each(|cells| mesh_theirs(cells, &mut |done| _ = black_box(done)))
            },
            &mut || {
                packed.iter().for_each(|(cells, around)| _ = black_box(mesh_ours(cells, around)))
            },
        ],
    );
    let mut areas = [0_u64; 2];
    let mut quads = [0_u64; 2];
    for quad in packed.iter().flat_map(|(cells, around)| mesh_ours(cells, around).quads().to_vec())
    {
        areas[0] += quad.size().map(u64::from).iter().product::<u64>();
        quads[0] += 1;
    }
    for cells in &theirs {
        mesh_theirs(cells, &mut |done| {
            for quad in done.quads.iter().flatten() {
                areas[1] += quad.width() * quad.height();
                quads[1] += 1;
            }
        });
    }
    if areas
        != [64, THEIRS as i64]
            .map(|edge| firsts.iter().map(|first| faces(*first, edge, land)).sum::<u64>())
    {
        return Err(format!("the quads do not cover the faces of the {name}"));
    }
    let [own, other, from_packed] = times.map(|time| time.millis() * 1e3 / CHUNKS as f64);
    let ratio = (other / THEIRS.pow(3) as f64) / (own / 64_f64.powi(3));
    let [own_merge, other_merge] = [0, 1].map(|side| areas[side] as f64 / f64::from(quads[side]));
    let detail = format!(
        "{name} {ratio:.1}: {own:.0} µs for 64³ ({from_packed:.0} once packed) against {other:.0} for 62³, \
         {own_merge:.2} faces to a quad against {other_merge:.2}"
    );
    Ok(Comparison { ratio, detail })
}

pub(crate) fn compare_meshing() -> Result<Comparison, String> {
    let ground = Noise::new(1, 64, 3).map_err(text)?;
    let rock = Noise::new(2, 24, 2).map_err(text)?;
    let hills = mesh("hills", &|[x, y, z]| {
        let height =
            32 + i64::from(ground.sample2([x.into(), y.into()])) * 16 / i64::from(Noise::ONE);
        [0, 1, 2, 2, 2, 3][(height - z).clamp(0, 5) as usize]
    })?;
    let caves = mesh("caves", &|at| u16::from(rock.sample3(at.map(i128::from)) < Noise::ONE / 8))?;
    Ok(Comparison {
        ratio: hills.ratio.min(caves.ratio),
        detail: format!("{}; {}", hills.detail, caves.detail),
    })
}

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
