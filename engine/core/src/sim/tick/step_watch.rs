//! Telling a tool of each piece of code that a tick runs.

use std::panic::Location;

use bevy_ecs::prelude::*;

use crate::sim::Id;

/// A piece of code that has just run, and may have changed the state.
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    System {
        name: &'a str,
        source: &'static Location<'static>,
    },
    /// A command's handler. The command `is_given` if a system or another handler gave it.
    Command {
        name: &'a str,
        source: &'static Location<'static>,
        sender: Option<Id>,
        is_given: bool,
    },
    /// The engine's work before a tick's first command.
    TickStart,
    /// The engine's own work between those, in words.
    Engine(&'static str),
}

/// An optional callback that looks at the world after each [`Step`].
#[derive(Default)]
pub(crate) struct StepWatch(pub(crate) Option<Box<dyn FnMut(Step, &World) + Send>>);

impl StepWatch {
    #[inline]
    pub(crate) fn tell(&mut self, step: Step, world: &World) {
        if let Some(watch) = &mut self.0 {
            watch(step, world);
        }
    }
}
