//! A run as text that a reviewer can read: commands, events and what changed.

use std::collections::BTreeMap;
use std::fmt::Write;

use farwater::Error;
use farwater::format::Value;
use farwater::sim::{Id, Kind, Simulation, StateHash, Trace};
use xxhash_rust::xxh3::Xxh3;

use super::{Selection, events};

/// Lines past this are counted and digested.
const MOST_LINES: usize = 300;
/// How many named entities are followed.
const MOST_ENTITIES: usize = 50;

/// The values of an entity or of the world by path, each with when to show it.
type Fields = Vec<(String, String, Trace)>;

pub(super) struct Story {
    selection: Selection,
    text: String,
    lines: usize,
    /// The world is `None`.
    before: BTreeMap<Option<Id>, (String, Fields)>,
    omitted: Omitted,
}

#[derive(Default)]
struct Omitted {
    first_tick: Option<u64>,
    lines: u64,
    events: BTreeMap<&'static str, usize>,
    digest: Xxh3,
}

impl Story {
    pub(super) fn new(selection: Selection) -> Self {
        let (text, before) = (String::new(), BTreeMap::new());
        Self { selection, text, lines: 0, before, omitted: Omitted::default() }
    }

    /// Adds the tick that has just run.
    pub(super) fn observe(&mut self, simulation: &Simulation) -> Result<(), Error> {
        let (tick, is_full) = (simulation.tick(), self.lines >= MOST_LINES);
        let mut lines = Vec::new();
        for order in simulation.applied_orders() {
            let from = match &order.sender {
                Value::Null => String::new(),
                sender => format!(" from {sender}"),
            };
            lines.push(format!("> {} {}{from}", order.name, order.value));
        }
        for name in simulation.names(Kind::Event) {
            if self.selection.shows_event(name) {
                let events = simulation.read_events(name)?;
                if is_full && !events.is_empty() {
                    *self.omitted.events.entry(name).or_default() += events.len();
                }
                lines.extend(events::lines(name, &events).iter().map(|line| format!("! {line}")));
            }
        }
        self.changes(simulation, &mut lines)?;
        if !lines.is_empty() && !is_full {
            _ = writeln!(self.text, "tick {tick}");
            self.lines += 1;
        }
        for line in lines {
            if self.lines < MOST_LINES {
                _ = writeln!(self.text, "  {line}");
                self.lines += 1;
            } else {
                self.omitted.first_tick.get_or_insert(tick);
                self.omitted.lines += 1;
                self.omitted.digest.update(format!("{tick} {line}\n").as_bytes());
            }
        }
        Ok(())
    }

    fn changes(&mut self, simulation: &Simulation, lines: &mut Vec<String>) -> Result<(), Error> {
        let mut now = BTreeMap::new();
        let entities = simulation.ids().all_named().into_iter().take(MOST_ENTITIES).map(Some);
        for subject in std::iter::once(None).chain(entities) {
            let label = subject.map_or("world".to_owned(), |id| simulation.ids().label(id));
            let fields = self.read(subject, simulation)?;
            let before = self.before.remove(&subject).map(|(_, fields)| fields);
            lines.extend(describe(&label, before.as_ref(), &fields));
            now.insert(subject, (label, fields));
        }
        for (subject, (label, _)) in std::mem::replace(&mut self.before, now) {
            if subject.is_some_and(|id| simulation.ids().entity(id).is_none()) {
                lines.push(format!("{label} is gone"));
            }
        }
        Ok(())
    }

    fn read(&self, subject: Option<Id>, simulation: &Simulation) -> Result<Fields, Error> {
        let mut fields = Fields::new();
        let kind = if subject.is_some() { Kind::Component } else { Kind::Resource };
        for name in simulation.names(kind) {
            let trace = simulation.trace(name, None);
            if name == "name" || trace == Trace::Never || !self.selection.shows_part(name) {
                continue;
            }
            let value = match subject {
                Some(id) => simulation.read(id, name)?,
                None => Some(simulation.read_world(name)?),
            };
            match value {
                Some(Value::Table(inner)) if inner.iter().any(|(_, v)| *v != Value::Null) => {
                    for (key, value) in inner.iter().filter(|(_, value)| *value != Value::Null) {
                        let trace = simulation.trace(name, Some(key));
                        fields.push((format!("{name}.{key}"), value.to_string(), trace));
                    }
                }
                Some(value) => fields.push((name.to_owned(), value.to_string(), trace)),
                None => {}
            }
        }
        fields.retain(|(_, _, trace)| *trace != Trace::Never);
        Ok(fields)
    }

    /// Ends with the whole state of what was followed, and the hashes, which cover the rest.
    pub(super) fn finish(mut self, simulation: &mut Simulation) -> String {
        let (text, Omitted { first_tick, lines, events, digest }) = (&mut self.text, &self.omitted);
        if let Some(first) = first_tick {
            let digest = digest.digest();
            _ = writeln!(text, "from tick {first}, {lines} more lines (digest {digest:016x})");
            events.iter().for_each(|(name, count)| _ = writeln!(text, "  ! {name} x{count}"));
        }
        let (tick, entities) = (simulation.tick(), simulation.ids().count());
        _ = writeln!(text, "end on tick {tick}, entities: {entities}");
        for (label, fields) in self.before.values() {
            describe(label, None, fields).iter().for_each(|line| _ = writeln!(text, "  {line}"));
        }
        text.push_str("hashes\n");
        let mut parts = simulation.part_hashes().to_vec();
        parts.retain(|(name, hash)| {
            *hash != StateHash::default() && self.selection.shows_part(name)
        });
        parts.sort_by_key(|(name, _)| *name);
        parts.iter().for_each(|(name, hash)| _ = writeln!(text, "  {hash} {name}"));
        self.text
    }
}

/// One line of what differs from `before`, if any of it is worth a line.
fn describe(label: &str, before: Option<&Fields>, now: &Fields) -> Option<String> {
    let was = before.map_or(&[][..], Vec::as_slice);
    let changed = now.iter().filter(|field| !was.contains(field));
    let gone = was.iter().filter(|(path, ..)| now.iter().all(|(kept, ..)| kept != path));
    let is_news =
        |(_, _, trace): &(String, String, Trace)| before.is_none() || *trace == Trace::Changes;
    if !changed.clone().chain(gone.clone()).any(is_news) {
        return None;
    }
    let changed = changed.map(|(path, value, _)| format!("{path} = {value}"));
    let all: Vec<String> = changed.chain(gone.map(|(path, ..)| format!("no {path}"))).collect();
    Some(format!("{label}: {}", all.join(", ")))
}
