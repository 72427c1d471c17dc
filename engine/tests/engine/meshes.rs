//! Meshes against a mesher that looks at one face at a time.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;

use farwater::voxel::{Block, Cell, ChunkCells, Face, Mesh, Meshes, Opacity, Piece, Scale, Volume};

use crate::voxels::{Mine, Stuff, cube};
use crate::{order, start};

type Faces<C> = HashMap<([i64; 3], Face), C>;

fn plain_faces<C: Cell>(cell_at: impl Fn([i64; 3]) -> C) -> Faces<C> {
    let mut faces = Faces::new();
    for at in cube([0; 3], [C::CHUNK as i64; 3]) {
        let cell = cell_at(at);
        for face in Face::ALL.into_iter().filter(|_| cell.opacity() != Opacity::Empty) {
            let other = cell_at([0, 1, 2].map(|axis| at[axis] + face.normal()[axis]));
            faces.extend(
                (other.opacity() != Opacity::Opaque && other != cell).then_some(((at, face), cell)),
            );
        }
    }
    faces
}

fn covered<C: Cell + Debug>(mesh: &Mesh) -> Faces<C> {
    let mut faces = Faces::new();
    for &quad in mesh.quads() {
        for at in cube(quad.at().map(i64::from), quad.size().map(i64::from)) {
            assert_eq!(faces.insert((at, quad.face()), mesh.cell::<C>(quad)), None, "{at:?} twice");
        }
    }
    faces
}

