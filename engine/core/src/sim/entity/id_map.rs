//! From ids to Bevy's entities.

use bevy_ecs::entity::Entity;
use foldhash::HashMap;

use crate::sim::Id;

/// A map from [`Id`] to Bevy's `Entity`. The ids of a starting world count from 1, so a `Vec` holds those
/// in an eighth of a hash map's memory. All others go in the hash map.
#[derive(Default)]
pub(crate) struct IdMap {
    counted: Vec<Option<Entity>>,
    others: HashMap<Id, Entity>,
    len: usize,
}

fn row(id: Id) -> usize {
    id.to_bits().wrapping_sub(1).try_into().unwrap_or(usize::MAX)
}

impl IdMap {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn get(&self, id: Id) -> Option<Entity> {
        self.counted.get(row(id)).copied().flatten().or_else(|| self.others.get(&id).copied())
    }

    /// Returns the entity that had the id.
    pub(crate) fn insert(&mut self, id: Id, entity: Entity) -> Option<Entity> {
        let old = self.remove(id);
        if row(id) == self.counted.len() {
            self.counted.push(None);
        }
        match self.counted.get_mut(row(id)) {
            Some(place) => *place = Some(entity),
            None => _ = self.others.insert(id, entity),
        }
        self.len += 1;
        old
    }

    pub(crate) fn remove(&mut self, id: Id) -> Option<Entity> {
        let old = self.counted.get_mut(row(id)).and_then(Option::take);
        let old = old.or_else(|| self.others.remove(&id));
        self.len -= usize::from(old.is_some());
        old
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = Id> {
        let counted = (1..).zip(&self.counted).filter(|(_, entity)| entity.is_some());
        counted.map(|(number, _)| Id::nth(number)).chain(self.others.keys().copied())
    }
}
