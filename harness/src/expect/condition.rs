//! An expectation that can be tried on any tick.

use farwater::Error;
use farwater::format::Value;
use farwater::sim::Simulation;

use super::events::EventCheck;
use super::state::StateCheck;

/// The keys with which an expectation says when it applies.
const TIME_KEYS: [&str; 3] = ["tick", "ticks", "always"];

/// What `find` looks for. One about events counts those of a single tick.
pub(crate) struct Condition(Check);

enum Check {
    State(StateCheck),
    Events(EventCheck),
}

impl Condition {
    pub(crate) fn read(table: &Value, simulation: &Simulation) -> Result<Self, Error> {
        if let Some(key) = TIME_KEYS.into_iter().find(|key| table.get(key).is_some()) {
            return Err(
                Error::input("every tick is tried; `--from` and `--to` choose which").under(key)
            );
        }
        Ok(Self(match table.get("event") {
            Some(_) => Check::Events(EventCheck::read(table, simulation, u64::MAX)?),
            None => Check::State(StateCheck::read(table, simulation)?),
        }))
    }

    /// Fails, with the mismatch, unless it holds after the latest tick.
    pub(crate) fn check(&self, simulation: &Simulation) -> Result<(), Error> {
        match &self.0 {
            Check::State(check) => check.check(simulation).map_err(|failure| failure.error),
            Check::Events(check) => check.check_tick(simulation),
        }
    }
}
