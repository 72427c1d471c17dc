//! Putting a player away, and bringing them back.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{MARK, OwnedBy, Players, Session, hooks};
use crate::Error;
use crate::format::Value;
use crate::math::{Position, Vector};
use crate::sailing::{Actor, Level, Vessel, check_room, patch_locs, swim_ashore};
use crate::sim::{
    Blobs, Game, Id, Ids, Refusal, Reserved, Sent, check_spawned, get, label, put_away,
    reserve_names,
};
use crate::space::{Family, Parent, Poses};
use crate::stream::{pack, unpack};

/// The command `leave`. The player is put away until the next [`Join`](super::Join), with the
/// vessels that they own, what those carry, and all that they own that has no position.
///
/// Other players and their property are put ashore.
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

/// The event `left`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Left {
    /// The player's entity.
    pub player: Id,
}

/// What the archive holds of a player.
#[derive(Serialize, Deserialize)]
struct Absent {
    player: Id,
    entities: Value,
    /// Those in a frame that stays behind, each with its place in the root.
    carried: Vec<(Id, Vector)>,
}

fn key(player: &str) -> String {
    format!("farwater/player/{player}")
}

/// The names of those who are put away.
pub(in crate::sync) fn absent_players(world: &World) -> Vec<String> {
    let names = Reserved::marked(world, MARK);
    names.iter().filter_map(|name| Session::player_of(name)).map(str::to_owned).collect()
}

/// For an area that leaves them to another.
pub(in crate::sync) fn forget_absent(world: &mut World) -> Result<(), Error> {
    absent_players(world).iter().try_for_each(|player| Blobs::set_in(world, &key(player), None))?;
    Reserved::marked(world, MARK).iter().for_each(|name| Reserved::release(world, name));
    Ok(())
}

pub(super) fn feature(game: &mut Game) {
    game.command("leave", leave).event::<Left>("left");
}

/// The player and all that goes with them, each after whatever carries it.
fn party(world: &mut World, player: Id) -> Vec<Id> {
    let mut owned =
        world.query_filtered::<(&Id, &OwnedBy), Or<(With<Vessel>, Without<Position>)>>();
    let owned = owned.iter(world).filter(|(_, owner)| owner.0 == player).map(|(id, _)| *id);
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
    let (party, zero) = (party(world, player), world.resource::<Players>().zero);
    let ids = BTreeSet::from_iter(party.iter().copied());
    let is_carried = |id: &&Id| get::<Parent>(world, **id).is_some_and(|by| !ids.contains(&by.0));
    let place = |id: Id| (world.pose_in(id, None)?.position - zero).to_vector();
    let carried = ids.iter().filter(is_carried).map(|id| (*id, place(*id).unwrap_or_default()));
    let absent = Absent { player, entities: pack(world, &ids, zero)?, carried: carried.collect() };
    Blobs::set_in(world, &key, Some(&Value::of(&absent)?))?;
    reserve_names(world, &party);
    for id in party.into_iter().rev() {
        world.resource::<Ids>().entity(id).into_iter().for_each(|entity| _ = world.despawn(entity));
    }
    Ok(())
}

/// `None` if the player has never left.
pub(super) fn bring_back(world: &mut World, player: &str) -> Result<Option<Id>, Error> {
    let Some(stored) = Blobs::get_in(world, &key(player))? else { return Ok(None) };
    let (absent, zero) = (stored.decode::<Absent>()?, world.resource::<Players>().zero);
    let returning = unpack(world, &absent.entities, zero)?;
    let ids = returning.ids().to_vec();
    returning.bring_back(world);
    patch_locs(world, &ids);
    for (id, place) in absent.carried {
        if check_spawned(world, &[id]).is_err() {
            let entity = world.resource::<Ids>().living(id).map_err(Error::input)?;
            let mut entity = world.entity_mut(entity);
            entity.remove::<Parent>().insert(zero.saturating_add(place));
            if entity.contains::<Actor>() {
                swim_ashore(&mut entity, Level::GROUND);
            }
        }
    }
    let mut entities = ids.iter().filter_map(|id| world.resource::<Ids>().entity(*id));
    let fits = entities.try_for_each(|entity| check_room(world.entity(entity), world));
    fits.and_then(|()| Blobs::set_in(world, &key(player), None))
        .inspect_err(|_| put_away(world, &ids))?;
    Ok(Some(absent.player))
}
