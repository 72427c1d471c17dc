//! A scenario's `[[expect]]` tables.

mod condition;
mod events;
mod pattern;
mod state;

use std::collections::BTreeMap;

use farwater::Error;
use farwater::format::Value;
use farwater::sim::Simulation;

pub(crate) use self::condition::Condition;
use self::events::EventCheck;
use self::state::StateCheck;
use crate::lead::Lead;

/// A failed expectation, and where to look next.
#[derive(Clone)]
pub(crate) struct Failure {
    pub(crate) error: Error,
    pub(crate) lead: Box<Lead>,
}

/// Checks a scenario's `[[expect]]` tables as it runs. Each check is stored with its table's index.
#[derive(Default)]
pub(crate) struct Expectations {
    /// The state checks that are still to come, by tick.
    by_tick: BTreeMap<u64, Vec<(usize, StateCheck)>>,
    always: Vec<(usize, StateCheck)>,
    events: Vec<(usize, EventCheck)>,
    /// The state checks that have failed: the table's index, the tick and the failure.
    failures: Vec<(usize, u64, Failure)>,
    count: usize,
    last_tick: u64,
    /// How many expectations need ticks that this run did not see.
    missed: usize,
}

/// Which of a run's expectations passed, failed or were skipped.
pub(crate) struct Verdict {
    pub(crate) passed: usize,
    pub(crate) failures: Vec<Failure>,
    /// How many expectations the run saw too few ticks to decide.
    pub(crate) skipped: usize,
}

/// The value of `key`, with errors placed under it.
fn optional<T>(
    table: &Value,
    key: &str,
    read: impl FnOnce(&Value) -> Result<T, Error>,
) -> Result<Option<T>, Error> {
    table.get(key).map(read).transpose().map_err(|error| error.under(key))
}

fn read_tick(tick: &Value, simulation: &Simulation, last_tick: u64) -> Result<u64, Error> {
    match (simulation.tick(), tick.decode()?) {
        (first, tick) if (first..=last_tick).contains(&tick) => Ok(tick),
        (first, tick) => Err(Error::input(format_args!(
            "the scenario has ticks {first} to {last_tick}, so tick {tick} never comes"
        ))),
    }
}

impl Expectations {
    pub(crate) fn read(
        tables: Option<&Value>,
        simulation: &Simulation,
        last_tick: u64,
    ) -> Result<Self, Error> {
        let tables = tables.map_or(Ok(&[][..]), Value::items)?;
        let mut expectations = Self { count: tables.len(), last_tick, ..Self::default() };
        for (index, table) in tables.iter().enumerate() {
            expectations.add(index, table, simulation).map_err(|error| error.at_index(index))?;
        }
        Ok(expectations)
    }

    fn add(&mut self, index: usize, table: &Value, simulation: &Simulation) -> Result<(), Error> {
        table.fields()?;
        if table.get("event").is_some() {
            self.events.push((index, EventCheck::read(table, simulation, self.last_tick)?));
            return Ok(());
        }
        let check = (index, StateCheck::read(table, simulation)?);
        let tick = optional(table, "tick", |tick| read_tick(tick, simulation, self.last_tick))?;
        match (tick, optional(table, "always", Value::decode::<bool>)?) {
            (Some(_), Some(true)) => {
                return Err(Error::input("give `tick` or `always`, not both").under("always"));
            }
            (None, Some(true)) => self.always.push(check),
            (tick, _) => {
                self.by_tick.entry(tick.unwrap_or(self.last_tick)).or_default().push(check)
            }
        }
        Ok(())
    }

    /// Skips the event expectations, for a run that resumes after the scenario's first tick.
    pub(crate) fn miss_events(&mut self) {
        self.missed += self.events.drain(..).count();
    }

    /// Checks the tick that has just run.
    pub(crate) fn observe(&mut self, simulation: &Simulation) {
        let tick = simulation.tick();
        if tick > self.last_tick {
            return;
        }
        let mut holds = |(index, check): &(usize, StateCheck)| match check.check(simulation) {
            Ok(()) => true,
            Err(failure) => {
                self.failures.push((*index, tick, failure));
                false
            }
        };
        for check in self.by_tick.remove(&tick).unwrap_or_default() {
            holds(&check);
        }
        self.always.retain(holds);
        events::observe(self.events.iter_mut().map(|(_, check)| check), simulation);
    }

    /// The outcome of a run that has reached `tick`.
    pub(crate) fn verdict(&self, tick: u64) -> Verdict {
        let (failures, skipped) = self.outcome(tick);
        let passed = self.count - skipped - failures.len();
        let failures = failures.into_iter().map(|(index, _, Failure { error, lead })| Failure {
            error: error.at_index(index),
            lead,
        });
        Verdict { passed, failures: failures.collect(), skipped }
    }

    /// The failed expectation that is first in the file: its index, the tick that showed it, and the error.
    pub(crate) fn first_failure(&self, tick: u64) -> Option<(usize, u64, Error)> {
        self.outcome(tick).0.into_iter().next().map(|(index, tick, it)| (index, tick, it.error))
    }

    fn outcome(&self, tick: u64) -> (Vec<(usize, u64, Failure)>, usize) {
        let mut failures = self.failures.clone();
        let mut skipped = self.missed + self.by_tick.values().map(Vec::len).sum::<usize>();
        if tick < self.last_tick {
            skipped += self.always.len();
        }
        for (index, check) in &self.events {
            match check.verdict(tick) {
                Some(Ok(())) => {}
                Some(Err(failure)) => failures.push((*index, tick, failure)),
                None => skipped += 1,
            }
        }
        failures.sort_by_key(|(index, ..)| *index);
        (failures, skipped)
    }
}
