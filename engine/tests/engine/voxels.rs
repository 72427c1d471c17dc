//! A grid of the tests' own cells, against a plain model of it.

use std::collections::HashMap;

use farwater::math::Rng;
use farwater::prelude::*;
use farwater::sim::{Refused, Seed};
use farwater::terrain::Noise;
use farwater::voxel::{
    Block, Cell, Face, FillBox, FillSphere, Opacity, SetVoxel, Volume, VoxelGenerator, VoxelView,
    use_voxels,
};
use serde::{Deserialize, Serialize};

use crate::{order, start, start_with};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stuff {
    #[default]
    Void,
    Glass,
    Slime,
    Ore(u8),
}

impl Cell for Stuff {
    const CHUNK: usize = 16;
    const REGION: usize = 4;

    fn to_bits(self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Glass => 1,
            Self::Slime => 2,
            Self::Ore(kind) => 3 + u64::from(kind),
        }
    }

    fn from_bits(bits: u64) -> Option<Self> {
        let plain = [Self::Void, Self::Glass, Self::Slime].get(bits as usize).copied();
        plain.or_else(|| (bits - 3).try_into().ok().map(Self::Ore))
    }

    fn opacity(self) -> Opacity {
        match self {
            Self::Void => Opacity::Empty,
            Self::Ore(_) => Opacity::Opaque,
            _ => Opacity::Clear,
        }
    }
}

/// Caves between −16 and 16, with nothing above and ore below.
struct Caves(Noise);

impl Caves {
    fn new(seed: Seed) -> Self {
        Self(Noise::new(seed.derive("caves"), 12, 2).unwrap())
    }

    fn at(&self, at: [i64; 3]) -> Stuff {
        self.uniform(at, at).unwrap_or_else(|| match self.0.sample3(at.map(i128::from)) {
            ..1000 => Stuff::Void,
            1000..1600 => Stuff::Glass,
            1600..2200 => Stuff::Slime,
            dense => Stuff::Ore((dense / 900) as u8),
        })
    }
}

impl VoxelGenerator for Caves {
    type Cell = Stuff;

    fn version(&self) -> String {
        "caves 1".into()
    }

    fn uniform(&self, low: [i64; 3], high: [i64; 3]) -> Option<Stuff> {
        (low[2] >= 16).then_some(Stuff::Void).or((high[2] < -16).then_some(Stuff::Ore(0)))
    }

    fn fill(&self, [x, y, z]: [i64; 3], stride: i64, cells: &mut [Stuff]) {
        for (at, cell) in (0..).zip(cells) {
            *cell =
                self.at([x + at % 16 * stride, y + at / 16 % 16 * stride, z + at / 256 * stride]);
        }
    }
}

const FAR: i64 = 1_000_000_000_000_000;

/// A grid of 128 × 96 × 96 half-unit cells that wraps, far from zero, and what it should hold.
pub(crate) struct Mine {
    pub(crate) simulation: Simulation,
    caves: Caves,
    edits: HashMap<[i64; 3], Stuff>,
    pub(crate) rng: Rng,
}

/// A place in quarters of a cell.
pub(crate) fn place(quarters: [i64; 3]) -> Position {
    let [x, y, z] = quarters.map(|at| Fixed::from_ratio(at, 8).unwrap());
    Position::new(FAR, -FAR, 0) + Vector::new(x, y, z)
}

fn wrap([x, y, z]: [i64; 3]) -> [i64; 3] {
    [(x + 64).rem_euclid(128) - 64, y, z]
}

pub(crate) fn cube(low: [i64; 3], size: [i64; 3]) -> impl Iterator<Item = [i64; 3]> {
    let along = move |axis: usize| low[axis]..low[axis] + size[axis];
    along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
}

impl Mine {
    pub(crate) fn new(seed: u64, threads: usize, keys: &str) -> Self {
        let game =
            |game: &mut Game| use_voxels(game.add(farwater::standard), |seed, _| Caves::new(seed));
        let text = format!(
            "ticks = 1\nworld.seed = {seed}\nspawn = [{{ name = 'eye', position = [1e15, -1e15], observer = {{}} }}]\n\
             [voxels]\nsize = [128, 96, 96]\nwraps = true\ncell_size = 0.5\norigin = [1e15, -1e15]\n{keys}"
        );
        let simulation = start_with(Simulation::builder(game).threads(threads), &text)
            .unwrap()
            .into_simulation();
        let clock = simulation.world().resource::<Clock>();
        let caves = Caves::new(clock.seed());
        let rng = clock.random("mine", Id::nth(1));
        Self { simulation, caves, edits: HashMap::new(), rng }
    }

    pub(crate) fn expected(&self, at: [i64; 3]) -> Stuff {
        match at[1..].iter().all(|at| (-48..48).contains(at)) {
            true => self.edits.get(&wrap(at)).copied().unwrap_or_else(|| self.caves.at(wrap(at))),
            false => Stuff::Void,
        }
    }

