//! The rule that chunks change state only by legal steps, each with its event.

use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::{ChunkChanged, ChunkState, Chunks};
use crate::sim::{Events, Restores};

fn next(state: ChunkState) -> ChunkState {
    match state {
        ChunkState::Unloaded => ChunkState::Loading,
        ChunkState::Loading => ChunkState::Active,
        ChunkState::Active => ChunkState::Unloading,
        ChunkState::Unloading => ChunkState::Unloaded,
    }
}

pub(super) fn legal_steps() -> impl Fn(&World) -> Result<(), String> + Send + Sync {
    let last = Mutex::new(None::<(u128, Chunks)>);
    move |world| {
        let (now, chunks) = (Restores::moment(world), world.resource::<Chunks>());
        let changes = world.resource::<Events<ChunkChanged>>().all();
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        // After a restore or a gap there is nothing to compare with.
        let Some((_, before)) = last.take().filter(|(then, _)| then + 1 == now) else {
            *last = Some((now, chunks.clone()));
            return Ok(());
        };
        let mut states = HashMap::default();
        for &ChunkChanged { at, state } in changes {
            let was = states.insert(at, state).unwrap_or_else(|| before.state(at));
            if state != next(was) {
                return Err(format!(
                    "the chunk [{}, {}] went from {was:?} to {state:?}",
                    at.x, at.y
                ));
            }
        }
        if changes.iter().any(|change| chunks.state(change.at) != states[&change.at]) {
            return Err("a chunk is not in the state that its event gave".to_owned());
        }
        *last = Some((now, if changes.is_empty() { before } else { chunks.clone() }));
        Ok(())
    }
}
