//! The chunks and regions that are loaded around observers.

mod interest;
mod tick;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::held::Held;
use super::{Piece, Scale};
use crate::sim::{Events, Game, Phase, Trace};
use crate::stream::{Lifecycle, LoadState, legal_steps};

/// The resource `voxels`: the state of every chunk and region.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Volume(Lifecycle<Piece>);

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
    /// Which of the two.
    pub scale: Scale,
    /// As in a [`Piece`].
    pub at: [i64; 3],
    /// Its new state.
    pub state: LoadState,
}

#[derive(Clone, Serialize, Deserialize)]
struct Active {
    chunks: u64,
    regions: u64,
}

pub(super) fn feature(game: &mut Game) {
    game.resource::<Volume>("voxels").read_only::<Volume>().trace("voxels", Trace::Never);
    game.event::<VolumeChanged>("voxels").cache::<tick::Backlog>().cache_component::<Held>();
    game.system(Phase::Streaming, tick::stream_voxels).on_restore(tick::start_over);
    game.waits_while(tick::is_late);
    let changes = |world: &World| {
        let changes = world.resource::<Events<VolumeChanged>>().all().iter();
        changes.map(|&VolumeChanged { scale, at, state }| (Piece { scale, at }, state)).collect()
    };
    game.invariant(
        "legal voxel steps",
        legal_steps(|world| &world.resource::<Volume>().0, changes),
    );
    game.world_reading("voxels_active", |world| {
        let volume = world.resource::<Volume>();
        let chunks =
            volume.iter().filter(|(it, state)| it.scale == Scale::Chunk && state.is_loaded());
        let chunks = chunks.count() as u64;
        Active { chunks, regions: volume.active() - chunks }
    });
}
