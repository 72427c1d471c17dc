//! The events and commands of a page.

use std::collections::BTreeMap;

use farwater::Error;
use farwater::format::Value;
use farwater::sim::{Kind, Simulation};

use super::tracks::shortened;

/// The most entries kept of each event or command. Past that, every other entry is dropped.
const MOST: usize = 8000;

/// One event or command: its tick, its text and the entity that it is about, if any.
type Entry = (u64, String, Option<String>);

/// An evenly spaced sample of the events or commands of one name, with their full count.
#[derive(Default)]
struct Sampled {
    entries: Vec<Entry>,
    count: u64,
    /// How often the entries have been halved.
    halvings: u32,
}

/// The events and commands of one run, by name. A command's name starts with `> `.
#[derive(Default)]
pub(super) struct EventLog(BTreeMap<String, Sampled>);

impl Sampled {
    fn add(&mut self, value: &Value, simulation: &Simulation) {
        self.count += 1;
        if (self.count - 1).trailing_zeros() < self.halvings {
            return;
        }
        let subject =
            value.fields().unwrap_or_default().iter().find_map(|(_, field)| match field {
                Value::Text(name) => simulation.find(name),
                other @ Value::Id(_) => other.decode().ok(),
                _ => None,
            });
        self.entries.push((
            simulation.tick(),
            shortened(value.to_string()),
            subject.map(|id| id.to_string()),
        ));
        if self.entries.len() > MOST {
            self.halvings += 1;
            self.entries = std::mem::take(&mut self.entries).into_iter().step_by(2).collect();
        }
    }
}

impl EventLog {
    pub(super) fn read(&mut self, simulation: &Simulation) -> Result<(), Error> {
        for order in simulation.applied_orders() {
            let value = simulation.with_names(order.value.clone());
            self.0.entry(format!("> {}", order.name)).or_default().add(&value, simulation);
        }
        for name in simulation.names(Kind::Event) {
            let values = simulation.read_events(name)?;
            if !values.is_empty() {
                let kind = self.0.entry(name.to_owned()).or_default();
                values.iter().for_each(|value| kind.add(value, simulation));
            }
        }
        Ok(())
    }

    /// Each name, with its full count and the entries that are kept.
    pub(super) fn entries(&self) -> Vec<(&str, u64, &[Entry])> {
        self.0.iter().map(|(name, kind)| (name.as_str(), kind.count, &kind.entries[..])).collect()
    }

    pub(super) fn note(&self) -> Option<String> {
        let thinned = self.0.iter().filter(|(_, kind)| kind.halvings > 0);
        let thinned = Vec::from_iter(
            thinned.map(|(name, kind)| format!("`{name}` to one in {}", 1_u64 << kind.halvings)),
        );
        (!thinned.is_empty()).then(|| format!("Events are thinned: {}.", thinned.join(", ")))
    }
}
