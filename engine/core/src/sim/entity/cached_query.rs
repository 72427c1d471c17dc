//! Queries for code that only has `&World`.

use bevy_ecs::prelude::*;
use bevy_ecs::query::{QueryFilter, ReadOnlyQueryData};
use bevy_ecs::world::WorldId;

/// A query for code that has only `&World`, such as an invariant or a channel. It is built once for
/// each world, where `World::try_query` would build it on every call.
pub struct CachedQuery<D: ReadOnlyQueryData, F: QueryFilter = ()>(
    Option<(WorldId, QueryState<D, F>)>,
);

impl<D: ReadOnlyQueryData, F: QueryFilter> Default for CachedQuery<D, F> {
    fn default() -> Self {
        Self(None)
    }
}

impl<D: ReadOnlyQueryData, F: QueryFilter> CachedQuery<D, F> {
    /// The query, or `None` if the world does not know one of its components.
    pub fn of(&mut self, world: &World) -> Option<&mut QueryState<D, F>> {
        let kept = self.0.take().filter(|(known, _)| *known == world.id());
        self.0 = kept.or_else(|| Some((world.id(), world.try_query_filtered()?)));
        self.0.as_mut().map(|(_, query)| query)
    }

    /// Visits every match, in storage order.
    pub fn each<'w>(&mut self, world: &'w World, visit: impl for<'s> FnMut(D::Item<'w, 's>)) {
        if let Some(query) = self.of(world) {
            query.iter(world).for_each(visit);
        }
    }
}
