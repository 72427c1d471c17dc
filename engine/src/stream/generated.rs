//! The contents of loaded chunks, computed on worker threads.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::{ChunkChanged, ChunkCoord, ChunkSettings, ChunkState, Chunks};
use crate::profile;
use crate::sim::{Clock, Events, Game, Job, Phase, Report, Workers};

/// Chunks in one job.
const BATCH: usize = 64;

/// Makes a chunk's contents from its coordinates alone, so they are not state.
pub(crate) trait Generator: Send + Sync + 'static {
    type Output: Send + Sync + 'static;

    fn generate(&self, at: ChunkCoord) -> Self::Output;
}

/// What `G` has made for the chunks that are loaded, and for the latest to be unloaded.
#[derive(Resource)]
pub(crate) struct Generated<G: Generator> {
    generator: Arc<G>,
    ready: HashMap<ChunkCoord, G::Output>,
    /// In the order begun, which is the order in which they are needed.
    /// Each has the tick that needs it.
    jobs: VecDeque<(u64, Job<Vec<(ChunkCoord, G::Output)>>)>,
    retired: Retired<G::Output>,
    load_ticks: u64,
}

impl<G: Generator> Generated<G> {
    pub(crate) fn new(generator: G, settings: &ChunkSettings) -> Self {
        Self {
            generator: Arc::new(generator),
            ready: HashMap::default(),
            jobs: VecDeque::new(),
            retired: Retired::new(settings.cache),
            load_ticks: settings.load_ticks,
        }
    }

    /// Adds the systems that keep the resource, where it exists, in step with the chunks.
    pub(crate) fn feature(game: &mut Game) {
        game.system(Phase::Streaming, generate_chunks::<G>).on_restore(regenerate::<G>);
        game.waits_while(|world| {
            let next = world.resource::<Clock>().tick().saturating_add(1);
            let jobs = world.get_resource::<Self>().into_iter().flat_map(|all| &all.jobs);
            jobs.take_while(|(due, _)| *due <= next).any(|(_, job)| job.is_late())
        });
    }

    /// Whether a loading chunk is here yet depends on timing, so ask only for active ones.
    pub(crate) fn get(&self, at: ChunkCoord) -> Option<&G::Output> {
        self.ready.get(&at)
    }

    fn begin(&mut self, mut chunks: Vec<ChunkCoord>, due: u64, workers: &Workers) {
        chunks.retain(|&at| {
            self.retired.take(at).map(|output| self.ready.insert(at, output)).is_none()
        });
        for batch in chunks.chunks(BATCH) {
            let (batch, generator) = (batch.to_vec(), self.generator.clone());
            let job = workers.start(move || {
                let _zone = profile::zone("chunk job");
                batch.into_iter().map(|at| (at, generator.generate(at))).collect()
            });
            self.jobs.push_back((due, job));
        }
    }

    /// Returns how many jobs had to be waited for.
    fn wait_for(&mut self, at: ChunkCoord) -> u64 {
        let mut stalls = 0;
        while !self.ready.contains_key(&at)
            && let Some((_, job)) = self.jobs.pop_front()
        {
            stalls += u64::from(job.is_late());
            self.ready.extend(job.finish());
        }
        stalls
    }
}

fn generate_chunks<G: Generator>(
    generated: Option<ResMut<Generated<G>>>,
    events: Res<Events<ChunkChanged>>,
    workers: Res<Workers>,
    clock: Res<Clock>,
    mut report: ResMut<Report>,
) {
    let Some(mut generated) = generated.filter(|_| !events.all().is_empty()) else { return };
    let (mut begun, mut stalls) = (Vec::new(), 0);
    for &ChunkChanged { at, state } in events.all() {
        match state {
            ChunkState::Loading => begun.push(at),
            ChunkState::Active => stalls += generated.wait_for(at),
            ChunkState::Unloading => {}
            ChunkState::Unloaded => {
                if let Some(output) = generated.ready.remove(&at) {
                    generated.retired.put(at, output);
                }
            }
        }
    }
    let due = clock.tick().saturating_add(generated.load_ticks);
    generated.begin(begun, due, &workers);
    report.add("stalls", stalls);
}

fn regenerate<G: Generator>(
    generated: Option<ResMut<Generated<G>>>,
    chunks: Res<Chunks>,
    workers: Res<Workers>,
) {
    let Some(generated) = generated.map(ResMut::into_inner) else { return };
    generated.ready.extend(generated.jobs.drain(..).flat_map(|(_, job)| job.finish()));
    generated.ready.retain(|&at, _| chunks.state(at) != ChunkState::Unloaded);
    let missing = chunks.iter().map(|(at, _)| at).filter(|at| !generated.ready.contains_key(at));
    generated.begin(missing.collect(), 0, &workers);
    generated.ready.extend(generated.jobs.drain(..).flat_map(|(_, job)| job.finish()));
}

/// Unloaded contents, of which the oldest go first.
struct Retired<T> {
    capacity: usize,
    outputs: HashMap<ChunkCoord, (u64, T)>,
    by_age: BTreeMap<u64, ChunkCoord>,
    puts: u64,
}

impl<T> Retired<T> {
    fn new(capacity: usize) -> Self {
        Self { capacity, outputs: HashMap::default(), by_age: BTreeMap::new(), puts: 0 }
    }

    fn put(&mut self, at: ChunkCoord, output: T) {
        self.puts += 1;
        self.outputs.insert(at, (self.puts, output));
        self.by_age.insert(self.puts, at);
        if self.by_age.len() > self.capacity
            && let Some((_, oldest)) = self.by_age.pop_first()
        {
            self.outputs.remove(&oldest);
        }
    }

    fn take(&mut self, at: ChunkCoord) -> Option<T> {
        let (age, output) = self.outputs.remove(&at)?;
        self.by_age.remove(&age);
        Some(output)
    }
}
