//! The chunks and regions that are loaded around observers.

mod interest;
mod state;
mod tick;

use bevy_ecs::prelude::*;
use farwater_core::sim::{Events, Game, Phase};
use serde::{Deserialize, Serialize};

pub use self::state::{Volume, VolumeChanged};
use super::cache::ChunkCache;
use super::{Piece, Scale};

/// The reading `voxels_active`: how many chunks and regions are active.
#[derive(Clone, Serialize, Deserialize)]
struct Active {
    chunks: u64,
    regions: u64,
}

pub(super) fn feature(game: &mut Game) {
    game.internal_resource::<Volume>("voxels");
    game.event::<VolumeChanged>("voxels").cache::<tick::Backlog>().cache_component::<ChunkCache>();
    game.system(Phase::Streaming, tick::stream_voxels).on_restore(tick::start_over);
    game.waits_while(tick::is_late);
    let changes = |world: &World| {
        let changes = world.resource::<Events<VolumeChanged>>().all().iter();
        changes.map(|&VolumeChanged { scale, at, state }| (Piece { scale, at }, state)).collect()
    };
    game.streamed_kind("legal voxel steps", |world| &world.resource::<Volume>().0, changes);
    game.world_reading("voxels_active", |world| {
        let volume = world.resource::<Volume>();
        let chunks =
            volume.iter().filter(|(it, state)| it.scale == Scale::Chunk && state.is_loaded());
        let chunks = chunks.count() as u64;
        Active { chunks, regions: volume.active() - chunks }
    });
}
