//! Streaming the chunks of the plane.

use bevy_ecs::prelude::*;
use foldhash::HashSet;

use super::interest::ChunkInterest;
use super::{ChunkChanged, ChunkCoord, ChunkSettings, Chunks};
use crate::Error;
use crate::sim::{ArchiveView, Clock, Events, Game, Notice, Report};
use crate::stream::{DirtyKeys, LoadLimits, LoadState, Streamed, Streamer, StreamingSources};

/// Ends one [`ChunkLoader`](super::ChunkLoader)'s work on a chunk.
type FinishLoad = fn(&mut World, ChunkCoord) -> Result<(), Error>;

/// What may fail a chunk at the end of its load.
#[derive(Resource, Clone, Default)]
pub(super) struct ChunkChecks {
    /// One for each [`Game::chunk_loader`].
    pub(super) loaders: Vec<FinishLoad>,
    /// The hooks of [`Game::validate_chunk`].
    validators: Vec<fn(&World, ChunkCoord) -> Result<(), Error>>,
}

impl ChunkChecks {
    fn run(&self, world: &mut World, at: ChunkCoord) -> Result<(), Error> {
        // Every loader runs, even after one has failed, so that none is left holding a result.
        let outcomes = Vec::from_iter(self.loaders.iter().map(|finish| finish(world, at)));
        outcomes.into_iter().collect::<Result<(), Error>>()?;
        if ArchiveView::of(world).is_empty() {
            return Ok(());
        }
        self.validators.iter().try_for_each(|check| check(world, at))
    }
}

impl Game {
    /// Has `check` read what the [`Archive`](crate::sim::Archive) holds for each chunk that is about to
    /// be active. On an error the chunk [fails](LoadState::Failed), and the run goes on.
    ///
    /// It runs on the tick's thread. A [`ChunkLoader`](super::ChunkLoader) reads on workers instead.
    pub fn validate_chunk(
        &mut self,
        check: fn(&World, ChunkCoord) -> Result<(), Error>,
    ) -> &mut Self {
        self.cache_mut::<ChunkChecks>().validators.push(check);
        self
    }
}

/// The queue of chunks that wait to load. It is a cache, derived from the state.
#[derive(Resource, Default)]
pub(super) struct Backlog {
    pub(super) streamer: Streamer<ChunkCoord, u32>,
    /// The chunks whose loads fail on this tick.
    failing: HashSet<ChunkCoord>,
}

pub(super) fn start_over(mut interest: ResMut<ChunkInterest>, mut backlog: ResMut<Backlog>) {
    *interest = ChunkInterest::default();
    backlog.streamer.start_over();
    backlog.failing.clear();
}

pub(super) fn check_arrivals(world: &mut World) {
    let tick = world.resource::<Clock>().tick();
    let due = Vec::from_iter(world.resource::<Chunks>().0.due(tick).copied());
    if due.is_empty() {
        return;
    }
    let checks = world.resource::<ChunkChecks>().clone();
    for at in due {
        let Err(error) = checks.run(world, at) else { continue };
        world.resource_mut::<Backlog>().failing.insert(at);
        let warning = format!("tick {tick}: the chunk [{}, {}] failed: {error}", at.x, at.y);
        world.resource_mut::<Report>().notice(Notice::Warning(warning));
    }
}

/// The chunks as the [`Streamer`] sees them during one tick.
struct ChunkTick<'a, 'w, 's> {
    settings: &'a ChunkSettings,
    sources: StreamingSources<'w, 's>,
    interest: &'a mut ChunkInterest,
    failing: &'a mut HashSet<ChunkCoord>,
    events: ResMut<'a, Events<ChunkChanged>>,
    /// How many chunks were loaded or loading when the tick began.
    committed: u64,
    loads_started: u64,
    has_reached_limit: bool,
}

impl Streamed for ChunkTick<'_, '_, '_> {
    type Key = ChunkCoord;
    /// The squared distance to the nearest source, in chunks.
    type Urgency = u32;

    fn limits(&self) -> LoadLimits {
        let ChunkSettings { load_ticks, max_concurrent_loads, max_loaded, .. } = *self.settings;
        LoadLimits { load_ticks, max_concurrent_loads, max_loaded }
    }

    fn follow_sources(&mut self, dirty: &mut DirtyKeys<ChunkCoord>) -> Result<(), Error> {
        self.interest.update(self.sources.iter(), self.settings, self.committed, dirty)
    }

    fn urgency(&self, at: ChunkCoord) -> Option<u32> {
        self.interest.urgency(at)
    }

    fn keeps(&self, at: ChunkCoord) -> bool {
        self.interest.keeps(at)
    }

    fn finish_load(&mut self, at: ChunkCoord) -> bool {
        !self.failing.remove(&at)
    }

    fn changed(&mut self, at: ChunkCoord, state: LoadState) {
        self.loads_started += u64::from(state == LoadState::Loading);
        self.events.emit(ChunkChanged { at, state });
    }

    fn reached_limit(&mut self) {
        self.has_reached_limit = true;
    }
}

pub(super) fn stream_chunks(
    (settings, clock): (If<Res<ChunkSettings>>, Res<Clock>),
    sources: StreamingSources,
    mut chunks: ResMut<Chunks>,
    mut interest: ResMut<ChunkInterest>,
    mut backlog: ResMut<Backlog>,
    events: ResMut<Events<ChunkChanged>>,
    mut report: ResMut<Report>,
) -> Result {
    let Backlog { streamer, failing } = &mut *backlog;
    let mut content = ChunkTick {
        settings: &settings,
        sources,
        interest: &mut interest,
        failing,
        events,
        committed: chunks.0.committed(),
        loads_started: 0,
        has_reached_limit: false,
    };
    let lifecycle = chunks.reborrow().map_unchanged(|chunks| &mut chunks.0);
    streamer.tick(clock.tick(), lifecycle, &mut content)?;
    report.peak("peak loaded", chunks.active());
    if content.loads_started > 0 {
        report.add("loads", content.loads_started);
    }
    if content.has_reached_limit {
        report.notice(Notice::Warning(format!(
            "tick {}: the limit of {} loaded chunks is reached; the nearest load first",
            clock.tick(),
            settings.max_loaded
        )));
    }
    Ok(())
}
