//! The tiles of a simulation in this program.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bevy::ecs::world::WorldId;
use bevy::prelude::*;
use farwater::sim::{ArchiveView, Simulation};
use farwater::stream::{ChunkCoord, ChunkSettings, Chunks, Detail, LoadState, Sight};
use farwater::sync::{Chunk, ChunkKey, ChunkPlace, ChunkRecipe};
use farwater::terrain::{Noise, TerrainView, Tile, TileMap};

use super::feed::{Bounds, Change, Eye, Feed, Meshed};
use crate::render::polygons::Polygons;
use crate::render::srgb;
use crate::session::{Runner, lock};

/// The most chunks that are drawn, and the most that are meshed at once. The nearest come first.
const MAX_SHOWN: usize = 16_384;
const BATCH: usize = 32;
/// A search for the chunks in view that takes longer than this waits 50 times as long before the next.
const QUICK_SEARCH: Duration = Duration::from_micros(200);
/// Tiles are lighter by their elevation, in this many steps to a unit. Equal neighbours share a quad.
const SHADES: i32 = 8;
const LIGHT_PER_UNIT: f32 = 0.35;

#[derive(Default)]
pub(super) struct LocalTiles {
    /// The simulation that `edited` listens to.
    world: Option<WorldId>,
    edited: Arc<Mutex<BTreeSet<ChunkCoord>>>,
    /// The detail of each chunk's mesh, or `None` if that is out of date.
    shown: BTreeMap<ChunkCoord, Option<Detail>>,
    /// The tick and the eyes for which all is up to date.
    settled: Option<(u64, Vec<Eye>)>,
    next_search: Option<Instant>,
    removed: Vec<ChunkCoord>,
    // A recipe is not `Sync`, and a resource must be.
    recipes: Mutex<Vec<(ChunkPlace, Detail, ChunkRecipe)>>,
}

/// Level quads at a height of zero, where props and vessels are.
pub(super) fn to_bevy_mesh(chunk: &Chunk, place: ChunkPlace) -> Meshed {
    let [columns, rows, _] = chunk.size.map(|side| side.max(1) as usize);
    let stride = chunk.detail.stride();
    let edge = place.cell_size.to_f32() * stride as f32;
    let shade =
        |(kind, sample): (u64, i16)| (kind, i32::from(sample) * SHADES / i32::from(Noise::ONE));
    let cells = Vec::from_iter(chunk.cells().map(shade));
    let mut faces = Polygons::default();
    for (row, cells) in cells.chunks(columns).enumerate() {
        let mut column = 0;
        for run in cells.chunk_by(PartialEq::eq) {
            let (kind, shade) = run[0];
            let tile = usize::try_from(kind).ok().and_then(|kind| Tile::ALL.get(kind));
            let light = 1.0 + LIGHT_PER_UNIT * shade as f32 / SHADES as f32;
            let colour = tile.copied().unwrap_or_default().colour();
            let colour = srgb(colour.map(|part| (f32::from(part) * light) as u8));
            let corner = |column: usize, row: usize| [column as f32 * edge, row as f32 * edge];
            faces.add_level(corner(column, row), corner(column + run.len(), row + 1), colour);
            column += run.len();
        }
    }
    let bounds = Bounds::new(place, [columns * stride, rows * stride, 0].map(|side| side as i64));
    Meshed { bounds, opaque: faces.into_mesh(), clear: None }
}

impl LocalTiles {
    fn listen_to(&mut self, simulation: &mut Simulation) {
        self.world = Some(simulation.world().id());
        self.shown.values_mut().for_each(|detail| *detail = None);
        self.settled = None;
        let edited = self.edited.clone();
        simulation.listen(move |world| {
            if let Some(terrain) = TerrainView::if_any(world) {
                let keys = ArchiveView::of(world).written_keys();
                lock(&edited).extend(keys.iter().flat_map(|key| terrain.chunks_under_key(key)));
            }
        });
    }
}

/// The active chunks that an eye sees, nearest first.
fn chunks_in_view(world: &World, eyes: &[Eye]) -> Vec<ChunkCoord> {
    let settings = world.resource::<ChunkSettings>();
    let sight = world.resource::<Sight>();
    let distance = |at: ChunkCoord| {
        let centre = settings.centre(at);
        let sees = |eye: &&Eye| {
            eye.position.distance(centre).to_f64() <= eye.range.to_f64() + settings.size().to_f64()
        };
        eyes.iter().filter(sees).map(|eye| eye.position.distance(centre)).min()
    };
    let active = world.resource::<Chunks>().iter().filter(|(_, state)| *state == LoadState::Active);
    let visible = active.map(|(at, _)| at).filter(|at| sight.is_in_view(*at));
    let mut seen = Vec::from_iter(visible.filter_map(|at| Some((distance(at)?, at))));
    seen.sort_unstable();
    seen.into_iter().take(MAX_SHOWN).map(|(_, at)| at).collect()
}

impl Feed for LocalTiles {
    fn gather(&mut self, runner: &mut dyn Runner, eyes: &[Eye]) -> bool {
        let simulation = runner.simulation();
        if !simulation.world().contains_resource::<TileMap>() {
            return false;
        } else if self.world != Some(simulation.world().id()) {
            self.listen_to(simulation);
        }
        let now = Some((simulation.tick(), eyes.to_vec()));
        let started = Instant::now();
        let is_resting =
            self.settled.is_some() && self.next_search.is_some_and(|next| started < next);
        if self.settled == now || is_resting && lock(&self.edited).is_empty() {
            return false;
        }
        for at in std::mem::take(&mut *lock(&self.edited)) {
            self.shown.entry(at).and_modify(|detail| *detail = None);
        }
        let world = simulation.world();
        let in_view = chunks_in_view(world, eyes);
        let kept = BTreeSet::from_iter(&in_view);
        self.removed
            .extend(self.shown.extract_if(.., |at, _| !kept.contains(at)).map(|(at, _)| at));
        let wanted = in_view.iter().map(|at| (*at, world.resource::<Sight>().detail(*at)));
        let stale = wanted.filter(|(at, detail)| self.shown.get(at) != Some(&Some(*detail)));
        let batch = Vec::from_iter(stale.take(BATCH));
        for &(at, detail) in &batch {
            self.shown.insert(at, Some(detail));
            match ChunkKey::Tiles(at).recipe(world) {
                Ok(recipe) => lock(&self.recipes).push((
                    world.resource::<TileMap>().place_of(at),
                    detail,
                    recipe,
                )),
                Err(error) => bevy::log::warn_once!("a chunk of tiles is not drawn: {error}"),
            }
        }
        let took = started.elapsed();
        self.next_search = (took > QUICK_SEARCH && batch.is_empty()).then(|| started + 50 * took);
        self.settled = now.filter(|_| batch.len() < BATCH);
        !batch.is_empty() || !self.removed.is_empty()
    }

    fn mesh(&mut self) -> Vec<Change> {
        let made =
            std::mem::take(&mut *lock(&self.recipes)).into_iter().map(|(place, detail, recipe)| {
                (
                    place.key,
                    recipe().ok().map(|chunk| to_bevy_mesh(&chunk.coarsened(detail), place)),
                )
            });
        made.chain(self.removed.drain(..).map(|at| (ChunkKey::Tiles(at), None))).collect()
    }
}
