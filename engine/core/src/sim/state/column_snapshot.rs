//! Copies of a column or a resource, and how they go back into a world.

use std::any::Any;
use std::ops::Range;
use std::slice::from_ref;

use bevy_ecs::change_detection::{ContiguousComponentTicksMut, ContiguousMut, Tick};
use bevy_ecs::component::{Immutable, Mutable};
use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::prelude::*;
use bevy_ecs::storage::TableId;

use crate::Error;
use crate::format::Value;
use crate::sim::{Id, Ids, State, table_of};

/// A type-erased copy of the values of one component or resource. The caller keeps the ids of their
/// entities (the *holders*) beside it, in the same order.
pub(crate) trait ColumnSnapshot: Any + Send + Sync {
    /// Gives the values to `holders`, which all exist.
    fn write(&self, holders: &[Id], world: &mut World);
    /// Moves the values to `entities`. A resource is [written](Self::write).
    fn insert(self: Box<Self>, _entities: &[Entity], _world: &mut World) {}
    /// Like [`insert`](Self::insert), but assigns to existing components where it can, which runs no hook.
    fn assign(self: Box<Self>, _entities: &[Entity], _world: &mut World) {}
    /// Takes the component from all but `holders`.
    fn prune(&self, _holders: &[Id], _world: &mut World) {}
    /// Inserts the value of each row into its entity.
    fn write_rows(&self, _rows: &[(Entity, usize)], _world: &mut World) {}
    /// Assigns the values of a mutable component, which were copied at the change tick `taken`, to the
    /// entities that they came from.
    fn overwrite(&self, _rows: RowMap, _world: &mut World, _taken: Tick) {}
    /// The entities whose component has been inserted or written since the change tick `taken`.
    fn changed_since(&self, _world: &World, _taken: Tick) -> Vec<Entity> {
        Vec::new()
    }
    fn value(&self, row: usize) -> Result<Value, Error>;
}

/// Where the entities of a checkpoint's table are now.
pub(crate) struct TableMap {
    pub(crate) rows: usize,
    /// The rows whose entity is no longer in that row, in order, each with that entity.
    pub(crate) strays: Vec<(usize, Entity)>,
}

/// Where the entities that a [`ColumnSnapshot`] was copied from are now.
#[allow(unreachable_pub, reason = "it is in the signature of a sealed trait")]
#[derive(Clone, Copy)]
pub struct RowMap<'a> {
    pub(crate) tables: &'a [TableMap],
    /// The places in `tables`, by the entity that is now in each table's first row.
    pub(crate) by_first: &'a EntityHashMap<usize>,
    /// The tables that have the component, in order, each with the place of its first value.
    pub(crate) starts: &'a [(usize, usize)],
}

impl RowMap<'_> {
    /// The runs of rows that are in place in the table that holds `entities`, and where the snapshot has
    /// that table's first value.
    fn runs_in_place(&self, entities: &[Entity]) -> Option<(Vec<Range<usize>>, usize)> {
        let table = *self.by_first.get(entities.first()?)?;
        let (_, start) = self.starts[self.starts.binary_search_by_key(&table, |it| it.0).ok()?];
        let TableMap { rows, strays } = &self.tables[table];
        let strays = || strays.iter().map(|(row, _)| *row);
        let firsts = [0].into_iter().chain(strays().map(|row| row + 1));
        let runs = firsts.zip(strays().chain([*rows])).map(|(first, end)| first..end);
        Some((runs.filter(|run| !run.is_empty()).collect(), start))
    }

    /// Each entity that has left its row, with the place of its value in the snapshot.
    fn strays(&self) -> Vec<(Entity, usize)> {
        let of_table = |&(table, start): &(usize, usize)| {
            self.tables[table].strays.iter().map(move |(row, entity)| (*entity, start + row))
        };
        self.starts.iter().flat_map(of_table).collect()
    }
}

/// A component that can be registered: any that is [`State`].
pub trait StateComponent: Component<Mutability: Overwrite<Self>> + State {}

impl<T: Component<Mutability: Overwrite<T>> + State> StateComponent for T {}

/// Restores a component's values in place. It is implemented on Bevy's `Mutable` and `Immutable` markers,
/// because an immutable component can only be checked for changes, not assigned to.
#[allow(unreachable_pub, reason = "it is in a public bound, and sealed by having no public name")]
pub trait Overwrite<T> {
    fn overwrite(_values: &[T], _rows: RowMap, _world: &mut World, _taken: Tick) {}
    /// Assigns `values` to `entities` until one lacks the component. Returns how many it did.
    fn assign(_values: &mut [T], _entities: &[Entity], _world: &mut World) -> usize {
        0
    }
}

fn is_since(changed: Tick, taken: Tick, now: Tick) -> bool {
    now.get().wrapping_sub(changed.get()) <= now.get().wrapping_sub(taken.get())
}

/// Marks as changed the rows that have been written since `taken`. The others stay unmarked, so the hash
/// and caches pass them by.
fn mark_undone(mut ticks: ContiguousComponentTicksMut, taken: Tick) {
    let now = ticks.this_run();
    let mut any = false;
    for changed in ticks.changed_mut() {
        let is_undone = is_since(*changed, taken, now);
        *changed = if is_undone { now } else { *changed };
        any |= is_undone;
    }
    if any {
        ticks.slice(0..0).mark_all_as_changed();
    }
}

