//! A run as one page that works offline, and a server's live page. `viewer/src/data.js` reads what is written here.

mod boxes;
mod entities;
mod events;
mod frame_log;
mod ground;
#[cfg(feature = "server")]
mod live;
mod notes;
mod page;
#[cfg(feature = "sailing")]
mod static_map;
#[cfg(feature = "terrain")]
mod terrain;
mod tracks;
#[cfg(feature = "terrain")]
mod voxels;
mod written;

use farwater::Error;
use farwater::sim::Simulation;

use self::entities::ShownEntities;
pub(crate) use self::frame_log::{FrameLog, Opening};
use self::ground::{Ground, Stale, TerrainLimits};
#[cfg(feature = "server")]
pub(crate) use self::live::Live;
use self::notes::Notes;
use self::tracks::Tracks;

/// All that a page has drawn of one run's state.
struct Drawing {
    tracks: Tracks,
    notes: Notes,
    entities: ShownEntities,
    ground: Ground,
}

impl Drawing {
    fn new(limits: TerrainLimits) -> Self {
        Self {
            tracks: Tracks::default(),
            notes: Notes::default(),
            entities: ShownEntities::default(),
            ground: Ground::new(limits),
        }
    }

    /// Draws what has changed since the last frame, as the frame of `tick`.
    fn add_frame(&mut self, simulation: &Simulation, stale: Stale, tick: u64) -> Result<(), Error> {
        let Self { tracks, notes, entities, ground } = self;
        tracks.begin(tick);
        ground.draw(simulation.world(), stale, tracks, notes);
        entities.read(simulation, tracks, notes)
    }
}
