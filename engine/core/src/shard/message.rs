//! The messages that a host carries between areas.

use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::Shard;
use crate::sim::Id;

/// The numbers of the kinds of message. `docs/formats.md` has their contents.
pub(super) mod kind {
    pub(crate) const OVERLAP: u8 = 0;
    pub(crate) const WITHIN_REACH: u8 = 1;
    pub(crate) const ECHOES: u8 = 2;
    pub(crate) const UPDATES: u8 = 3;
    pub(crate) const COMMAND: u8 = 4;
}

/// Who gets a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Recipient {
    /// The area with this name, which may be the sender.
    Area(String),
    /// Every area but the sender.
    Others,
    /// Whichever area has this entity. Every area is shown the message until one takes it.
    Entity(Id),
}

impl Recipient {
    pub(super) fn area(number: usize, world: &World) -> Self {
        Self::Area(world.resource::<Shard>().areas[number].name.to_string())
    }
}

/// A message from one area, which the host stores with the tick that made it.
#[derive(Clone, Debug)]
pub struct AreaMessage {
    /// Who gets it.
    pub to: Recipient,
    /// What it holds. The engine ignores the kinds from [`HOST_KIND`](Self::HOST_KIND) on.
    pub kind: u8,
    /// Its content.
    pub bytes: Vec<u8>,
}

impl AreaMessage {
    /// The first kind that is free for a host's own messages.
    pub const HOST_KIND: u8 = 128;
}

/// A message that waits for its recipient.
#[derive(Clone, Debug)]
pub struct StoredMessage {
    /// The tick that made it.
    pub tick: u64,
    /// The area that sent it.
    pub source: String,
    /// Its place among that area's messages of that tick.
    pub number: u32,
    /// Its entity, if it is [for one](Recipient::Entity).
    pub entity: Option<Id>,
    /// As in [`AreaMessage`].
    pub kind: u8,
    /// As in [`AreaMessage`].
    pub bytes: Arc<[u8]>,
}

impl StoredMessage {
    pub(super) fn is_command(&self) -> bool {
        self.kind == kind::COMMAND
    }
}

/// What waits for one area, from its own latest tick and earlier ones. All of it must be read at one moment.
///
/// While areas keep in step, it is what they have sent on that tick.
#[derive(Default)]
pub struct Incoming {
    /// The entities of each [`Departure`](super::Departure) that is bound for it, in a fixed order.
    pub migrations: Vec<Vec<u8>>,
    /// The messages for it and those for any entity, by tick, source and number.
    pub messages: Vec<StoredMessage>,
    /// The latest tick of the area that is furthest ahead.
    pub latest_tick: u64,
    /// The least of the areas' latest ticks, and of the ticks of all departures that have yet to arrive.
    pub settled_tick: u64,
}
