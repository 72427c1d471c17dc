//! Finding the entities that belong to an area.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;

use super::Shard;
use crate::math::Position;
use crate::net::PlayerSettings;
use crate::sim::Id;
use crate::space::{Family, Parent};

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
    shard.map().owner_of(world.resource::<PlayerSettings>().start())
}
