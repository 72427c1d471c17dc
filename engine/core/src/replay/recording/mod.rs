//! Recordings: a scenario, the files and commands that it got, and a hash of every tick.
//!
//! The layout is in `docs/formats.md`.

mod assets;
mod blocks;
mod files;
mod frame;
mod journal;
mod keyframes;
mod opening;
mod output;
mod recorder;
mod replay;
mod version_1;

pub use assets::RecordingFile;
pub use frame::Ending;
pub use journal::{Journal, JournalFile, RecordingAssembler};
pub use opening::Opening;
pub use output::BackgroundOutput;
pub use recorder::{Recorder, RecorderSettings};
pub use replay::Replay;