    pub(crate) fn anywhere(&mut self) -> [i64; 3] {
        [700, 200, 120].map(|reach| self.rng.range(-reach..=reach))
    }

    /// One tick with an edit, and perhaps a jump of the observer.
    pub(crate) fn work(&mut self) {
        let at = self.anywhere();
        let size = self.rng.range(1..=50);
        let stuff = [Stuff::Void, Stuff::Glass, Stuff::Slime, Stuff::Ore(size as u8)]
            [self.rng.below(4) as usize];
        let cell = at.map(|at| at >> 2);
        let to = at.map(|at| at + self.rng.range(-size..=size));
        let near = cube(cell.map(|at| at - 14), [29; 3]);
        let cells: Vec<_> = match self.rng.below(3) {
            0 => {
                self.simulation.send(&SetVoxel::new(place(at), stuff)).unwrap();
                vec![cell]
            }
            1 => {
                self.simulation.send(&FillBox::new(place(at), place(to), stuff)).unwrap();
                near.filter(|it| {
                    (0..3).all(|a| (at[a].min(to[a]) >> 2..=at[a].max(to[a]) >> 2).contains(&it[a]))
                })
                .collect()
            }
            _ => {
                let radius = Fixed::from_ratio(size, 8).unwrap();
                self.simulation.send(&FillSphere::new(place(at), radius, stuff)).unwrap();
                near.filter(|it| {
                    (0..3).map(|a| (4 * it[a] + 2 - at[a]).pow(2)).sum::<i64>() <= size * size
                })
                .collect()
            }
        };
        self.edits.extend(cells.iter().map(|at| (wrap(*at), stuff)));
        if self.rng.chance(1, 3) {
            let to = place(self.anywhere());
            self.simulation.send(&farwater::space::Teleport::new(Id::nth(1), to)).unwrap();
        }
        self.simulation.step().unwrap();
        self.simulation.check_invariants().unwrap();
        let is_inside = cells.iter().any(|at| at[1..].iter().all(|at| (-48..48).contains(at)));
        assert_eq!(self.simulation.events::<Refused>().is_empty(), is_inside);
    }

    /// Does `detour`, and goes back to before it.
    pub(crate) fn undo(&mut self, detour: impl FnOnce(&mut Self)) {
        let checkpoint = self.simulation.checkpoint().unwrap();
        let edits = self.edits.clone();
        detour(self);
        self.simulation.restore(&checkpoint).unwrap();
        self.edits = edits;
    }

    fn view(&self) -> VoxelView<'_, Stuff> {
        VoxelView::of(self.simulation.world()).unwrap()
    }
}

