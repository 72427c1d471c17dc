//! Joining one area's simulation to the others, tick by tick.

use bevy_ecs::prelude::*;

use super::commands::{KeepArea, Migrate};
use super::copying::CopySender;
use super::inbox::Inbox;
use super::routes::{first_entity, first_position, place_of};
use super::waiting::WaitingMessages;
use super::{AreaUpdate, Incoming, NameEntry, Outgoing, SendQueue, Shard, StoredMessage, names};
use crate::Error;
use crate::format::Value;
use crate::math::Position;
use crate::net::{Joined, OwnedBy, Session};
use crate::sim::{Id, Ids, Order, Reserved, Simulation};
use crate::space::unpack_entities;

/// Connects one area's simulation to the others. Before each tick it turns what is [`Incoming`] into
/// commands, and after the tick it collects what is [`Outgoing`].
pub struct ShardLink {
    area: String,
    /// The area's part of the world. The simulation has it only after its first tick.
    shard: Shard,
    outgoing: Outgoing,
    copies: CopySender,
    waiting: WaitingMessages,
    /// The players whose forwarded `join` ends in this area on the running tick, whether or not it succeeds.
    joiners: Vec<String>,
    /// Whether the running tick is the first that keeps the directory of names.
    is_first_routed: bool,
}

fn joining_player(order: &Order) -> Option<String> {
    order.value.get("player").filter(|_| order.name == "join")?.decode().ok()
}

/// Whether an entity is in this area, and does not leave it before the next tick.
fn stays(id: Id, outgoing: &Outgoing, world: &World) -> bool {
    world.resource::<Ids>().entity(id).is_some() && outgoing.leave.binary_search(&id).is_err()
}

/// Every entity of `incoming` that has a `T`, with that component.
fn arriving<T: Component + Clone>(
    incoming: &Incoming,
    world: &World,
) -> Result<Vec<(Id, T)>, Error> {
    let mut found = Vec::new();
    for packed in &incoming.migrations {
        let zero = world.resource::<Shard>().zero;
        let arrival = unpack_entities(world, &Value::Bytes(packed.clone()), zero)?;
        let (ids, values) = arrival.column::<T>().unwrap_or_default();
        found.extend(ids.iter().copied().zip(values.iter().cloned()));
    }
    Ok(found)
}

impl ShardLink {
    /// `simulation` has the share of `area`, or has yet to cut itself down to that on its next tick.
    pub fn new(simulation: &Simulation, area: &str, is_the_only_one: bool) -> Result<Self, Error> {
        let world = simulation.world();
        let shard = match world.resource::<Shard>() {
            whole if whole.areas.is_empty() && !is_the_only_one => {
                Shard::of(world.resource(), area)?
            }
            known => known.clone(),
        };
        Ok(Self {
            area: area.to_owned(),
            shard,
            outgoing: Outgoing::departing(world)?,
            copies: CopySender::new(world),
            waiting: WaitingMessages::default(),
            joiners: Vec::new(),
            is_first_routed: false,
        })
    }

    /// What the latest tick has for the other areas.
    pub fn outgoing(&self) -> &Outgoing {
        &self.outgoing
    }

    /// The sessions of the players who are in `incoming`.
    pub fn arriving_players(
        simulation: &Simulation,
        incoming: &Incoming,
    ) -> Result<Vec<(Id, Session)>, Error> {
        arriving(incoming, simulation.world())
    }

