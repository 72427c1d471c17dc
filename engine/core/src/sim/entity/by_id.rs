//! Queries that do not show storage order.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};

use bevy_ecs::archetype::Archetype;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{
    FilteredAccess, IterQueryData, QueryEntityError, QueryFilter, QueryItem, ROQueryItem,
};
use bevy_ecs::system::SystemParam;

use crate::math::prefetch_whole;
use crate::sim::state::registry::RegistryHandle;
use crate::sim::{Id, IdOrder, Ids, Refusal, get};

/// A query that finds entities by [`Id`] and visits them in id order.
///
/// A plain `Query` visits in an order that varies with history. That is fine, and faster, where
/// each entity's result is its own. Use this one where the order could show: when entities draw
/// on something shared, or emit events.
#[derive(SystemParam)]
pub struct ById<'w, 's, D: IterQueryData + 'static, F: QueryFilter + 'static = ()> {
    query: Query<'w, 's, (&'static Id, D), F>,
    lookup: EntityLookup<'w, 's, D>,
    order: Local<'s, LatestOrder>,
}

impl<'s, D: IterQueryData, F: QueryFilter> ById<'_, 's, D, F> {
    /// Every match, in id order.
    pub fn iter(&self) -> impl Iterator<Item = (Id, ROQueryItem<'_, 's, D>)> {
        InOrder::new(self.order(), self.query.iter().map(|(_, item)| item))
    }

    /// Every match, in id order, for writing.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Id, QueryItem<'_, 's, D>)> {
        InOrder::new(self.order(), self.query.iter_mut().map(|(_, item)| item))
    }

    /// The order of the query's rows by id.
    fn order(&self) -> Arc<IdOrder> {
        let rows = self.query.iter();
        let mut ids = Vec::with_capacity(rows.size_hint().0);
        rows.for_each(|(id, _)| ids.push(*id));
        self.order.update(ids)
    }

    /// One entity's match, or the reason to refuse a command about it.
    pub fn get(&self, id: Id) -> Result<ROQueryItem<'_, 's, D>, Refusal> {
        let found = self.query.get(self.lookup.ids.living(id)?);
        found.map(|(_, item)| item).map_err(|error| self.lookup.explain(id, error))
    }

    /// One entity's match for writing, or the reason to refuse a command about it.
    pub fn get_mut(&mut self, id: Id) -> Result<QueryItem<'_, 's, D>, Refusal> {
        let found = self.query.get_mut(self.lookup.ids.living(id)?);
        found.map(|(_, item)| item).map_err(|error| self.lookup.explain(id, error))
    }

    /// Several entities' matches for writing, as in `let [from, to] = purses.get_many_mut([a, b])?`.
    /// One that is given twice is refused.
    pub fn get_many_mut<const N: usize>(
        &mut self,
        ids: [Id; N],
    ) -> Result<[QueryItem<'_, 's, D>; N], Refusal> {
        let mut entities = [Entity::PLACEHOLDER; N];
        for (at, &id) in ids.iter().enumerate() {
            self.get(id)?;
            if ids[..at].contains(&id) {
                return Err(format!("{} is named twice", self.lookup.ids.label(id)).into());
            }
            entities[at] = self.lookup.ids.living(id)?;
        }
        let found = self.query.get_many_mut(entities).map_err(|error| error.to_string())?;
        Ok(found.map(|(_, item)| item))
    }
}

/// The order in which a [`ById`] last visited its rows. The next visit sorts only what has changed.
#[derive(Default)]
struct LatestOrder(Mutex<Arc<IdOrder>>);

impl LatestOrder {
    fn update(&self, ids: Vec<Id>) -> Arc<IdOrder> {
        let mut order = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if order.ids() != ids {
            *order = Arc::new(order.for_ids(ids));
        }
        order.clone()
    }
}

/// An iterator that hands out a query's items in the order of their ids.
struct InOrder<T> {
    order: Arc<IdOrder>,
    /// The items in storage order, until each is handed out.
    items: Vec<Option<T>>,
    rank: usize,
}

impl<T> InOrder<T> {
    fn new(order: Arc<IdOrder>, in_storage_order: impl Iterator<Item = T>) -> Self {
        let mut items = Vec::with_capacity(order.ids().len());
        in_storage_order.for_each(|item| items.push(Some(item)));
        Self { order, items, rank: 0 }
    }
}

impl<T> Iterator for InOrder<T> {
    type Item = (Id, T);

    #[inline]
    fn next(&mut self) -> Option<(Id, T)> {
        /// How many items ahead the next rows are prefetched, as they lie scattered.
        const AHEAD: usize = 24;
        let row = self.order.row(self.rank)?;
        if let Some(later) = self.order.row(self.rank + AHEAD) {
            prefetch_whole(&self.items[later]);
        }
        self.rank += 1;
        Some((self.order.ids()[row], self.items[row].take()?))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.items.len() - self.rank;
        (left, Some(left))
    }
}

