//! Inputs that drive a simulation: scenarios, tracks and recordings.

mod commands;
mod overrides;
mod playback;
#[cfg(feature = "recording")]
mod recording;
mod scenario;
mod script;
pub mod tracks;

#[doc(hidden)]
pub use commands::CommandList;
pub use playback::Playback;
#[cfg(feature = "recording")]
#[doc(hidden)]
pub use recording::{Binder, Journal};
#[cfg(feature = "recording")]
pub use recording::{Ending, Recorder, RecorderSettings, Replay};
pub use scenario::Scenario;
#[doc(hidden)]
pub use script::Script;
