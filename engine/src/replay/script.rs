//! A run that can be started again and again.

use std::sync::Arc;

use super::{Playback, Scenario};
use crate::Error;
use crate::sim::{Builder, Content, Files, Order};

/// A scenario's world with its files, a list of commands and a length.
///
/// A scenario and a recording both come down to this, and it can be edited.
#[derive(Clone)]
pub struct Script {
    scenario: Scenario,
    content: Arc<dyn Content>,
    commands: Arc<[(u64, Order)]>,
    ticks: u64,
    save: Option<Arc<[u8]>>,
    /// Whether the content already goes by the paths that are asked for, as a recording's does.
    is_resolved: bool,
}

impl Script {
    /// The script of `scenario`, which is started once to check it.
    pub fn new(
        scenario: &Scenario,
        content: impl Content,
        builder: Builder,
    ) -> Result<Self, Error> {
        let content: Arc<dyn Content> = Arc::new(content);
        let playback = scenario.start(builder.content(content.clone()))?;
        let script =
            Self::of_parts(scenario.clone(), content, playback.commands(), playback.ticks());
        Ok(Self { is_resolved: false, ..script })
    }

    pub(super) fn of_parts(
        scenario: Scenario,
        content: Arc<dyn Content>,
        commands: Arc<[(u64, Order)]>,
        ticks: u64,
    ) -> Self {
        Self { scenario, content, commands, ticks, save: None, is_resolved: true }
    }

    /// Builds the world. The scenario's own `[[at]]` and `ticks` play no part.
    pub fn start(&self, builder: Builder) -> Result<Playback, Error> {
        let simulation =
            self.scenario.build(builder.content(self.content.clone()), self.is_resolved);
        let mut simulation = simulation.map_err(|error| self.scenario.locate(error))?;
        self.save.iter().try_for_each(|save| simulation.load(save))?;
        Ok(Playback::of_commands(simulation, self.commands.clone(), self.ticks))
    }

    /// What the world is built from.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// A file, by the path that the game or the scenario asks for.
    pub fn read_file(&self, path: &str) -> Result<Arc<[u8]>, Error> {
        let aliases = self.scenario.aliases()?;
        let path = aliases.get(path).filter(|_| !self.is_resolved).map_or(path, String::as_str);
        self.content.read(path, Files::MAX_BYTES).map_err(Error::input)
    }

    /// The same from a [save](crate::sim::Simulation::save) of its world.
    #[must_use]
    pub fn starting_from(&self, save: &[u8]) -> Self {
        Self { save: Some(save.into()), ..self.clone() }
    }

    /// The commands, by tick.
    pub fn commands(&self) -> &[(u64, Order)] {
        &self.commands
    }

    /// The last tick.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    /// The same with another world.
    #[must_use]
    pub fn with_scenario(&self, scenario: Scenario) -> Self {
        Self { scenario, ..self.clone() }
    }

    /// The same with another length and other commands. Those past the end are dropped.
    #[must_use]
    pub fn with_commands(&self, mut commands: Vec<(u64, Order)>, ticks: u64) -> Self {
        commands.retain(|(tick, _)| *tick <= ticks);
        commands.sort_by_key(|(tick, _)| *tick);
        Self { commands: commands.into(), ticks, ..self.clone() }
    }
}
