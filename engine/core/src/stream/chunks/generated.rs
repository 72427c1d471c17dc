//! The contents of loaded chunks, computed on worker threads.

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use foldhash::HashMap;
use lru::LruCache;

use super::interest::ChunkInterest;
use super::{ChunkChanged, ChunkCoord, ChunkSettings, Chunks, Detail, Sight};
use crate::profile;
use crate::sim::{Clock, Events, Game, Phase, Report, Workers};
use crate::stream::LoadState;

/// Chunks in one job.
const BATCH: usize = 64;

/// Makes a chunk's contents from its coordinates alone, so they are not state. Workers call it.
pub trait ChunkGenerator: Send + Sync + 'static {
    /// The contents of one chunk.
    type Output: Clone + Send + Sync + 'static;

    /// What profiles call its jobs.
    const JOB_NAME: &'static str;

    /// The contents at the highest level of detail.
    fn generate(&self, at: ChunkCoord) -> Self::Output;

    /// What `output` is at a lower level of detail.
    fn coarsen(output: &Self::Output, detail: Detail) -> Self::Output;

    /// The level of detail that `output` has.
    fn detail(output: &Self::Output) -> Detail;

    /// The memory that `output` takes, for the run's summary.
    fn bytes(output: &Self::Output) -> usize;
}

/// The contents at `detail`, from those that are `held` if they will do.
fn refit<'a, G: ChunkGenerator>(
    generator: &G,
    at: ChunkCoord,
    held: Option<&'a G::Output>,
    detail: Detail,
) -> Cow<'a, G::Output> {
    let fine = held.filter(|held| G::detail(held) <= detail);
    let fine = fine.map_or_else(|| Cow::Owned(generator.generate(at)), Cow::Borrowed);
    if G::detail(&fine) == detail { fine } else { Cow::Owned(G::coarsen(&fine, detail)) }
}

/// A cache with what `G` has made for the chunks that are loaded, and for the latest to be unloaded.
///
/// Add its [`feature`](Self::feature), and insert the resource before the first tick.
#[derive(Resource)]
pub struct ChunkContents<G: ChunkGenerator> {
    generator: Arc<G>,
    ready: HashMap<ChunkCoord, G::Output>,
    ready_bytes: usize,
    jobs: crate::stream::DueJobs<Vec<(ChunkCoord, G::Output)>>,
    /// `None` if `chunks.cache` is 0.
    unloaded: Option<LruCache<ChunkCoord, G::Output>>,
}

impl<G: ChunkGenerator> ChunkContents<G> {
    /// An empty cache for the chunks of `settings`.
    pub fn new(generator: G, settings: &ChunkSettings) -> Self {
        Self {
            generator: Arc::new(generator),
            ready: HashMap::default(),
            ready_bytes: 0,
            jobs: Default::default(),
            unloaded: NonZeroUsize::new(settings.cache).map(LruCache::sparse),
        }
    }

    /// Adds the systems that keep the resource, where it exists, in step with the chunks. Add it
    /// after [`stream::feature`](crate::stream::feature).
    pub fn feature(game: &mut Game) {
        game.cache_component::<Self>();
        game.system(Phase::Streaming, generate_chunks::<G>).on_restore(regenerate::<G>);
        game.waits_while(|world| {
            world.get_resource::<Self>().is_some_and(|all| all.jobs.is_late(world))
        });
    }

    /// The contents of any chunk. They are made on the spot if the cache lacks them, so the answer does
    /// not depend on history or timing.
    pub fn get(&self, at: ChunkCoord, detail: Detail) -> Cow<'_, G::Output> {
        refit(&*self.generator, at, self.ready.get(&at), detail)
    }

    fn hold(&mut self, at: ChunkCoord, output: G::Output) {
        self.release(at);
        self.ready_bytes += G::bytes(&output);
        self.ready.insert(at, output);
    }

    fn release(&mut self, at: ChunkCoord) -> Option<G::Output> {
        self.ready.remove(&at).inspect(|output| self.ready_bytes -= G::bytes(output))
    }

    fn refit(&mut self, at: ChunkCoord, detail: Detail) {
        if let Cow::Owned(output) = self.get(at, detail) {
            self.hold(at, output);
        }
    }

    /// Starts to generate `chunks` for the tick `due`. Returns how many came from the cache instead.
    fn begin(&mut self, chunks: Vec<(ChunkCoord, Detail)>, due: u64, workers: &Workers) -> u64 {
        let count = chunks.len();
        let mut missing = Vec::new();
        for (at, detail) in chunks {
            match self.unloaded.as_mut().and_then(|unloaded| unloaded.pop(&at)) {
                Some(output) => {
                    self.hold(at, output);
                    self.refit(at, detail);
                }
                None => missing.push((at, detail)),
            }
        }
        for batch in missing.chunks(BATCH) {
            let batch = batch.to_vec();
            let generator = self.generator.clone();
            let job = workers.start(move || {
                let _zone = profile::zone(profile::Work::Job, G::JOB_NAME);
                let make = |(at, detail)| (at, refit(&*generator, at, None, detail).into_owned());
                batch.into_iter().map(make).collect()
            });
            self.jobs.add(due, job);
        }
        (count - missing.len()) as u64
    }

    /// Takes the results that `tick` needs, and returns how many jobs had to be waited for.
    fn wait_for(&mut self, tick: u64) -> u64 {
        let (made, stalls) = self.jobs.finish(tick);
        made.into_iter().flatten().for_each(|(at, output)| self.hold(at, output));
        stalls
    }
}

fn generate_chunks<G: ChunkGenerator>(
    mut generated: If<ResMut<ChunkContents<G>>>,
    settings: If<Res<ChunkSettings>>,
    events: Res<Events<ChunkChanged>>,
    interest: Res<ChunkInterest>,
    workers: Res<Workers>,
    clock: Res<Clock>,
    mut report: ResMut<Report>,
) {
    for at in interest.lod_dirty(&settings) {
        if generated.ready.contains_key(&at) {
            generated.refit(at, interest.finest(at, &settings));
        }
    }
    if events.all().is_empty() {
        return;
    }
    report.add("stalls", generated.wait_for(clock.tick()));
    report.peak("peak loaded bytes", generated.ready_bytes as u64);
    let mut begun = Vec::new();
    for &ChunkChanged { at, state } in events.all() {
        if state == LoadState::Loading {
            begun.push((at, interest.finest(at, &settings)));
        } else if state == LoadState::Unloaded
            && let Some(output) = generated.release(at)
            && let Some(unloaded) = &mut generated.unloaded
        {
            unloaded.put(at, output);
        }
    }
    let due = clock.tick().saturating_add(settings.load_ticks);
    report.add("cache hits", generated.begin(begun, due, &workers));
}

fn regenerate<G: ChunkGenerator>(
    mut generated: If<ResMut<ChunkContents<G>>>,
    chunks: Res<Chunks>,
    sight: Res<Sight>,
    workers: Res<Workers>,
) {
    generated.wait_for(u64::MAX);
    let stale =
        generated.ready.keys().copied().filter(|at| chunks.state(*at) == LoadState::Unloaded);
    for at in Vec::from_iter(stale) {
        generated.release(at);
    }
    let missing = chunks.iter().filter(|(at, _)| !generated.ready.contains_key(at));
    let missing = missing.map(|(at, _)| (at, sight.detail(at))).collect();
    generated.begin(missing, 0, &workers);
    generated.wait_for(u64::MAX);
}
