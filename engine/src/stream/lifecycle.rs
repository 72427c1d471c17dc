//! The states that a streamed thing goes through, and when.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::sim::SummedMap;

/// Where a chunk is in its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChunkState {
    /// Not in memory.
    #[default]
    Unloaded,
    /// On its way. A load is never cancelled.
    Loading,
    /// In use.
    Active,
    /// Gone on the next tick.
    Unloading,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(deserialize = "K: Ord + Clone + Serialize + Deserialize<'de>"))]
pub(super) struct Lifecycle<K: Ord + Clone + Serialize> {
    /// Holds all but the unloaded.
    states: SummedMap<K, ChunkState>,
    /// With the tick on which each finishes, in the order begun.
    loading: VecDeque<(u64, K)>,
    unloading: Vec<K>,
    active: u64,
}

impl<K: Ord + Clone + Serialize> Default for Lifecycle<K> {
    fn default() -> Self {
        let states = SummedMap::default();
        Self { states, loading: VecDeque::new(), unloading: Vec::new(), active: 0 }
    }
}

impl<K: Ord + Copy + Serialize> Lifecycle<K> {
    pub(super) fn state(&self, key: K) -> ChunkState {
        self.states.get(&key).copied().unwrap_or_default()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (K, ChunkState)> {
        self.states.range(..).map(|(key, state)| (*key, *state))
    }

    pub(super) fn map_keys(&self, map: impl Fn(K) -> K) -> Self {
        let mut states = SummedMap::default();
        self.iter().for_each(|(key, state)| _ = states.insert(map(key), state));
        let loading = self.loading.iter().map(|(due, key)| (*due, map(*key))).collect();
        let unloading = self.unloading.iter().copied().map(&map).collect();
        Self { states, loading, unloading, active: self.active }
    }

    pub(super) fn active(&self) -> u64 {
        self.active
    }

    pub(super) fn in_flight(&self) -> u64 {
        self.loading.len() as u64
    }

    /// Those that count against the limit.
    pub(super) fn committed(&self) -> u64 {
        self.active.saturating_add(self.in_flight())
    }

    pub(super) fn is_due(&self, tick: u64) -> bool {
        !self.unloading.is_empty() || self.loading.front().is_some_and(|(due, _)| *due <= tick)
    }

    /// Ends the loads that are due, then every unloading.
    pub(super) fn finish(&mut self, tick: u64, mut changed: impl FnMut(K, ChunkState)) {
        while let Some((_, key)) = self.loading.pop_front_if(|(due, _)| *due <= tick) {
            self.states.insert(key, ChunkState::Active);
            self.active = self.active.saturating_add(1);
            changed(key, ChunkState::Active);
        }
        for key in self.unloading.drain(..) {
            self.states.remove(&key);
            changed(key, ChunkState::Unloaded);
        }
    }

    /// `key` must be unloaded.
    pub(super) fn start_loading(&mut self, key: K, due: u64) {
        self.states.insert(key, ChunkState::Loading);
        self.loading.push_back((due, key));
    }

    /// `key` must be active.
    pub(super) fn start_unloading(&mut self, key: K) {
        self.states.insert(key, ChunkState::Unloading);
        self.active = self.active.saturating_sub(1);
        self.unloading.push(key);
    }
}
