//! Chunks and regions of many shapes, against a model that keeps every cell and looks at one face at a time.

use std::collections::BTreeMap;

use farwater::host::Reach;
use farwater::prelude::*;
use farwater::sync::ChunkKey;
use farwater::voxel::{
    Cell, ChunkCells, Face, FillBox, Mesh, Meshes, Opacity, Piece, Scale, Volume, VoxelGenerator,
    VoxelGrid, VoxelView, use_voxels,
};
use serde::{Deserialize, Serialize};

use crate::start_with;
use crate::voxels::cube;

const AIR: u8 = 0;
const WATER: u8 = 1;

/// A cell type that is a number: air, water, or above that an opaque cell.
trait Numbered: Cell + std::fmt::Debug {
    fn new(number: u8) -> Self;
}

macro_rules! cell_type {
    ($name:ident, $chunk:expr, $region:expr) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        struct $name(u8);

        impl Numbered for $name {
            fn new(number: u8) -> Self {
                Self(number)
            }
        }

        impl Cell for $name {
            const CHUNK_SHAPE: [usize; 3] = $chunk;
            const REGION_SHAPE: [usize; 3] = $region;

            fn to_bits(self) -> u64 {
                self.0.into()
            }

            fn from_bits(bits: u64) -> Option<Self> {
                bits.try_into().ok().map(Self)
            }

            fn opacity(self) -> Opacity {
                match self.0 {
                    AIR => Opacity::Empty,
                    WATER => Opacity::Clear,
                    _ => Opacity::Opaque,
                }
            }
        }
    };
}

cell_type!(Cubic, [8, 8, 8], [2, 2, 2]);
cell_type!(Tall, [16, 16, 256], [16, 16, 1]);
cell_type!(Long, [512, 8, 8], [2, 4, 1]);
cell_type!(Deep, [8, 128, 16], [1, 2, 4]);
// Its regions hold 1 × 1 × 8 cells.
cell_type!(Stacked, [8, 8, 8], [1, 1, 8]);
cell_type!(Flat, [128, 128, 8], [2, 2, 2]);

/// Blocks of 5 × 7 × 11 cells, which line up with no boundary, and are mostly air.
fn generated([x, y, z]: [i64; 3]) -> u8 {
    let key = x.div_euclid(5) * 73_856_093 + y.div_euclid(7) * 19_349_663 + z.div_euclid(11) * 83;
    let dice = (key as u64 ^ 5).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60;
    [WATER, WATER, 2, 2, 3, 4].get(dice as usize).copied().unwrap_or(AIR)
}

/// The generator of [`generated`] cells.
struct Blocks<C>(std::marker::PhantomData<C>);

impl<C: Numbered> VoxelGenerator for Blocks<C> {
    type Cell = C;

    fn version(&self) -> String {
        "blocks 1".into()
    }

    fn fill(&self, [x, y, z]: [i64; 3], stride: i64, cells: &mut [C]) {
        for (at, cell) in cube([0; 3], sides::<C>()).zip(cells) {
            *cell = C::new(generated([x + at[0] * stride, y + at[1] * stride, z + at[2] * stride]));
        }
    }
}

fn sides<C: Cell>() -> [i64; 3] {
    C::CHUNK_SHAPE.map(|side| side as i64)
}

fn start<C: Numbered>(text: &str) -> Result<Simulation, farwater::Error> {
    start_on::<C>(2, text)
}

fn start_on<C: Numbered>(threads: usize, text: &str) -> Result<Simulation, farwater::Error> {
    let game = |game: &mut Game| {
        use_voxels(game.add(farwater::standard), |_, _| Blocks::<C>(std::marker::PhantomData));
    };
    let text = format!("ticks = 1\nspawn = [{{ observer = {{}} }}]\n{text}");
    Ok(start_with(Simulation::builder(game).threads(threads), &text)?.into_simulation())
}

fn position([x, y, z]: [i64; 3]) -> Position {
    Position::new(x, y, z)
}

/// Every cell of a box around zero. Outside it is air.
struct Model {
    low: [i64; 3],
    size: [i64; 3],
    cells: Vec<u8>,
}

impl Model {
    fn new(low: [i64; 3], size: [i64; 3]) -> Self {
        Self { low, size, cells: cube(low, size).map(generated).collect() }
    }

    fn index(&self, at: [i64; 3]) -> Option<usize> {
        let [x, y, z] = [0, 1, 2].map(|axis| at[axis] - self.low[axis]);
        let [width, depth, height] = self.size;
        let is_inside = x >= 0 && y >= 0 && z >= 0 && x < width && y < depth && z < height;
        is_inside.then_some(((z * depth + y) * width + x) as usize)
    }

    fn get(&self, at: [i64; 3]) -> u8 {
        self.index(at).map_or(AIR, |index| self.cells[index])
    }

