//! A scenario or a recording as a script that can be run many times.

use std::path::Path;

use farwater::Error;
use farwater::replay::{Playback, Script};
use farwater::sim::Folder;

use crate::input::Input;
use crate::run::Engine;

pub(crate) fn open(path: &Path, overrides: &[String], engine: Engine) -> Result<Script, Error> {
    match Input::open(path, overrides)? {
        Input::Scenario(scenario, folder) => {
            Script::new(&scenario, Folder::new(folder), engine.builder())
        }
        Input::Recording(recording) => {
            recording.into_script().map_err(|error| error.in_file(path.display()))
        }
    }
}

/// Runs to the end of the script or to its first failure.
pub(crate) fn play(playback: &mut Playback) -> Result<(), Error> {
    while playback.simulation().tick() < playback.ticks() {
        crate::pace::check_running()?;
        playback.step()?;
        playback.simulation().check_invariants()?;
    }
    Ok(())
}

/// Keeps panics that are expected, and caught, off the terminal until it is dropped.
pub(crate) struct QuietPanics(Option<Box<dyn Fn(&std::panic::PanicHookInfo) + Send + Sync>>);

impl QuietPanics {
    pub(crate) fn new() -> Self {
        let hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(|_| {}));
        Self(Some(hook))
    }
}

impl Drop for QuietPanics {
    fn drop(&mut self) {
        if let Some(hook) = self.0.take().filter(|_| !std::thread::panicking()) {
            std::panic::set_hook(hook);
        }
    }
}
