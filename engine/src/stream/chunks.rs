//! One tick of streaming: finish, decide, start.

use std::cmp::Reverse;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use serde::{Deserialize, Serialize};

use super::lifecycle::Lifecycle;
use super::watchers::{Doubts, Watchers};
use super::{ChunkCoord, ChunkSettings, ChunkState, Observer};
use crate::math::{Position, Vector};
use crate::sim::{Clock, Events, Notice, Report};
use crate::space::{Frames, RootPosition};

/// The resource `chunks`: the state of every chunk.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Chunks(Lifecycle<ChunkCoord>);

impl Chunks {
    /// The state of one chunk.
    pub fn state(&self, at: ChunkCoord) -> ChunkState {
        self.0.state(at)
    }

    /// Every chunk that is not unloaded, by `y` and then `x`.
    pub fn iter(&self) -> impl Iterator<Item = (ChunkCoord, ChunkState)> {
        self.0.iter()
    }

    /// Moves every chunk by `shift`, a whole number of them.
    pub(crate) fn move_by(world: &mut World, shift: Vector) {
        let Some(settings) = world.get_resource::<ChunkSettings>() else { return };
        let by = settings.chunk_at(Position::ZERO + shift);
        let mut chunks = world.resource_mut::<Self>();
        chunks.0 = chunks.0.map_keys(|at| ChunkCoord::new(at.x + by.x, at.y + by.y));
    }

    /// How many are active.
    pub fn active(&self) -> u64 {
        self.0.active()
    }
}

/// The event `chunk`: a chunk changed state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChunkChanged {
    /// Which chunk.
    pub at: ChunkCoord,
    /// Its new state.
    pub state: ChunkState,
}

/// The wanted chunks that have not begun to load. It follows from the state.
#[derive(Resource, Default)]
pub(super) struct Backlog {
    /// The most urgent is last.
    queue: Vec<(u32, ChunkCoord)>,
    has_run: bool,
    has_warned: bool,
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

pub(super) fn stream_chunks(
    settings: Option<Res<ChunkSettings>>,
    observers: Query<(RootPosition, &Observer)>,
    frames: Frames,
    mut streaming: Streaming,
) -> Result {
    let Some(settings) = settings else { return Ok(()) };
    let mut doubts = Doubts::new(streaming.chunks.0.committed());
    streaming.finish(&mut doubts);
    let observers = observers.iter().filter_map(|(position, observer)| {
        Some((position.get(observer.frame, &frames)?, observer))
    });
    let moved = streaming.watchers.update(observers, &settings, &mut doubts)?;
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
            self.chunks.0.finish(self.clock.tick(), |at, state| {
                self.events.emit(ChunkChanged { at, state });
                if state == ChunkState::Active { lost.push(at) } else { gained.push(at) }
            });
        }
    }

    fn unload(&mut self, mut candidates: Vec<ChunkCoord>) {
        candidates
            .retain(|&at| self.chunks.state(at) == ChunkState::Active && !self.watchers.keeps(at));
        candidates.sort_unstable();
        candidates.dedup();
        for at in candidates {
            self.chunks.0.start_unloading(at);
            self.events.emit(ChunkChanged { at, state: ChunkState::Unloading });
        }
    }

    fn enqueue(&mut self, mut candidates: Vec<ChunkCoord>, observers_moved: bool) {
        let queue = &mut self.backlog.queue;
        candidates.retain(|&at| self.chunks.state(at) == ChunkState::Unloaded);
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
            self.events.emit(ChunkChanged { at, state: ChunkState::Loading });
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
