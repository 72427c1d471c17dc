//! The simulation: the tick, ids, registered state, commands, events, the hash and saves.
//!
//! A [`Game`] says what exists and what happens; a [`Simulation`] runs it.

mod archive;
mod backstage;
mod blueprint;
mod builder;
mod captured;
mod checkpoint;
mod clock;
mod column;
mod command;
mod content;
mod dice;
mod difference;
mod echo;
mod edit;
mod event;
mod files;
mod game;
mod handlers;
mod hash;
mod history;
mod id;
mod id_map;
mod kept;
mod layout;
mod mailbox;
mod paths;
mod reflect;
mod registry;
mod report;
mod rights;
mod rollback;
mod save;
mod schedule;
mod sections;
mod select;
mod setup;
mod simulation;
mod spawn;
mod stow;
mod summed_map;
mod workers;
mod written;

pub use archive::Archive;
pub use builder::Builder;
pub use captured::StateComponent;
pub use checkpoint::Checkpoint;
pub use clock::{Clock, Seed};
pub use command::{Order, Orders, Refusal, Refused, Sent};
#[cfg(feature = "folder")]
pub use content::Folder;
pub use content::{Content, Memory, NO_SUCH_FILE};
pub use difference::{Difference, differences};
pub use edit::{Despawn, Edit};
pub use event::Events;
pub use files::Files;
pub use game::{Game, Payload, State};
pub use hash::StateHash;
pub use id::{Id, Ids, Name};
pub use mailbox::Mailbox;
pub use registry::{Kind, Trace};
pub use report::{Notice, Report};
pub use rollback::Rollback;
pub use schedule::Phase;
pub use select::{ById, WorldById};
pub use setup::Setup;
pub(crate) use setup::Stamps;
pub use simulation::Simulation;
pub use spawn::Spawner;

#[cfg(feature = "sqlite")]
pub(crate) use archive::Shelf;
#[cfg(feature = "recording")]
pub(crate) use archive::{ARCHIVE, Inherited, Watch, recorded_path};
pub(crate) use archive::{Blobs, Touched};
pub(crate) use backstage::EVENT;
pub(crate) use blueprint::{check_spawned, check_table, spawn_tables, spawned_names};
pub(crate) use checkpoint::Restores;
pub(crate) use dice::{Dice, Pools};
#[cfg(feature = "recording")]
pub(crate) use difference::is_same;
pub(crate) use echo::Echoes;
#[cfg(feature = "recording")]
pub(crate) use files::{FileRead, refusal_path};
pub(crate) use hash::entry_hash;
#[cfg(feature = "recording")]
pub(crate) use hash::total as total_hash;
pub(crate) use history::{InputUpgrade, Upgrade, Versions};
pub(crate) use id::{get, label};
pub(crate) use kept::Kept;
pub(crate) use layout::Layout;
#[cfg(feature = "recording")]
pub(crate) use save::BlobWriter;
#[cfg(any(feature = "recording", feature = "sqlite"))]
pub(crate) use save::{Extent, Save};
pub(crate) use save::{Saved, with_blobs};
pub(crate) use schedule::{Slot, contain};
pub(crate) use sections::SCENARIO_KEYS;
pub(crate) use spawn::Ordinals;
pub(crate) use stow::{
    Reserved, Returning, count_state, discard, put_away, read_entities, reserve_names,
};
pub(crate) use summed_map::SummedMap;
pub(crate) use workers::{Job, Workers};
pub(crate) use written::Written;
