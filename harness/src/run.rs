//! A scenario under way, with its expectations.

use std::fs::File;
use std::path::{Path, PathBuf};

use farwater::Error;
use farwater::replay::{Playback, Recorder, Scenario};
use farwater::sim::{Folder, Simulation};

use crate::expect::{Expectations, Verdict};
use crate::game_factory::GameFactory;
use crate::selection::Selection;

/// A running scenario, whose `[[expect]]` tables are checked after each tick.
pub(crate) struct Run<'a> {
    scenario: &'a Scenario,
    playback: Playback,
    expectations: Expectations,
    pub(crate) selection: Selection,
}

impl<'a> Run<'a> {
    /// Validates the whole scenario and builds its world, without running a tick.
    pub(crate) fn start(
        factory: GameFactory,
        scenario: &'a Scenario,
        folder: &Path,
    ) -> Result<Self, Error> {
        Self::resume(factory, scenario, folder, |_| Ok(()))
    }

    /// Like [`Self::start`], but `go_on` may first move the simulation to a later tick, as a store does.
    pub(crate) fn resume(
        factory: GameFactory,
        scenario: &'a Scenario,
        folder: &Path,
        go_on: impl FnOnce(&mut Simulation) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let mut playback = scenario.start(factory.builder().content(Folder::new(folder)))?;
        let simulation = playback.simulation();
        let locate = |key| move |error: Error| scenario.locate(error.under(key));
        let expectations = Expectations::read(scenario.get("expect"), simulation, playback.ticks());
        let mut expectations = expectations.map_err(locate("expect"))?;
        let selection = Selection::read(scenario.get("snapshot"), simulation);
        let selection = selection.map_err(locate("snapshot"))?;
        let first = simulation.tick();
        go_on(playback.simulation_mut())?;
        if playback.simulation().tick() != first {
            expectations.miss_events();
        }
        expectations.observe(playback.simulation());
        Ok(Self { scenario, playback, expectations, selection })
    }

    pub(crate) fn ticks(&self) -> u64 {
        self.playback.ticks()
    }

    /// The files that the run reads. `file` is the scenario's own path.
    pub(crate) fn inputs(&self, file: &Path) -> Vec<PathBuf> {
        crate::output::inputs(file, self.scenario, self.playback.simulation())
    }

    pub(crate) fn simulation(&mut self) -> &mut Simulation {
        self.playback.simulation_mut()
    }

    pub(crate) fn step(&mut self, recorder: Option<&mut Recorder<File>>) -> Result<(), Error> {
        self.step_past_invariants(recorder)?;
        self.playback.simulation().check_invariants()
    }

    pub(crate) fn step_past_invariants(
        &mut self,
        recorder: Option<&mut Recorder<File>>,
    ) -> Result<(), Error> {
        self.playback.send_next()?;
        let simulation = self.playback.simulation_mut();
        match recorder {
            Some(recorder) => recorder.step(simulation)?,
            None => simulation.step()?,
        }
        self.expectations.observe(simulation);
        Ok(())
    }

    /// The results of the expectations so far.
    pub(crate) fn verdict(&self) -> Verdict {
        let mut verdict = self.expectations.verdict(self.playback.simulation().tick());
        for (number, failure) in verdict.failures.iter_mut().enumerate() {
            let error = failure.error.clone().under("expect");
            // Locating parses the scenario again, so only the first failures get a line number.
            failure.error = match number {
                ..20 => self.scenario.locate(error),
                _ => error.in_file(self.scenario.file()),
            };
        }
        verdict
    }
}
