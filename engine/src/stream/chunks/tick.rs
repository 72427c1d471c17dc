//! One tick of streaming: finish, decide, start.

use std::cmp::Reverse;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use foldhash::HashSet;

use super::watchers::{Doubts, Watchers};
use super::{ChunkChanged, ChunkCoord, ChunkSettings, Chunks};
use crate::Error;
use crate::sim::{Blobs, Clock, Events, Notice, Report};
use crate::stream::LoadState;
use crate::stream::Lookouts;

/// Each reads what is put away for a chunk that is about to be active. An error fails the chunk.
#[derive(Resource, Default)]
pub(crate) struct ChunkChecks(pub(crate) Vec<fn(&World, ChunkCoord) -> Result<(), Error>>);

/// The wanted chunks that have not begun to load. It follows from the state.
#[derive(Resource, Default)]
pub(super) struct Backlog {
    /// The most urgent is last.
    queue: Vec<(u32, ChunkCoord)>,
    /// Those whose loads fail on this tick.
    failing: HashSet<ChunkCoord>,
    has_run: bool,
    has_warned: bool,
}

impl Backlog {
    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }
}

pub(super) fn start_over(mut watchers: ResMut<Watchers>, mut backlog: ResMut<Backlog>) {
    *watchers = Watchers::default();
    *backlog = Backlog { has_warned: backlog.has_warned, ..Backlog::default() };
}

#[derive(SystemParam)]
pub(super) struct Streaming<'w> {
    clock: Res<'w, Clock>,
    chunks: ResMut<'w, Chunks>,
    watchers: ResMut<'w, Watchers>,
    backlog: ResMut<'w, Backlog>,
    events: ResMut<'w, Events<ChunkChanged>>,
    report: ResMut<'w, Report>,
}

pub(super) fn check_arrivals(world: &mut World) {
    if world.resource::<Blobs>().is_empty() {
        return;
    }
    let (tick, checks) = (world.resource::<Clock>().tick(), &world.resource::<ChunkChecks>().0);
    let failure =
        |&at: &ChunkCoord| Some((at, checks.iter().try_for_each(|check| check(world, at)).err()?));
    let failures: Vec<_> = world.resource::<Chunks>().0.due(tick).filter_map(failure).collect();
    for (at, error) in failures {
        world.resource_mut::<Backlog>().failing.insert(at);
        let warning = format!("tick {tick}: the chunk [{}, {}] failed: {error}", at.x, at.y);
        world.resource_mut::<Report>().notice(Notice::Warning(warning));
    }
}

pub(super) fn stream_chunks(
    settings: Option<Res<ChunkSettings>>,
    lookouts: Lookouts,
    mut streaming: Streaming,
) -> Result {
    let Some(settings) = settings else { return Ok(()) };
    let mut doubts = Doubts::new(streaming.chunks.0.committed());
    streaming.finish(&mut doubts);
    let moved = streaming.watchers.update(lookouts.iter(), &settings, &mut doubts)?;
    if !std::mem::replace(&mut streaming.backlog.has_run, true) || doubts.all_lost {
        doubts.lost = streaming.chunks.iter().map(|(at, _)| at).collect();
    }
    streaming.unload(doubts.lost);
    streaming.report.peak("peak loaded", streaming.chunks.active());
    streaming.enqueue(doubts.gained, moved);
    streaming.start(&settings);
    Ok(())
}

impl Streaming<'_> {
    fn finish(&mut self, Doubts { gained, lost, .. }: &mut Doubts) {
        // Asking first leaves the resource unchanged, and so unhashed, on a quiet tick.
        if self.chunks.0.is_due(self.clock.tick()) {
            let works = |at: &ChunkCoord, _| !self.backlog.failing.remove(at);
            for (at, state) in self.chunks.0.finish(self.clock.tick(), works) {
                self.events.emit(ChunkChanged { at, state });
                if state == LoadState::Unloaded { gained.push(at) } else { lost.push(at) }
            }
        }
    }

    fn unload(&mut self, mut candidates: Vec<ChunkCoord>) {
        let is_held = |state: LoadState| state == LoadState::Active || state == LoadState::Failed;
        candidates.retain(|&at| is_held(self.chunks.state(at)) && !self.watchers.keeps(at));
        candidates.sort_unstable();
        candidates.dedup();
        for at in candidates {
            if let Some(state) = self.chunks.0.release(&at) {
                self.events.emit(ChunkChanged { at, state });
            }
        }
    }

    fn enqueue(&mut self, mut candidates: Vec<ChunkCoord>, observers_moved: bool) {
        let queue = &mut self.backlog.queue;
        candidates.retain(|&at| self.chunks.state(at) == LoadState::Unloaded);
        if observers_moved {
            candidates.extend(queue.drain(..).map(|(_, at)| at));
        }
        if candidates.is_empty() {
            return;
        }
        candidates.sort_unstable();
        candidates.dedup();
        queue
            .extend(candidates.into_iter().filter_map(|at| Some((self.watchers.urgency(at)?, at))));
        queue.sort_by_key(|&entry| Reverse(entry));
    }

    fn start(&mut self, settings: &ChunkSettings) {
        let due = self.clock.tick().saturating_add(settings.load_ticks);
        let mut started = 0;
        while self.chunks.0.in_flight() < settings.max_concurrent_loads
            && self.chunks.0.committed() < settings.max_loaded
            && let Some((_, at)) = self.backlog.queue.pop()
        {
            self.chunks.0.start_loading(at, due);
            self.events.emit(ChunkChanged { at, state: LoadState::Loading });
            started += 1;
        }
        if started > 0 {
            self.report.add("loads", started);
        }
        let is_full =
            self.chunks.0.committed() >= settings.max_loaded && !self.backlog.queue.is_empty();
        if is_full && !std::mem::replace(&mut self.backlog.has_warned, true) {
            self.report.notice(Notice::Warning(format!(
                "tick {}: the limit of {} loaded chunks is reached; the nearest load first",
                self.clock.tick(),
                settings.max_loaded
            )));
        }
    }
}