#[test]
fn quads_cover_exactly_the_plain_faces_of_a_full_chunk() {
    for (seed, [across, along, up]) in
        (0..).zip([[0, 0, 0], [3, 1, 0], [2, 3, 4], [5, 5, 5], [6, 0, 6], [6, 6, 6]])
    {
        let block = |[x, y, z]: [i64; 3]| {
            let key = ((x >> across) * 73_856_093)
                ^ ((y >> along) * 19_349_663)
                ^ ((z >> up) * 83_492_791)
                ^ seed;
            let dice = (key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52;
            let usual =
                [Block::AIR, Block::AIR, Block::WATER, Block::WATER, Block::STONE, Block::SAND];
            usual.get(dice as usize % 7).copied().unwrap_or(Block::painted([dice as u8, 0, 0]))
        };
        let pack = |by: [i64; 3]| {
            ChunkCells::pack(&Vec::from_iter(cube(by.map(|by| by * 64), [64; 3]).map(block)))
        };
        let own = pack([0; 3]);
        let around = Face::ALL.map(|face| pack(face.normal()));
        assert!(
            cube([0; 3], [64; 3])
                .step_by(11)
                .all(|at| own.get::<Block>(at.map(|at| at as usize)) == block(at))
        );
        assert!(covered(&own.mesh(around.each_ref().map(Some))) == plain_faces(block), "{seed}");
    }
}

#[test]
fn a_box_is_six_quads_that_face_outwards_and_a_uniform_chunk_takes_few_bytes() {
    let inside = |at: [i64; 3]| {
        (3..64).contains(&at[0]) && (0..9).contains(&at[1]) && (20..50).contains(&at[2])
    };
    let cells = Vec::from_iter(
        cube([0; 3], [64; 3]).map(|at| if inside(at) { Block::DIRT } else { Block::AIR }),
    );
    let mesh = ChunkCells::pack(&cells).mesh([None; 6]);
    assert_eq!(mesh.quads().len(), 6);
    for quad in mesh.quads() {
        let [a, b, c, d] =
            quad.corners().map(|at| farwater::glam::Vec3::from_array(at.map(f32::from)));
        assert_eq!(
            (b - a).cross(d - a).normalize().to_array(),
            quad.face().normal().map(|at| at as f32)
        );
        assert!(
            [a, b, c, d]
                .iter()
                .all(|at| [3.0, 64.0].contains(&at.x) && [20.0, 50.0].contains(&at.z))
        );
    }
    assert!(ChunkCells::pack(&vec![Block::STONE; 1 << 18]).bytes() < 100);
}

#[test]
fn a_renderer_that_follows_the_batches_has_the_plain_faces_of_all_that_is_active() {
    for threads in [1, 2] {
        let mut mine = Mine::new(3, threads, "load_radius = 1\nregion_radius = 1");
        let mut meshes = Meshes::default();
        let mut drawn = BTreeMap::new();
        for round in 0..24 {
            for _ in 0..round % 4 * 3 {
                mine.work();
                drawn.extend(meshes.update(mine.simulation.world()));
            }
            if round % 5 == 4 {
                mine.undo(|mine| {
                    (0..6).for_each(|_| mine.work());
                    drawn.extend(meshes.finish(mine.simulation.world()));
                });
            }
            drawn.extend(meshes.finish(mine.simulation.world()));
            drawn.retain(|_, mesh| !mesh.quads().is_empty());
            let volume = mine.simulation.world().resource::<Volume>();
            let is_active = |scale, [x, y, z]: [i64; 3], bits: u32| {
                volume
                    .state(Piece {
                        scale,
                        at: [(x + 64).rem_euclid(128) - 64, y, z].map(|at| at >> bits),
                    })
                    .is_loaded()
            };
            assert!(drawn.keys().all(|piece| volume.state(*piece).is_loaded()));
            for (piece, _) in
                volume.iter().filter(|(_, state)| state.is_loaded() && round % 2 == threads % 2)
            {
                let stride = if piece.scale == Scale::Chunk { 1 } else { 4 };
                let expected = plain_faces(|at| {
                    let cell = [0, 1, 2]
                        .map(|axis| (piece.at[axis] * 16 + at[axis]) * stride + stride / 2);
                    let is_fine = is_active(Scale::Chunk, cell, 4);
                    let shows = if stride == 1 {
                        is_fine
                    } else {
                        !is_fine && is_active(Scale::Region, cell, 6)
                    };
                    if shows { mine.expected(cell) } else { Stuff::Void }
                });
                assert!(
                    drawn.get(&piece).map(covered).unwrap_or_default() == expected,
                    "{round}: {piece}"
                );
            }
        }
        assert!(drawn.len() > 10);
    }
}

#[test]
fn digging_at_63_shows_the_face_at_64_and_digging_inside_remeshes_one_chunk() {
    let mut world = start("ticks = 1\nvoxels.region_radius = 0\nspawn = [{ observer = {} }]");
    let simulation = world.simulation_mut();
    let mut meshes = Meshes::default();
    (0..2).for_each(|_| simulation.step().unwrap());
    meshes.finish(simulation.world());
    let mut dig = |x: i64| {
        assert_eq!(
            order(simulation, "set_voxel", &format!("{{ position = [{x}, 5, -9], cell = 'air' }}")),
            None
        );
        meshes.finish(simulation.world())
    };
    let batch = dig(63);
    assert_eq!(Vec::from_iter(batch.iter().map(|(piece, _)| piece.at)), [[0, 0, -1], [1, 0, -1]]);
    assert_eq!(covered(&batch[1].1).get(&([0, 5, 55], Face::West)), Some(&Block::STONE));
    assert_eq!(dig(30).len(), 1);
}

#[test]
fn a_chunk_that_is_set_cell_by_cell_reads_and_meshes_as_one_that_is_packed() {
    let kinds = [Block::AIR, Block::STONE, Block::WATER, Block::SAND, Block::painted([1, 2, 3])];
    let layered = |[_, _, z]: [i64; 3]| kinds[(z / 30) as usize];
    for start in [&(|_| Block::STONE) as &dyn Fn([i64; 3]) -> Block, &layered] {
        let mut cells = Vec::from_iter(cube([0; 3], [64; 3]).map(start));
        let mut chunk = ChunkCells::pack(&cells);
        let mut rng = farwater::math::Rng::from_key(1);
        for _ in 0..600 {
            let [x, y, z] = [(); 3].map(|()| rng.below(64) as usize);
            cells[x + 64 * y + 4096 * z] = kinds[rng.below(5) as usize];
            chunk.set([x, y, z], cells[x + 64 * y + 4096 * z]);
        }
        let read = cube([0; 3], [64; 3]).map(|at| chunk.get::<Block>(at.map(|at| at as usize)));
        assert!(read.eq(cells.iter().copied()));
        let packed = ChunkCells::pack(&cells);
        assert!(covered::<Block>(&chunk.mesh([None; 6])) == covered(&packed.mesh([None; 6])));
    }
}
