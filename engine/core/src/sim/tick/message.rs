//! Bevy's messages, as state.
//!
//! A `MessageReader` keeps its cursor in a `Local`, which no save can hold. So the messages wait in a
//! registered resource, and Bevy's buffer holds them only while one system runs. They get new numbers each
//! time, so no cursor is ever past them.

use std::any::TypeId;

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::sim::Payload;

/// The messages that some system has yet to be given, oldest first.
#[derive(Resource, Clone, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub(crate) struct Undelivered<M: Payload>(Vec<Pending<M>>);

impl<M: Payload> Default for Undelivered<M> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Pending<M> {
    message: M,
    /// How many more systems are to be given it.
    deliveries: u32,
}

/// The messages that have been moved to Bevy's buffer for one system.
#[derive(Default)]
pub(crate) struct Loan {
    /// Bevy's number for the first of them.
    first: usize,
    /// Each one's [`Pending::deliveries`].
    deliveries: Vec<u32>,
}

/// A registered message, with its type erased.
pub(crate) struct MessageType {
    pub(crate) name: &'static str,
    pub(crate) type_id: TypeId,
    /// That of [`Undelivered<M>`].
    pub(crate) state_type: TypeId,
    /// Bevy's resource `Messages<M>`.
    pub(crate) buffer: ComponentId,
    pub(crate) lend: fn(&mut World) -> Loan,
    /// Empties the buffer into the state. It gets the loan, and how many systems a new message goes to.
    pub(crate) collect: fn(&mut World, Loan, u32),
    /// How many messages are in the buffer.
    pub(crate) buffered: fn(&World) -> usize,
    pub(crate) clear: fn(&mut World),
}

impl MessageType {
    pub(crate) fn new<M: Message + Payload>(name: &'static str, world: &mut World) -> Self {
        Self {
            name,
            type_id: TypeId::of::<M>(),
            state_type: TypeId::of::<Undelivered<M>>(),
            buffer: world.init_resource::<Messages<M>>(),
            lend: lend::<M>,
            collect: collect::<M>,
            buffered: |world| world.resource::<Messages<M>>().len(),
            clear: |world| world.resource_mut::<Messages<M>>().clear(),
        }
    }
}

fn lend<M: Message + Payload>(world: &mut World) -> Loan {
    if world.resource::<Undelivered<M>>().0.is_empty() {
        return Loan::default();
    }
    let pending = std::mem::take(&mut world.resource_mut::<Undelivered<M>>().0);
    let deliveries = pending.iter().map(|pending| pending.deliveries).collect();
    let mut buffer = world.resource_mut::<Messages<M>>();
    let first = buffer.oldest_message_count() + buffer.len();
    buffer.write_batch(pending.into_iter().map(|pending| pending.message));
    Loan { first, deliveries }
}

fn collect<M: Message + Payload>(world: &mut World, loan: Loan, users: u32) {
    let mut buffer = world.resource_mut::<Messages<M>>();
    if buffer.is_empty() {
        return;
    }
    let numbers = buffer.oldest_message_count()..;
    let pending = buffer.drain().zip(numbers).filter_map(|(message, number)| {
        let lent = number.checked_sub(loan.first).and_then(|place| loan.deliveries.get(place));
        let deliveries = lent.map_or(users, |deliveries| deliveries.saturating_sub(1));
        (deliveries > 0).then_some(Pending { message, deliveries })
    });
    let pending = Vec::from_iter(pending);
    world.resource_mut::<Undelivered<M>>().0.extend(pending);
}
