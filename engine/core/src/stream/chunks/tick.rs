//! Streaming the chunks of the plane.

use bevy_ecs::prelude::*;
use foldhash::HashSet;

use super::interest::ChunkInterest;
use super::{ChunkChanged, ChunkCoord, ChunkSettings, Chunks};
use crate::Error;
use crate::sim::{Clock, Events, Notice, Report};
use crate::stream::{DirtyKeys, LoadLimits, LoadState, Streamed, Streamer, StreamingSources};

/// Ends one [`ChunkLoader`](super::ChunkLoader)'s work on a chunk.
type FinishLoad = fn(&mut World, ChunkCoord) -> Result<(), Error>;

/// The last step of each [`Game::chunk_loader`](crate::sim::Game::chunk_loader). Any of them may fail a chunk.
#[derive(Resource, Clone, Default)]
pub(super) struct LoadFinishers(pub(super) Vec<FinishLoad>);

impl LoadFinishers {
    fn run(&self, world: &mut World, at: ChunkCoord) -> Result<(), Error> {
        // Every loader runs, even after one has failed, so that none is left holding a result.
        let outcomes = Vec::from_iter(self.0.iter().map(|finish| finish(world, at)));
        outcomes.into_iter().collect()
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

pub(super) fn finish_loads(world: &mut World) {
    let tick = world.resource::<Clock>().tick();
    let due = Vec::from_iter(world.resource::<Chunks>().0.due(tick).copied());
    if due.is_empty() {
        return;
    }
    let finishers = world.resource::<LoadFinishers>().clone();
    for at in due {
        let Err(error) = finishers.run(world, at) else { continue };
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
