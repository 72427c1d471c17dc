//! When a run commits to its store.

use std::path::Path;
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::sim::Simulation;
use farwater::store::Store;

/// The least time between commits. A killed process loses about this much work, or more in a world that is
/// slow to save.
const INTERVAL: Duration = Duration::from_millis(200);

/// Commits a running simulation to its store at intervals of real time.
pub(crate) struct Autosave {
    store: Store,
    due: Instant,
    committed_tick: u64,
}

impl Autosave {
    pub(crate) fn open(
        path: &Path,
        rerun_log: bool,
        simulation: &mut Simulation,
    ) -> Result<Self, Error> {
        let store = match rerun_log {
            true => Store::open_rerunning_log(path, simulation)?,
            false => Store::open(path, simulation)?,
        };
        Ok(Self { store, due: Instant::now() + INTERVAL, committed_tick: simulation.tick() })
    }

    pub(crate) fn commit_if_due(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        if Instant::now() < self.due { Ok(()) } else { self.commit(simulation) }
    }

    pub(crate) fn commit(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let began = Instant::now();
        if self.committed_tick != simulation.tick() {
            self.store.commit(simulation)?;
        }
        // Commits take no more than half of the time.
        self.due = Instant::now() + INTERVAL.max(began.elapsed());
        self.committed_tick = simulation.tick();
        Ok(())
    }
}
