//! Square chunks of a plane.

mod change;
mod detail;
mod generated;
mod interest;
mod loader;
mod settings;
mod sight;
mod square;
mod state;
mod tick;
mod tuning;

use bevy_ecs::prelude::*;
pub use change::ChunksChange;
pub(super) use change::{check_wanted, replace_settings};
pub use detail::Detail;
pub use generated::{ChunkContents, ChunkGenerator};
pub use loader::ChunkLoader;
use serde::{Deserialize, Serialize};
pub use settings::ChunkSettings;
pub use sight::Sight;
pub use square::ChunkCoord;
pub use state::{ChunkChanged, Chunks};

use super::LoadState;
use crate::Error;
use crate::sim::{Events, Game, Id, Ids, Phase, Slot};
use crate::space::{Index, Poses};

/// The answer of the probe `chunk`.
#[derive(Clone, Serialize, Deserialize)]
struct ChunkReading {
    state: LoadState,
    lod: Detail,
    visible: bool,
    entities: Vec<Id>,
}

/// The reading `chunks_detail`: how many loaded chunks are at each level of detail.
#[derive(Clone, Default, Serialize, Deserialize)]
struct DetailCounts {
    high: u64,
    medium: u64,
    low: u64,
    visible: u64,
}

/// How many chunks wait to load.
pub(super) fn queued(world: &World) -> u64 {
    world.resource::<tick::Backlog>().streamer.queued()
}

pub(super) fn feature(game: &mut Game) {
    game.internal_resource::<Chunks>("chunks");
    game.section("chunks", settings::load).event::<ChunkChanged>("chunk");
    game.cache::<interest::ChunkInterest>().cache::<tick::Backlog>().cache::<tick::LoadFinishers>();
    game.on_shift(Chunks::move_by)
        .shift_grain(|world| world.get_resource().map(ChunkSettings::size));
    game.cache::<tuning::RecentUnloads>().cache::<Sight>().cache_component::<ChunkSettings>();
    game.system(Phase::Streaming, tick::finish_loads).system(Phase::Streaming, tick::stream_chunks);
    game.system(Phase::Streaming, tuning::count_misses).on_restore(tick::start_over);
    game.system_at(Phase::Streaming, Slot::Last, sight::look);
    game.on_start_and_restore(Slot::First, sight::look);
    game.on_start_and_restore(Slot::Last, sight::look);
    let changes = |world: &World| {
        let changes = world.resource::<Events<ChunkChanged>>().all().iter();
        changes.map(|change| (change.at, change.state)).collect()
    };
    game.streamed_kind("legal chunk steps", |world| &world.resource::<Chunks>().0, changes);
    game.world_reading("chunks_active", |world| world.resource::<Chunks>().active());
    game.world_reading("chunks_detail", count_details).probe("chunk", read_chunk);
    game.probe_needs("chunk", |world| settings_of(world).map(drop));
}

fn count_details(world: &World) -> DetailCounts {
    let sight = world.resource::<Sight>();
    let mut counts = DetailCounts::default();
    for (at, _) in world.resource::<Chunks>().iter().filter(|(_, state)| state.is_loaded()) {
        counts.visible += u64::from(sight.is_in_view(at));
        match sight.detail(at) {
            Detail::High => counts.high += 1,
            Detail::Medium => counts.medium += 1,
            Detail::Low => counts.low += 1,
        }
    }
    counts
}

fn settings_of(world: &World) -> Result<&ChunkSettings, Error> {
    world.get_resource().ok_or_else(|| Error::input("there are no chunks without `[chunks]`"))
}

fn read_chunk(at: ChunkCoord, world: &World) -> Result<ChunkReading, Error> {
    let settings = settings_of(world)?;
    let state = world.resource::<Chunks>().state(at);
    let sight = world.resource::<Sight>();
    let entities = match world.get_resource::<Index>() {
        Some(index) => settings.entities_in(at, index),
        None => {
            let is_in = |id: &Id| {
                world.pose_in(*id, None).is_some_and(|pose| settings.chunk_at(pose.position) == at)
            };
            world.resource::<Ids>().all().into_iter().filter(is_in).collect()
        }
    };
    let visible = state.is_loaded() && sight.is_in_view(at);
    Ok(ChunkReading { state, lod: sight.detail(at), visible, entities })
}
