//! The simulation: the tick, ids, registered state, commands, events, the hash and saves.
//!
//! A [`Game`] says what exists and what happens; a [`Simulation`] runs it.

mod content;
mod entity;
pub mod expiry;
mod game;
mod state;
mod tick;

#[cfg(feature = "recording")]
pub(crate) use self::content::assets::{AssetBytes, AssetSink, Digest, RecordedAsset};
pub(crate) use self::content::assets::{AssetCache, AssetHandle};
pub use self::content::digests::{FileDigest, FileHasher};
pub use self::content::files::Files;
#[cfg(feature = "recording")]
pub(crate) use self::content::files::{FileData, FileRead, Outcome, refusal_path};
#[cfg(feature = "folder")]
pub use self::content::source::Folder;
pub use self::content::source::{Content, Memory, NO_SUCH_FILE};
pub use self::entity::archived::{
    DecodedEntities, announce_arrival, archive_entities, count_state, discard_entities,
};
pub(crate) use self::entity::archived::{archive_carriers, read_entities};
pub(crate) use self::entity::blueprint::{
    Blueprint, check_spawned, check_table, spawn_tables, spawned_names,
};
pub use self::entity::by_id::{ById, WorldById};
pub use self::entity::cached_query::CachedQuery;
pub(crate) use self::entity::change_window::ChangeWindow;
pub use self::entity::changed_rows::ChangedRows;
pub use self::entity::commands::Despawn;
pub(crate) use self::entity::commands::{Set, Spawn};
pub use self::entity::edit::Edit;
pub use self::entity::id::{Id, Ids, Name};
pub(crate) use self::entity::id::{Rename, get, label};
pub(crate) use self::entity::id_order::{EarlierRows, IdOrder};
pub(crate) use self::entity::lifecycle::without_play_hooks;
pub use self::entity::lifecycle::{is_in_play, is_restoring, out_of_play};
pub(crate) use self::entity::reserved::Reserved;
pub(crate) use self::entity::spawn::SpawnCounters;
pub use self::entity::spawn::Spawner;
pub(crate) use self::entity::structure::{StructuralChanges, table_of};
pub use self::game::builder::Builder;
pub use self::game::compatibility::CompatibilityKeys;
pub(crate) use self::game::public::PublicSettings;
pub use self::game::registration::Game;
pub(crate) use self::game::registration::SCENARIO_KEYS;
pub use self::game::setup::Setup;
pub(crate) use self::state::arbitrary::{Corpus, ValueGenerator};
#[cfg(any(feature = "recording", feature = "sqlite"))]
pub use self::state::archive::BlobSource;
pub(crate) use self::state::archive::Blobs;
#[cfg(feature = "recording")]
pub(crate) use self::state::archive::{ARCHIVE, Inherited, Watch, recorded_path};
pub use self::state::archive::{Archive, ArchiveReader, ArchiveSnapshot, ArchiveView, ReadAhead};
pub use self::state::checkpoint::Checkpoint;
pub(crate) use self::state::column::{Part, Stored};
pub use self::state::column_snapshot::StateComponent;
pub use self::state::difference::{Difference, differences};
pub(crate) use self::state::difference::{descend, is_same};
pub(crate) use self::state::hash::Hasher;
#[cfg(feature = "recording")]
pub(crate) use self::state::hash::total as total_hash;
pub use self::state::hash::{StateHash, entry_hash};
pub(crate) use self::state::history::{InputUpgrade, Upgrade, Versions};
pub use self::state::kind::{Kind, Trace};
pub use self::state::payload::{Payload, State};
pub(crate) use self::state::registry::{CheckPattern, CommandType, EntityEdit, Probe, Registry};
pub use self::state::rollback::Rollback;
#[cfg(feature = "recording")]
pub(crate) use self::state::save::{BlobWriter, in_memory, write_with_blobs};
#[cfg(any(feature = "recording", feature = "sqlite"))]
pub(crate) use self::state::save::{Extent, Save};
pub(crate) use self::state::save::{Saved, SavedPart, with_blobs};
pub(crate) use self::state::summed_map::SummedMap;
pub(crate) use self::state::undeclared::path_of;
pub(crate) use self::tick::clock::TickStart;
pub use self::tick::clock::{Clock, Moment, Seed};
pub use self::tick::command::{Order, Orders, Sent};
pub use self::tick::event::Events;
pub(crate) use self::tick::handlers::Handling;
pub use self::tick::mailbox::Mailbox;
pub(crate) use self::tick::panic::catch_panic;
pub use self::tick::refusal::{Refusal, Refused};
pub use self::tick::report::{Notice, Report};
pub(crate) use self::tick::router::{CheckRight, Destination, RemoteSender, Route, Router, Source};
pub use self::tick::schedule::{Phase, Slot};
pub use self::tick::simulation::Simulation;
pub(crate) use self::tick::simulation::Stage;
pub(crate) use self::tick::step_watch::{Step, StepWatch};
pub use self::tick::timer::{Timer, every};
pub use self::tick::workers::{Job, Workers};
