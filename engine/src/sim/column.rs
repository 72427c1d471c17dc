//! A registered component or resource, handled without knowing its type.

use std::any::{Any, TypeId};

use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;

use super::hash::{ColumnSum, PartSum, ResourceSum};
use super::registry::{CheckPattern, EntityEdit, Registry};
use super::{Id, Ids, Layout, State};
use crate::Error;
use crate::format::Value;
use crate::format::decode::{Decoder, Resolve, check_pattern};

/// What components and resources have in common.
pub(super) struct Part {
    pub(super) type_id: TypeId,
    pub(super) check_pattern: CheckPattern,
    new_sum: fn(&mut World) -> Box<dyn PartSum>,
    pub(super) capture: fn(&World) -> Box<dyn Captured>,
    pub(super) load: fn(Vec<(Id, Value)>) -> Result<Box<dyn Captured>, Error>,
}

impl Part {
    pub(super) fn sum(&self, world: &mut World) -> Box<dyn PartSum> {
        (self.new_sum)(world)
    }
}

/// A copy of one part of the state.
pub(super) trait Captured: Send + Sync {
    /// Writes the copy into the world, whose entities are those of the copy.
    fn write(&self, world: &mut World);
    /// Takes the component from entities that did not have it.
    fn prune(&self, _world: &mut World) {}
    /// The values in id order. A resource has one, under the default id.
    fn rows(&self) -> Result<Vec<(Id, Value)>, Error>;
}

/// Reads `written`, taking the fields that it leaves out from `current` or else the default.
type Stage<Edit> = fn(&Value, Option<Value>, &World, Resolve<'_>) -> Result<Edit, Error>;
pub(super) type WorldEdit = Box<dyn FnOnce(&mut World)>;

pub(super) struct Column {
    pub(super) name: &'static str,
    pub(super) component: ComponentId,
    pub(super) part: Part,
    pub(super) read: fn(EntityRef) -> Option<Result<Value, Error>>,
    pub(super) stage: Stage<EntityEdit>,
}

impl Column {
    pub(super) fn new<T: Component + State>(name: &'static str, world: &mut World) -> Self {
        Layout::watch::<T>(world);
        Self {
            name,
            component: world.register_component::<T>(),
            part: Part {
                type_id: TypeId::of::<T>(),
                check_pattern: check_pattern::<T>,
                new_sum: |world| Box::new(ColumnSum::<T>::new(world)),
                capture: |world| Box::new(Rows::<T>::of(world)),
                load: |rows| Ok(Box::new(Rows::<T>::load(rows)?)),
            },
            read: |entity| entity.get::<T>().map(Value::of),
            stage: |written, current, world, resolve| {
                let component: T = decode_state(written, current, world, resolve)?;
                Ok(Box::new(move |entity| _ = entity.insert(component.clone())))
            },
        }
    }
}

pub(super) struct Singleton {
    pub(super) name: &'static str,
    pub(super) part: Part,
    pub(super) read: fn(&World) -> Result<Value, Error>,
    pub(super) stage: Stage<WorldEdit>,
}

impl Singleton {
    pub(super) fn new<T: Resource + State>(name: &'static str) -> Self {
        Self {
            name,
            part: Part {
                type_id: TypeId::of::<T>(),
                check_pattern: check_pattern::<T>,
                new_sum: |_| Box::new(ResourceSum::<T>::new()),
                capture: |world| Box::new(Single(world.get_resource::<T>().cloned())),
                load: |rows| {
                    let value = Rows::<T>::load(rows)?.0.pop().map(|(_, value)| value);
                    Ok(Box::new(Single(value)))
                },
            },
            read: |world| world.get_resource::<T>().map_or(Ok(Value::Null), Value::of),
            stage: |written, current, world, resolve| {
                let resource: T = decode_state(written, current, world, resolve)?;
                Ok(Box::new(move |world| world.insert_resource(resource)))
            },
        }
    }
}

fn decode_state<T: State>(
    written: &Value,
    current: Option<Value>,
    world: &World,
    resolve: Resolve<'_>,
) -> Result<T, Error> {
    let base = current.map_or_else(|| Value::of(&T::default()), Ok)?;
    let state = T::deserialize(Decoder::new(written, resolve).over(Some(&base)))?;
    Registry::of(world).validate(&state as &dyn Any, world)?;
    Ok(state)
}

struct Rows<T>(Vec<(Id, T)>);

impl<T: State> Rows<T> {
    fn of(world: &World) -> Self
    where
        T: Component,
    {
        let query = world.try_query::<(&Id, &T)>();
        Self(query.map_or_else(Vec::new, |mut query| {
            query.iter(world).map(|(id, value)| (*id, value.clone())).collect()
        }))
    }

    /// A field that the type has gained since the rows were written takes its default.
    fn load(rows: Vec<(Id, Value)>) -> Result<Self, Error> {
        let base = Value::of(&T::default())?;
        let no_names = |_: &str| Err(Error::input("expected an id"));
        let decode = |(id, value): (Id, Value)| {
            Ok((id, T::deserialize(Decoder::new(&value, &no_names).over(Some(&base)))?))
        };
        rows.into_iter().map(decode).collect::<Result<_, _>>().map(Self)
    }

    fn entities<'a>(&'a self, ids: &'a Ids) -> impl Iterator<Item = (Entity, &'a T)> {
        self.0.iter().filter_map(|(id, value)| Some((ids.entity(*id)?, value)))
    }
}

impl<T: Component + State> Captured for Rows<T> {
    fn write(&self, world: &mut World) {
        let rows = self.entities(world.resource::<Ids>());
        let rows: Vec<_> = rows.map(|(entity, value)| (entity, value.clone())).collect();
        world.insert_batch(rows);
    }

    fn prune(&self, world: &mut World) {
        let mut holders = world.query_filtered::<Entity, (With<Id>, With<T>)>();
        if holders.iter(world).len() == self.0.len() {
            return;
        }
        let kept: EntityHashSet =
            self.entities(world.resource::<Ids>()).map(|(entity, _)| entity).collect();
        let extra: Vec<_> = holders.iter(world).filter(|entity| !kept.contains(entity)).collect();
        for entity in extra {
            world.entity_mut(entity).remove::<T>();
        }
    }

    fn rows(&self) -> Result<Vec<(Id, Value)>, Error> {
        let rows = self.0.iter().map(|(id, value)| Ok((*id, Value::of(value)?)));
        let mut rows = rows.collect::<Result<Vec<_>, Error>>()?;
        rows.sort_unstable_by_key(|(id, _)| *id);
        Ok(rows)
    }
}

struct Single<T>(Option<T>);

impl<T: Resource + State> Captured for Single<T> {
    fn write(&self, world: &mut World) {
        world.insert_resource(self.0.clone().unwrap_or_default());
    }

    fn rows(&self) -> Result<Vec<(Id, Value)>, Error> {
        self.0.iter().map(|value| Ok((Id::default(), Value::of(value)?))).collect()
    }
}
