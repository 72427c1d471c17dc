//! Expectations of an entity, of the world or of a probe's answer.

use farwater::Error;
use farwater::format::Value;
use farwater::sim::{Kind, Simulation};
use farwater::tooling::Inspect;

use super::{Failure, optional, pattern};
use crate::lead::Lead;

const SCENARIO_KEYS: [&str; 5] = ["tick", "always", "entity", "within", "exists"];
const UNORDERED_KEY: &str = "entities";
const EVENT_KEYS: [&str; 3] = ["where", "ticks", "count"];

/// What a [`StateCheck`] reads its values from.
enum Subject {
    Entity { name: String, exists: bool },
    World,
    Probe { name: String, argument: Value },
}

/// An `[[expect]]` table about state: patterns that the fields of its subject must match.
pub(super) struct StateCheck {
    subject: Subject,
    fields: Vec<(String, Value)>,
    within: Option<Value>,
}

impl StateCheck {
    pub(super) fn read(table: &Value, simulation: &Simulation) -> Result<Self, Error> {
        let mut fields = table.fields()?.to_vec();
        fields.retain(|(key, _)| !SCENARIO_KEYS.contains(&key.as_str()));
        let entity = optional(table, "entity", |name| {
            let name: String = name.decode()?;
            simulation.check_name(&name).map(|()| name)
        })?;
        let exists = optional(table, "exists", Value::decode::<bool>)?;
        let probes = simulation.names(Kind::Probe);
        let probe = fields.iter().position(|(key, _)| probes.contains(&key.as_str()));
        let subject = match (entity, probe) {
            (Some(name), _) => Subject::Entity { name, exists: exists.unwrap_or(true) },
            (None, Some(index)) => {
                let (name, argument) = fields.remove(index);
                simulation.check_probe(&name, &argument).map_err(|error| error.under(&name))?;
                Subject::Probe { name, argument }
            }
            (None, None) => Subject::World,
        };
        for (key, value) in &mut fields {
            if !matches!(subject, Subject::Probe { .. }) {
                *value = simulation.without_aliases(key, std::mem::take(value));
            }
            check_field(&subject, key, value, simulation)?;
        }
        match (exists, &subject) {
            (Some(_), Subject::World | Subject::Probe { .. }) => {
                Err(Error::input("this needs an `entity`").under("exists"))
            }
            (Some(false), _) if !fields.is_empty() => {
                Err(Error::input("an entity that does not exist has no values").under("exists"))
            }
            (None, _) if fields.is_empty() => Err(Error::input("this expects nothing")),
            _ => Ok(Self {
                subject,
                fields,
                within: optional(table, "within", pattern::read_margin)?,
            }),
        }
    }

    pub(super) fn check(&self, simulation: &Simulation) -> Result<(), Failure> {
        let tick = simulation.tick();
        match &self.subject {
            Subject::World => self.compare("", simulation, |key| simulation.read_world(key)),
            Subject::Probe { name, argument } => {
                let answer =
                    simulation.probe(name, argument).map_err(|error| self.failure(error, tick))?;
                let read = |key: &str| Ok(answer.get(key).cloned().unwrap_or_default());
                self.compare(format_args!(", {name} {argument}"), simulation, read)
            }
            Subject::Entity { name, exists } => match (simulation.find(name), exists) {
                (Some(id), true) => {
                    let read = |key: &str| Ok(simulation.read(id, key)?.unwrap_or_default());
                    self.compare(format_args!(", {name}"), simulation, read)
                }
                (None, false) => Ok(()),
                (found, _) => {
                    let state = if found.is_some() { "exists" } else { "does not exist" };
                    let error = Error::failure(format_args!("tick {tick}: {name} {state}"));
                    let mut failure = self.failure(error.under("entity"), tick);
                    // A name comes and goes with its entity.
                    failure.lead.field =
                        Some(if name.starts_with('#') { "position" } else { "name" }.to_owned());
                    Err(failure)
                }
            },
        }
    }

    fn failure(&self, error: Error, tick: u64) -> Failure {
        let entity = if let Subject::Entity { name, .. } = &self.subject {
            Some(name.clone())
        } else {
            None
        };
        Failure { error, lead: Box::new(Lead { tick, entity, ..Lead::default() }) }
    }

    /// Compares each pattern with what `read` gives for its key. `label` follows the tick in a message.
    fn compare(
        &self,
        label: impl std::fmt::Display,
        simulation: &Simulation,
        read: impl Fn(&str) -> Result<Value, Error>,
    ) -> Result<(), Failure> {
        let tick = simulation.tick();
        let within = self.within.as_ref();
        for (key, expected) in &self.fields {
            let found = read(key).map_err(|error| self.failure(error, tick))?;
            let mut sides = [pattern::named(expected, simulation), found];
            if key == UNORDERED_KEY {
                sides = sides.map(pattern::sorted);
            }
            let [expected, found] = &sides;
            let Err(miss) = pattern::compare(expected, found, within) else { continue };
            let field = miss.field_in(key);
            let mut failure = self
                .failure(miss.into_error(&format!("tick {tick}{label}"), within).under(key), tick);
            failure.lead.field =
                Some(field).filter(|_| !matches!(self.subject, Subject::Probe { .. }));
            failure.lead.remark =
                pattern::rounding_power(expected, found).map(pattern::suggest_margin);
            return Err(failure);
        }
        Ok(())
    }
}

fn check_field(
    subject: &Subject,
    key: &str,
    value: &Value,
    simulation: &Simulation,
) -> Result<(), Error> {
    if EVENT_KEYS.contains(&key) {
        return Err(Error::input("this needs an `event`").under(key));
    }
    let shape = pattern::shape(value).map_err(|error| error.under(key))?;
    let kind = match subject {
        Subject::Entity { .. } => Kind::Component,
        Subject::World => Kind::Resource,
        Subject::Probe { name, .. } => {
            return simulation.check_pattern(Kind::Probe, name, &Value::table([(key, shape)]));
        }
    };
    let kinds = [Kind::Component, Kind::Reading, Kind::Resource, Kind::WorldReading, Kind::Probe];
    let names = kinds.map(|kind| simulation.names(kind)).concat();
    if !names.contains(&key) {
        let known = names.into_iter().chain(SCENARIO_KEYS).chain(["event"]);
        return Err(Error::unknown("key", key, known.map(|name| -> &str { name })).under(key));
    }
    // A component without fields can only be written `true`, but can be expected `false`.
    if shape == Value::Bool(false)
        && simulation.check_pattern(kind, key, &Value::Bool(true)).is_ok()
    {
        return Ok(());
    }
    simulation.check_pattern(kind, key, &shape).map_err(|error| error.under(key))
}
