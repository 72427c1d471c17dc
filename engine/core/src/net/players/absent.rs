//! Archiving a player who leaves, with their property, and restoring both when they join again.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::session::MARK;
use super::{OwnedBy, PlayerSettings, Session};
use crate::Error;
use crate::format::Value;
use crate::math::{Position, Vector};
use crate::sim::{
    Archive, ArchiveView, DecodedEntities, Game, Id, Ids, Reserved, archive_carriers,
    archive_entities, check_spawned, get,
};
use crate::space::{Family, Parent, Poses, pack_entities, unpack_entities};

/// The archive's record of the entities that left with a player.
#[derive(Serialize, Deserialize)]
pub(super) struct Absent {
    player: Id,
    entities: Value,
    /// The entities whose parent frame stays in the world, each with its position in the root.
    carried: Vec<(Id, Vector)>,
}

pub(super) fn player_key(player: &str) -> String {
    format!("farwater/player/{player}")
}

/// The key of what an area of a cluster has put away for a player who left in another.
fn property_key(player: Id) -> String {
    format!("farwater/property/{player}")
}

/// The names of the players who have left and are archived.
pub(crate) fn players(world: &World) -> Vec<String> {
    let names = Reserved::marked(world, MARK);
    names.iter().filter_map(|name| Session::player_of(name)).map(str::to_owned).collect()
}

/// Deletes the archived players and frees their names, in an area server that leaves them to another area.
pub(crate) fn forget_all(world: &mut World) -> Result<(), Error> {
    for player in players(world) {
        Archive::write_value(world, &player_key(&player), None)?;
    }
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
    /// Has an entity with a `T` [leave](super::Leave) and come back with the player that it is [`OwnedBy`].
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
    game.cache::<LeaveRules>();
}

/// The player, if they are here, and all that goes with them, each after whatever carries it.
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
    let own = world.resource::<Ids>().entity(player).map(|_| player);
    let leavers = owned.filter(|id| !is_guest(id)).chain(own);
    let mut party =
        Vec::from_iter(world.resource::<Family>().descendants(leavers, |id| !is_guest(id)));
    party.sort_by_key(|id| Family::ancestors(world, *id).count());
    party
}

fn put_away(world: &mut World, player: Id, party: Vec<Id>, key: &str) -> Result<(), Error> {
    let zero = world.resource::<PlayerSettings>().zero;
    let ids = BTreeSet::from_iter(party.iter().copied());
    let is_carried = |id: &&Id| get::<Parent>(world, **id).is_some_and(|by| !ids.contains(&by.0));
    let place = |id: Id| (world.pose_in(id, None)?.position - zero).to_vector();
    let carried = ids.iter().filter(is_carried).map(|id| (*id, place(*id).unwrap_or_default()));
    let absent =
        Absent { player, entities: pack_entities(world, &ids, zero)?, carried: carried.collect() };
    Archive::write_value(world, key, Some(&Value::of(&absent)?))?;
    archive_carriers(world, &Vec::from_iter(party.into_iter().rev()));
    Ok(())
}

/// Archives a player. Returns the frame that stays in the world, if one carried them.
pub(super) fn put_player_away(
    world: &mut World,
    player: Id,
    name: &str,
) -> Result<Option<Id>, Error> {
    let party = party(world, player);
    let carrier = Family::ancestors(world, player).find(|frame| !party.contains(frame));
    put_away(world, player, party, &player_key(name)).map(|()| carrier)
}

/// Archives what this area has of a player who has left in any area.
pub(crate) fn put_property_away(world: &mut World, player: Id) -> Result<(), Error> {
    bring_property_back(world, player)?;
    if world.resource::<Ids>().entity(player).is_some() {
        return Ok(());
    }
    let party = party(world, player);
    if party.is_empty() { Ok(()) } else { put_away(world, player, party, &property_key(player)) }
}

impl Absent {
    pub(super) fn read(world: &World, key: &str) -> Result<Option<Self>, Error> {
        ArchiveView::of(world).value(key)?.map(|stored| stored.decode()).transpose()
    }

    pub(super) fn unpack(&self, world: &World) -> Result<DecodedEntities, Error> {
        unpack_entities(world, &self.entities, world.resource::<PlayerSettings>().zero)
    }

    /// The frame that stays in the world and that carried the player, if one did. `entities` are its own.
    pub(super) fn carrier(&self, entities: &DecodedEntities) -> Option<Id> {
        let (children, parents) = entities.column::<Parent>()?;
        let parent = |id: &Id| Some(parents[children.binary_search(id).ok()?].0);
        let mut frames =
            std::iter::successors(Some(self.player), parent).take(Family::MAX_DEPTH + 1);
        frames.find(|frame| entities.ids().binary_search(frame).is_err())
    }

    /// Puts its `entities` in the world, and returns their ids.
    fn spawn(&self, entities: DecodedEntities, world: &mut World) -> Result<Vec<Id>, Error> {
        let ids = entities.ids().to_vec();
        entities.spawn(world);
        let zero = world.resource::<PlayerSettings>().zero;
        let hooks = world.resource::<LeaveRules>().on_stranded.clone();
        for &(id, place) in &self.carried {
            if check_spawned(world, &[id]).is_err() {
                let entity = world.resource::<Ids>().living(id).map_err(Error::input)?;
                let mut entity = world.entity_mut(entity);
                entity.remove::<Parent>().insert(zero.saturating_add(place));
                hooks.iter().for_each(|hook| hook(&mut entity));
            }
        }
        Ok(ids)
    }
}

/// A player who has been restored.
pub(super) struct Returned {
    pub(super) player: Id,
    /// The frame that they had left from.
    pub(super) carrier: Option<Id>,
}

/// Restores an archived player. `None` if the player has never left.
pub(super) fn bring_player_back(world: &mut World, name: &str) -> Result<Option<Returned>, Error> {
    let key = player_key(name);
    let Some(absent) = Absent::read(world, &key)? else { return Ok(None) };
    let entities = absent.unpack(world)?;
    let carrier = absent.carrier(&entities);
    let ids = absent.spawn(entities, world)?;
    let checks = world.resource::<LeaveRules>().return_checks.clone();
    let mut entities = ids.iter().filter_map(|id| world.resource::<Ids>().entity(*id));
    let fits = entities.try_for_each(|entity| {
        checks.iter().try_for_each(|check| check(world.entity(entity), world))
    });
    fits.and_then(|()| Archive::write_value(world, &key, None))
        .inspect_err(|_| archive_entities(world, &ids))?;
    Ok(Some(Returned { player: absent.player, carrier }))
}

/// Restores what [`put_property_away`] has archived. The player is in by now, so no limit can turn it away.
pub(crate) fn bring_property_back(world: &mut World, player: Id) -> Result<(), Error> {
    let key = property_key(player);
    let Some(absent) = Absent::read(world, &key)? else { return Ok(()) };
    absent.spawn(absent.unpack(world)?, world)?;
    Archive::write_value(world, &key, None)
}
