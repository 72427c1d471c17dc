//! Opaque voxels as fixed colliders, made a patch at a time where something comes near.

#[path = "patch.rs"]
mod patch;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use farwater_core::Error;
use farwater_core::glam::{DVec3, IVec3};
use farwater_core::math::Position;
use farwater_core::sim::{ArchiveReader, Game, Id};
use farwater_terrain::voxel::{OpaqueCells, Piece, Scale, VoxelGrid, Voxels};
use lru::LruCache;

use crate::convert::{exact, offset};
use crate::scene::{MovingBox, Path, Properties, Solid};

const SIDE: i64 = patch::SIDE as i64;
/// The most patches that one body or cast may pass.
const MOST_PATCHES: usize = 32_768;
const CACHED_PATCHES: NonZeroUsize = NonZeroUsize::new(MOST_PATCHES).unwrap();

struct Cache {
    /// By their numbers within the grid. An empty one is `None`.
    patches: LruCache<[i64; 3], Option<Arc<Properties>>>,
    /// In a grid that wraps, how many cells east of it lie the repetitions that have been used.
    repetitions: BTreeSet<i64>,
}

/// A cache of the patches. They follow from the voxels.
#[derive(Resource)]
pub(crate) struct Patches(Mutex<Cache>);

impl Default for Patches {
    fn default() -> Self {
        let patches = LruCache::sparse(CACHED_PATCHES);
        Self(Mutex::new(Cache { patches, repetitions: BTreeSet::new() }))
    }
}

impl Patches {
    fn lock(&self) -> MutexGuard<'_, Cache> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The world's voxels, if it has any.
#[derive(Clone, Copy)]
pub(crate) struct Terrain<'a> {
    cells: Option<OpaqueCells<'a>>,
    patches: &'a Patches,
}

impl<'a> Terrain<'a> {
    pub(crate) fn of(world: &'a World) -> Self {
        Self { cells: OpaqueCells::of(world), patches: world.resource() }
    }

    pub(crate) fn exists(self) -> bool {
        self.cells.is_some()
    }

    /// Visits the patches near a path in the root that are not empty, in the order of their numbers.
    pub(crate) fn visit_along(
        self,
        path: &Path,
        mut visit: impl FnMut(Solid),
    ) -> Result<(), Error> {
        let Some(cells) = self.cells else { return Ok(()) };
        let grid = cells.grid();
        let mut cache = self.patches.lock();
        for numbers in patches_along(grid, path)? {
            let low = numbers.map(|number| number * SIDE);
            let repetition = repetition_of(grid, low[0]);
            cache.repetitions.insert(repetition);
            let within = [numbers[0] - repetition / SIDE, numbers[1], numbers[2]];
            if let Some(properties) =
                cache.patches.try_get_or_insert(within, || read(cells, low))?
            {
                let id = Id::of(numbers.map(i64::to_le_bytes).as_flattened());
                let solid = Solid::fixed(id, None, grid.corner(low), properties.clone());
                visit(Solid { is_terrain: true, ..solid });
            }
        }
        Ok(())
    }
}

/// The patch whose lowest cell is `low`.
fn read(cells: OpaqueCells, low: [i64; 3]) -> Result<Option<Arc<Properties>>, Error> {
    let opaque = cells.in_box(low.map(|low| low - 1), low.map(|low| low + SIDE))?;
    let from_low =
        |cell: &[i64; 3]| IVec3::from([0, 1, 2].map(|axis| (cell[axis] - low[axis]) as i32));
    let opaque = Vec::from_iter(opaque.iter().map(from_low));
    Ok(patch::properties(&opaque, cells.grid().cell_size().to_f32()).map(Arc::new))
}

/// How many cells east of the grid lies its repetition that has the cells at `x`.
fn repetition_of(grid: &VoxelGrid, x: i64) -> i64 {
    let around = grid.size()[0];
    if grid.wraps() { (x - grid.first()[0]).div_euclid(around) * around } else { 0 }
}

/// The cell that holds a position, counted on through the repetitions of a grid that wraps.
fn unwrapped_cell(grid: &VoxelGrid, position: Position) -> [i64; 3] {
    let mut cell = grid.cell_at(position);
    if grid.wraps() {
        let cells_east = offset(grid.corner(cell), position).x / grid.cell_size().to_f64();
        let around = grid.size()[0];
        let laps = (cells_east.clamp(-1e18, 1e18) / around as f64).round();
        cell[0] += laps as i64 * around;
    }
    cell
}

