//! Inputs that drive a simulation: scenarios, tracks and recordings.

mod overrides;
mod playback;
#[cfg(feature = "recording")]
mod recording;
mod scenario;
pub mod tracks;

pub use playback::Playback;
#[cfg(feature = "recording")]
pub use recording::{Ending, Recorder, Replay};
pub use scenario::Scenario;
