//! Chunks and named areas that load and unload around observers.
//!
//! When one changes state follows from the positions and the settings alone. Worker threads only
//! compute contents; a tick waits for one that is late.

mod areas;
mod chunks;
mod copies;
mod due;
mod focus;
mod invariant;
mod lifecycle;
mod lookout;
mod observer;
mod pins;
mod plots;
mod retired;
mod stowage;
mod territory;

pub use areas::{Area, AreaChanged, AreaContents, Areas, Border, Crossed, FromScene, RemoveArea};
pub use chunks::{ChunkChanged, ChunkCoord, ChunkSettings, Chunks, Detail, Sight};
pub use copies::Copies;
pub use focus::{CameraOn, Focus};
pub use lifecycle::LoadState;
pub use observer::Observer;
pub use pins::Pin;

pub(crate) use chunks::{ChunkChecks, Generated, Generator};
pub(crate) use copies::Packed;
pub(crate) use due::DueJobs;
pub(crate) use invariant::legal_steps;
pub(crate) use lifecycle::Lifecycle;
pub(crate) use lookout::Lookouts;
pub(crate) use retired::Retired;
pub(crate) use stowage::{bytes_of, pack, unpack};
pub(crate) use territory::Territory;

use crate::sim::{Game, Phase, Slot};

/// The feature that streams chunks and areas. It is idle until either is given.
pub fn feature(game: &mut Game) {
    game.add(crate::space::feature).add(observer::feature).add(pins::feature);
    game.add(focus::feature)
        .add(chunks::feature)
        .add(areas::feature)
        .add(territory::feature)
        .add(copies::feature);
    if crate::profile::HAS_TRACY {
        game.system_at(Phase::Streaming, Slot::Closing, plots::tell_tracy);
    }
}
