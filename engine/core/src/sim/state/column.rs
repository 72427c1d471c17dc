//! A registered component or resource, handled without knowing its type.

use std::any::{Any, TypeId};

use bevy_ecs::component::{ComponentId, ComponentMutability, StorageType};
use bevy_ecs::prelude::*;

use super::column_snapshot::{ColumnSnapshot, Rows, Single};
use super::column_source::{ColumnSource, TableSource};
use super::hash::{ColumnSum, NoSum, PartSum, ResourceSum};
use super::history::History;
use super::hooks::{Hooks, hooks_of};
use super::registry::{CheckPattern, EntityEdit, Registry};
use crate::Error;
use crate::format::Value;
use crate::format::columns::{Block, ColumnWriter};
use crate::format::decode::{Resolve, only_ids};
use crate::format::mend::{self, Missing};
use crate::format::pattern::check_pattern;
use crate::sim::{Id, State, StateComponent, StructuralChanges};

/// The stored values of a component or a resource: a list of [`Value`]s, or the bytes of an encoded
/// column.
pub(crate) enum Stored<'a> {
    Values(Vec<Value>),
    Column { bytes: &'a [u8], rows: usize },
}

/// Decodes stored values, given the version that they were stored as and the type's migrations.
type Load = fn(Stored, u32, History) -> Result<Box<dyn ColumnSnapshot>, Error>;

/// The type-erased operations that registered components and resources share: hashing, copying and
/// loading. Each is one named *part* of the state and of its hash.
pub(crate) struct Part {
    pub(crate) type_id: TypeId,
    pub(crate) history: History,
    pub(crate) check_pattern: CheckPattern,
    new_sum: fn(&mut World) -> Box<dyn PartSum>,
    /// Lists the entities that have the part, in storage order. A resource is held by the default id.
    pub(crate) holders: fn(&World) -> Vec<Id>,
    /// Copies the part's values, given the number of holders.
    pub(crate) capture: fn(&World, usize) -> Box<dyn ColumnSnapshot>,
    load: Load,
    /// Normalises a written value by decoding it as the type and encoding it again.
    pub(crate) retype: fn(&Value, Resolve<'_>) -> Result<Value, Error>,
}

impl Part {
    pub(crate) fn sum(&self, world: &mut World) -> Box<dyn PartSum> {
        (self.new_sum)(world)
    }

    pub(crate) fn leave_out_of_hash(&mut self) {
        self.new_sum = |_| Box::new(NoSum);
    }

    /// Reads values that were stored as `version`.
    pub(crate) fn load(
        &self,
        stored: Stored,
        version: u32,
    ) -> Result<Box<dyn ColumnSnapshot>, Error> {
        self.history.check_knows(version)?;
        (self.load)(stored, version, self.history)
    }
}

/// Decodes and validates a written value, and returns the edit that applies it. Fields that it leaves out
/// come from the current value (the second argument), or else from the default.
type Stage<Edit> = fn(&Value, Option<Value>, &World, Resolve<'_>) -> Result<Edit, Error>;
/// A validated write to a resource, ready to be applied.
pub(crate) type WorldEdit = Box<dyn FnOnce(&mut World)>;

/// A registered component, with its type erased: the functions that read, write and save it by name.
pub(crate) struct Column {
    pub(crate) name: &'static str,
    pub(crate) component: ComponentId,
    pub(crate) part: Part,
    pub(crate) read: fn(EntityRef) -> Option<Result<Value, Error>>,
    pub(crate) stage: Stage<EntityEdit>,
    pub(crate) source: for<'w> fn(&'w World) -> Box<dyn ColumnSource + 'w>,
    pub(crate) hooks: Hooks,
    /// Whether the hooks also run out of play.
    pub(crate) always_runs_hooks: bool,
    /// Whether Bevy keeps it in a sparse set, and not in tables.
    pub(crate) is_sparse: bool,
    pub(crate) is_mutable: bool,
}

impl Column {
    pub(crate) fn requires(&self, other: &Self, world: &World) -> bool {
        let required = world.get_required_components_by_id(self.component);
        required.is_some_and(|required| required.iter_ids().any(|id| id == other.component))
    }

    /// Whether a hook answers when a restore inserts a value.
    pub(crate) fn has_insert_hook(&self) -> bool {
        let [on_add, on_insert, ..] = self.hooks;
        self.always_runs_hooks && on_add.or(on_insert).is_some()
    }

    /// Whether a hook or an observer may answer when a value is inserted.
    pub(crate) fn is_hooked(&self, world: &World) -> bool {
        let mut observed = world.archetypes().iter().filter(|it| it.has_insert_observer());
        self.has_insert_hook() || observed.any(|it| it.contains(self.component))
    }

