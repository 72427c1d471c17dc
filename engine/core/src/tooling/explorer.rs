//! Random commands that a game could really get.

use crate::format::Value;
use crate::math::{Fixed, Position, Rng, Vector, Velocity};
use crate::replay::Script;
use crate::sim::{Corpus, Order, Simulation, ValueGenerator};

/// How many random values are tried for one command before it is given up.
const TRIES: usize = 32;
/// The most entities that commands are aimed at. Bugs tend to show when a few are hit again and again.
const MOST_TARGETS: usize = 8;
const MOST_POOLED: usize = 256;

/// A fuzzer that makes up the random commands of one run, tick by tick.
pub struct Explorer {
    rng: Rng,
    /// A random subset of the allowed commands. Leaving the others out lets long chains of these happen.
    commands: Vec<String>,
    /// The mean number of commands on a tick, in eighths.
    rate: u64,
    targets: usize,
    corpus: Corpus,
    spawns: Vec<Value>,
    examples: Vec<Order>,
}

impl Explorer {
    /// The commands of run number `run`, which depend on nothing but the arguments and the state.
    pub fn new(script: &Script, commands: &[&str], seed: u64, run: u64) -> Self {
        let mut rng = Rng::from_key(u128::from(seed) << 64 | u128::from(run));
        let mut chosen: Vec<&str> = commands.iter().copied().filter(|_| rng.chance(3, 5)).collect();
        if chosen.is_empty() {
            chosen = commands.to_vec();
        }
        let spawns = script.scenario().get("spawn").and_then(|spawns| spawns.items().ok());
        let spawns = spawns.unwrap_or_default().iter().filter_map(|spawn| {
            let fields =
                spawn.fields().ok()?.iter().filter(|(key, _)| key != "name" && key != "count");
            Some(Value::table(fields.cloned()))
        });
        let spawns: Vec<Value> = spawns.take(MOST_POOLED).collect();
        let examples = script.commands().iter().map(|(_, order)| order);
        let examples: Vec<Order> = examples.take(MOST_POOLED).collect();
        let mut corpus = Corpus::default();
        for value in spawns.iter().chain(examples.iter().map(|order| &order.value)) {
            gather(value, &mut corpus);
        }
        Self {
            commands: chosen.into_iter().map(str::to_owned).collect(),
            rate: 1 << rng.below(6),
            targets: 1 + rng.below(MOST_TARGETS as u64) as usize,
            rng,
            corpus,
            spawns,
            examples,
        }
    }

    /// The commands for the next tick. Each is one that a scenario could hold.
    pub fn orders(&mut self, simulation: &Simulation) -> Vec<Order> {
        let count = (self.rate + self.rng.below(8)) / 8;
        if count > 0 {
            self.aim(simulation);
        }
        let mut orders = Vec::new();
        for _ in 0..count {
            // However many commands the engine has, the game's own get half of the draws.
            let own = Vec::from_iter(
                self.commands.iter().filter(|name| !simulation.is_from_library(name)),
            );
            let own = self.rng.pick(&own).copied().filter(|_| self.rng.chance(1, 2));
            let Some(name) = own.or_else(|| self.rng.pick(&self.commands)).cloned() else { break };
            let mut tries = (0..TRIES).filter_map(|_| self.draw(&name, simulation));
            if let Some(order) = tries.find(|order| simulation.check_order(order).is_ok()) {
                orders.push(order);
            }
        }
        orders
    }

    fn aim(&mut self, simulation: &Simulation) {
        let ids = &mut self.corpus.ids;
        ids.retain(|id| simulation.ids().entity(*id).is_some() && !self.rng.chance(1, 64));
        if ids.len() < self.targets.min(simulation.ids().count()) {
            let named = simulation.ids().all_named();
            let from = if named.is_empty() || self.rng.chance(1, 4) {
                simulation.ids().all()
            } else {
                named
            };
            ids.extend(self.rng.pick(&from));
        }
        self.corpus.places =
            ids.iter().filter_map(|id| simulation.get::<Position>(*id).copied()).collect();
    }

    fn draw(&mut self, name: &str, simulation: &Simulation) -> Option<Order> {
        let examples: Vec<&Order> =
            self.examples.iter().filter(|order| order.name == name).collect();
        if let Some(example) =
            self.rng.pick(&examples).filter(|_| name == "remove" || self.rng.chance(1, 4))
        {
            return Some((*example).clone());
        }
        // Random state would break any game's rules, so `spawn` and `set` keep to what is harmless.
        let value = match name {
            "spawn" => self.rng.pick(&self.spawns)?.clone(),
            "set" => {
                let entity = Value::Id(self.rng.pick(&self.corpus.ids)?.to_bits());
                let mut axis = || Fixed::from_int(self.rng.range(-100..=100));
                let velocity = Velocity::from_vector(Vector::new(axis(), axis(), 0))?;
                Value::table([("entity", entity), ("velocity", Value::of(&velocity).ok()?)])
            }
            "remove" => return None,
            _ => simulation
                .arbitrary_command(name, &mut ValueGenerator::new(&mut self.rng, &self.corpus))?,
        };
        let sender = self.rng.pick(&self.corpus.ids).filter(|_| self.rng.chance(1, 2));
        let sender = sender.map_or(Value::Null, |id| simulation.with_names(Value::from(*id)));
        // Names are looked up on the tick, where a scenario wants them known from the start.
        let value = if name == "spawn" { value } else { simulation.with_names(value) };
        Some(Order::new(name, value).sent_by(sender))
    }
}

/// Adds the numbers and words of `value` to the corpus.
fn gather(value: &Value, corpus: &mut Corpus) {
    match value {
        Value::Text(word) if corpus.words.len() < MOST_POOLED => corpus.words.push(word.clone()),
        Value::Int(_) | Value::Decimal(_) if corpus.numbers.len() < MOST_POOLED => {
            corpus.numbers.extend(value.decode::<Fixed>());
        }
        Value::List(items) => items.iter().for_each(|item| gather(item, corpus)),
        Value::Table(fields) => fields.iter().for_each(|(_, field)| gather(field, corpus)),
        _ => {}
    }
}
