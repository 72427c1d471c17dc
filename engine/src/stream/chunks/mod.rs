//! Square chunks of a plane.

mod generated;
mod settings;
mod sight;
mod square;
mod tick;
mod tuning;
mod watchers;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

pub use settings::ChunkSettings;
pub use sight::{Detail, Sight};
pub use square::ChunkCoord;

pub(crate) use generated::{Generated, Generator};
pub(crate) use tick::ChunkChecks;

use super::lifecycle::Lifecycle;
use super::{LoadState, invariant};
use crate::Error;
use crate::math::{Position, Vector};
use crate::sim::{Events, Game, Id, Ids, Phase, Slot, Trace};
use crate::space::{Index, Poses};

/// The resource `chunks`: the state of every chunk.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Chunks(Lifecycle<ChunkCoord>);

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
    pub(crate) fn move_by(world: &mut World, shift: Vector) {
        let Some(settings) = world.get_resource::<ChunkSettings>() else { return };
        let by = settings.chunk_at(Position::ZERO + shift);
        let mut chunks = world.resource_mut::<Self>();
        chunks.0 = chunks.0.map_keys(|at| ChunkCoord::new(at.x + by.x, at.y + by.y));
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

#[derive(Clone, Serialize, Deserialize)]
struct ChunkReading {
    state: LoadState,
    lod: Detail,
    visible: bool,
    entities: Vec<Id>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct DetailCounts {
    high: u64,
    medium: u64,
    low: u64,
    visible: u64,
}

/// How many chunks are queued, and how many are in flight.
pub(super) fn under_way(world: &World) -> [u64; 2] {
    [world.resource::<tick::Backlog>().len() as u64, world.resource::<Chunks>().0.in_flight()]
}

pub(super) fn feature(game: &mut Game) {
    game.resource::<Chunks>("chunks").read_only::<Chunks>().trace("chunks", Trace::Never);
    game.section("chunks", settings::load).event::<ChunkChanged>("chunk");
    game.cache::<watchers::Watchers>().cache::<tick::Backlog>().cache::<ChunkChecks>();
    game.cache::<tuning::Tuning>().cache::<Sight>();
    game.system(Phase::Streaming, tick::check_arrivals)
        .system(Phase::Streaming, tick::stream_chunks);
    game.system(Phase::Streaming, tuning::count_misses).on_restore(tick::start_over);
    game.system_at(Phase::Streaming, Slot::Closing, sight::look);
    game.on_start_and_restore(Slot::Opening, sight::look);
    game.on_start_and_restore(Slot::Closing, sight::look);
    let changes = |world: &World| {
        let changes = world.resource::<Events<ChunkChanged>>().all().iter();
        changes.map(|change| (change.at, change.state)).collect()
    };
    game.invariant(
        "legal chunk steps",
        invariant::legal_steps(|world| &world.resource::<Chunks>().0, changes),
    );
    game.world_reading("chunks_active", |world| world.resource::<Chunks>().active());
    game.world_reading("chunks_detail", count_details).probe("chunk", read_chunk);
}

fn count_details(world: &World) -> DetailCounts {
    let (sight, mut counts) = (world.resource::<Sight>(), DetailCounts::default());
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

fn read_chunk(at: ChunkCoord, world: &World) -> Result<ChunkReading, Error> {
    let settings = world.get_resource::<ChunkSettings>();
    let settings =
        settings.ok_or_else(|| Error::input("there are no chunks without `[chunks]`"))?;
    let (state, sight) = (world.resource::<Chunks>().state(at), world.resource::<Sight>());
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