/// The numbers of the patches that a path may pass.
fn patches_along(grid: &VoxelGrid, path: &Path) -> Result<BTreeSet<[i64; 3]>, Error> {
    let first = grid.first();
    let end = [0, 1, 2].map(|axis| first[axis] + grid.size()[axis]);
    let [mut low, mut high] = [first, end].map(|cell| offset(path.start, grid.corner(cell)));
    if grid.wraps() {
        low.x = -1e15;
        high.x = 1e15;
    }
    let whole_grid = MovingBox::new((low + high) / 2.0, (high - low) / 2.0 + 1.0, DVec3::ZERO);
    let mut numbers = BTreeSet::new();
    let Some([entry, exit]) = whole_grid.meeting(&path.bounds()) else { return Ok(numbers) };

    let too_many = || {
        let cause = format!("passes over {MOST_PATCHES} cubes of {SIDE} voxels at once");
        Error::input(format_args!("a body, a character or a cast {cause}"))
    };
    let edge = grid.cell_size().to_f64() * SIDE as f64;
    let stride = path.half.max_element().max(edge);
    let stages = (path.travel.abs().max_element() * (exit - entry) / stride).ceil().max(1.0);
    if stages > MOST_PATCHES as f64 {
        return Err(too_many());
    }
    let point = |stage: usize| path.travel * (entry + (exit - entry) * stage as f64 / stages);
    let patch_at = |point: DVec3| {
        let cell = unwrapped_cell(grid, path.start.saturating_add(exact(point)));
        let in_grid = |axis: usize| match axis {
            0 if grid.wraps() => cell[0],
            _ => cell[axis].clamp(first[axis], end[axis] - 1),
        };
        [0, 1, 2].map(|axis| in_grid(axis).div_euclid(SIDE))
    };
    for stage in 0..stages as usize {
        let low = patch_at(point(stage).min(point(stage + 1)) - path.half);
        let high = patch_at(point(stage).max(point(stage + 1)) + path.half);
        for patch in numbers_between(low, high) {
            numbers.insert(patch);
            if numbers.len() > MOST_PATCHES {
                return Err(too_many());
            }
        }
    }
    Ok(numbers)
}

fn numbers_between(low: [i64; 3], high: [i64; 3]) -> impl Iterator<Item = [i64; 3]> {
    let along = move |axis: usize| low[axis]..=high[axis];
    along(0).flat_map(move |x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])))
}

/// A system parameter for the [`Terrain`].
#[derive(SystemParam)]
pub(crate) struct TerrainSource<'w> {
    voxels: Voxels<'w>,
    archive: ArchiveReader<'w>,
    patches: Res<'w, Patches>,
}

impl TerrainSource<'_> {
    pub(crate) fn terrain(&self) -> Terrain<'_> {
        Terrain { cells: self.voxels.opaque_cells(), patches: &self.patches }
    }

    pub(crate) fn forget_all(&self) {
        self.patches.lock().patches.clear();
    }

    /// Drops the patches that this tick's edits may have changed, and visits boxes that hold them.
    pub(crate) fn forget_edited(&self, mut visit: impl FnMut(Path)) {
        let Some(grid) = self.voxels.opaque_cells().map(|cells| cells.grid()) else { return };
        let keys = self.archive.view().written_keys().iter();
        let chunks =
            keys.filter_map(|key| Piece::under_key(key)).filter(|it| it.scale == Scale::Chunk);
        let extent = grid.extent(Scale::Chunk);
        let mut cache = self.patches.lock();
        for Piece { at, .. } in chunks {
            // A patch also knows the cells that touch it.
            let low = [0, 1, 2].map(|axis| (at[axis] * extent[axis] - 1).div_euclid(SIDE));
            let high = [0, 1, 2].map(|axis| ((at[axis] + 1) * extent[axis]).div_euclid(SIDE));
            for [x, y, z] in numbers_between(low, high) {
                cache.patches.pop(&[x - repetition_of(grid, x * SIDE) / SIDE, y, z]);
            }
            let around = if grid.wraps() { grid.size()[0] } else { 0 };
            let near_used = cache.repetitions.iter().flat_map(|it| [it - around, *it, it + around]);
            for east in BTreeSet::from_iter(near_used) {
                let corner =
                    |[x, y, z]: [i64; 3]| grid.corner([x * SIDE + east, y * SIDE, z * SIDE]);
                let half = offset(corner(low), corner(high.map(|high| high + 1))) / 2.0;
                let start = corner(low).saturating_add(exact(half));
                visit(Path { frame: None, start, travel: DVec3::ZERO, half });
            }
        }
    }
}

pub(crate) fn register(game: &mut Game) {
    // A new recording must see each edit read again, so that it embeds it.
    game.cache::<Patches>()
        .archive_cache(|world| world.resource::<Patches>().lock().patches.clear());
}
