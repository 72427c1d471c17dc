//! Reading what is stored for a chunk on workers, while the chunk loads.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::tick::LoadFinishers;
use super::{ChunkChanged, ChunkCoord, ChunkSettings};
use crate::sim::{Clock, Events, Game, Phase, Report, Workers};
use crate::stream::{DueJobs, LoadState};
use crate::{Error, profile};

/// Chunks in one job.
const BATCH: usize = 16;

/// Does the slow part of a chunk's load on a worker, such as reading its edits from an
/// [`ArchiveSnapshot`](crate::sim::ArchiveSnapshot). [`Game::chunk_loader`] adds one.
///
/// After a restore, a load that was under way is read on the tick that ends it. So what `finish` does must
/// not depend on when `read` ran.
pub trait ChunkLoader: Sized + Send + Sync + 'static {
    /// What a worker has found for one chunk.
    type Output: Send + Sync + 'static;

    /// What profiles call its jobs.
    const JOB_NAME: &'static str;

    /// Copies what the workers need from the world. `None` means that there is nothing to load.
    fn new(world: &World) -> Option<Self>;

    /// Runs on a worker, once the chunk has begun to load.
    fn read(&self, at: ChunkCoord) -> Self::Output;

    /// Runs on the tick that ends the load, before the chunk is active. On an error the chunk
    /// [fails](LoadState::Failed), and the run goes on.
    fn finish(world: &mut World, at: ChunkCoord, output: Self::Output) -> Result<(), Error>;
}

/// A cache with the jobs of `L`, and the results that no chunk has taken yet.
#[derive(Resource)]
struct Loads<L: ChunkLoader> {
    jobs: DueJobs<Vec<(ChunkCoord, L::Output)>>,
    ready: HashMap<ChunkCoord, L::Output>,
}

impl<L: ChunkLoader> Default for Loads<L> {
    fn default() -> Self {
        Self { jobs: DueJobs::default(), ready: HashMap::default() }
    }
}

impl Game {
    /// Runs `L` for each chunk that loads. Add it after [`stream::feature`](crate::stream::feature).
    pub fn chunk_loader<L: ChunkLoader>(&mut self) -> &mut Self {
        self.cache_mut::<LoadFinishers>().0.push(finish_load::<L>);
        self.cache::<Loads<L>>().system(Phase::Streaming, start_loads::<L>);
        self.on_restore(drop_loads::<L>);
        self.waits_while(|world| world.resource::<Loads<L>>().jobs.is_late(world))
    }
}

fn drop_loads<L: ChunkLoader>(mut loads: ResMut<Loads<L>>) {
    *loads = Loads::default();
}

fn start_loads<L: ChunkLoader>(world: &mut World) {
    let changes = world.resource::<Events<ChunkChanged>>().all().iter();
    let begun = changes.filter(|change| change.state == LoadState::Loading);
    let begun = Vec::from_iter(begun.map(|change| change.at));
    if begun.is_empty() {
        return;
    }
    let Some(loader) = L::new(world).map(Arc::new) else { return };
    let load_ticks = world.resource::<ChunkSettings>().load_ticks;
    let due = world.resource::<Clock>().tick().saturating_add(load_ticks);
    for batch in begun.chunks(BATCH) {
        let batch = batch.to_vec();
        let loader = loader.clone();
        let job = world.resource::<Workers>().start(move || {
            let _zone = profile::zone(profile::Work::Job, L::JOB_NAME);
            batch.into_iter().map(|at| (at, loader.read(at))).collect()
        });
        world.resource_mut::<Loads<L>>().jobs.add(due, job);
    }
}

fn finish_load<L: ChunkLoader>(world: &mut World, at: ChunkCoord) -> Result<(), Error> {
    let tick = world.resource::<Clock>().tick();
    let mut loads = world.resource_mut::<Loads<L>>();
    let (batches, stalls) = loads.jobs.finish(tick);
    loads.ready.extend(batches.into_iter().flatten());
    let output = loads.ready.remove(&at);
    if stalls > 0 {
        world.resource_mut::<Report>().add("stalls", stalls);
    }
    match output.or_else(|| Some(L::new(world)?.read(at))) {
        Some(output) => L::finish(world, at, output),
        None => Ok(()),
    }
}