    /// Fills a box both here and in the simulation.
    fn fill<C: Numbered>(&mut self, simulation: &mut Simulation, ends: [[i64; 3]; 2], cell: u8) {
        let [from, to] = ends;
        simulation.send(&FillBox::new(position(from), position(to), C::new(cell))).unwrap();
        for at in cube(from, [0, 1, 2].map(|axis| to[axis] - from[axis] + 1)) {
            if let Some(index) = self.index(at) {
                self.cells[index] = cell;
            }
        }
    }
}

/// Faces in order, each as its cell's place, its side and its cell's number.
type Faces = Vec<([i64; 3], usize, u8)>;

fn plain_faces(size: [i64; 3], cell_at: impl Fn([i64; 3]) -> u8) -> Faces {
    let mut faces = Faces::new();
    for at @ [x, y, z] in cube([0; 3], size) {
        let cell = cell_at(at);
        if cell == AIR {
            continue;
        }
        for face in Face::ALL {
            let [east, north, up] = face.normal();
            let other = cell_at([x + east, y + north, z + up]);
            if other <= WATER && other != cell {
                faces.push((at, face as usize, cell));
            }
        }
    }
    faces.sort_unstable();
    faces
}

fn covered<C: Cell>(mesh: &Mesh) -> Faces {
    let mut faces = Faces::new();
    for &quad in mesh.quads() {
        let cell = mesh.cell::<C>(quad).to_bits() as u8;
        let places = cube(quad.at().map(i64::from), quad.size().map(i64::from));
        faces.extend(places.map(|at| (at, quad.face() as usize, cell)));
    }
    faces.sort_unstable();
    faces
}

/// Compares the meshes of a grid of `model`'s size, in which every region is loaded, and `is_fine` says which
/// cells are in a loaded chunk.
fn compare_meshes<C: Cell>(
    drawn: &BTreeMap<Piece, Mesh>,
    world: &World,
    model: &Model,
    is_fine: impl Fn([i64; 3]) -> bool,
) {
    for (piece, _) in world.resource::<Volume>().iter() {
        let is_chunk = piece.scale == Scale::Chunk;
        let chunks = if is_chunk { [1; 3] } else { C::REGION_SHAPE.map(|side| side as i64) };
        let stride = chunks.into_iter().max().unwrap();
        let size = [0, 1, 2].map(|axis| sides::<C>()[axis] * chunks[axis] / stride);
        let expected = plain_faces(size, |at| {
            let along =
                |axis: usize| (piece.at[axis] * size[axis] + at[axis]) * stride + stride / 2;
            let cell = [along(0), along(1), along(2)];
            if is_fine(cell) == is_chunk { model.get(cell) } else { AIR }
        });
        assert!(drawn.get(&piece).map(covered::<C>).unwrap_or_default() == expected, "{piece}");
    }
}

/// Compares rays along each axis, and surfaces.
fn compare_reads<C: Numbered>(world: &World, model: &Model) {
    let view = VoxelView::<C>::of(world).unwrap();
    let stops = |cell: C| cell.to_bits() >= 4;
    for through in cube(model.low, model.size).step_by(model.cells.len() / 12 + 37) {
        assert_eq!(view.get(position(through)).unwrap(), C::new(model.get(through)));
        for face in Face::ALL {
            let length = model.size[face.axis()];
            let along =
                |step: i64| [0, 1, 2].map(|axis| through[axis] + step * face.normal()[axis]);
            // It starts outside the grid, where a ray skips whole chunks.
            let expected = (-2 * length..=length).map(along).find(|at| model.get(*at) >= 4);
            let hit = view.cast(position(along(-2 * length)), position(along(length)), stops);
            assert_eq!(hit.unwrap().map(|hit| hit.at), expected, "{through:?} {face:?}");
        }
        let [x, y, _] = through;
        let top = (model.low[2]..-model.low[2]).rev().find(|z| model.get([x, y, *z]) >= 4);
        let surface = view.surface(position(through), stops).unwrap();
        assert_eq!(surface.map(|(at, _)| at), top.map(|z| position([x, y, z + 1])));
    }
}

/// Edits a grid of 2 × 2 × 2 chunks before, while and after they load, and compares all that can be read.
/// With a `load_radius` of 0, regions stand in for all but one of them.
fn compare_with_model<C: Numbered>(load_radius: u32) {
    let [width, depth, height] = sides::<C>();
    let mut model = Model::new([-width, -depth, -height], [2 * width, 2 * depth, 2 * height]);
    let size = model.size;
    let keys = format!("[voxels]\nsize = {size:?}\nload_radius = {load_radius}\nload_ticks = 2");
    let mut simulation = start::<C>(&keys).unwrap();
    let mut meshes = Meshes::default();
    let mut drawn = BTreeMap::new();
    for (ends, cell) in [
        ([[-width, -3, -2], [width - 1, 2, 4]], 5),
        ([[-2, -depth, 1], [4, depth + 3, 6]], WATER),
        ([[-4, 1, -height], [2, 4, height + 3]], 6),
        // Only the meshes of the chunks that it touches are made again after each of these.
        ([[0, 0, 0], [0, depth - 1, height - 1]], AIR),
        ([[1, 1, -1], [width - 2, depth - 2, -1]], 7),
        ([[1, -1, 1], [width - 2, -1, height - 2]], 8),
    ] {
        model.fill::<C>(&mut simulation, ends, cell);
        simulation.step().unwrap();
        drawn.extend(meshes.finish(simulation.world()));
    }
    let world = simulation.world();
    assert_eq!(world.resource::<Volume>().active(), if load_radius == 0 { 1 + 8 } else { 8 + 8 });
    let is_fine = |[x, y, z]: [i64; 3]| load_radius > 0 || x >= 0 && y >= 0 && z >= 0;
    compare_meshes::<C>(&drawn, world, &model, is_fine);
    compare_reads::<C>(world, &model);

    let served = ChunkKey::Voxels([-1, 0, -1]).recipe(world).unwrap()().unwrap();
    let first = [-width, 0, -height];
    assert_eq!(served.first, first.map(i128::from));
    assert_eq!(served.size.map(i64::from), sides::<C>());
    let expected = cube(first, sides::<C>()).map(|at| u64::from(model.get(at)));
    assert!(served.cells().map(|(kind, _)| kind).eq(expected));
}

