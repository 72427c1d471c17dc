//! Meshing against `binary-greedy-meshing`: from an array of cells, and again after one edit.

use std::collections::BTreeSet;
use std::hint::black_box;

use binary_greedy_meshing::{self as peer, Mesher};
use farwater::terrain::Noise;
use farwater::voxel::{Cell, ChunkCells, Face, Opacity};
use serde::{Deserialize, Serialize};

use crate::streaming::text;
use crate::timing::WARM_UP;
use crate::{Comparison, in_turns};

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
    let nothing_clear = BTreeSet::new();
    let no_mask = vec![0; 64 * 64];
    let mask_of = |cells: &[u16]| peer::compute_opaque_mask::<THEIRS>(cells, &nothing_clear);
    let mesh_theirs = |mesher: &mut Mesher<THEIRS>, cells: &[u16], mask: &[u64]| {
        mesher.clear();
        mesher.fast_mesh(cells, mask, &no_mask);
        black_box(mesher);
    };
    let mesh_ours =
        |cells: &ChunkCells, around: &[ChunkCells; 6]| cells.mesh(around.each_ref().map(Some));
    let mut packed =
        Vec::from_iter(ours.iter().map(|(cells, around)| (ChunkCells::pack(cells), around)));
    let mut masked = Vec::from_iter(theirs.iter().map(|cells| (cells.clone(), mask_of(cells))));
    let [mut mesher, mut remesher] = [(); 2].map(|()| Mesher::<THEIRS>::new());
    // Each edit gives a cell in the middle the value 1 if it had 0, 3 if it had 2, and the other way round.
    let mut edit_ours = || {
        for (cells, around) in &mut packed {
            // The engine edits a copy, as a worker may be reading the old cells.
            *cells = cells.clone();
            cells.set([32; 3], Voxel(cells.get::<Voxel>([32; 3]).0 ^ 1));
            black_box(mesh_ours(cells, around));
        }
    };
    let mut edit_theirs = || {
        const ROW: usize = 32 * 64 + 32;
        for (cells, mask) in &mut masked {
            cells[ROW * 64 + 32] ^= 1;
            mask[ROW] ^= u64::from(cells[ROW * 64 + 32] <= 1) << 32;
            mesh_theirs(&mut remesher, cells, mask);
        }
    };
    let times = in_turns(
        100 - WARM_UP,
        [
            &mut || {
                ours.iter().for_each(|(cells, around)| {
                    _ = black_box(mesh_ours(&ChunkCells::pack(cells), around))
                })
            },
            &mut || {
                theirs.iter().for_each(|cells| mesh_theirs(&mut mesher, cells, &mask_of(cells)))
            },
            &mut edit_ours,
            &mut edit_theirs,
        ],
    );
    // Each side has toggled its cell an even number of times, so the edited cells are the first again.
    let mut areas = [0_u64; 2];
    let mut quads = [0_u64; 2];
    for ((cells, _), (edited, around)) in ours.iter().zip(&packed) {
        let mesh = mesh_ours(edited, around);
        if mesh.quads().len() != mesh_ours(&ChunkCells::pack(cells), around).quads().len() {
            return Err(format!("an edited chunk of the {name} has another mesh"));
        }
        for quad in mesh.quads() {
            areas[0] += quad.size().map(u64::from).iter().product::<u64>();
            quads[0] += 1;
        }
    }
    for (cells, mask) in &masked {
        mesh_theirs(&mut mesher, cells, mask);
        for quad in mesher.quads.iter().flatten() {
            areas[1] += quad.width() * quad.height();
            quads[1] += 1;
        }
    }
    if areas
        != [64, THEIRS as i64]
            .map(|edge| firsts.iter().map(|first| faces(*first, edge, land)).sum::<u64>())
    {
        return Err(format!("the quads do not cover the faces of the {name}"));
    }
    let [own, other, own_again, other_again] =
        times.map(|time| time.millis() * 1e3 / CHUNKS as f64);
    let for_each_cell =
        |own: f64, other: f64| (other / THEIRS.pow(3) as f64) / (own / 64_f64.powi(3));
    let from_cells = for_each_cell(own, other);
    let after_edit = for_each_cell(own_again, other_again);
    let [own_merge, other_merge] = [0, 1].map(|side| areas[side] as f64 / quads[side] as f64);
    let detail = format!(
        "{name} from cells {from_cells:.2} ({own:.0} µs for 64³ against {other:.0} for 62³), \
         after an edit {after_edit:.2} ({own_again:.0} against {other_again:.0}), \
         {own_merge:.2} faces to a quad against {other_merge:.2}"
    );
    Ok(Comparison { ratio: from_cells.min(after_edit), detail })
}

pub(crate) fn compare() -> Result<Comparison, String> {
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
