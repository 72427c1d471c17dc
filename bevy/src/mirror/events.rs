//! Events, which become messages.

use std::any::{Any, type_name};
use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use bevy_ecs::prelude::*;
use farwater::Error;
use farwater::sim::{Events, Payload, Simulation};

use crate::session::lock;

/// The most events of one type that wait for a frame. The oldest give way.
const MAX_WAITING: usize = 65_536;

/// A message for an event of the simulation. Each comes once and in order, however many ticks a frame spans.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct Emitted<E: Payload> {
    /// The tick that emitted it, or on a connection the tick on which it was shown.
    pub tick: u64,
    /// The event.
    pub event: E,
}

impl<E: Payload> Deref for Emitted<E> {
    type Target = E;

    fn deref(&self) -> &E {
        &self.event
    }
}

/// The events of one type on their way to the app.
struct Queue<E: Payload>(Mutex<VecDeque<Emitted<E>>>);

impl<E: Payload> Queue<E> {
    fn extend(&self, tick: u64, events: &[E]) {
        let mut waiting = lock(&self.0);
        waiting.extend(events.iter().map(|event| Emitted { tick, event: event.clone() }));
        let excess = waiting.len().saturating_sub(MAX_WAITING);
        waiting.drain(..excess);
    }
}

/// A [`Queue`] with its type erased.
trait AnyQueue: Any + Send + Sync {
    fn check(&self, simulation: &Simulation) -> Result<(), Error>;
    fn collect(&self, simulation: &Simulation);
    fn clear(&self);
}

impl<E: Payload> AnyQueue for Queue<E> {
    fn check(&self, simulation: &Simulation) -> Result<(), Error> {
        if simulation.world().contains_resource::<Events<E>>() {
            return Ok(());
        }
        let name = type_name::<E>();
        Err(Error::input(format_args!("the app mirrors `{name}`, which is no event of the game")))
    }

    fn collect(&self, simulation: &Simulation) {
        self.extend(simulation.tick(), simulation.events::<E>());
    }

    fn clear(&self) {
        lock(&self.0).clear();
    }
}

/// A queue for each mirrored type of event. The session's thread has a clone.
#[derive(Resource, Clone, Default)]
pub(crate) struct EventQueues(Vec<Arc<dyn AnyQueue>>);

impl EventQueues {
    /// Adds a queue, and returns the system that empties it.
    pub(super) fn queue<E: Payload>(&mut self) -> impl Fn(MessageWriter<Emitted<E>>) + use<E> {
        let queue = Arc::new(Queue::<E>(Mutex::default()));
        self.0.push(queue.clone());
        move |mut messages| _ = messages.write_batch(std::mem::take(&mut *lock(&queue.0)))
    }

    /// Fails if the game lacks one of the events.
    pub(crate) fn check(&self, simulation: &Simulation) -> Result<(), Error> {
        self.0.iter().try_for_each(|queue| queue.check(simulation))
    }

    /// Queues the events of the latest tick.
    pub(crate) fn collect(&self, simulation: &Simulation) {
        self.0.iter().for_each(|queue| queue.collect(simulation));
    }

    pub(crate) fn clear(&self) {
        self.0.iter().for_each(|queue| queue.clear());
    }

    /// Queues an event that the simulation has not emitted.
    pub(crate) fn add<E: Payload>(&self, tick: u64, event: E) {
        let mut queues = self.0.iter().map(|queue| &**queue as &dyn Any);
        if let Some(queue) = queues.find_map(<dyn Any>::downcast_ref::<Queue<E>>) {
            queue.extend(tick, &[event]);
        }
    }
}
