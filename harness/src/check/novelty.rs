//! Finds the ticks of a run on which something happens for the first time.

use std::collections::{BTreeSet, HashSet};

use farwater::sim::Simulation;
use farwater::tooling::output_hashes;

/// What sort of tick one is: which outputs it has changed, and which commands it was given.
#[derive(PartialEq, Eq, Hash)]
struct Signature {
    changed: Vec<usize>,
    commands: BTreeSet<String>,
}

/// Watches a run, tick by tick.
#[derive(Default)]
pub(super) struct Novelty {
    latest_hashes: Vec<u128>,
    seen: HashSet<Signature>,
    /// The ticks that were the first with their signature, in order.
    pub(super) ticks: Vec<u64>,
}

impl Novelty {
    /// Takes note of the tick that has just run.
    pub(super) fn watch(&mut self, simulation: &mut Simulation) {
        let hashes = output_hashes(simulation);
        let earlier = std::mem::replace(&mut self.latest_hashes, hashes);
        let has_changed = |output: &usize| earlier.get(*output) != self.latest_hashes.get(*output);
        let changed = (0..self.latest_hashes.len()).filter(has_changed).collect();
        let commands = simulation.applied_orders().iter().map(|order| order.name.clone()).collect();
        if self.seen.insert(Signature { changed, commands }) {
            self.ticks.push(simulation.tick());
        }
    }
}