    /// Queues the next tick's first commands. Returns the messages that it has taken, which the host deletes when
    /// it stores that tick, as it does the migrations.
    ///
    /// `upcoming` has the name and the value of each command that the host may queue next. `look_up` gives the
    /// directory's rows for some names and some entities, as they were at the end of this area's latest tick. Most ticks
    /// do not call it.
    pub fn begin_tick<'a, E: From<Error>>(
        &mut self,
        simulation: &mut Simulation,
        incoming: Incoming,
        upcoming: impl IntoIterator<Item = (&'a str, &'a Value)>,
        look_up: impl FnOnce(&[String], &[Id]) -> Result<Vec<NameEntry>, E>,
    ) -> Result<Vec<StoredMessage>, E> {
        if self.shard.own_area().is_none() {
            return Ok(Vec::new());
        }
        let world = simulation.world();
        let mut inbox = Inbox::default();
        let stays = |id: Id| stays(id, &self.outgoing, world);
        let taken = self.waiting.sort(&self.area, &incoming, stays, &mut inbox)?;
        inbox.settle_copies(world);
        let ended = inbox.commands.iter().chain(&inbox.undelivered);
        self.joiners = ended.filter_map(joining_player).collect();
        self.is_first_routed = !world.resource::<Shard>().is_routing;

        let mut mentions = names::Mentions::default();
        inbox.commands.iter().for_each(|order| mentions.add(&order.name, &order.value, world));
        upcoming.into_iter().for_each(|(name, value)| mentions.add(name, value, world));
        let is_here = |name: &str| match world.resource::<Ids>().named(name) {
            Some(id) => stays(id),
            None => Reserved::holder(world, name).is_some(),
        };
        // Property that comes late may have missed the word that its owner has left.
        if incoming.settled_tick < simulation.tick() {
            mentions
                .owners
                .extend(arriving::<OwnedBy>(&incoming, world)?.iter().map(|(_, owner)| owner.0));
        }
        let found = mentions.resolve(is_here, look_up)?;
        inbox
            .migrate
            .updates
            .extend(found.absent_owners.into_iter().map(|player| AreaUpdate::Left { player }));
        let migrate = Migrate {
            leave: self.outgoing.leave.clone(),
            arrive: incoming.migrations.into_iter().map(Value::Bytes).collect(),
            names: found.ids,
            put_away_names: found.put_away,
            blocked_senders: self.waiting.blocked_senders(),
            starts_routing: self.is_first_routed,
            ..inbox.migrate
        };
        if world.resource::<Shard>().areas.is_empty() {
            simulation.send(&KeepArea { area: self.area.clone() })?;
        }
        if migrate != Migrate::default() {
            simulation.send(&migrate)?;
        }
        inbox.commands.into_iter().try_for_each(|order| simulation.send_order(order))?;
        Ok(taken)
    }

    /// Whether a scenario's command runs here. One from the host that is for a place runs in the area of that
    /// place. Any other runs in all, and is refused where its sender or its entity is not.
    pub fn takes(&self, order: &Order, simulation: &Simulation) -> bool {
        let place = || match order.name.as_str() {
            _ if order.sender != Value::Null => None,
            "spawn" if order.value.get("parent").is_none() => {
                order.value.get("position").map_or(Some(Position::ZERO), |at| at.decode().ok())
            }
            "spawn" | "set" | "add_area" => None,
            name => {
                let kind = &simulation.registry.commands[simulation.registry.command(name).ok()?];
                let command = (kind.decode)(&order.value, &|_| Ok(0)).ok()?;
                let typed = (kind.encode)(&*command).ok()?;
                let plain_place = first_position(&typed).filter(|_| first_entity(&typed).is_none());
                place_of(kind, &*command, simulation.world()).or(plain_place)
            }
        };
        place().is_none_or(|place| self.shard.owns(place))
    }

    /// Works out what the tick that has just run has for the others. It fails if the tick has
    /// refused what it had from them, as to go on would lose or double an entity.
    pub fn end_tick(&mut self, simulation: &Simulation) -> Result<(), Error> {
        let is_link_command = |order: &&Order| {
            order.sender == Value::Null && matches!(&*order.name, "keep_area" | "migrate")
        };
        for (index, order) in
            simulation.applied_orders().iter().take_while(is_link_command).enumerate()
        {
            if let Some(reason) = simulation.refusal(index) {
                let tick = simulation.tick();
                let name = &order.name;
                return Err(Error::failure(format_args!(
                    "tick {tick}: `{name}` was refused: {reason}"
                )));
            }
        }
        let world = simulation.world();
        let mut outgoing = Outgoing::departing(world)?;
        outgoing.add_queued(world)?;
        outgoing.messages.extend(self.copies.messages(world)?);
        [outgoing.given_names, outgoing.freed_names] = names::changes(world);
        if self.is_first_routed {
            outgoing.given_names = names::all(world);
        }
        for (_, order) in &world.resource::<SendQueue>().commands {
            outgoing.players.extend(joining_player(order).map(|player| (player, None)));
        }
        let joined = simulation.events::<Joined>().iter().filter_map(|joined| {
            Some(Session::player_of(simulation.ids().name(joined.player)?)?.to_owned())
        });
        for player in joined.chain(self.joiners.drain(..)) {
            outgoing.players.entry(player).or_insert_with(|| Some(self.area.clone()));
        }
        self.outgoing = outgoing;
        Ok(())
    }
}
