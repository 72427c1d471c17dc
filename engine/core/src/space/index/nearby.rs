//! Index queries about an entity, and not a place.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;

use super::{Index, IndexFilter};
use crate::math::{Distance, Fixed, Position};
use crate::sim::{ById, Id};
use crate::space::{Parent, Place};

/// A system parameter that asks an [`Index`] what is near an entity, in whichever frame that is. The entity need
/// not be in the index, and is never in the answer. Nothing is near one that has gone or has no position.
///
/// It reads positions. A system that writes them asks the index itself, with [`Place::of`].
#[derive(SystemParam)]
pub struct Nearby<'w, 's, F: IndexFilter = ()> {
    index: Res<'w, Index<F>>,
    places: ById<'w, 's, (&'static Position, Option<&'static Parent>)>,
}

impl<F: IndexFilter> Nearby<'_, '_, F> {
    fn place(&self, entity: Id) -> Option<Place> {
        self.places.get(entity).ok().map(|(position, parent)| Place::of(position, parent))
    }

    /// The others that are at most `radius` from `entity`, in id order.
    pub fn within(&self, entity: Id, radius: impl Into<Fixed>) -> Vec<Id> {
        let Some(place) = self.place(entity) else { return Vec::new() };
        let mut found = self.index.within(place, radius);
        found.retain(|other| *other != entity);
        found
    }

    /// The `count` others that are nearest to `entity`, by distance and then by id.
    pub fn nearest(&self, entity: Id, count: usize) -> Vec<(Id, Distance)> {
        let Some(place) = self.place(entity) else { return Vec::new() };
        let mut found = self.index.nearest(place, count.saturating_add(1));
        found.retain(|(other, _)| *other != entity);
        found.truncate(count);
        found
    }
}
