//! Turning what has come from other areas into the commands of one tick.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;

use super::commands::Migrate;
use super::copies::{EncodedCopies, WITHIN_REACH};
use super::message::{StoredMessage, kind};
use super::{AreaUpdate, Shard};
use crate::Error;
use crate::format::Value;
use crate::format::binary::Reader;
use crate::sim::{Id, Order, RemoteSender};

/// The commands that some messages come to.
#[derive(Default)]
pub(super) struct Inbox {
    pub(super) migrate: Migrate,
    /// The forwarded commands, which follow `migrate`.
    pub(super) commands: Vec<Order>,
    /// The forwarded commands of this area that have found no entity.
    pub(super) undelivered: Vec<Order>,
    /// The latest copies under each key of [`EncodedCopies`]. No bytes end a group.
    copies: BTreeMap<String, Vec<u8>>,
}

/// The forwarded command in a message, with its sender. `None` for another kind.
pub(super) fn read_command(
    message: &StoredMessage,
) -> Result<Option<(Order, RemoteSender)>, Error> {
    if !message.is_command() {
        return Ok(None);
    }
    let order = Order::read(&mut Reader::whole(&message.bytes))?;
    let sender = order.sender.decode()?;
    Ok(Some((order, sender)))
}

impl Inbox {
    pub(super) fn add(&mut self, message: &StoredMessage) -> Result<(), Error> {
        let StoredMessage { source, bytes, .. } = message;
        let mut from = Reader::whole(bytes);
        match message.kind {
            kind::OVERLAP => _ = self.copies.insert(source.clone(), bytes.to_vec()),
            kind::WITHIN_REACH => {
                self.copies.insert(format!("{source}{WITHIN_REACH}"), bytes.to_vec());
            }
            kind::ECHOES => self.migrate.echoes.extend(from.value()?.decode::<Vec<_>>()?),
            kind::UPDATES => self.migrate.updates.extend(from.value()?.decode::<Vec<_>>()?),
            kind::COMMAND => self.commands.push(Order::read(&mut from)?),
            _ => {}
        }
        Ok(())
    }

    /// Takes back a message of this area's for an `entity` that no area has.
    pub(super) fn add_undelivered(
        &mut self,
        message: &StoredMessage,
        entity: Id,
    ) -> Result<(), Error> {
        if let Some((order, sender)) = read_command(message)? {
            let player = sender.entity.filter(|_| sender.is_from_outside);
            let command = order.name.clone();
            self.migrate.updates.push(AreaUpdate::Undelivered { command, entity, player });
            self.undelivered.push(order);
        }
        Ok(())
    }

    /// Puts into `migrate` the copies that differ from those of `world`.
    pub(super) fn settle_copies(&mut self, world: &World) {
        let known = &world.resource::<EncodedCopies>().0;
        // Version 1 sent every group on every tick, and ended one by sending nothing.
        if !world.resource::<Shard>().is_routing {
            known.keys().for_each(|key| _ = self.copies.entry(key.clone()).or_default());
        }
        for (key, bytes) in std::mem::take(&mut self.copies) {
            let is_ended = bytes.is_empty();
            let packed = Value::Bytes(bytes);
            match known.get(&key) {
                Some(_) if is_ended => self.migrate.clear.push(key),
                old if is_ended || old == Some(&packed) => {}
                _ => _ = self.migrate.copies.insert(key, packed),
            }
        }
    }
}
