//! The states that a streamed thing goes through, and when.

use std::borrow::Borrow;
use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::sim::SummedMap;

/// The stage of loading or unloading that a chunk or an area is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LoadState {
    /// Not in memory.
    #[default]
    Unloaded,
    /// On its way. A load is never cancelled.
    Loading,
    /// In use.
    Active,
    /// Gone on the next tick.
    Unloading,
    /// An area in use, with an observer in one of its borders.
    Border,
    /// It could not be loaded. It stays so until nobody keeps it.
    Failed,
}

impl LoadState {
    /// Whether it is `Active` or `Border`.
    pub fn is_loaded(self) -> bool {
        matches!(self, Self::Active | Self::Border)
    }

    pub(super) fn may_become(self, next: Self) -> bool {
        matches!(
            (self, next),
            (Self::Unloaded, Self::Loading)
                | (Self::Loading, Self::Active | Self::Failed)
                | (Self::Active, Self::Border | Self::Unloading)
                | (Self::Border, Self::Active | Self::Unloading)
                | (Self::Unloading | Self::Failed, Self::Unloaded)
        )
    }
}

/// The [`LoadState`] of every key of one streamed kind. It is state: keep it in a registered resource,
/// and let a [`Streamer`](super::Streamer) change it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(deserialize = "K: Ord + Clone + Serialize + Deserialize<'de>"))]
pub struct Lifecycle<K: Ord + Clone + Serialize> {
    /// The state of every key that is not unloaded.
    states: SummedMap<K, LoadState>,
    /// The loads under way, each with the tick on which it finishes, in the order begun.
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

impl<K: Ord + Clone + Serialize> Lifecycle<K> {
    /// The state of one key.
    pub fn state<Q: Ord + ?Sized>(&self, key: &Q) -> LoadState
    where
        K: Borrow<Q>,
    {
        self.states.get(key).copied().unwrap_or_default()
    }

    /// Every key that is not unloaded, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, LoadState)> {
        self.states.range(..).map(|(key, state)| (key, *state))
    }

    /// The same states under other keys, as after a [shift](crate::sim::Game::on_shift).
    #[must_use]
    pub(crate) fn map_keys(&self, map: impl Fn(&K) -> K) -> Self {
        let mut states = SummedMap::default();
        for (key, state) in self.iter() {
            states.insert(map(key), state);
        }
        let loading = self.loading.iter().map(|(due, key)| (*due, map(key))).collect();
        let unloading = self.unloading.iter().map(&map).collect();
        Self { states, loading, unloading, active: self.active }
    }

    /// How many are loaded.
    pub fn loaded(&self) -> u64 {
        self.active
    }

    /// The loads under way in the order begun, each with the tick on which it ends. After a restore, these
    /// are the ones whose jobs have to start again.
    pub fn loads(&self) -> impl Iterator<Item = (u64, &K)> {
        self.loading.iter().map(|(due, key)| (*due, key))
    }

    pub(crate) fn in_flight(&self) -> u64 {
        self.loading.len() as u64
    }

    /// How many keys are loaded or loading, and so count against `max_loaded`.
    pub(crate) fn committed(&self) -> u64 {
        self.active.saturating_add(self.in_flight())
    }

    /// The loads that end by `tick`.
    pub(super) fn due(&self, tick: u64) -> impl Iterator<Item = &K> {
        self.loading.iter().take_while(move |(due, _)| *due <= tick).map(|(_, key)| key)
    }

    pub(super) fn unloading(&self) -> &[K] {
        &self.unloading
    }

    /// Whether a load or an unload ends by `tick`.
    pub fn is_due(&self, tick: u64) -> bool {
        !self.unloading.is_empty() || self.due(tick).next().is_some()
    }

    /// Ends the loads that are due, each as `settle` says, and then every unloading.
    ///
    /// `settle` gets the state that is to be left, and says whether a load has worked.
    pub(crate) fn finish(
        &mut self,
        tick: u64,
        mut settle: impl FnMut(&K, LoadState) -> bool,
    ) -> Vec<(K, LoadState)> {
        let mut changes = Vec::new();
        while let Some((_, key)) = self.loading.pop_front_if(|(due, _)| *due <= tick) {
            let is_loaded = settle(&key, LoadState::Loading);
            let state = if is_loaded { LoadState::Active } else { LoadState::Failed };
            self.active = self.active.saturating_add(is_loaded.into());
            self.states.insert(key.clone(), state);
            changes.push((key, state));
        }
        for key in self.unloading.drain(..) {
            settle(&key, LoadState::Unloading);
            self.states.remove(&key);
            changes.push((key, LoadState::Unloaded));
        }
        changes
    }

    /// Starts a load that ends on the tick `due`. `key` must be unloaded.
    pub(crate) fn start_loading(&mut self, key: K, due: u64) {
        self.states.insert(key.clone(), LoadState::Loading);
        self.loading.push_back((due, key));
    }

    /// Starts to unload a key that no source keeps, or forgets its failure. Returns its new state, if that
    /// changes.
    pub(crate) fn release(&mut self, key: &K) -> Option<LoadState> {
        match self.state(key) {
            LoadState::Failed => self.states.remove(key).map(|_| LoadState::Unloaded),
            LoadState::Active | LoadState::Border => {
                self.states.insert(key.clone(), LoadState::Unloading);
                self.active = self.active.saturating_sub(1);
                self.unloading.push(key.clone());
                Some(LoadState::Unloading)
            }
            _ => None,
        }
    }

    /// Switches a loaded key between `Active` and `Border`. Returns its new state, if that changes.
    pub(super) fn set_border(&mut self, key: &K, is_border: bool) -> Option<LoadState> {
        let old = self.state(key);
        let new = if is_border { LoadState::Border } else { LoadState::Active };
        if !old.is_loaded() || old == new {
            return None;
        }
        self.states.insert(key.clone(), new);
        Some(new)
    }
}
