//! A simulation that runs in this program.

use std::path::Path;

use farwater::Error;
use farwater::replay::{Playback, Scenario};
use farwater::sim::{Builder, Content, Folder, Id, Order, Refused, Simulation};
use farwater::sync::{Join, Session};

#[cfg(feature = "recording")]
use super::recorder::FileRecorder;
use super::runner::{Runner, Step};
use crate::Source;

pub(super) struct Local {
    playback: Playback,
    /// The name of the player's entity. Without one, commands come from the host.
    player: Option<String>,
    #[cfg(feature = "recording")]
    recorder: Option<FileRecorder>,
}

/// Makes a recording hold what the app's own code has set up, which the command line cannot run again.
#[cfg(feature = "recording")]
fn include_setup(scenario: &mut Scenario, simulation: &mut Simulation) -> Result<(), Error> {
    scenario.set(&format!("world.tick=\"{}\"", simulation.clock().tick_length()))?;
    // The recording of a world that has been loaded starts with a save.
    simulation.load(&simulation.save()?)
}

impl Local {
    pub(super) fn of_file(source: &Source, path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let bytes = Folder::new("").read(&name, Scenario::MAX_BYTES);
        let bytes = bytes.map_err(|cause| Error::input(cause).in_file(&name))?;
        let folder = Folder::new(path.with_file_name(""));
        let builder = source.builder(|builder| builder.content(folder));
        Self::new(source, &Scenario::parse(&name, bytes)?, builder)
    }

    pub(super) fn new(
        source: &Source,
        scenario: &Scenario,
        builder: Builder,
    ) -> Result<Self, Error> {
        let scenario = scenario.without_end()?;
        let mut local = Self {
            playback: scenario.start(builder)?,
            player: source.player.as_deref().map(Session::entity_name),
            #[cfg(feature = "recording")]
            recorder: None,
        };
        #[cfg(feature = "recording")]
        if let Some(path) = &source.record {
            let mut scenario = scenario;
            if source.configure.is_some() {
                include_setup(&mut scenario, local.simulation())?;
            }
            local.recorder = Some(FileRecorder::start(path, &scenario, local.simulation())?);
        }
        if let Some(name) = &source.player {
            local.join(name)?;
        }
        Ok(local)
    }

    /// Runs the first tick at once, so that the app's first command has a sender.
    fn join(&mut self, name: &str) -> Result<(), Error> {
        self.simulation().send(&Join::new(name, false))?;
        self.step()?;
        if self.player().is_some() {
            return Ok(());
        }
        let refusals = self.simulation().events::<Refused>();
        let reason = refusals.iter().find(|it| it.command == "join").map_or("", |it| &it.reason);
        Err(Error::input(format_args!("{name} cannot join: {reason}")))
    }
}

impl Runner for Local {
    fn simulation(&mut self) -> &mut Simulation {
        self.playback.simulation_mut()
    }

    fn player(&mut self) -> Option<Id> {
        self.playback.simulation().find(self.player.as_ref()?)
    }

    fn send(&mut self, mut order: Order) -> Result<(), Error> {
        if self.player.is_some() {
            order = order.sent_by(self.player().ok_or_else(|| Error::input("the player is gone"))?);
        }
        self.simulation().send_order(order)
    }

    fn step(&mut self) -> Result<Step, Error> {
        self.playback.send_next()?;
        let simulation = self.playback.simulation_mut();
        #[cfg(feature = "recording")]
        if let Some(recorder) = &mut self.recorder {
            return recorder.step(simulation).map(|()| Step::Ticked);
        }
        simulation.step().map(|()| Step::Ticked)
    }

    #[cfg(feature = "recording")]
    fn finish(self: Box<Self>, failure: Option<&Error>) -> Result<(), Error> {
        self.recorder
            .map_or(Ok(()), |recorder| recorder.finish(self.playback.simulation(), failure))
    }
}
