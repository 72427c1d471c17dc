//! The rule that what is streamed changes state only by legal steps, each with its event.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;
use serde::Serialize;

use super::LoadState;
use super::lifecycle::Lifecycle;
use crate::format::Value;
use crate::sim::Restores;

pub(crate) fn legal_steps<K: Ord + Clone + Serialize + Send + Sync>(
    lifecycle: fn(&World) -> &Lifecycle<K>,
    changes: fn(&World) -> Vec<(K, LoadState)>,
) -> impl Fn(&World) -> Result<(), crate::sim::Refusal> + Send + Sync {
    let last = Mutex::new(None::<(u128, Lifecycle<K>)>);
    move |world| {
        let (now, lifecycle, changes) = (Restores::moment(world), lifecycle(world), changes(world));
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        // After a restore or a gap there is nothing to compare with.
        let Some((_, before)) = last.take().filter(|(then, _)| then + 1 == now) else {
            *last = Some((now, lifecycle.clone()));
            return Ok(());
        };
        let (mut states, label) = (BTreeMap::new(), |key: &K| Value::of(key).unwrap_or_default());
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
