//! Finding the entities that belong to an area.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;

use super::Shard;
use crate::Error;
use crate::math::Position;
use crate::net::{OwnedBy, PlayerSettings};
use crate::sim::{Id, get};
use crate::space::{Family, Parent, bytes_of, pack_entities};

/// Visits each entity that has a position in the root.
pub(super) fn roots(world: &World, mut visit: impl FnMut(Id, Position)) {
    if let Some(mut query) = world.try_query_filtered::<(&Id, &Position), Without<Parent>>() {
        query.iter(world).for_each(|(id, position)| visit(*id, *position));
    }
}

/// The entities, and all that they carry.
pub(super) fn descendants(world: &World, entities: impl IntoIterator<Item = Id>) -> BTreeSet<Id> {
    world.resource::<Family>().descendants(entities, |_| true)
}

/// The number of the area in which new players start.
pub(super) fn home_of(shard: &Shard, world: &World) -> usize {
    shard.owner_of(world.resource::<PlayerSettings>().start())
}

/// The entities of each of the shard's areas, in a world that is yet to be shared out.
pub(super) fn members_by_area(shard: &Shard, world: &World) -> Vec<BTreeSet<Id>> {
    let map = shard.map();
    let mut roots_by_area = vec![Vec::new(); shard.areas.len()];
    roots(world, |id, position| roots_by_area[map.owner_of(position)].push(id));
    let mut members = Vec::from_iter(roots_by_area.into_iter().map(|ids| descendants(world, ids)));
    // An entity without a position goes with its owner, or else stays in the area where new players start.
    let home = home_of(shard, world);
    let placeless = world.try_query_filtered::<(&Id, Option<&OwnedBy>), Without<Position>>();
    let area_of = |owner: &OwnedBy| {
        let root = Family::ancestors(world, owner.0).last()?;
        Some(map.owner_of(*get::<Position>(world, root)?))
    };
    if let Some(mut placeless) = placeless {
        for (id, owner) in placeless.iter(world) {
            members[owner.and_then(area_of).unwrap_or(home)].insert(*id);
        }
    }
    members
}

/// Entities as they cross a border.
pub(super) fn pack(world: &World, ids: &BTreeSet<Id>) -> Result<Vec<u8>, Error> {
    Ok(bytes_of(&pack_entities(world, ids, world.resource::<Shard>().zero)?)?.into_owned())
}
