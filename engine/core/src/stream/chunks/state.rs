//! The state of the chunks, and its event.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::math::{Position, Vector};
use crate::stream::{ChunkCoord, ChunkSettings, Lifecycle, LoadState};

/// The resource `chunks`: the state of every chunk.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Chunks(pub(super) Lifecycle<ChunkCoord>);

impl Chunks {
    /// The state of one chunk.
    pub fn state(&self, at: ChunkCoord) -> LoadState {
        self.0.state(&at)
    }

    /// Every chunk that is not unloaded, by `y` and then `x`.
    pub fn iter(&self) -> impl Iterator<Item = (ChunkCoord, LoadState)> {
        self.0.iter().map(|(at, state)| (*at, state))
    }

    /// Moves every chunk by `shift`, a whole number of them.
    pub(super) fn move_by(world: &mut World, shift: Vector) -> Result<(), Error> {
        let Some(settings) = world.get_resource::<ChunkSettings>() else { return Ok(()) };
        let by = settings.chunk_at(Position::ZERO + shift);
        let mut chunks = world.resource_mut::<Self>();
        chunks.0 = chunks.0.map_keys(|at| ChunkCoord::new(at.x + by.x, at.y + by.y));
        Ok(())
    }

    pub(in crate::stream) fn in_flight(&self) -> u64 {
        self.0.in_flight()
    }

    /// How many are active.
    pub fn active(&self) -> u64 {
        self.0.loaded()
    }
}

/// The event `chunk`: a chunk changed state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChunkChanged {
    /// Which chunk.
    pub at: ChunkCoord,
    /// Its new state.
    pub state: LoadState,
}
