//! The events and commands of a page.

use std::collections::{BTreeMap, HashMap};

use farwater::Error;
use farwater::format::Value;
use farwater::sim::{Kind, Simulation};
use serde::Serialize;

use super::tracks::shortened;

/// The most entries kept of each event or command. Past that, every other entry is dropped.
const MOST: usize = 8000;
/// How many ticks with an event or a command of one name get a frame of their own.
const MOST_FRAMES: usize = 100;

/// One event or command, with names in place of ids.
#[derive(PartialEq)]
pub(super) struct Happening {
    tick: u64,
    /// A command's starts with `> `.
    name: String,
    value: Value,
    sender: Value,
}

impl Happening {
    /// Those of the latest tick, with the commands first.
    pub(super) fn all_of(simulation: &Simulation) -> Result<Vec<Self>, Error> {
        let tick = simulation.tick();
        let mut all = Vec::from_iter(simulation.applied_orders().iter().map(|order| Self {
            tick,
            name: format!("> {}", order.name),
            value: simulation.with_names(order.value.clone()),
            sender: simulation.with_names(order.sender.clone()),
        }));
        for name in simulation.names(Kind::Event) {
            let values = simulation.read_events(name)?.into_iter();
            all.extend(values.map(|value| Self {
                tick,
                name: name.to_owned(),
                value,
                sender: Value::Null,
            }));
        }
        Ok(all)
    }

    fn text(&self) -> String {
        shortened(match &self.sender {
            Value::Null => self.value.to_string(),
            sender => format!("{} from {sender}", self.value),
        })
    }
}

/// An evenly spaced sample of the events or commands of one name, with their full count.
#[derive(Default, Serialize)]
struct Sampled {
    /// Each one's tick, its place among all that the log was given, and its text.
    entries: Vec<(u64, u64, String)>,
    count: u64,
    /// How often the entries have been halved.
    #[serde(skip)]
    halvings: u32,
    /// How many ticks have had one, and the latest of those.
    #[serde(skip)]
    ticks: (usize, Option<u64>),
}

/// The events and commands of a page's runs.
#[derive(Default)]
pub(super) struct EventLog {
    /// By name, and by the run that alone had them. So thinning what both runs had hides no difference.
    kinds: BTreeMap<(String, Option<usize>), Sampled>,
    count: u64,
}

impl EventLog {
    /// Adds one that all runs had, or only the one with the number `only`. Returns whether it is rare enough
    /// for its tick to get a frame.
    pub(super) fn add(&mut self, happening: &Happening, only: Option<usize>) -> bool {
        let kind = self.kinds.entry((happening.name.clone(), only)).or_default();
        if kind.ticks.1.replace(happening.tick) != Some(happening.tick) {
            kind.ticks.0 += 1;
        }
        if kind.count.trailing_zeros() >= kind.halvings {
            kind.entries.push((happening.tick, self.count, happening.text()));
        }
        kind.count += 1;
        self.count += 1;
        if kind.entries.len() > MOST {
            kind.halvings += 1;
            kind.entries = std::mem::take(&mut kind.entries).into_iter().step_by(2).collect();
        }
        kind.ticks.0 <= MOST_FRAMES
    }

    /// Adds what each run had on one tick. Returns whether that tick should get a frame.
    pub(super) fn add_tick(&mut self, runs: &[Vec<Happening>]) -> bool {
        let (first, second) = match runs {
            [first, second] if first != second => (first, second),
            _ => return runs[0].iter().fold(false, |is_rare, it| self.add(it, None) | is_rare),
        };
        let key = |happening: &Happening| (happening.name.clone(), happening.text());
        let mut unmatched = HashMap::<_, Vec<usize>>::new();
        for (index, happening) in second.iter().enumerate().rev() {
            unmatched.entry(key(happening)).or_default().push(index);
        }
        let mut is_rare = false;
        for happening in first {
            let twin = unmatched.get_mut(&key(happening)).and_then(Vec::pop);
            is_rare |= self.add(happening, twin.is_none().then_some(0));
        }
        let mut rest = Vec::from_iter(unmatched.into_values().flatten());
        rest.sort_unstable();
        rest.into_iter().fold(is_rare, |is_rare, index| self.add(&second[index], Some(1)) | is_rare)
    }

    pub(super) fn written(&self) -> impl Serialize {
        Vec::from_iter(self.kinds.iter().map(|((name, only), sampled)| (name, only, sampled)))
    }

    pub(super) fn note(&self) -> Option<String> {
        let thinned = self.kinds.iter().filter(|(_, kind)| kind.halvings > 0);
        let thinned = thinned
            .map(|((name, _), kind)| format!("`{name}` to one in {}", 1_u64 << kind.halvings));
        let thinned = Vec::from_iter(thinned);
        (!thinned.is_empty()).then(|| format!("Events are thinned: {}.", thinned.join(", ")))
    }
}
