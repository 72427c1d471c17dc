//! Finding what has made a prediction wrong.

use std::collections::BTreeSet;

use super::writers::{EXISTENCE, Write, Writer};
use crate::Error;
use crate::format::Value;
use crate::net::state::{Codecs, EntityState};
use crate::sim::{Id, Simulation, descend};

/// One kind of wrong prediction: a field, and what the server did to it that the client did not.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Misprediction {
    /// The component and the path in it, such as `hull.points`. It is `exists` for an entity that only one side has.
    pub field: String,
    /// The system or the command that wrote it, if one did on that tick.
    pub writer: Option<String>,
    /// The file and line that registered that.
    pub source: Option<String>,
    /// Why the two sides differ, in words.
    pub cause: &'static str,
    /// On how many ticks the prediction went wrong in this way. It then stays wrong for a round trip.
    pub count: u64,
    /// The first of those ticks.
    pub tick: u64,
    /// The entity on that tick, by name if it has one.
    pub entity: String,
    /// The field's predicted value on that tick, and the server's.
    pub values: [Value; 2],
}

const LATE: &str = "arrived late";
const UNPREDICTED: &str = "is not predicted";
const FROM_ANOTHER: &str = "came from another sender";
const OTHER_INPUT: &str = "read what the client does not know";
const NO_WRITER: &str = "came into view, or waited for the byte budget";

/// What is known of one tick whose prediction was wrong.
pub(super) struct Evidence<'a> {
    pub(super) server: &'a Simulation,
    pub(super) player: Id,
    /// The names of the systems and of the commands that the client runs.
    pub(super) predicted_systems: &'a BTreeSet<String>,
    pub(super) tick: u64,
    /// The writes of the server, and of the client.
    pub(super) writes: [Vec<Write>; 2],
    /// Whether a command that was meant for this tick or an earlier one had not run before it.
    pub(super) has_late_command: bool,
}

impl Evidence<'_> {
    fn cause_of(&self, writer: &Writer) -> &'static str {
        let registry = &self.server.registry;
        let is_predicted = match writer.is_command {
            true => {
                registry.command(&writer.name).is_ok_and(|it| registry.commands[it].is_predicted)
            }
            false => self.predicted_systems.contains(&writer.name),
        };
        match writer {
            _ if !is_predicted => UNPREDICTED,
            Writer { is_command: true, sender, .. } if *sender != Some(self.player) => FROM_ANOTHER,
            Writer { is_command: true, .. } if self.has_late_command => LATE,
            _ => OTHER_INPUT,
        }
    }

    /// The first writer of a component that the client could not have matched, or else the first of all.
    fn writer_of(&self, entity: Id, component: &str) -> Option<&Writer> {
        let writes = self
            .writes
            .iter()
            .flatten()
            .filter(|(id, name, _)| *id == entity && *name == component);
        let writers = Vec::from_iter(writes.map(|(.., writer)| writer));
        writers
            .iter()
            .find(|writer| self.cause_of(writer) != OTHER_INPUT)
            .or(writers.first())
            .copied()
    }

    /// What is wrong with one entity, whose states are the predicted and the confirmed one.
    pub(super) fn explain(
        &self,
        entity: Id,
        states: [Option<&EntityState>; 2],
    ) -> Result<Vec<Misprediction>, Error> {
        let mut found = Vec::new();
        let mut add = |component: &str, path: &str, values: [Value; 2]| {
            let writer = self.writer_of(entity, component);
            found.push(Misprediction {
                field: format!("{component}{path}"),
                writer: writer.map(|it| {
                    format!("{} {}", if it.is_command { "command" } else { "system" }, it.name)
                }),
                source: writer.map(|writer| writer.source.clone()),
                cause: writer.map_or(NO_WRITER, |writer| self.cause_of(writer)),
                count: 1,
                tick: self.tick,
                entity: self.server.ids().label(entity),
                values: values.map(|value| self.server.with_names(value)),
            });
        };
        if let [Some(predicted), Some(confirmed)] = states {
            let codecs = Codecs::of(self.server.world());
            let tick_length = self.server.clock().tick_length();
            let pairs = predicted
                .values(&codecs, tick_length)?
                .into_iter()
                .zip(confirmed.values(&codecs, tick_length)?);
            for ((name, predicted), (_, confirmed)) in pairs {
                descend([Some(&predicted), Some(&confirmed)], "", &mut |path, values| {
                    add(name, path, values.map(|value| value.cloned().unwrap_or_default()));
                });
            }
        } else {
            add(EXISTENCE, "", states.map(|state| Value::Bool(state.is_some())));
        }
        Ok(found)
    }
}

/// Drops what only follows from another difference, as a wrong position follows from a wrong velocity.
pub(super) fn keep_causes(found: &mut Vec<Misprediction>) {
    if found.iter().any(|it| ![OTHER_INPUT, NO_WRITER].contains(&it.cause)) {
        found.retain(|it| it.cause != OTHER_INPUT);
    } else if found.iter().any(|it| it.field == "velocity") {
        found.retain(|it| it.field != "position");
    }
}