/// The system parameters with which [`ById`] finds an entity and names a component that it lacks. It
/// queries `&Archetype` because `&Archetypes` is not `Sync`.
#[derive(SystemParam)]
struct EntityLookup<'w, 's, D: IterQueryData + 'static> {
    ids: Res<'w, Ids>,
    registry: Res<'w, RegistryHandle>,
    needs: Local<'s, QueryAccess<D>>,
    archetypes: Query<'w, 's, &'static Archetype>,
}

impl<D: IterQueryData> EntityLookup<'_, '_, D> {
    #[cold]
    fn explain(&self, id: Id, error: QueryEntityError) -> Refusal {
        let QueryEntityError::QueryDoesNotMatch(entity, _) = error else {
            return error.to_string().into();
        };
        unsuited(id, &self.ids, &self.registry, |component| {
            self.needs.0.required().contains(component)
                && self.archetypes.get(entity).is_ok_and(|has| !has.contains(component))
        })
    }
}

/// The component access of the query data `D`, from which an error can name a missing component.
struct QueryAccess<D>(FilteredAccess, PhantomData<fn() -> D>);

impl<D: IterQueryData> FromWorld for QueryAccess<D> {
    fn from_world(world: &mut World) -> Self {
        let mut access = FilteredAccess::default();
        D::update_component_access(&D::init_state(world), &mut access);
        Self(access, PhantomData)
    }
}

/// What [`ById`] is to a system, for code that has only a `&World`: invariants, readings and rules.
///
/// ```
/// # use bevy_ecs::component::Component;
/// # use farwater_core::sim::{Game, Simulation, WorldById};
/// #[derive(Component, Clone, Default, serde::Serialize, serde::Deserialize)]
/// struct Purse(u64);
///
/// let game = |game: &mut Game| {
///     game.component::<Purse>("purse").invariant("no coin is lost", |world| {
///         match world.all_with::<Purse>().map(|(_, purse)| purse.0).sum::<u64>() {
///             100 => Ok(()),
///             coins => Err(format!("there are {coins}").into()),
///         }
///     });
/// };
/// let simulation = Simulation::builder(game).build()?;
/// assert!(simulation.check_invariants().is_err());
/// # Ok::<(), farwater_core::Error>(())
/// ```
pub trait WorldById: sealed::Sealed {
    /// One entity's component, or the reason to refuse a command about it.
    fn component_of<T: Component>(&self, id: Id) -> Result<&T, Refusal>;

    /// One entity's component. Unlike [`component_of`](Self::component_of), a miss costs nothing.
    fn find_component<T: Component>(&self, id: Id) -> Option<&T>;

    /// Every entity that has a `T`, in id order.
    fn all_with<T: Component>(&self) -> impl Iterator<Item = (Id, &T)>;
}

mod sealed {
    /// Keeps other crates from implementing [`WorldById`](super::WorldById).
    pub trait Sealed {}

    impl Sealed for bevy_ecs::world::World {}
}

impl WorldById for World {
    fn component_of<T: Component>(&self, id: Id) -> Result<&T, Refusal> {
        let ids = self.resource::<Ids>();
        self.get(ids.living(id)?).ok_or_else(|| {
            unsuited(id, ids, self.resource(), |component| {
                Some(component) == self.component_id::<T>()
            })
        })
    }

    #[inline]
    fn find_component<T: Component>(&self, id: Id) -> Option<&T> {
        get(self, id)
    }

    fn all_with<T: Component>(&self) -> impl Iterator<Item = (Id, &T)> {
        // There is no query for a type that the world has never seen.
        let query = self.try_query::<(&Id, &T)>();
        query.map(|mut query| in_order(query.iter(self))).unwrap_or_default()
    }
}

fn in_order<'a, T>(rows: impl Iterator<Item = (&'a Id, T)>) -> std::vec::IntoIter<(Id, T)> {
    let mut rows: Vec<(Id, T)> = rows.map(|(id, item)| (*id, item)).collect();
    rows.sort_unstable_by_key(|(id, _)| *id);
    rows.into_iter()
}

fn unsuited(
    id: Id,
    ids: &Ids,
    registry: &RegistryHandle,
    lacks: impl Fn(ComponentId) -> bool,
) -> Refusal {
    match registry.0.components().iter().find(|column| lacks(column.component)) {
        Some(column) => format!("{} has no `{}`", ids.label(id), column.name).into(),
        None => format!("{} is not of the kind that this needs", ids.label(id)).into(),
    }
}
