//! What an area has for the others at the end of a tick.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;

use super::message::{AreaMessage, Recipient, kind};
use super::placement::{descendants, pack, roots};
use super::{AreaUpdate, NameEntry, SendQueue, Shard};
use crate::Error;
use crate::format::{Value, binary};
use crate::math::Position;
use crate::net::players::absent_riders;
use crate::net::{OwnedBy, Session};
use crate::sim::{Destination, Id, Order, get};

/// An entity of the root that has crossed into another area, packed with all that it carries.
#[derive(Clone)]
#[non_exhaustive]
pub struct Departure {
    /// The entity that carries the others.
    pub entity: Id,
    /// The area that it has crossed into.
    pub to: String,
    /// The packed entities, for [`Incoming::migrations`](super::Incoming::migrations).
    pub entities: Vec<u8>,
    /// The names of the players among them, and of those who have left from aboard them.
    pub players: Vec<String>,
}

/// What an area has for the others at the end of a tick. The host stores all of it with that tick, or none.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Outgoing {
    /// The entities that are leaving. They stay in this world until the next tick begins.
    pub departures: Vec<Departure>,
    /// Copies, edits and commands, in order.
    pub messages: Vec<AreaMessage>,
    /// The players whose area has changed, each with the new one. It is `None` while their `join` is on its way
    /// to whichever area has the frame that they start in.
    pub players: BTreeMap<String, Option<String>>,
    /// What the directory of names gains or must replace.
    pub given_names: Vec<NameEntry>,
    /// What the directory of names loses.
    pub freed_names: Vec<NameEntry>,
    /// Every entity that is leaving, in order.
    pub(super) leave: Vec<Id>,
}

/// The owned entities that have no position, by owner.
fn belongings(world: &World) -> BTreeMap<Id, Vec<Id>> {
    let mut all = BTreeMap::<Id, Vec<Id>>::new();
    if let Some(mut query) = world.try_query_filtered::<(&Id, &OwnedBy), Without<Position>>() {
        for (id, owner) in query.iter(world) {
            all.entry(owner.0).or_default().push(*id);
        }
    }
    all
}

fn updates_message(to: Recipient, updates: &[AreaUpdate]) -> Result<AreaMessage, Error> {
    Ok(AreaMessage { to, kind: kind::UPDATES, bytes: binary::to_bytes(&Value::of(&updates)?) })
}

impl Outgoing {
    /// The entities that are leaving, which follow from the state alone.
    pub(super) fn departing(world: &World) -> Result<Self, Error> {
        let shard = world.resource::<Shard>();
        let mut outgoing = Self::default();
        if shard.own_area().is_none() {
            return Ok(outgoing);
        }
        let map = shard.map();
        let mut leavers = BTreeMap::<Id, usize>::new();
        roots(world, |id, position| {
            let owner = map.next_owner(shard.own, position);
            if owner != shard.own {
                leavers.insert(id, owner);
            }
        });
        let belongings = if leavers.is_empty() { BTreeMap::new() } else { belongings(world) };
        for (entity, area) in leavers {
            let to = shard.areas[area].name.to_string();
            let mut party = descendants(world, [entity]);
            party
                .extend(Vec::from_iter(party.iter().filter_map(|id| belongings.get(id)).flatten()));
            let sessions = party.iter().filter_map(|id| get::<Session>(world, *id));
            let mut players = Vec::from_iter(sessions.map(|session| session.player().to_owned()));
            for (player, record) in absent_riders::aboard(world, &party)? {
                players.push(player.clone());
                let record = Value::Bytes(binary::to_bytes(&record));
                let rider = AreaUpdate::AbsentRider { player, record };
                outgoing.messages.push(updates_message(Recipient::Area(to.clone()), &[rider])?);
            }
            outgoing.players.extend(players.iter().map(|name| (name.clone(), Some(to.clone()))));
            outgoing.departures.push(Departure {
                entity,
                to,
                entities: pack(world, &party)?,
                players,
            });
            outgoing.leave.extend(party);
        }
        outgoing.leave.sort_unstable();
        Ok(outgoing)
    }

    /// Adds the messages that the latest tick has queued.
    pub(super) fn add_queued(&mut self, world: &World) -> Result<(), Error> {
        let SendQueue { echoes, updates, for_entities, commands, .. } = world.resource();
        if !echoes.is_empty() {
            let bytes = binary::to_bytes(&Value::of(echoes)?);
            self.messages.push(AreaMessage { to: Recipient::Others, kind: kind::ECHOES, bytes });
        }
        for (area, updates) in updates {
            let to = area.map_or(Recipient::Others, |area| Recipient::area(area, world));
            self.messages.push(updates_message(to, updates)?);
        }
        for (entity, update) in for_entities {
            let updates = std::slice::from_ref(update);
            self.messages.push(updates_message(Recipient::Entity(*entity), updates)?);
        }
        for (destination, order) in commands {
            let to = match *destination {
                Destination::Area(area) => Recipient::area(area, world),
                Destination::Entity(entity) => Recipient::Entity(entity),
            };
            let mut out = binary::Writer::default();
            Order::write(&mut out, order);
            self.messages.push(AreaMessage { to, kind: kind::COMMAND, bytes: out.bytes });
        }
        Ok(())
    }
}
