//! Who writes a value.

use std::panic::Location;
use std::sync::mpsc::{Receiver, channel};

use bevy_ecs::prelude::*;

use super::Field;
use crate::format::Value;
use crate::sim::{Clock, Id, Ids, Simulation, Step, StepWatch, is_same};

/// The code that made a [`FieldChange`].
#[derive(Clone, Debug)]
pub enum Author {
    /// A system. What its observers and hooks do counts as its own.
    System {
        /// Its name.
        name: String,
        /// The line that registered it.
        source: &'static Location<'static>,
    },
    /// The handler of a command.
    Command {
        /// The command's name.
        name: String,
        /// The line that registered it.
        source: &'static Location<'static>,
        /// The name or id of the sender, or `None` for the host.
        sender: Option<String>,
        /// The system, or the command from outside, that led to it. `None` if it came from outside itself.
        given_by: Option<Box<Author>>,
    },
    /// The engine's own work between those, in words.
    Engine(&'static str),
}

/// One change to a [`Field`]. A value is `None` while the field is not there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FieldChange {
    /// The tick on which it was made.
    pub tick: u64,
    /// The value before it.
    pub before: Option<Value>,
    /// The value after it.
    pub after: Option<Value>,
    /// What made it.
    pub author: Author,
}

/// Reads one [`Field`] after every system and command, and so sees even a change that is undone within its
/// tick. A simulation has one at a time. It changes no result.
pub struct FieldWatch(Receiver<FieldChange>);

fn author_of(step: Step, given_by: Option<&Author>, ids: &Ids) -> Author {
    match step {
        Step::System { name, source } => Author::System { name: name.to_owned(), source },
        Step::Command { name, source, sender, is_given } => Author::Command {
            name: name.to_owned(),
            source,
            sender: sender.map(|sender| ids.label(sender)),
            given_by: given_by.filter(|_| is_given).cloned().map(Box::new),
        },
        Step::TickStart => Author::Engine("the start of the tick"),
        Step::Engine(what) => Author::Engine(what),
    }
}

impl FieldWatch {
    /// Watches `field` from the next tick on.
    pub fn start(field: &Field, simulation: &mut Simulation) -> Self {
        let (sender, changes) = channel();
        let field = field.clone();
        let registry = simulation.registry.clone();
        let mut known = field.read_in(&simulation.world, &registry).ok().flatten();
        let mut outermost = None;
        let watch = move |step: Step, world: &World| {
            let ids = world.resource::<Ids>();
            if matches!(step, Step::System { .. } | Step::Command { is_given: false, .. }) {
                outermost = Some(author_of(step, None, ids));
            }
            // A reading may fail half-way through a tick, which says nothing of its value.
            let Ok(now) = field.read_in(world, &registry) else { return };
            let is_unchanged = match (&known, &now) {
                (Some(known), Some(now)) => is_same(known, now),
                (known, now) => known == now,
            };
            if is_unchanged {
                return;
            }
            let [before, after] =
                [std::mem::replace(&mut known, now.clone()), now].map(|mut value| {
                    value
                        .iter_mut()
                        .for_each(|it| it.name_ids(&|bits| ids.name(Id::from_bits(bits))));
                    value
                });
            let author = author_of(step, outermost.as_ref(), ids);
            _ = sender.send(FieldChange {
                tick: world.resource::<Clock>().tick(),
                before,
                after,
                author,
            });
        };
        simulation.watch_steps(StepWatch(Some(Box::new(watch))));
        Self(changes)
    }

    /// The changes since the last call, oldest first.
    pub fn take_changes(&mut self) -> impl Iterator<Item = FieldChange> {
        self.0.try_iter()
    }
}
