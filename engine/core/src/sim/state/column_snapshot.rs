//! Copies of a column or a resource, and how they go back into a world.

use std::any::Any;

use bevy_ecs::change_detection::{ContiguousMut, Tick};
use bevy_ecs::component::{Immutable, Mutable};
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;

use crate::Error;
use crate::format::Value;
use crate::sim::{Id, Ids, State};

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
    /// Writes the values over rows that are still in the order in which they were copied, at
    /// the change tick `taken`. Returns `false` if [`write`](Self::write) is needed instead.
    fn overwrite(&self, world: &mut World, taken: Tick) -> bool;
    fn value(&self, row: usize) -> Result<Value, Error>;
}

/// A component that can be registered: any that is [`State`].
pub trait StateComponent: Component<Mutability: Overwrite<Self>> + State {}

impl<T: Component<Mutability: Overwrite<T>> + State> StateComponent for T {}

/// Restores a component's values in place. It is implemented on Bevy's `Mutable` and `Immutable` markers,
/// because an immutable component can only be checked for changes, not assigned to.
#[allow(unreachable_pub, reason = "it is in a public bound, and sealed by having no public name")]
pub trait Overwrite<T> {
    fn overwrite(values: &[T], world: &mut World, taken: Tick) -> bool;
    /// Assigns `values` to `entities` until one lacks the component. Returns how many it did.
    fn assign(_values: &mut [T], _entities: &[Entity], _world: &mut World) -> usize {
        0
    }
}

fn is_since(changed: Tick, taken: Tick, now: Tick) -> bool {
    now.get().wrapping_sub(changed.get()) <= now.get().wrapping_sub(taken.get())
}

impl<T: Component<Mutability = Mutable> + Clone> Overwrite<T> for Mutable {
    fn overwrite(mut values: &[T], world: &mut World, taken: Tick) -> bool {
        let mut query = world.query_filtered::<&mut T, With<Id>>();
        let Ok(tables) = query.contiguous_iter_mut(world) else { return false };
        for table in tables {
            let (rows, mut ticks) = ContiguousMut::bypass_change_detection_split(table);
            let Some(copied) = values.split_off(..rows.len()) else { return false };
            rows.clone_from_slice(copied);
            // Rows that had not changed stay unmarked, so the hash and caches pass them by.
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
        values.is_empty()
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

impl<T: Component<Mutability = Immutable>> Overwrite<T> for Immutable {
    fn overwrite(_: &[T], world: &mut World, taken: Tick) -> bool {
        let mut query = world.query_filtered::<Ref<T>, With<Id>>();
        let now = world.change_tick();
        !query.iter(world).any(|value| is_since(value.last_changed(), taken, now))
    }
}

/// The [`ColumnSnapshot`] of a component: one value for each entity that has it.
pub(crate) struct Rows<T>(pub(crate) Vec<T>);

impl<T: StateComponent> Rows<T> {
    /// Copies every `T` of `world`, in storage order. `count` is how many there are.
    pub(crate) fn of(world: &World, count: usize) -> Self {
        let mut values = Vec::with_capacity(count);
        if count > 0
            && let Some(mut query) = world.try_query_filtered::<&T, With<Id>>()
        {
            match query.contiguous_iter(world) {
                Ok(tables) => tables.for_each(|table| values.extend_from_slice(table)),
                Err(_) => values.extend(query.iter(world).cloned()),
            }
        }
        Self(values)
    }

    /// The ids of the entities that have a `T`, in the order of [`of`](Self::of).
    pub(crate) fn holders(world: &World) -> Vec<Id> {
        let query = world.try_query_filtered::<(&Id, &T), ()>();
        query.map_or_else(Vec::new, |mut query| query.iter(world).map(|(id, _)| *id).collect())
    }
}

impl<T: StateComponent> ColumnSnapshot for Rows<T> {
    fn write(&self, holders: &[Id], world: &mut World) {
        let ids = world.resource::<Ids>();
        let rows = holders.iter().zip(&self.0);
        let rows = rows.filter_map(|(id, value)| Some((ids.entity(*id)?, value.clone())));
        world.insert_batch(rows.collect::<Vec<_>>());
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

    fn overwrite(&self, world: &mut World, taken: Tick) -> bool {
        self.0.is_empty() || T::Mutability::overwrite(&self.0, world, taken)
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

    fn overwrite(&self, world: &mut World, _: Tick) -> bool {
        self.write(&[], world);
        true
    }

    fn value(&self, _: usize) -> Result<Value, Error> {
        Value::of(&self.0)
    }
}