#[test]
fn cells_are_as_generated_and_edited_whatever_was_loaded_first_and_on_any_threads() {
    let hashes = [
        (1, "cache = 0"),
        (3, "cache = 300"),
        (2, "max_loaded = 40\nload_radius = 1\nregion_radius = 0"),
    ]
    .map(|(threads, keys)| {
        let mut mine = Mine::new(1, threads, keys);
        for round in 0..150 {
            mine.work();
            if round % 20 == 7 {
                mine.undo(|mine| (0..5).for_each(|_| mine.work()));
            }
            let edited = Vec::from_iter(
                mine.edits.keys().copied().filter(|at| at[0] % 16 == 5 && at[1] == round % 40),
            );
            for at in edited.into_iter().take(20).chain([mine.anywhere().map(|at| at >> 2)]) {
                assert_eq!(
                    mine.view().get(place(at.map(|at| 4 * at))).unwrap(),
                    mine.expected(at),
                    "{at:?}"
                );
            }
        }
        let save = mine.simulation.save().unwrap();
        mine.simulation = Mine::new(1, threads, &keys.replace("cache = 0", "")).simulation;
        mine.simulation.load(&save).unwrap();
        for at in cube([-70, -50, -50], [140, 100, 100]).step_by(7) {
            assert_eq!(
                mine.view().get(place(at.map(|at| 4 * at + 3))).unwrap(),
                mine.expected(at),
                "{at:?}"
            );
        }
        mine.simulation.hash()
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn rays_and_surfaces_agree_with_stepping_cell_by_cell() {
    let mut mine = Mine::new(2, 1, "");
    let mut hits = 0;
    (0..40).for_each(|_| mine.work());
    let stops = |stuff: Stuff| matches!(stuff, Stuff::Ore(4..));
    for round in 0..4000 {
        // On a coarse lattice, rays often meet edges and corners exactly.
        let grain = [1, 4, 64][round % 3];
        let [from, to] = [(); 2].map(|()| mine.anywhere().map(|at| at * 3 / 2 / grain * grain));
        let mut cell = from.map(|at| at >> 2);
        let last = to.map(|at| at >> 2);
        let mut face = None;
        let expected = loop {
            if stops(mine.expected(cell)) {
                break Some((wrap(cell), face));
            }
            let when = |a: usize| {
                (4 * (cell[a] + i64::from(to[a] > from[a])) - from[a]) as f64
                    / (to[a] - from[a]) as f64
            };
            let next = (0..3)
                .filter(|a| cell[*a] != last[*a])
                .min_by(|a, b| when(*a).partial_cmp(&when(*b)).unwrap());
            let Some(axis) = next else { break None };
            cell[axis] += (to[axis] - from[axis]).signum();
            face = Some(Face::ALL[2 * axis + usize::from(to[axis] < from[axis])]);
        };
        let hit = mine.view().cast(place(from), place(to), stops).unwrap();
        assert_eq!(hit.map(|hit| (hit.at, hit.face)), expected, "{from:?} {to:?}");
        if let Some((hit, face)) = hit.zip(face) {
            let plane = place(cell.map(|at| 4 * (at + face as i64 % 2)));
            let along = |it: Position| [it.x, it.y, it.z][face.axis()];
            assert_eq!(along(hit.position), along(plane));
            hits += 1;
        }
        let [x, y, _] = from.map(|at| at >> 2);
        let top = (-48..48).rev().find(|z| stops(mine.expected([x, y, *z])));
        let expected =
            top.map(|z| (place([from[0], from[1], 4 * z + 4]), mine.expected([x, y, z])));
        assert_eq!(mine.view().surface(place(from), stops).unwrap(), expected);
    }
    assert!((1000..3500).contains(&hits), "{hits}");
    let error = mine.view().cast(place([0; 3]), place([0, 4 * 4097, 0]), stops).unwrap_err();
    assert_eq!(error.message(), "a ray goes at most 4096 cells along each axis");
}

#[test]
fn the_nearest_chunks_load_first_and_then_regions_within_the_limits() {
    let mut world = start(
        "ticks = 1\nspawn = [{ observer = {} }]\n\
         voxels = { load_radius = 1, region_radius = 0, max_concurrent_loads = 7, load_ticks = 2 }",
    );
    let simulation = world.simulation_mut();
    let mut active = Vec::new();
    for _ in 0..9 {
        simulation.step().unwrap();
        let volume = simulation.world().resource::<Volume>();
        active.push(volume.active());
        if simulation.tick() == 1 {
            assert!(
                volume
                    .iter()
                    .all(|(piece, _)| piece.at.iter().map(|at| at.abs()).sum::<i64>() <= 1)
            );
        }
    }
    assert_eq!(active, [0, 0, 7, 7, 14, 14, 21, 21, 28]);
}

#[test]
fn what_is_too_large_or_wrong_is_refused_at_once_with_its_limit() {
    for (text, cause) in [
        ("voxels.size = [64, 64, 131072]", "along z this is a multiple of 64 cells, up to 65536"),
        ("voxels.size = [100, 64, 64]", "along x this is a multiple of 64 cells"),
        ("voxels.size = [9e18, 64, 64]", "up to 281474976710656"),
        ("voxels.load_radius = 4000000000", "at most 32768 can load"),
        ("voxels.unload_radius = 1", "this is from 2 to 10"),
        ("voxels.cell_size = 0", "from 1/1024 to 1024"),
        ("voxels = {}\nspawn = [{ observer.voxel_region_radius = 16 }]", "at most 32768 can load"),
        ("planet.resolution = 50000", "from 64 to 4096"),
        ("planet.version = 2", "version 2"),
        ("planet = {}\nvoxels.size = [4032, 2048, 512]", "a multiple of 1024"),
        (
            "voxels = {}\nat = [{ tick = 1, fill_box = { from = [0, 0], to = [1e20, 0], cell = 'air' } }]",
            "at most 1024 cells",
        ),
        (
            "voxels = {}\nat = [{ tick = 1, fill_sphere = { position = [0, 0], radius = 1e20, cell = 'air' } }]",
            "under 511 cells",
        ),
        (
            "voxels = {}\nat = [{ tick = 1, set_voxel = { position = [0, 0], cell = 'stoen' } }]",
            "stone",
        ),
        (
            "at = [{ tick = 1, set_voxel = { position = [0, 0], cell = 'air' } }]",
            "no voxels without",
        ),
    ] {
        let error =
            start_with(Simulation::builder(farwater::standard), &format!("ticks = 1\n{text}"))
                .err()
                .expect(text);
        assert!(error.message().contains(cause) && error.line().is_some(), "{error}");
    }
    let mut world = start("ticks = 1\nvoxels = {}");
    let outside =
        order(world.simulation_mut(), "set_voxel", "{ position = [0, 3e28], cell = 'sand' }");
    assert!(outside.unwrap().ends_with("to [2147483647, 2147483647, 1023]"));
    assert!(VoxelView::<Stuff>::of(world.simulation().world()).is_err());
    assert!(VoxelView::<Block>::of(world.simulation().world()).is_ok());
}
