//! Queries that do not show storage order.

use bevy_ecs::prelude::*;
use bevy_ecs::query::{IterQueryData, QueryFilter, QueryItem, ROQueryItem};
use bevy_ecs::system::SystemParam;

use super::{Id, Ids, Refusal};

/// A query that finds entities by [`Id`] and visits them in id order.
///
/// A plain `Query` visits in an order that varies with history. That is fine, and faster, where
/// each entity's result is its own. Use this one where the order could show: when entities draw
/// on something shared, or emit events.
#[derive(SystemParam)]
pub struct ById<'w, 's, D: IterQueryData + 'static, F: QueryFilter + 'static = ()> {
    query: Query<'w, 's, (&'static Id, D), F>,
    ids: Res<'w, Ids>,
}

impl<'s, D: IterQueryData, F: QueryFilter> ById<'_, 's, D, F> {
    /// Every match, in id order.
    pub fn iter(&self) -> impl Iterator<Item = (Id, ROQueryItem<'_, 's, D>)> {
        in_order(self.query.iter())
    }

    /// Every match, in id order, for writing.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Id, QueryItem<'_, 's, D>)> {
        in_order(self.query.iter_mut())
    }

    /// One entity's match, or the reason to refuse a command about it.
    pub fn get(&self, id: Id) -> Result<ROQueryItem<'_, 's, D>, Refusal> {
        let found = self.query.get(self.ids.living(id)?);
        found.map(|(_, item)| item).map_err(|_| unsuited(&self.ids, id))
    }

    /// One entity's match for writing, or the reason to refuse a command about it.
    pub fn get_mut(&mut self, id: Id) -> Result<QueryItem<'_, 's, D>, Refusal> {
        let found = self.query.get_mut(self.ids.living(id)?);
        found.map(|(_, item)| item).map_err(|_| unsuited(&self.ids, id))
    }
}

fn in_order<'a, T>(rows: impl Iterator<Item = (&'a Id, T)>) -> impl Iterator<Item = (Id, T)> {
    let mut rows: Vec<(Id, T)> = rows.map(|(id, item)| (*id, item)).collect();
    rows.sort_unstable_by_key(|(id, _)| *id);
    rows.into_iter()
}

fn unsuited(ids: &Ids, id: Id) -> Refusal {
    format!("{} lacks a component that this needs", ids.label(id)).into()
}
