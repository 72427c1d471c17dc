//! Small questions about entities and tables that every part of sailing asks.

use bevy_ecs::prelude::*;
use farwater_core::format::Value;
use farwater_core::sim::{Id, Ids, WorldById};
use farwater_core::space::Parent;

/// The name of an entity, or else its id, for a message.
pub(crate) fn label(world: &World, id: Id) -> String {
    world.resource::<Ids>().label(id)
}

/// The frame that an entity is in. `None` is the root.
pub(crate) fn parent_of(entity: EntityRef) -> Option<Id> {
    entity.get::<Parent>().map(|parent| parent.0)
}

/// The frame that the entity `id` is in. `None` is the root, or an entity that no longer exists.
pub(crate) fn frame_of(world: &World, id: Id) -> Option<Id> {
    world.find_component::<Parent>(id).map(|parent| parent.0)
}

/// The first of `keys` that `table` has.
pub(crate) fn first_of<'a>(table: Option<&Value>, keys: &[&'a str]) -> Option<&'a str> {
    keys.iter().copied().find(|key| table.is_some_and(|table| table.get(key).is_some()))
}
