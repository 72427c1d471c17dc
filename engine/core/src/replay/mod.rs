//! Inputs that drive a simulation: scenarios, tracks and recordings.

pub(crate) mod commands;
mod overrides;
mod playback;
#[cfg(feature = "recording")]
pub(crate) mod recording;
mod scenario;
pub(crate) mod script;
pub mod tracks;

pub(crate) use commands::CommandList;
pub use playback::Playback;
#[cfg(feature = "recording")]
pub use recording::{BackgroundOutput, Ending, Recorder, RecorderSettings, RecordingFile, Replay};
pub use scenario::Scenario;
pub(crate) use script::Script;
