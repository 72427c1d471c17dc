//! Chunks that load and unload around observers.
//!
//! When a chunk changes state follows from the positions and the settings alone. Worker threads
//! only compute contents; a tick waits for one that is late.

mod area;
mod chunks;
mod generated;
mod invariant;
mod lifecycle;
mod settings;
mod watchers;

pub use area::ChunkCoord;
pub use chunks::{ChunkChanged, Chunks};
pub use lifecycle::ChunkState;
pub use settings::{ChunkSettings, Observer};

pub(crate) use generated::{Generated, Generator};

use serde::{Deserialize, Serialize};

use crate::sim::{Game, Phase, Trace};

/// The feature that streams chunks. It is idle until the section `chunks` is given.
pub fn feature(game: &mut Game) {
    game.add(crate::space::feature);
    game.component::<Observer>("observer").validate(Observer::check);
    game.resource::<Chunks>("chunks").read_only::<Chunks>().trace("chunks", Trace::Never);
    game.section("chunks", settings::load).event::<ChunkChanged>("chunk");
    game.cache::<watchers::Watchers>().cache::<chunks::Backlog>();
    game.system(Phase::Streaming, chunks::stream_chunks).on_restore(chunks::start_over);
    game.invariant("legal chunk steps", invariant::legal_steps());
    game.world_reading("chunks_active", |world| world.resource::<Chunks>().active());
    game.probe("chunk", |at: ChunkCoord, world| {
        Ok(ChunkReading { state: world.resource::<Chunks>().state(at) })
    });
}

#[derive(Clone, Serialize, Deserialize)]
struct ChunkReading {
    state: ChunkState,
}
