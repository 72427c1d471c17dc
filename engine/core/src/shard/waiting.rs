//! Deciding which stored messages a tick takes, and when one that waits for an entity is given up.

use std::collections::{BTreeMap, BTreeSet};

use super::inbox::{Inbox, read_command};
use super::{Incoming, StoredMessage};
use crate::Error;
use crate::sim::{Id, Saved};

/// The most forwarded commands that one tick takes. More wait for the next.
const MAX_COMMANDS: usize = 1 << 18;
/// The most commands of one sender that wait for their entities. Every area reads them all on every tick, and none
/// is given up while any area is down.
const MAX_PER_SENDER: usize = 256;

/// One of this area's messages that no area has taken yet.
#[derive(Clone, Copy)]
struct Waiting {
    /// The settled tick by which every area has been shown it, with all entities in their places.
    deadline: u64,
    sender: Option<Id>,
}

/// This area's messages that wait for an entity, by tick and number.
#[derive(Default)]
pub(super) struct WaitingMessages(BTreeMap<(u64, u32), Waiting>);

impl WaitingMessages {
    /// Puts into `inbox` the messages for `area` and for its entities, and those of its own that no area can take.
    /// Returns all of those. `stays` tells the entities that it has and keeps.
    pub(super) fn sort(
        &mut self,
        area: &str,
        incoming: &Incoming,
        stays: impl Fn(Id) -> bool,
        inbox: &mut Inbox,
    ) -> Result<Vec<StoredMessage>, Error> {
        let mut arriving = BTreeSet::new();
        if incoming.messages.iter().any(|message| message.entity.is_some()) {
            for packed in &incoming.migrations {
                arriving.extend(Saved::read(packed)?.ids);
            }
        }
        let earlier = std::mem::take(&mut self.0);
        let mut taken = Vec::new();
        for message in &incoming.messages {
            let key = (message.tick, message.number);
            match message.entity.filter(|entity| !stays(*entity) && !arriving.contains(entity)) {
                None if message.is_command() && inbox.commands.len() == MAX_COMMANDS => continue,
                None => inbox.add(message)?,
                Some(_) if message.source != area => continue,
                Some(entity) => {
                    let waiting = earlier
                        .get(&key)
                        .map_or_else(|| Waiting::new(message, incoming), |it| Ok(*it))?;
                    if incoming.settled_tick < waiting.deadline {
                        self.0.insert(key, waiting);
                        continue;
                    }
                    inbox.add_undelivered(message, entity)?;
                }
            }
            taken.push(message.clone());
        }
        Ok(taken)
    }

    /// The senders that have as many commands waiting as they may.
    pub(super) fn blocked_senders(&self) -> Vec<Id> {
        let mut counts = BTreeMap::<Id, usize>::new();
        for sender in self.0.values().filter_map(|waiting| waiting.sender) {
            *counts.entry(sender).or_default() += 1;
        }
        counts.into_iter().filter(|(_, count)| *count >= MAX_PER_SENDER).map(|(id, _)| id).collect()
    }
}

impl Waiting {
    fn new(message: &StoredMessage, incoming: &Incoming) -> Result<Self, Error> {
        let sender = read_command(message)?.and_then(|(_, sender)| sender.entity);
        // An area may have read for the tick after the latest before this message was stored.
        Ok(Self { deadline: incoming.latest_tick.saturating_add(2), sender })
    }
}
