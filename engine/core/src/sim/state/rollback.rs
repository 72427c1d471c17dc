//! Rollback: rerunning recent ticks when a command arrives late.

use std::collections::{BTreeMap, VecDeque};

use crate::Error;
use crate::format::Value;
use crate::sim::tick::command::{MAX_PENDING, too_many_commands};
use crate::sim::{Checkpoint, Order, Simulation};

/// Steps a simulation and keeps its recent states, so that a late command can take its place.
///
/// The commands of a tick apply by sender, the host first, and then in the order sent. So peers
/// that get the same commands reach the same hash, whichever came late.
pub struct Rollback {
    depth: u64,
    /// The state before each of the latest ticks.
    ring: VecDeque<Checkpoint>,
    orders: BTreeMap<u64, Vec<Order>>,
    /// The earliest tick that ran without one of its commands.
    stale_from: Option<u64>,
}

impl Rollback {
    /// The most ticks that can be kept.
    pub const MAX_DEPTH: u64 = 10_000;

    /// Takes commands for the latest `depth` ticks, and for as many to come.
    pub fn new(depth: u64) -> Result<Self, Error> {
        if !(1..=Self::MAX_DEPTH).contains(&depth) {
            let cause = format!("a rollback keeps 1 to {} ticks, not {depth}", Self::MAX_DEPTH);
            return Err(Error::input(cause));
        }
        Ok(Self { depth, ring: VecDeque::new(), orders: BTreeMap::new(), stale_from: None })
    }

    /// Files a command under `tick`. If that has run, the next [`step`](Self::step) or
    /// [`catch_up`](Self::catch_up) goes back to it: once, however many are late.
    pub fn send_order(
        &mut self,
        simulation: &Simulation,
        tick: u64,
        order: Order,
    ) -> Result<(), Error> {
        simulation.registry.command(&order.name)?;
        let now = simulation.tick();
        let oldest = self.ring.front().map_or(now, Checkpoint::tick).saturating_add(1);
        let newest = now.saturating_add(self.depth);
        if !(oldest..=newest).contains(&tick) {
            let cause = format!("commands can be for ticks {oldest} to {newest}, not {tick}");
            return Err(Error::input(cause));
        }
        let orders = self.orders.entry(tick).or_default();
        if orders.len() == MAX_PENDING {
            return Err(too_many_commands());
        }
        orders.push(order);
        if tick <= now {
            self.stale_from = Some(self.stale_from.map_or(tick, |stale| stale.min(tick)));
        }
        Ok(())
    }

    /// Runs again the ticks that missed a command, and returns how many. Listeners hear of each.
    pub fn catch_up(&mut self, simulation: &mut Simulation) -> Result<u64, Error> {
        let now = simulation.tick();
        // A restore would drop what was sent to the simulation itself.
        for order in simulation.take_pending() {
            self.orders.entry(now.saturating_add(1)).or_default().push(order);
        }
        let Some(first) = self.stale_from.take() else { return Ok(0) };
        self.ring.retain(|checkpoint| checkpoint.tick() < first);
        let before = self.ring.pop_back().filter(|checkpoint| checkpoint.tick() + 1 == first);
        let stepped_elsewhere = || Error::input("the simulation was stepped without its rollback");
        simulation.restore(&before.ok_or_else(stepped_elsewhere)?)?;
        (first..=now).try_for_each(|_| self.advance(simulation))?;
        Ok(now + 1 - first)
    }

    /// Catches up, then runs the next tick.
    pub fn step(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.catch_up(simulation)?;
        self.advance(simulation)
    }

    fn advance(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        if self.ring.len() as u64 == self.depth
            && let Some(oldest) = self.ring.pop_front()
        {
            self.orders.remove(&(oldest.tick() + 1));
        }
        self.ring.push_back(simulation.checkpoint()?);
        if let Some(orders) = self.orders.get_mut(&simulation.tick().saturating_add(1)) {
            orders.sort_by_cached_key(|order| match &order.sender {
                Value::Null => (0, 0, String::new()),
                Value::Id(bits) => (1, *bits, String::new()),
                named => (2, 0, named.to_string()),
            });
            orders.iter().try_for_each(|order| simulation.send_order(order.clone()))?;
        }
        simulation.step_queued()
    }
}
