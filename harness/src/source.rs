//! A scenario or a recording as a script that can be run many times.

use std::path::Path;

use farwater::Error;
use farwater::replay::Playback;
use farwater::sim::Folder;
use farwater::tooling::Script;

use crate::game_factory::GameFactory;
use crate::input::Input;

pub(crate) fn open(path: &Path, factory: GameFactory) -> Result<Script, Error> {
    match Input::open(path, &[])? {
        Input::Scenario(scenario, folder) => {
            Script::new(&scenario, Folder::new(folder), factory.builder())
        }
        Input::Recording(recording) => recording
            .into_script(&factory.builder(), 0..=u64::MAX)
            .map_err(|error| error.in_file(path.display())),
    }
}

/// Runs to the end of the script or to its first failure.
pub(crate) fn play(playback: &mut Playback) -> Result<(), Error> {
    while playback.simulation().tick() < playback.ticks() {
        crate::interrupt::check_running()?;
        playback.step()?;
        playback.simulation().check_invariants()?;
    }
    Ok(())
}