    pub(crate) fn new<T: StateComponent>(name: &'static str, world: &mut World) -> Self {
        StructuralChanges::watch::<T>(world);
        Self {
            name,
            component: world.register_component::<T>(),
            part: Part {
                type_id: TypeId::of::<T>(),
                history: History::default(),
                check_pattern: check_pattern::<T>,
                new_sum: |world| Box::new(ColumnSum::<T>::new(world)),
                holders: Rows::<T>::holders,
                capture: |world, count| Box::new(Rows::<T>::of(world, count)),
                load: |stored, from, history| Ok(Box::new(Rows::<T>(load(stored, from, history)?))),
                retype: retype::<T>,
            },
            source: |world| Box::new(TableSource::<T>::of(world)),
            hooks: hooks_of::<T>(),
            always_runs_hooks: false,
            is_sparse: T::STORAGE_TYPE == StorageType::SparseSet,
            is_mutable: T::Mutability::MUTABLE,
            read: |entity| entity.get::<T>().map(Value::of_state),
            stage: |written, current, world, resolve| {
                let component: T = decode_state(written, current, world, resolve)?;
                Ok(Box::new(move |entity| _ = entity.insert(component.clone())))
            },
        }
    }
}

/// A registered resource, with its type erased: the functions that read, write and save it by name.
pub(crate) struct Singleton {
    pub(crate) name: &'static str,
    pub(crate) part: Part,
    pub(crate) read: fn(&World) -> Result<Value, Error>,
    /// Encodes the resource as a column with one row.
    pub(crate) write: fn(&World) -> Result<Vec<u8>, Error>,
    /// Encodes its default in the same way.
    pub(crate) write_default: fn() -> Result<Vec<u8>, Error>,
    pub(crate) stage: Stage<WorldEdit>,
}

fn column_of<T: State>(resource: &T) -> Result<Vec<u8>, Error> {
    let mut column = ColumnWriter::default();
    column.push(resource)?;
    Ok(column.finish())
}

impl Singleton {
    pub(crate) fn new<T: Resource + State>(name: &'static str) -> Self {
        Self {
            name,
            part: Part {
                type_id: TypeId::of::<T>(),
                history: History::default(),
                check_pattern: check_pattern::<T>,
                new_sum: |_| Box::new(ResourceSum::<T>::new()),
                holders: |_| vec![Id::default()],
                capture: |world, _| {
                    Box::new(Single(world.get_resource::<T>().cloned().unwrap_or_default()))
                },
                load: |stored, from, history| {
                    Ok(Box::new(Single(
                        load::<T>(stored, from, history)?.pop().unwrap_or_default(),
                    )))
                },
                retype: retype::<T>,
            },
            write: |world| {
                world.get_resource::<T>().map_or_else(|| column_of(&T::default()), column_of)
            },
            write_default: || column_of(&T::default()),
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
    let state: T = mend::decode(written, Some(&base), Missing::Refuse, resolve)?;
    Registry::of(world).validate(&state as &dyn Any, world)?;
    Ok(state)
}

fn retype<T: State>(written: &Value, resolve: Resolve<'_>) -> Result<Value, Error> {
    let base = Value::of(&T::default())?;
    Value::of(&mend::decode::<T>(written, Some(&base), Missing::Refuse, resolve)?)
}

/// Decodes and migrates stored values. A field that the type has gained since takes its default.
fn load<T: State>(stored: Stored, from: u32, history: History) -> Result<Vec<T>, Error> {
    let base = Value::of(&T::default())?;
    let from_value = |value: Value| {
        mend::decode::<T>(&history.migrate(from, value)?, Some(&base), Missing::Fill, &only_ids)
    };
    let (bytes, rows) = match stored {
        Stored::Values(values) => return values.into_iter().map(from_value).collect(),
        Stored::Column { bytes, rows } => (bytes, rows),
    };
    let miscounted = || Error::input("the values in the save do not match its entities");
    let mut values = Vec::with_capacity(rows);
    for block in Block::all_in(bytes) {
        let mut block = block?;
        let end = Some(values.len() + block.rows()).filter(|end| *end <= rows);
        let end = end.ok_or_else(miscounted)?;
        let is_unchanged = from == history.version && block.has_fields_of(&base);
        if is_unchanged && block.read_whole(&mut values) {
            continue;
        }
        while values.len() < end {
            values.push(from_value(block.next_value()?)?);
        }
    }
    if values.len() == rows { Ok(values) } else { Err(miscounted()) }
}
