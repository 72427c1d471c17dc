//! Trying a client's prediction offline: a scenario's `check.predict`, and the report.

use std::time::Duration;

use farwater::Error;
use farwater::replay::Scenario;
use farwater::tooling::{Misprediction, PredictionReport, PredictionTrial, Script};
use serde::Deserialize;

use crate::delay::Delay;
use crate::game_factory::GameFactory;
use crate::interrupt::check_running;

const DEFAULT_LATENCY: Duration = Duration::from_millis(150);

/// A scenario's `check.predict`: a trial, and a bound on its share of mispredicted ticks.
#[derive(Clone, Deserialize)]
pub(crate) struct PredictionCheck {
    pub(crate) player: String,
    pub(crate) latency: Option<Delay>,
    pub(crate) jitter: Option<Delay>,
    pub(crate) seed: Option<u64>,
    pub(crate) at_most: f64,
}

fn locate(error: Error, scenario: &Scenario) -> Error {
    scenario.locate(error.under("predict").under("check"))
}

impl PredictionCheck {
    /// For a player whom no scenario sets a bound.
    pub(crate) fn unbounded(player: String) -> Self {
        Self { player, latency: None, jitter: None, seed: None, at_most: 1.0 }
    }

    pub(crate) fn of(scenario: &Scenario) -> Result<Option<Self>, Error> {
        let Some(table) = scenario.get("check").and_then(|check| check.get("predict")) else {
            return Ok(None);
        };
        let read = || {
            let check: Self = table.decode()?;
            let is_share = (0.0..=1.0).contains(&check.at_most);
            Error::require(is_share, "at_most", || "this is a share, from 0 to 1".into())?;
            Ok(Some(check))
        };
        read().map_err(|error| locate(error, scenario))
    }

    pub(crate) fn trial(&self) -> PredictionTrial {
        let mut trial =
            PredictionTrial::new(&self.player, self.latency.map_or(DEFAULT_LATENCY, |it| it.0));
        trial.jitter = self.jitter.map_or(trial.jitter, |jitter| jitter.0);
        trial.seed = self.seed.unwrap_or(0);
        trial
    }

    /// Fails if the player is not there for long enough to predict anything, as no bound could then be broken.
    pub(crate) fn run(
        &self,
        script: &Script,
        factory: GameFactory,
    ) -> Result<PredictionReport, Error> {
        let report = self.trial().run(script, factory.builder(), factory.game, &check_running)?;
        if report.accuracy.ticks == 0 {
            let cause =
                "the run ends before any prediction is confirmed, which takes three round trips";
            return Err(Error::input(cause));
        }
        Ok(report)
    }

    /// Fails if `report` is over the bound.
    pub(crate) fn judge(
        &self,
        report: &PredictionReport,
        scenario: &Scenario,
    ) -> Result<(), Error> {
        if share(report) <= self.at_most {
            return Ok(());
        }
        let cause = format!("{}, which is over this share", summary(report));
        Err(locate(Error::failure(cause).under("at_most"), scenario))
    }
}

pub(crate) fn share(report: &PredictionReport) -> f64 {
    report.accuracy.mispredicted as f64 / report.accuracy.ticks.max(1) as f64
}

pub(crate) fn summary(report: &PredictionReport) -> String {
    let accuracy = report.accuracy;
    format!(
        "{} of {} ticks are mispredicted ({:.1}%)",
        accuracy.mispredicted,
        accuracy.ticks,
        100.0 * share(report)
    )
}

/// Two lines about one kind of wrong prediction.
pub(crate) fn describe(kind: &Misprediction) -> String {
    let Misprediction { field, cause, count, tick, entity, values: [predicted, confirmed], .. } =
        kind;
    let writer =
        kind.writer.as_ref().map_or_else(|| "it".to_owned(), |writer| format!("the {writer}"));
    let source = kind.source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
    format!(
        "{field}, {count} {}: {writer} {cause}{source}\n    first on tick {tick}: {entity} had {confirmed}, and not {predicted}",
        if *count == 1 { "time" } else { "times" }
    )
}
