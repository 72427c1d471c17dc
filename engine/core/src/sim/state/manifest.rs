//! The list of a world's entities and of their components.

use std::any::TypeId;

use bevy_ecs::world::WorldId;

use crate::sim::Id;

/// Lists a world's entities and which components each has. Checkpoints share one until the next
/// structural change.
pub(crate) struct EntityManifest {
    /// The world whose storage order this is, and its count of structural changes at the time.
    pub(crate) layout: Option<(WorldId, u64)>,
    /// Every entity, in id order.
    pub(crate) ids: Vec<Id>,
    /// For each component and resource, the entities that have it, in storage order.
    pub(crate) holders: Vec<(TypeId, Vec<Id>)>,
}
