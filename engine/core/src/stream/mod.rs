//! Chunks and named areas that load and unload around observers.
//!
//! When one changes state follows from the positions and the settings alone. Worker threads only
//! compute contents; a tick waits for one that is late.
//!
//! A [`ChunkGenerator`] fills the chunks of `[chunks]` with content of your own. For a grid of
//! another shape, implement [`Streamed`] and drive it with a [`Streamer`]. [`sectors`] stream entities in
//! three dimensions.

mod areas;
mod chunks;
mod configure;
mod due;
mod focus;
mod invariant;
mod lifecycle;
mod observer;
mod pins;
pub mod sectors;
mod source;
mod streamer;
mod tracy_plots;

use bevy_ecs::prelude::*;

pub use self::areas::{
    Area, AreaChanged, AreaContents, Areas, Border, Crossed, FromScene, RemoveArea, StreamingChange,
};
pub use self::chunks::{
    ChunkChanged, ChunkContents, ChunkCoord, ChunkGenerator, ChunkLoader, ChunkSettings, Chunks,
    ChunksChange, Detail, Sight,
};
pub use self::configure::Configure;
pub use self::due::DueJobs;
pub use self::focus::{CameraOn, Focus};
pub(crate) use self::invariant::StreamedKinds;
pub use self::lifecycle::{Lifecycle, LoadState};
pub use self::observer::Observer;
pub use self::pins::Pin;
pub use self::source::StreamingSources;
pub use self::streamer::{DirtyKeys, LoadLimits, Streamed, Streamer};
use crate::Error;
use crate::look::Look;
pub use crate::shard::{Copies, LateRefusal, Shard, SharedEdits};
use crate::sim::{Game, Phase, Slot};

/// The feature that streams chunks and areas. It is idle until either is given.
pub fn feature(game: &mut Game) {
    game.add(crate::space::feature).library(|game| {
        game.component::<Observer>("observer").validate(check_observer);
        game.fallback_look(|_: &Observer| Look::default().notable());
        game.add(configure::feature);
        game.add(pins::feature).add(focus::feature).add(chunks::feature).add(areas::feature);
        game.add(crate::shard::state_feature);
    });
    if crate::profile::HAS_TRACY {
        game.system_at(Phase::Streaming, Slot::Last, tracy_plots::tell_tracy);
    }
}

fn check_observer(observer: &Observer, world: &World) -> Result<(), Error> {
    world.resource::<areas::AreaSettings>().radii_of(observer).check()?;
    let settings = world.get_resource::<ChunkSettings>();
    settings.map_or(Ok(()), |settings| settings.check_radii(settings.radii_of(observer)))
}
