//! Which system or command wrote each component of some entities, tick by tick.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy_ecs::prelude::*;

use crate::net::state::{Codecs, EntityState};
use crate::sim::{Clock, Id, Simulation, Step, StepWatch, is_same};

/// What stands for an entity's being there at all, among the names of components.
pub(super) const EXISTENCE: &str = "exists";

/// A system, or a command from outside. A command that one of those gives counts as its giver.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Writer {
    pub(super) name: String,
    pub(super) is_command: bool,
    pub(super) sender: Option<Id>,
    /// The file and line that registered it.
    pub(super) source: String,
}

/// One write: the entity, the component, and who made it.
pub(super) type Write = (Id, &'static str, Writer);

#[derive(Default)]
struct Log {
    watched: BTreeSet<Id>,
    /// The watched entities after the latest step.
    states: BTreeMap<Id, Option<EntityState>>,
    writer: Writer,
    writes: BTreeMap<u64, Vec<Write>>,
}

/// The names of the components that differ between two states of one entity.
fn changed(states: [Option<&EntityState>; 2], world: &World) -> Vec<&'static str> {
    let [Some(old), Some(new)] = states else { return vec![EXISTENCE] };
    let tick_length = world.resource::<Clock>().tick_length();
    let [old, new] =
        [old, new].map(|it| it.values(world.resource::<Codecs>(), tick_length).unwrap_or_default());
    old.iter()
        .zip(&new)
        .filter(|(old, new)| !is_same(&old.1, &new.1))
        .map(|(old, _)| old.0)
        .collect()
}

impl Log {
    fn note(&mut self, step: Step, world: &World) {
        let tick = world.resource::<Clock>().tick();
        match step {
            Step::TickStart => {
                self.states =
                    self.watched.iter().map(|id| (*id, EntityState::of(*id, world))).collect();
                self.writes.insert(tick, Vec::new());
                return;
            }
            Step::System { name, source } => {
                self.writer = Writer {
                    name: name.to_owned(),
                    source: source.to_string(),
                    ..Writer::default()
                };
            }
            Step::Command { name, source, sender, is_given: false } => {
                self.writer = Writer {
                    name: name.to_owned(),
                    is_command: true,
                    sender,
                    source: source.to_string(),
                };
            }
            Step::Command { .. } | Step::Engine(_) => {}
        }
        for (&id, old) in &mut self.states {
            let new = EntityState::of(id, world);
            if new != *old {
                let names = changed([old.as_ref(), new.as_ref()], world);
                let writes = names.into_iter().map(|name| (id, name, self.writer.clone()));
                self.writes.entry(tick).or_default().extend(writes);
                *old = new;
            }
        }
    }
}

/// Logs the writes to some entities of one simulation. A tick that runs again replaces its log.
pub(super) struct Writers(Arc<Mutex<Log>>);

impl Writers {
    pub(super) fn watch(simulation: &mut Simulation) -> Self {
        let writers = Self(Arc::default());
        let shared = Self(writers.0.clone());
        simulation.watch_steps(StepWatch(Some(Box::new(move |step, world| {
            shared.log().note(step, world)
        }))));
        writers
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Chooses the entities, from the next tick.
    pub(super) fn follow(&self, entities: BTreeSet<Id>) {
        self.log().watched = entities;
    }

    /// The writes of `tick`, in order. Those of earlier ticks are dropped.
    pub(super) fn take(&self, tick: u64) -> Vec<Write> {
        let mut log = self.log();
        log.writes = log.writes.split_off(&tick);
        log.writes.remove(&tick).unwrap_or_default()
    }
}
