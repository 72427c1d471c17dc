//! How many actors and vessels there are, and can be.

use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use farwater_core::sim::is_restoring;

use super::ActorKind;

/// A resource that counts the actors of all worlds. Actors that are put away (archived) do not count.
#[derive(Resource, Default)]
pub struct Census {
    actors: [usize; 2],
    /// New actors and vessels that have not been checked against the limits yet.
    pub(super) newcomers: EntityHashSet,
}

impl Census {
    /// The most players in all worlds together.
    pub const MAX_PLAYERS: usize = 2047;
    /// The most NPCs in all worlds together.
    pub const MAX_NPCS: usize = 65_535;
    /// The most vessels in one world.
    pub const MAX_VESSELS: usize = 2048;

    /// The number of actors of this kind.
    pub fn count(&self, kind: ActorKind) -> usize {
        self.actors[kind as usize]
    }

    pub(super) fn add(&mut self, kind: ActorKind, change: isize) {
        self.actors[kind as usize] = self.count(kind).saturating_add_signed(change);
    }
}

pub(super) fn note_newcomer(mut world: DeferredWorld, context: HookContext) {
    if !is_restoring(&world)
        && let Some(mut census) = world.get_resource_mut::<Census>()
    {
        census.newcomers.insert(context.entity);
    }
}
