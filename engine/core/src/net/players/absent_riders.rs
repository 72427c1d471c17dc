//! The players who have left from a frame that stays in the world. In a cluster their records cross a border with
//! that frame, so that they come back aboard.

use std::collections::BTreeSet;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::absent::{Absent, player_key};
use crate::Error;
use crate::format::Value;
use crate::sim::{
    Archive, ArchiveView, DecodedEntities, Game, Id, Name, Reserved, SummedMap, out_of_play,
};
use crate::stream::Shard;

/// The resource `farwater_absent_riders`: the names of such players, by their frame. Only an area of a cluster
/// keeps it.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
struct AbsentRiders(SummedMap<Id, BTreeSet<String>>);

pub(super) fn feature(game: &mut Game) {
    game.internal_resource::<AbsentRiders>("farwater_absent_riders");
}

fn change(world: &mut World, carrier: Option<Id>, edit: impl FnOnce(&mut BTreeSet<String>)) {
    let Some(carrier) = carrier.filter(|_| world.resource::<Shard>().is_routing) else { return };
    let all = &mut world.resource_mut::<AbsentRiders>().into_inner().0;
    let mut riders = all.remove(&carrier).unwrap_or_default();
    edit(&mut riders);
    if !riders.is_empty() {
        all.insert(carrier, riders);
    }
}

/// Notes that `player` has left, from `carrier` if they had one.
pub(super) fn note(world: &mut World, carrier: Option<Id>, player: &str) {
    change(world, carrier, |riders| _ = riders.insert(player.to_owned()));
}

/// Undoes [`note`].
pub(super) fn forget(world: &mut World, carrier: Option<Id>, player: &str) {
    change(world, carrier, |riders| _ = riders.remove(player));
}

/// The players who have left from any of `frames`, each with their record.
pub(crate) fn aboard(world: &World, frames: &BTreeSet<Id>) -> Result<Vec<(String, Value)>, Error> {
    let all = &world.resource::<AbsentRiders>().0;
    let mut found = Vec::new();
    for player in frames.iter().filter_map(|frame| all.get(frame)).flatten() {
        let record = ArchiveView::of(world).value(&player_key(player))?;
        found.extend(record.map(|record| (player.clone(), record)));
    }
    Ok(found)
}

fn names_of(entities: &DecodedEntities) -> impl Iterator<Item = (Arc<str>, Id)> {
    let (ids, names) = entities.column::<Name>().unwrap_or_default();
    names.iter().map(|name| name.as_str().into()).zip(ids.iter().copied())
}

/// Drops the players who are [aboard] frames that are leaving this area.
pub(crate) fn send_off(world: &mut World, frames: &BTreeSet<Id>) -> Result<(), Error> {
    for (player, record) in aboard(world, frames)? {
        let absent = record.decode::<Absent>()?;
        let entities = absent.unpack(world)?;
        Archive::write_value(world, &player_key(&player), None)?;
        forget(world, absent.carrier(&entities), &player);
        out_of_play(world, |world| {
            names_of(&entities).for_each(|(name, _)| Reserved::release(world, &name));
        });
    }
    Ok(())
}

/// Takes in a player whom another area has [sent off](send_off).
pub(crate) fn take_in(world: &mut World, player: &str, record: &Value) -> Result<(), Error> {
    let absent = record.decode::<Absent>()?;
    let entities = absent.unpack(world)?;
    Archive::write_value(world, &player_key(player), Some(record))?;
    note(world, absent.carrier(&entities), player);
    names_of(&entities).for_each(|(name, id)| Reserved::reserve(world, name, id));
    Ok(())
}
