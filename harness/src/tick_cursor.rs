//! Stepping through a range of ticks of a scenario or a recording.

use std::path::{Path, PathBuf};

use farwater::Error;
use farwater::replay::{Ending, Playback, Scenario};
use farwater::sim::{Folder, Simulation};

use crate::cli::Stretch;
use crate::game_factory::GameFactory;
use crate::input::{Input, Recording};
use crate::interrupt;

/// Where a [`TickCursor`] gets its ticks from.
enum Source {
    Scenario(Box<Playback>, Box<Scenario>),
    Recording(Box<Recording>, Box<Simulation>),
}

/// Steps through the ticks `--from` to `--to` of a scenario or a recording, so that a command can treat both
/// alike.
pub(crate) struct TickCursor {
    source: Source,
    path: PathBuf,
    to: Option<u64>,
    /// The first tick on which the state's hash differed from the recorded one.
    diverged_at: Option<u64>,
}

impl TickCursor {
    /// Runs or seeks to the tick before `--from`, or else starts on the first tick. A scenario is copied to
    /// `quoted`, so that errors can quote its lines.
    pub(crate) fn open(
        path: &Path,
        stretch: &Stretch,
        factory: GameFactory,
        quoted: &mut Option<Scenario>,
    ) -> Result<Self, Error> {
        let Stretch { from, to, set } = stretch;
        if from.zip(*to).is_some_and(|(from, to)| from > to) {
            return Err(Error::input("`--from` is after `--to`"));
        }
        let before = from.unwrap_or(0).saturating_sub(1);
        let in_file = |e: Error| e.in_file(path.display());
        let source = match Input::open(path, set)? {
            Input::Scenario(scenario, folder) => {
                let builder = factory.builder().content(Folder::new(folder));
                let playback = quoted.insert(scenario.clone()).start(builder)?;
                Source::Scenario(Box::new(playback), Box::new(scenario))
            }
            Input::Recording(mut recording) => {
                let simulation = match before > recording.tick() {
                    true => recording.seek(factory.builder(), before),
                    false => recording.start_unchecked(factory.builder()),
                };
                Source::Recording(recording, Box::new(simulation.map_err(in_file)?))
            }
        };
        let mut cursor = Self { source, path: path.to_owned(), to: *to, diverged_at: None };
        let ends = |last: u64| in_file(Error::input(format_args!("it ends on tick {last}")));
        if let Some(last) = cursor.last().filter(|last| from.is_some_and(|from| from > *last)) {
            return Err(ends(last));
        }
        let first = cursor.simulation().tick();
        if to.is_some_and(|to| to < first) {
            return Err(in_file(Error::input(format_args!("it starts on tick {first}"))));
        }
        while cursor.simulation().tick() < before {
            interrupt::check_running()?;
            if !cursor.step()? {
                return Err(ends(cursor.simulation().tick()));
            }
        }
        Ok(cursor)
    }

    /// The files that the run reads.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        match &self.source {
            Source::Scenario(playback, scenario) => {
                crate::output::inputs(&self.path, scenario, playback.simulation())
            }
            Source::Recording(..) => vec![self.path.clone()],
        }
    }

    /// The tick that the run should end on, if that is known.
    pub(crate) fn last(&self) -> Option<u64> {
        let planned = match &self.source {
            Source::Scenario(playback, _) => Some(playback.ticks()),
            Source::Recording(recording, _) => recording.planned_ticks(),
        };
        planned.into_iter().chain(self.to).min()
    }

    pub(crate) fn simulation(&mut self) -> &mut Simulation {
        match &mut self.source {
            Source::Scenario(playback, _) => playback.simulation_mut(),
            Source::Recording(_, simulation) => simulation,
        }
    }

    /// The recording, if that is the source, with its simulation.
    pub(crate) fn recording(&mut self) -> Option<(&mut Recording, &mut Simulation)> {
        match &mut self.source {
            Source::Scenario(..) => None,
            Source::Recording(recording, simulation) => Some((recording, simulation)),
        }
    }

    /// Runs the next tick, or returns `false` at the end. A recording's hash is checked.
    pub(crate) fn step(&mut self) -> Result<bool, Error> {
        self.step_with(Simulation::step)
    }

    /// Like [`step`](Self::step), but `run` is what runs the tick once its commands are queued.
    pub(crate) fn step_with(
        &mut self,
        run: impl FnOnce(&mut Simulation) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        let tick = self.simulation().tick();
        match &mut self.source {
            _ if self.to.is_some_and(|to| tick >= to) => return Ok(false),
            Source::Scenario(playback, _) if tick >= playback.ticks() => return Ok(false),
            Source::Scenario(playback, _) => {
                playback.send_next()?;
                run(playback.simulation_mut())?;
            }
            Source::Recording(recording, simulation) => {
                let in_file = |error: Error| error.in_file(self.path.display());
                if !recording.send_next(simulation).map_err(in_file)? {
                    return Ok(false);
                }
                run(simulation).map_err(in_file)?;
                let diverged = recording.differing(simulation).map(|_| tick + 1);
                self.diverged_at = self.diverged_at.or(diverged);
            }
        }
        Ok(true)
    }

    /// Whether this build has done anything other than what was recorded.
    pub(crate) fn has_diverged(&self) -> bool {
        self.diverged_at.is_some()
    }

    /// Warnings about a recording that diverged, failed or is cut short. They refer to it as `name`.
    pub(crate) fn warnings(&self, name: impl std::fmt::Display) -> Vec<String> {
        let Source::Recording(recording, _) = &self.source else { return Vec::new() };
        let ending = match recording.ending() {
            Some(Ending::CutShort) => Some("is cut short".to_owned()),
            Some(Ending::Failed(cause)) => Some(format!("failed ({cause})")),
            _ => None,
        };
        let divergence = self.diverged_at.map(|tick| {
            format!("from tick {tick} on, this build does not do what {name} recorded")
        });
        divergence
            .into_iter()
            .chain(ending.map(|ending| format!("{name} {ending} after tick {}", recording.tick())))
            .collect()
    }
}
