//! Commands that go to another area: their senders' rights, and their refusals.

use std::any::Any;
use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{AreaUpdate, SendQueue, Shard, routes};
use crate::format::Value;
use crate::net::Audience;
use crate::sim::{
    CheckRight, CommandType, Destination, Events, Game, Id, Ids, Refusal, Refused, RemoteSender,
    Reserved, Route, Router, Set, Source, Spawn,
};
use crate::space::{Family, pack_entities, unpack_entities};

/// The event `farwater_refused`: a player's command went on to another area of a cluster, and was refused there or
/// found no entity. The player's client is told, as its command has been acknowledged by then.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LateRefusal {
    /// Who sent the command.
    pub player: Id,
    /// The command's name.
    pub command: String,
    /// Why.
    pub reason: String,
}

/// The [`Router`] of a world that may be one area of several.
struct AreaRouter;

impl Router for AreaRouter {
    fn check_sender(&self, sender: Id, world: &World) -> Result<(), Refusal> {
        if world.resource::<Shard>().is_routing {
            world.resource::<Ids>().living(sender)?;
        }
        Ok(())
    }

    fn route(&self, kind: &CommandType, command: &dyn Any, world: &World) -> Option<Route> {
        routes::route(kind, command, world)
    }

    fn forward(
        &self,
        Route { destination, order }: Route,
        sender: Id,
        source: Source,
        world: &mut World,
    ) -> Result<(), Refusal> {
        // A rule may read both the player and the command's entity, so the player's state goes along.
        let needs_right = source == Source::Player && matches!(destination, Destination::Entity(_));
        let pack = || {
            let with_frames = BTreeSet::from_iter(Family::ancestors(world, sender));
            pack_entities(world, &with_frames, world.resource::<Shard>().zero)
        };
        let sender = RemoteSender {
            entity: Some(sender),
            is_from_outside: source != Source::System,
            state: needs_right.then(pack).transpose()?,
        };
        SendQueue::forward(world, destination, order, &sender)
    }

    fn check_right(
        &self,
        sender: &RemoteSender,
        check: CheckRight,
        world: &mut World,
    ) -> Result<(), Refusal> {
        let (Some(player), Some(state)) = (sender.entity, &sender.state) else { return Ok(()) };
        let is_here = |id: &Id| world.resource::<Ids>().entity(*id).is_some();
        if is_here(&player) {
            return check(player, world);
        }
        let visitors = unpack_entities(world, state, world.resource::<Shard>().zero)?;
        if visitors.ids().iter().any(is_here) {
            return Err("the sender's frame has moved to this area without them".into());
        }
        visitors.while_spawned(world, |world| check(player, world))
    }

    fn report(&self, sender: &RemoteSender, refused: Refused, world: &mut World) {
        if let Some(player) = sender.entity.filter(|_| sender.is_from_outside) {
            tell(world, player, refused.command, refused.reason);
        }
    }
}

/// Emits a [`LateRefusal`] in the area that has `player`.
pub(super) fn tell(world: &mut World, player: Id, command: String, reason: String) {
    if world.resource::<Ids>().entity(player).is_some() {
        world.resource_mut::<Events<LateRefusal>>().emit(LateRefusal { player, command, reason });
    } else {
        let update = AreaUpdate::Refused { player, command, reason };
        world.resource_mut::<SendQueue>().for_entities.push((player, update));
    }
}

/// Refuses a forwarded command whose entity no area has.
pub(super) fn refuse_undelivered(
    world: &mut World,
    command: String,
    entity: Id,
    player: Option<Id>,
) {
    let reason = format!("{entity} is gone");
    world.resource_mut::<Events<Refused>>().emit(Refused::new(&*command, &reason));
    if let Some(player) = player {
        tell(world, player, command, reason);
    }
}

/// The entity under `key` in a table whose names have yet to be looked up.
fn entity_under(key: &str, table: &Value, world: &World) -> Option<Id> {
    match table.get(key)? {
        Value::Text(name) => Reserved::resolve(world, name).ok().map(Id::from_bits),
        id => id.decode().ok(),
    }
}

pub(super) fn feature(game: &mut Game) {
    game.set_router(&AreaRouter);
    game.event::<LateRefusal>("farwater_refused");
    game.announce(|refusal: &LateRefusal| Audience::OwnerOf(refusal.player));
    game.command_entity(|spawn: &Spawn, world| entity_under("parent", &spawn.0, world));
    game.command_entity(|set: &Set, world| entity_under("entity", &set.0, world));
}
