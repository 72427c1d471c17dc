//! The simulation that runs ahead of the server, and its rollback.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::Error;
use crate::net::state::{Capture, Snapshot};
use crate::sim::{Checkpoint, Order, Simulation};

/// A command that the server has not acknowledged.
pub(super) struct Pending {
    pub(super) number: u64,
    pub(super) tick: u64,
    /// `None` if it is not predicted.
    pub(super) order: Option<Order>,
}

/// The predicted state after one tick.
struct Predicted {
    /// It also has the state that the server never sends, such as the time that a predicted bullet has left.
    checkpoint: Checkpoint,
    snapshot: Arc<Snapshot>,
}

/// A simulation of the predicted systems, with its states since the latest that the server has confirmed.
pub(super) struct Future {
    pub(super) simulation: Simulation,
    capture: Capture,
    /// One for each tick, up to the simulation's. It is never empty.
    history: VecDeque<Predicted>,
}

impl Future {
    pub(super) fn new(simulation: Simulation) -> Result<Self, Error> {
        let mut future = Self { simulation, capture: Capture::default(), history: VecDeque::new() };
        future.remember()?;
        Ok(future)
    }

    fn remember(&mut self) -> Result<(), Error> {
        let snapshot = Arc::new(self.capture.take(self.simulation.world()));
        self.history.push_back(Predicted { checkpoint: self.simulation.checkpoint()?, snapshot });
        Ok(())
    }

    pub(super) fn tick(&self) -> u64 {
        self.simulation.tick()
    }

    pub(super) fn latest(&self) -> &Arc<Snapshot> {
        &self.history[self.history.len() - 1].snapshot
    }

    fn place_of(&self, tick: u64) -> Option<usize> {
        let place = usize::try_from(tick.checked_sub(self.history[0].snapshot.tick)?).ok()?;
        (place < self.history.len()).then_some(place)
    }

    /// What it now predicts for `tick`.
    pub(super) fn at(&self, tick: u64) -> Option<&Snapshot> {
        Some(&self.history[self.place_of(tick)?].snapshot)
    }

    /// Makes `confirmed` the start of its history. If it had predicted anything else, it goes back to that tick and
    /// returns `true`.
    pub(super) fn confirm(&mut self, confirmed: &Arc<Snapshot>) -> Result<bool, Error> {
        let place = self.place_of(confirmed.tick);
        self.history.drain(..place.unwrap_or(self.history.len() - 1));
        if self.history[0].snapshot == *confirmed {
            return Ok(false);
        }
        let old = &self.history[0];
        if self.history.len() > 1 {
            self.simulation.restore(&old.checkpoint)?;
        }
        self.simulation.overwrite(confirmed.tick, |world| confirmed.write(&old.snapshot, world))?;
        let start =
            Predicted { checkpoint: self.simulation.checkpoint()?, snapshot: confirmed.clone() };
        self.history = [start].into();
        Ok(true)
    }

    /// Runs a tick with its commands. Straight after the confirmed tick, those that are overdue run too, as the server
    /// runs a late one as soon as it can.
    pub(super) fn step(&mut self, pending: &VecDeque<Pending>) -> Result<(), Error> {
        let tick = self.tick().saturating_add(1);
        let is_first = self.history.len() == 1;
        let due = pending.iter().filter(|it| it.tick == tick || is_first && it.tick < tick);
        for order in due.filter_map(|pending| pending.order.clone()) {
            self.simulation.send_order(order)?;
        }
        self.simulation.step()?;
        self.remember()
    }
}
