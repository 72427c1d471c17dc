//! A registered component or resource, handled without knowing its type.

use std::any::{Any, TypeId};

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;

use super::captured::{Captured, Rows, Single};
use super::hash::{ColumnSum, PartSum, ResourceSum};
use super::registry::{CheckPattern, EntityEdit, Registry};
use super::{Id, Layout, State, StateComponent};
use crate::Error;
use crate::format::Value;
use crate::format::decode::{Decoder, Resolve, check_pattern};

pub(super) type Migrate = fn(u32, Value) -> Result<Value, Error>;
type Load = fn(&mut dyn Iterator<Item = Result<Value, Error>>) -> Result<Box<dyn Captured>, Error>;

/// What components and resources have in common.
pub(super) struct Part {
    pub(super) type_id: TypeId,
    pub(super) version: u32,
    pub(super) migrate: Migrate,
    pub(super) check_pattern: CheckPattern,
    new_sum: fn(&mut World) -> Box<dyn PartSum>,
    /// Who has it, in storage order. A resource is held by the default id.
    pub(super) holders: fn(&World) -> Vec<Id>,
    /// Takes the number of holders.
    pub(super) capture: fn(&World, usize) -> Box<dyn Captured>,
    pub(super) load: Load,
    /// What was written, as the type itself would write it.
    pub(super) retype: fn(&Value, Resolve<'_>) -> Result<Value, Error>,
}

impl Part {
    pub(super) fn sum(&self, world: &mut World) -> Box<dyn PartSum> {
        (self.new_sum)(world)
    }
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
    pub(super) fn requires(&self, other: &Self, world: &World) -> bool {
        let required = world.get_required_components_by_id(self.component);
        required.is_some_and(|required| required.iter_ids().any(|id| id == other.component))
    }

    pub(super) fn new<T: StateComponent>(name: &'static str, world: &mut World) -> Self {
        Layout::watch::<T>(world);
        Self {
            name,
            component: world.register_component::<T>(),
            part: Part {
                type_id: TypeId::of::<T>(),
                version: 1,
                migrate: |_, value| Ok(value),
                check_pattern: check_pattern::<T>,
                new_sum: |world| Box::new(ColumnSum::<T>::new(world)),
                holders: Rows::<T>::holders,
                capture: |world, count| Box::new(Rows::<T>::of(world, count)),
                load: |values| Ok(Box::new(Rows::<T>(load(values)?))),
                retype: retype::<T>,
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
                version: 1,
                migrate: |_, value| Ok(value),
                check_pattern: check_pattern::<T>,
                new_sum: |_| Box::new(ResourceSum::<T>::new()),
                holders: |_| vec![Id::default()],
                capture: |world, _| {
                    Box::new(Single(world.get_resource::<T>().cloned().unwrap_or_default()))
                },
                load: |values| Ok(Box::new(Single(load::<T>(values)?.pop().unwrap_or_default()))),
                retype: retype::<T>,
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

fn retype<T: State>(written: &Value, resolve: Resolve<'_>) -> Result<Value, Error> {
    let base = Value::of(&T::default())?;
    Value::of(&T::deserialize(Decoder::new(written, resolve).over(Some(&base)))?)
}

/// A field that the type has gained since the values were saved takes its default.
fn load<T: State>(values: &mut dyn Iterator<Item = Result<Value, Error>>) -> Result<Vec<T>, Error> {
    let base = Value::of(&T::default())?;
    let no_names = |_: &str| Err(Error::input("expected an id"));
    values.map(|value| T::deserialize(Decoder::new(&value?, &no_names).over(Some(&base)))).collect()
}
