//! One tick of streaming, for any kind of content: finish, unload, queue, start.

use std::cmp::Reverse;

use bevy_ecs::prelude::*;
use serde::Serialize;

use super::{Lifecycle, LoadState};
use crate::Error;

/// How fast and how much one streamed kind loads.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LoadLimits {
    /// The ticks from the start of a load to its end.
    pub load_ticks: u64,
    /// The most loads under way at once.
    pub max_concurrent_loads: u64,
    /// The most that are loaded or loading.
    pub max_loaded: u64,
}

impl LoadLimits {
    /// Limits with these three fields.
    pub fn new(load_ticks: u64, max_concurrent_loads: u64, max_loaded: u64) -> Self {
        Self { load_ticks, max_concurrent_loads, max_loaded }
    }
}

/// The keys that a [`Streamer`] has to look at on this tick. Listing too many costs only time.
#[non_exhaustive]
pub struct DirtyKeys<K> {
    /// The keys that may have become wanted.
    pub gained: Vec<K>,
    /// The keys that may no longer be kept.
    pub lost: Vec<K>,
    /// Whether to treat every loaded key as if it were in `lost`.
    pub all_lost: bool,
    /// Whether the [urgency](Streamed::urgency) of a key that waits may have changed.
    pub has_moved: bool,
}

/// A kind of content that loads around observers, as a [`Streamer`] sees it during one tick.
///
/// Every answer must follow from the state, and never from timing or from what a cache holds.
pub trait Streamed {
    /// Names one piece of it, such as a chunk.
    type Key: Ord + Copy + Serialize;
    /// Orders the loads. The least starts first, and of equals the least key.
    type Urgency: Ord + Copy;

    /// How fast and how much it loads.
    fn limits(&self) -> LoadLimits;

    /// Catches up with the [sources](super::StreamingSources), and lists what that may have changed.
    /// After a [restore](Streamer::start_over), `gained` must get all that is wanted.
    fn follow_sources(&mut self, dirty: &mut DirtyKeys<Self::Key>) -> Result<(), Error>;

    /// `None` if no source wants `key`.
    fn urgency(&self, key: Self::Key) -> Option<Self::Urgency>;

    /// Whether `key` stays loaded. All that is wanted must be kept.
    fn keeps(&self, key: Self::Key) -> bool;

    /// Ends a load whose tick has come, and says whether it has worked.
    fn finish_load(&mut self, key: Self::Key) -> bool;

    /// Hears of each change of state. This is where to emit an event, begin a job or free memory.
    fn changed(&mut self, key: Self::Key, state: LoadState);

    /// Hears, once in a run, that a wanted key has to wait because of `max_loaded`.
    fn reached_limit(&mut self) {}
}

/// Decides what loads and unloads on each tick. Keep it in a cache, beside the [`Lifecycle`] that is
/// the state. `K` and `U` are a [`Streamed`] kind's key and urgency.
pub struct Streamer<K, U> {
    /// The wanted keys that have not begun to load. The most urgent is last.
    queue: Vec<(U, K)>,
    has_run: bool,
    has_reached_limit: bool,
}

impl<K, U> Default for Streamer<K, U> {
    fn default() -> Self {
        Self { queue: Vec::new(), has_run: false, has_reached_limit: false }
    }
}

impl<K: Ord + Copy + Serialize, U: Ord + Copy> Streamer<K, U> {
    /// How many wanted keys have not begun to load.
    pub fn queued(&self) -> u64 {
        self.queue.len() as u64
    }

    /// Forgets what followed from the old state. Call it [after a restore](crate::sim::Game::on_restore).
    pub fn start_over(&mut self) {
        self.queue.clear();
        self.has_run = false;
    }

    /// Ends the loads that are due on `tick`, unloads what nobody keeps, and starts the most urgent
    /// loads. On a quiet tick `lifecycle` is not marked as changed, so it is not hashed again.
    pub fn tick(
        &mut self,
        tick: u64,
        mut lifecycle: Mut<Lifecycle<K>>,
        content: &mut impl Streamed<Key = K, Urgency = U>,
    ) -> Result<(), Error> {
        let mut dirty =
            DirtyKeys { gained: Vec::new(), lost: Vec::new(), all_lost: false, has_moved: false };
        if lifecycle.is_due(tick) {
            finish(tick, &mut lifecycle, content, &mut dirty);
        }
        content.follow_sources(&mut dirty)?;
        if !self.has_run || dirty.all_lost {
            dirty.lost = lifecycle.iter().map(|(key, _)| *key).collect();
        }
        self.has_run = true;
        unload(dirty.lost, &mut lifecycle, content);
        dirty.gained.retain(|key| lifecycle.state(key) == LoadState::Unloaded);
        if dirty.has_moved {
            dirty.gained.extend(self.queue.drain(..).map(|(_, key)| key));
        }
        self.enqueue(dirty.gained, content);
        self.start(tick, &mut lifecycle, content);
        Ok(())
    }

    fn enqueue(&mut self, mut keys: Vec<K>, content: &impl Streamed<Key = K, Urgency = U>) {
        if keys.is_empty() {
            return;
        }
        keys.sort_unstable();
        keys.dedup();
        self.queue.extend(keys.into_iter().filter_map(|key| Some((content.urgency(key)?, key))));
        self.queue.sort_by_key(|&entry| Reverse(entry));
        // A key that was waiting may have been listed as gained again.
        self.queue.dedup();
    }

    fn start(
        &mut self,
        tick: u64,
        lifecycle: &mut Mut<Lifecycle<K>>,
        content: &mut impl Streamed<Key = K>,
    ) {
        let limits = content.limits();
        while lifecycle.in_flight() < limits.max_concurrent_loads
            && lifecycle.committed() < limits.max_loaded
            && let Some((_, key)) = self.queue.pop()
        {
            lifecycle.start_loading(key, tick.saturating_add(limits.load_ticks));
            content.changed(key, LoadState::Loading);
        }
        let is_full = lifecycle.committed() >= limits.max_loaded && !self.queue.is_empty();
        if is_full && !self.has_reached_limit {
            self.has_reached_limit = true;
            content.reached_limit();
        }
    }
}

fn finish<S: Streamed>(
    tick: u64,
    lifecycle: &mut Lifecycle<S::Key>,
    content: &mut S,
    dirty: &mut DirtyKeys<S::Key>,
) {
    let settle = |key: &S::Key, state| state == LoadState::Loading && content.finish_load(*key);
    for (key, state) in lifecycle.finish(tick, settle) {
        content.changed(key, state);
        // A source may have come back while it unloaded, or gone while it loaded.
        match state {
            LoadState::Unloaded => dirty.gained.push(key),
            _ => dirty.lost.push(key),
        }
    }
}

fn unload<S: Streamed>(
    mut keys: Vec<S::Key>,
    lifecycle: &mut Mut<Lifecycle<S::Key>>,
    content: &mut S,
) {
    let is_held = |key| matches!(lifecycle.state(&key), LoadState::Active | LoadState::Failed);
    keys.retain(|&key| is_held(key) && !content.keeps(key));
    keys.sort_unstable();
    keys.dedup();
    for key in keys {
        if let Some(state) = lifecycle.release(&key) {
            content.changed(key, state);
        }
    }
}
