//! Events: what happened in one tick.

use bevy_ecs::prelude::*;

use crate::sim::Payload;

/// This tick's events of one kind, in the order they were emitted.
///
/// They are output, not state: the next tick starts with none. A system sees those emitted before
/// it ran, so one that runs before every system that emits them is refused. What must reach an earlier
/// system on the next tick is a [message](crate::sim::Game::message).
#[derive(Resource)]
pub struct Events<E: Payload> {
    emitted: Vec<E>,
}

impl<E: Payload> Events<E> {
    pub(crate) fn new() -> Self {
        Self { emitted: Vec::new() }
    }

    /// Adds an event. Traces show the order, so emit from [`ById`](crate::sim::ById), not a `Query`.
    pub fn emit(&mut self, event: E) {
        self.emitted.push(event);
    }

    /// The events so far.
    pub fn all(&self) -> &[E] {
        &self.emitted
    }

    pub(crate) fn clear(world: &mut World) {
        if let Some(mut events) = world.get_resource_mut::<Self>() {
            events.emitted.clear();
        }
    }

    pub(crate) fn of(world: &World) -> &[E] {
        world.get_resource::<Self>().map_or(&[], Self::all)
    }
}
