//! The rule that what is streamed changes state only by legal steps, each with its event.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;
use serde::Serialize;

use super::LoadState;
use super::lifecycle::Lifecycle;
use crate::format::Value;
use crate::sim::{Game, Moment};

/// For each kind of streamed content, a function that counts its loaded keys.
#[derive(Resource, Default)]
pub(crate) struct StreamedKinds(Vec<Box<dyn Fn(&World) -> u64 + Send + Sync>>);

impl StreamedKinds {
    /// How many keys of all kinds are loaded.
    pub(crate) fn loaded(world: &World) -> u64 {
        world
            .get_resource::<Self>()
            .map_or(0, |kinds| kinds.0.iter().map(|count| count(world)).sum())
    }
}

impl Game {
    /// Declares a streamed kind, by its `lifecycle` and by the `changes` that its events list for the
    /// latest tick. It adds an [invariant](Self::invariant) of this name: each key changes state only by a
    /// legal step, and each step has its event.
    pub fn streamed_kind<K: Ord + Clone + Serialize + Send + Sync + 'static>(
        &mut self,
        invariant: &'static str,
        lifecycle: fn(&World) -> &Lifecycle<K>,
        changes: fn(&World) -> Vec<(K, LoadState)>,
    ) -> &mut Self {
        self.cache_mut::<StreamedKinds>().0.push(Box::new(move |world| lifecycle(world).loaded()));
        self.invariant(invariant, legal_steps(lifecycle, changes))
    }
}

fn legal_steps<K: Ord + Clone + Serialize + Send + Sync>(
    lifecycle: fn(&World) -> &Lifecycle<K>,
    changes: fn(&World) -> Vec<(K, LoadState)>,
) -> impl Fn(&World) -> Result<(), crate::sim::Refusal> + Send + Sync {
    let last = Mutex::new(None::<(Moment, Lifecycle<K>)>);
    move |world| {
        let now = Moment::of(world);
        let lifecycle = lifecycle(world);
        let changes = changes(world);
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        // After a restore or a gap there is nothing to compare with.
        let Some((_, before)) = last.take().filter(|(then, _)| now.follows(*then)) else {
            *last = Some((now, lifecycle.clone()));
            return Ok(());
        };
        let mut states = BTreeMap::new();
        let label = |key: &K| Value::of(key).unwrap_or_default();
        for (key, state) in &changes {
            let was = states.insert(key, *state).unwrap_or_else(|| before.state(key));
            if !was.may_become(*state) {
                return Err(format!("{} went from {was:?} to {state:?}", label(key)).into());
            }
        }
        if let Some((key, _)) = states.iter().find(|(key, state)| lifecycle.state(**key) != **state)
        {
            return Err(format!("{} is not in the state that its event gave", label(key)).into());
        }
        *last = Some((now, if changes.is_empty() { before } else { lifecycle.clone() }));
        Ok(())
    }
}
