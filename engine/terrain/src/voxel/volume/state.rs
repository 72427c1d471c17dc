//! The state of the chunks and regions, and its event.

use bevy_ecs::prelude::*;
use farwater_core::stream::{Lifecycle, LoadState};
use serde::{Deserialize, Serialize};

use crate::voxel::{Piece, Scale};

/// The resource `voxels`: the state of every chunk and region.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Volume(pub(super) Lifecycle<Piece>);

impl Volume {
    /// The state of one piece.
    pub fn state(&self, piece: Piece) -> LoadState {
        self.0.state(&piece)
    }

    /// Every piece that is not unloaded, in order.
    pub fn iter(&self) -> impl Iterator<Item = (Piece, LoadState)> {
        self.0.iter().map(|(piece, state)| (*piece, state))
    }

    /// How many are active.
    pub fn active(&self) -> u64 {
        self.0.loaded()
    }
}

/// The event `voxels`: a chunk or a region changed state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VolumeChanged {
    /// Whether it is a chunk or a region.
    pub scale: Scale,
    /// Its coordinates, as in a [`Piece`].
    pub at: [i64; 3],
    /// Its new state.
    pub state: LoadState,
}