impl<T: Component<Mutability = Mutable> + Clone> Overwrite<T> for Mutable {
    fn overwrite(values: &[T], rows: RowMap, world: &mut World, taken: Tick) {
        let mut query = world.query::<(Entity, &mut T)>();
        for (entities, table) in query.contiguous_iter_mut(world).into_iter().flatten() {
            let Some((runs, start)) = rows.runs_in_place(entities) else { continue };
            let (present, ticks) = ContiguousMut::bypass_change_detection_split(table);
            for run in runs {
                present[run.clone()].clone_from_slice(&values[start..][run]);
            }
            mark_undone(ticks, taken);
        }
        let mut query = query.query_mut(world);
        for (entity, row) in rows.strays() {
            if let Ok((_, mut present)) = query.get_mut(entity) {
                T::clone_from(&mut present, &values[row]);
            }
        }
    }

    fn assign(values: &mut [T], entities: &[Entity], world: &mut World) -> usize {
        let mut query = world.query::<&mut T>();
        let mut query = query.query_mut(world);
        let assigned = entities.iter().zip(values).map_while(|(entity, value)| {
            query.get_mut(*entity).ok().map(|mut present| std::mem::swap(&mut *present, value))
        });
        assigned.count()
    }
}

impl<T: Component<Mutability = Immutable>> Overwrite<T> for Immutable {}

/// The [`ColumnSnapshot`] of a component: one value for each entity that has it.
pub(crate) struct Rows<T>(pub(crate) Vec<T>);

impl<T: StateComponent> Rows<T> {
    /// Copies every `T` of `world`, in storage order. `count` is how many there are.
    pub(crate) fn of(world: &World, count: usize) -> Self {
        let mut values = Vec::with_capacity(count);
        if count > 0 {
            Self::visit(world, &mut |_, table| values.extend_from_slice(table));
        }
        Self(values)
    }

    /// The ids of the entities that have a `T`, in the order of [`of`](Self::of).
    pub(crate) fn holders(world: &World) -> Vec<Id> {
        let mut holders = Vec::new();
        Self::visit(world, &mut |ids, _| holders.extend_from_slice(ids));
        holders
    }

    /// Visits every `T` with its id: a table at a time, in the order of the tables' ids, or one at a time
    /// from a sparse set.
    fn visit(world: &World, visit: &mut dyn FnMut(&[Id], &[T])) {
        let Some(mut query) = world.try_query::<(Entity, &Id, &T)>() else { return };
        let Ok(tables) = query.contiguous_iter(world) else {
            return query
                .iter(world)
                .for_each(|(_, id, value)| visit(from_ref(id), from_ref(value)));
        };
        let tables = Vec::from_iter(tables);
        for index in in_table_order(world, &mut tables.iter().map(|(entities, ..)| *entities)) {
            let (_, ids, values) = tables[index];
            visit(ids, values);
        }
    }
}

/// The places of `tables`, each given by its entities, in the order of the tables' ids.
fn in_table_order(world: &World, tables: &mut dyn Iterator<Item = &[Entity]>) -> Vec<usize> {
    let ids = tables.map(|entities| table_of(world, entities).map(TableId::as_u32));
    let mut order = Vec::from_iter(ids.zip(0..));
    order.sort_unstable();
    order.into_iter().map(|(_, index)| index).collect()
}

impl<T: StateComponent> ColumnSnapshot for Rows<T> {
    fn write(&self, holders: &[Id], world: &mut World) {
        let ids = world.resource::<Ids>();
        let rows = holders.iter().zip(0..).filter_map(|(id, row)| Some((ids.entity(*id)?, row)));
        self.write_rows(&Vec::from_iter(rows), world);
    }

    fn write_rows(&self, rows: &[(Entity, usize)], world: &mut World) {
        if !rows.is_empty() {
            // An entity is gone only if a hook has despawned it.
            _ = world
                .try_insert_batch(rows.iter().map(|&(entity, row)| (entity, self.0[row].clone())));
        }
    }

    fn insert(self: Box<Self>, entities: &[Entity], world: &mut World) {
        // An entity is gone only if a hook has despawned it.
        _ = world.try_insert_batch(entities.iter().copied().zip(self.0));
    }

    fn assign(mut self: Box<Self>, entities: &[Entity], world: &mut World) {
        let assigned = T::Mutability::assign(&mut self.0, entities, world);
        self.0.drain(..assigned);
        self.insert(&entities[assigned..], world);
    }

    fn prune(&self, holders: &[Id], world: &mut World) {
        let mut query = world.query_filtered::<Entity, (With<Id>, With<T>)>();
        if query.iter(world).len() == holders.len() {
            return;
        }
        let ids = world.resource::<Ids>();
        let kept: EntityHashSet = holders.iter().filter_map(|id| ids.entity(*id)).collect();
        let extra: Vec<_> = query.iter(world).filter(|entity| !kept.contains(entity)).collect();
        for entity in extra {
            world.entity_mut(entity).remove::<T>();
        }
    }

    fn overwrite(&self, rows: RowMap, world: &mut World, taken: Tick) {
        T::Mutability::overwrite(&self.0, rows, world, taken);
    }

    fn changed_since(&self, world: &World, taken: Tick) -> Vec<Entity> {
        let Some(mut query) = world.try_query::<(Entity, Ref<T>)>() else { return Vec::new() };
        let now = world.read_change_tick();
        let mut changed = Vec::new();
        for (entity, value) in query.iter(world) {
            if is_since(value.last_changed(), taken, now) {
                changed.push(entity);
            }
        }
        changed
    }

    fn value(&self, row: usize) -> Result<Value, Error> {
        Value::of(&self.0[row])
    }
}

/// The [`ColumnSnapshot`] of a resource: its one value.
pub(crate) struct Single<T>(pub(crate) T);

impl<T: Resource + State> ColumnSnapshot for Single<T> {
    fn write(&self, _: &[Id], world: &mut World) {
        world.insert_resource(self.0.clone());
    }

    fn value(&self, _: usize) -> Result<Value, Error> {
        Value::of(&self.0)
    }
}
