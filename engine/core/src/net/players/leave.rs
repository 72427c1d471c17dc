//! Archiving a player who leaves, and restoring them when they join again.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::session::MARK;
use super::{OwnedBy, PlayerSettings, Session, hooks};
use crate::Error;
use crate::format::Value;
use crate::math::{Position, Vector};
use crate::sim::{
    Archive, ArchiveView, Game, Id, Ids, Refusal, Reserved, Sent, archive_carriers,
    archive_entities, check_spawned, get, label,
};
use crate::space::{Family, Parent, Poses, pack_entities, unpack_entities};

/// The command `leave`. The player is archived until the next [`Join`](super::Join), with what they own
/// that has no position or [leaves with them](Game::leaves_with_owner), and all that those entities carry.
///
/// Other players and their property stay in the world.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Leave {
    /// The player's entity.
    pub player: Id,
}

impl Leave {
    /// Takes `player` out of the game.
    pub fn new(player: Id) -> Self {
        Self { player }
    }
}

/// The event `left`: a player is leaving the game.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Left {
    /// The player's entity.
    pub player: Id,
}

/// The archive's record of a player who has left, with the entities that left with them.
#[derive(Serialize, Deserialize)]
struct Absent {
    player: Id,
    entities: Value,
    /// The entities whose parent frame stays in the world, each with its position in the root.
    carried: Vec<(Id, Vector)>,
}

fn key(player: &str) -> String {
    format!("farwater/player/{player}")
}

/// The names of the players who have left and are archived.
pub(crate) fn absent_players(world: &World) -> Vec<String> {
    let names = Reserved::marked(world, MARK);
    names.iter().filter_map(|name| Session::player_of(name)).map(str::to_owned).collect()
}

/// Deletes the archived players and frees their names, in an area server that leaves them to another area.
pub(crate) fn forget_absent(world: &mut World) -> Result<(), Error> {
    absent_players(world)
        .iter()
        .try_for_each(|player| Archive::write_value(world, &key(player), None))?;
    Reserved::marked(world, MARK).iter().for_each(|name| Reserved::release(world, name));
    Ok(())
}

/// What features add to the rules for leaving and coming back.
#[derive(Resource, Clone, Default)]
struct LeaveRules {
    leaves_with_owner: Vec<fn(&EntityRef) -> bool>,
    on_stranded: Vec<fn(&mut EntityWorldMut)>,
    return_checks: Vec<fn(EntityRef, &World) -> Result<(), Error>>,
}

impl Game {
    /// Has an entity with a `T` [leave](Leave) and come back with the player that it is [`OwnedBy`].
    pub fn leaves_with_owner<T: Component>(&mut self) -> &mut Self {
        self.cache_mut::<LeaveRules>().leaves_with_owner.push(|entity| entity.contains::<T>());
        self
    }

    /// Calls `hook` on an entity that comes back with a player, if the frame that it left from has gone
    /// or no longer takes it. It is in the root by then, where it last was.
    pub fn on_stranded(&mut self, hook: fn(&mut EntityWorldMut)) -> &mut Self {
        self.cache_mut::<LeaveRules>().on_stranded.push(hook);
        self
    }

    /// Checks each entity that comes back with a player. An error refuses the `join`, and all the entities
    /// stay archived.
    pub fn validate_return(
        &mut self,
        check: fn(EntityRef, &World) -> Result<(), Error>,
    ) -> &mut Self {
        self.cache_mut::<LeaveRules>().return_checks.push(check);
        self
    }
}

pub(super) fn feature(game: &mut Game) {
    game.cache::<LeaveRules>().command("leave", leave).event::<Left>("left");
}

/// The player and all that goes with them, each after whatever carries it.
fn party(world: &mut World, player: Id) -> Vec<Id> {
    let mut owned = world.query::<(EntityRef, &Id, &OwnedBy)>();
    let rules = &world.resource::<LeaveRules>().leaves_with_owner;
    let leaves = |entity: &EntityRef| {
        !entity.contains::<Position>() || rules.iter().any(|rule| rule(entity))
    };
    let owned = owned.iter(world).filter(|(entity, _, owner)| owner.0 == player && leaves(entity));
    let owned = owned.map(|(_, id, _)| *id);
    let is_guest = |id: &Id| {
        let is_player = get::<Session>(world, *id).is_some() && *id != player;
        is_player || get::<OwnedBy>(world, *id).is_some_and(|owner| owner.0 != player)
    };
    let leavers = owned.filter(|id| !is_guest(id)).chain([player]);
    let mut party =
        Vec::from_iter(world.resource::<Family>().descendants(leavers, |id| !is_guest(id)));
    party.sort_by_key(|id| Family::ancestors(world, *id).count());
    party
}

fn leave(In(sent): In<Sent<Leave>>, world: &mut World) -> Result<(), Refusal> {
    let player = sent.player;
    let session = get::<Session>(world, player);
    let session = session.ok_or_else(|| format!("{} has not joined", label(world, player)))?;
    let key = key(&session.player);
    hooks::announce(world, &Left { player });
    // A hook may despawn the player, so that nothing is kept.
    if world.resource::<Ids>().entity(player).is_none() {
        return Ok(());
    }
    let party = party(world, player);
    let zero = world.resource::<PlayerSettings>().zero;
    let ids = BTreeSet::from_iter(party.iter().copied());
    let is_carried = |id: &&Id| get::<Parent>(world, **id).is_some_and(|by| !ids.contains(&by.0));
    let place = |id: Id| (world.pose_in(id, None)?.position - zero).to_vector();
    let carried = ids.iter().filter(is_carried).map(|id| (*id, place(*id).unwrap_or_default()));
    let absent =
        Absent { player, entities: pack_entities(world, &ids, zero)?, carried: carried.collect() };
    Archive::write_value(world, &key, Some(&Value::of(&absent)?))?;
    archive_carriers(world, &Vec::from_iter(party.into_iter().rev()));
    Ok(())
}

/// Restores an archived player and returns their id, or `None` if the player has never left.
pub(super) fn bring_back(world: &mut World, player: &str) -> Result<Option<Id>, Error> {
    let Some(stored) = ArchiveView::of(world).value(&key(player))? else { return Ok(None) };
    let absent = stored.decode::<Absent>()?;
    let zero = world.resource::<PlayerSettings>().zero;
    let returning = unpack_entities(world, &absent.entities, zero)?;
    let ids = returning.ids().to_vec();
    returning.spawn(world);
    let rules = world.resource::<LeaveRules>().clone();
    for (id, place) in absent.carried {
        if check_spawned(world, &[id]).is_err() {
            let entity = world.resource::<Ids>().living(id).map_err(Error::input)?;
            let mut entity = world.entity_mut(entity);
            entity.remove::<Parent>().insert(zero.saturating_add(place));
            rules.on_stranded.iter().for_each(|hook| hook(&mut entity));
        }
    }
    let mut entities = ids.iter().filter_map(|id| world.resource::<Ids>().entity(*id));
    let fits = entities.try_for_each(|entity| {
        rules.return_checks.iter().try_for_each(|check| check(world.entity(entity), world))
    });
    fits.and_then(|()| Archive::write_value(world, &key(player), None))
        .inspect_err(|_| archive_entities(world, &ids))?;
    Ok(Some(absent.player))
}