#[test]
fn cubic_chunks_agree_with_the_model() {
    for load_radius in [0, 1] {
        compare_with_model::<Cubic>(load_radius);
        compare_with_model::<Stacked>(load_radius);
    }
}

#[test]
fn tall_chunks_agree_with_the_model() {
    compare_with_model::<Tall>(0);
    compare_with_model::<Tall>(1);
}

#[test]
fn chunks_that_are_long_along_x_or_y_agree_with_the_model() {
    compare_with_model::<Long>(1);
    compare_with_model::<Deep>(0);
    compare_with_model::<Deep>(1);
}

#[test]
fn a_chunk_over_64_cells_along_two_axes_has_the_plain_faces() {
    let model = Model::new([0; 3], sides::<Flat>());
    let cells = ChunkCells::pack(&Vec::from_iter(model.cells.iter().copied().map(Flat)));
    let expected = plain_faces(model.size, |at| model.get(at));
    assert!(covered::<Flat>(&cells.mesh([None; 6])) == expected);
}

#[test]
fn a_full_column_has_no_faces_inside_and_corners_up_to_its_top() {
    let mesh = ChunkCells::pack(&vec![Tall(2); 16 * 16 * 256]).mesh([None; 6]);
    // Each wall is four quads of 64 cells.
    assert_eq!(mesh.quads().len(), 4 * 4 + 2);
    let top = mesh.quads().iter().find(|quad| quad.face() == Face::Up).unwrap();
    assert_eq!(top.corners(), [[0, 0, 256], [16, 0, 256], [16, 16, 256], [0, 16, 256]]);
}

#[test]
fn a_radius_reaches_about_as_far_along_each_axis() {
    // With one thread, and no load that ends, nothing is generated.
    let keys = "[voxels]\nload_radius = 17\nregion_radius = 0\nload_ticks = 9";
    let mut simulation = start_on::<Tall>(1, keys).unwrap();
    simulation.step().unwrap();
    // 17 chunks across are 272 cells, which take 2 chunks up and down.
    let wanted = simulation.world().resource::<Volume>().iter().count();
    assert_eq!(wanted, 35 * 35 * 5 + 1);

    let reach = Reach::of(Id::nth(1), simulation.world()).unwrap();
    for (at, may_ask, is_kept) in [
        ([17, -17, 2], true, true),
        ([18, 0, 0], false, true),
        ([17, 0, -3], false, true),
        ([0, 19, 0], false, false),
        ([18, 0, -4], false, false),
    ] {
        let key = ChunkKey::Voxels(at);
        assert_eq!((reach.check(key).is_ok(), reach.keeps(key)), (may_ask, is_kept), "{at:?}");
    }
}

#[test]
fn sizes_and_limits_follow_the_shape() {
    for (keys, cause) in [
        ("voxels.size = [16, 16, 64]", "along z this is a multiple of 256 cells, up to 262144"),
        ("voxels = { size = [16, 16, 256], wraps = true }", "along x this is a multiple of 256"),
        ("voxels.load_radius = 40", "this wants 45927 chunks"),
        ("planet = {}\nvoxels.size = [1024, 512, 256]", "along z this is a multiple of 512"),
    ] {
        let error = start::<Tall>(keys).err().expect(keys);
        assert!(error.message().contains(cause), "{error}");
    }
    let planet = start::<Tall>("planet.resolution = 64").unwrap();
    let grid = planet.world().resource::<VoxelGrid>();
    assert_eq!(grid.first(), [-20_037_632, -10_018_816, -12_288]);
    assert_eq!(grid.extent(Scale::Region), [256; 3]);
}

#[test]
fn a_save_of_another_shape_is_refused() {
    let save = start::<Cubic>("").unwrap().save().unwrap();
    let error = start::<Stacked>("").unwrap().load(&save).unwrap_err().to_string();
    assert!(error.contains("[8, 2]") && error.contains("[8, [1, 1, 8]]"), "{error}");
}
