//! What the running tick has for other areas. It is output, as events are, and no part of the state.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::Shard;
use crate::format::Value;
use crate::sim::{Destination, Game, Id, Order, Refusal, RemoteSender};

/// The most commands that an area forwards on one tick.
const MAX_COMMANDS: usize = 65_536;

/// What one area tells another, for the command `migrate` to apply there.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AreaUpdate {
    /// An edit of cells that the receiver owns, which `writer` has made to its own copy of them.
    Edit { name: String, value: Value, writer: usize },
    /// An edit that the `owner` of its cells has made, in the order that counts.
    OwnersEdit { name: String, value: Value, writer: usize, owner: usize },
    /// A player has left, so their property is put away.
    Left { player: Id },
    /// A player has come back, and so does their property.
    Returned { player: Id },
    /// The bytes of the archive's record of a player who has left, and whose carrier is arriving.
    AbsentRider { player: String, record: Value },
    /// A forwarded command has been refused where it arrived.
    Refused { player: Id, command: String, reason: String },
    /// No area has the entity that this area forwarded a command to.
    Undelivered { command: String, entity: Id, player: Option<Id> },
}

/// A resource with what the latest tick sends to other areas.
#[derive(Resource, Default)]
pub(crate) struct SendQueue {
    /// Edits that every other area repeats, each as the name of its type and its value.
    pub(super) echoes: Vec<(&'static str, Value)>,
    /// By the number of the area that gets them. Those under `None` are for all others.
    pub(super) updates: BTreeMap<Option<usize>, Vec<AreaUpdate>>,
    /// Each is for whichever area has the entity.
    pub(super) for_entities: Vec<(Id, AreaUpdate)>,
    pub(super) commands: Vec<(Destination, Order)>,
    /// Those who have too many commands waiting for an entity to send another.
    pub(super) blocked_senders: BTreeSet<Id>,
}

impl SendQueue {
    /// Sends `update` to one area, or with `None` to all others.
    pub(super) fn send(world: &mut World, area: Option<usize>, update: AreaUpdate) {
        world.resource_mut::<Self>().updates.entry(area).or_default().push(update);
    }

    /// Sends `update` to every area, this one too. On a single server it does nothing.
    pub(crate) fn broadcast(world: &mut World, update: AreaUpdate) {
        let shard = world.resource::<Shard>();
        if shard.is_routing {
            Self::send(world, Some(shard.own), update.clone());
            Self::send(world, None, update);
        }
    }

    pub(crate) fn forward(
        world: &mut World,
        destination: Destination,
        order: Order,
        sender: &RemoteSender,
    ) -> Result<(), Refusal> {
        let Self { commands, blocked_senders, .. } = world.resource_mut::<Self>().into_inner();
        if sender.entity.is_some_and(|sender| blocked_senders.contains(&sender)) {
            return Err("too many of this sender's commands wait for another area".into());
        }
        if commands.len() == MAX_COMMANDS {
            return Err(
                format!("an area forwards at most {MAX_COMMANDS} commands on a tick").into()
            );
        }
        commands.push((destination, order.sent_by(Value::of(sender)?)));
        Ok(())
    }
}

pub(super) fn feature(game: &mut Game) {
    game.cache::<SendQueue>();
    game.registry.tick_resets.push(|world| *world.resource_mut() = SendQueue::default());
}
