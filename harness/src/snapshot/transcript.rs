//! A run as text that a reviewer can read: commands, events and what changed.

use std::collections::BTreeMap;
use std::fmt::Write;

use farwater::Error;
use farwater::format::Value;
use farwater::sim::{Id, Kind, Simulation, StateHash, Trace};
use farwater::tooling::Inspect;
use xxhash_rust::xxh3::Xxh3;

use super::events;
use super::first_difference::Vocabulary;
use super::messages::Viewers;
use crate::selection::Selection;

/// Lines past this many are only counted and hashed.
const MOST_LINES: usize = 300;
/// How many named entities are followed.
const MOST_ENTITIES: usize = 50;

/// The value of one field of a component or a resource, or the whole value if it has no fields.
#[derive(PartialEq)]
struct Field {
    part: &'static str,
    key: Option<String>,
    value: String,
    trace: Trace,
}

/// Everything that the snapshot follows of one entity, or of the world.
type Fields = Vec<Field>;

/// Builds the text of a scenario's snapshot, a tick at a time.
pub(super) struct Transcript {
    selection: Selection,
    text: String,
    lines: usize,
    /// The label and fields of each followed entity on the previous tick. The key `None` is the world.
    before: BTreeMap<Option<Id>, (String, Fields)>,
    viewers: Viewers,
    omitted: Omitted,
    vocabulary: Vocabulary,
}

/// A summary of the lines past [`MOST_LINES`], so that a change in them still changes the snapshot.
#[derive(Default)]
struct Omitted {
    first_tick: Option<u64>,
    lines: u64,
    events: BTreeMap<&'static str, usize>,
    digest: Xxh3,
}

impl Transcript {
    pub(super) fn new(selection: Selection) -> Self {
        let text = String::new();
        let before = BTreeMap::new();
        let viewers = Viewers::new(&selection.messages);
        let omitted = Omitted::default();
        let vocabulary = Vocabulary::default();
        Self { selection, text, lines: 0, before, viewers, omitted, vocabulary }
    }

    /// Adds the tick that has just run.
    pub(super) fn observe(&mut self, simulation: &Simulation) -> Result<(), Error> {
        let tick = simulation.tick();
        let is_full = self.lines >= MOST_LINES;
        let mut lines =
            Vec::from_iter(simulation.applied_orders().iter().map(|order| format!("> {order}")));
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
        self.viewers.add_lines(simulation, &mut lines)?;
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
            let described = describe(&label, before.as_ref(), &fields);
            if !described.is_empty() {
                self.learn(subject.map(|_| &*label), &fields);
            }
            lines.extend(described);
            now.insert(subject, (label, fields));
        }
        for (subject, (label, _)) in std::mem::replace(&mut self.before, now) {
            if subject.is_some_and(|id| simulation.ids().entity(id).is_none()) {
                lines.push(format!("{label} is gone"));
            }
        }
        Ok(())
    }

    fn learn(&mut self, entity: Option<&str>, fields: &Fields) {
        let Vocabulary { entities, world_parts, lazy_fields } = &mut self.vocabulary;
        match entity {
            Some(entity) => _ = entities.insert(entity.to_owned()),
            None => world_parts.extend(fields.iter().map(|field| field.part)),
        }
        let lazy = fields.iter().filter(|field| field.trace != Trace::Changes);
        lazy_fields.extend(lazy.map(|field| (field.part, field.key.clone())));
    }

    fn read(&self, subject: Option<Id>, simulation: &Simulation) -> Result<Fields, Error> {
        let mut fields = Fields::new();
        let kind = if subject.is_some() { Kind::Component } else { Kind::Resource };
        let mut readings = simulation.names(Kind::WorldReading);
        readings.retain(|name| subject.is_none() && self.selection.lists_part(name));
        for name in simulation.names(kind).into_iter().chain(readings) {
            let trace = simulation.trace(name, None);
            if name == "name" || trace == Trace::Never || !self.selection.shows_part(name) {
                continue;
            }
            let value = match subject {
                Some(id) => simulation.read(id, name)?,
                None => Some(simulation.read_world(name)?),
            };
            let mut add = |key: Option<&str>, value: &Value| {
                let trace = simulation.trace(name, key);
                let key = key.map(str::to_owned);
                fields.push(Field { part: name, key, value: value.to_string(), trace });
            };
            match value {
                Some(Value::Table(inner)) if inner.iter().any(|(_, v)| *v != Value::Null) => {
                    let set = inner.iter().filter(|(_, value)| *value != Value::Null);
                    for (key, value) in set {
                        add(Some(key), value);
                    }
                }
                Some(value) => add(None, &value),
                None => {}
            }
        }
        fields.retain(|field| field.trace != Trace::Never);
        Ok(fields)
    }

    /// Ends with the whole state of what was followed, and the hashes, which cover the rest.
    pub(super) fn finish(mut self, simulation: &mut Simulation) -> (String, Vocabulary) {
        let text = &mut self.text;
        let Omitted { first_tick, lines, events, digest } = &self.omitted;
        if let Some(first) = first_tick {
            let digest = digest.digest();
            _ = writeln!(text, "from tick {first}, {lines} more lines (digest {digest:016x})");
            for (name, count) in events {
                _ = writeln!(text, "  ! {name} x{count}");
            }
        }
        let tick = simulation.tick();
        let entities = simulation.ids().count();
        _ = writeln!(text, "end on tick {tick}, entities: {entities}");
        for (label, fields) in self.before.values() {
            for line in describe(label, None, fields) {
                _ = writeln!(text, "  {line}");
            }
        }
        text.push_str("hashes\n");
        let mut parts = simulation.part_hashes().to_vec();
        parts.retain(|(name, hash)| {
            *hash != StateHash::default() && self.selection.shows_part(name)
        });
        parts.sort_by_key(|(name, _)| *name);
        for (name, hash) in &parts {
            _ = writeln!(text, "  {hash} {name}");
        }
        (self.text, self.vocabulary)
    }
}

/// A line for each part that differs from `before`, unless no differing field is [`Trace::Changes`].
fn describe(label: &str, before: Option<&Fields>, now: &Fields) -> Vec<String> {
    let was = before.map_or(&[][..], Vec::as_slice);
    let is_gone = |old: &&Field| now.iter().all(|new| (new.part, &new.key) != (old.part, &old.key));
    let changed: Vec<&Field> = now.iter().filter(|field| !was.contains(field)).collect();
    let gone: Vec<&Field> = was.iter().filter(is_gone).collect();
    if before.is_some() && changed.iter().chain(&gone).all(|field| field.trace != Trace::Changes) {
        return Vec::new();
    }
    let assign = |field: &&Field| match &field.key {
        Some(key) => format!("{key} = {}", field.value),
        None => field.value.clone(),
    };
    let changed = changed.chunk_by(|a, b| a.part == b.part).map(|fields| {
        let values = fields.iter().map(assign).collect::<Vec<_>>().join(", ");
        format!("{label} {}: {values}", fields[0].part)
    });
    let gone = gone.chunk_by(|a, b| a.part == b.part).filter_map(|fields| {
        let part = fields[0].part;
        if now.iter().all(|field| field.part != part) {
            return Some(format!("{label} {part} is removed"));
        }
        let keys: Vec<&str> = fields.iter().filter_map(|field| field.key.as_deref()).collect();
        (!keys.is_empty()).then(|| format!("{label} {part}: no {}", keys.join(", no ")))
    });
    changed.chain(gone).collect()
}
