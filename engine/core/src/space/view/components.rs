//! The components that a view includes beside its transforms.

use std::any::{Any, TypeId};

use bevy_ecs::prelude::*;

use crate::sim::{Id, Ids};

/// A `Vec<Option<T>>` with a row for each entity in view.
pub(super) type ComponentColumn = Box<dyn Any + Send + Sync>;

/// A type of component that a view [includes](super::View::include).
#[derive(Clone, Copy)]
pub(super) struct Included {
    pub(super) type_id: TypeId,
    /// Copies the components of these entities.
    pub(super) copy: fn(&World, &[Id]) -> ComponentColumn,
}

impl Included {
    pub(super) fn of<T: Component + Clone>() -> Self {
        Self {
            type_id: TypeId::of::<T>(),
            copy: |world, in_view| {
                let ids = world.resource::<Ids>();
                let copy = |id: &Id| world.get::<T>(ids.entity(*id)?).cloned();
                Box::new(Vec::from_iter(in_view.iter().map(copy)))
            },
        }
    }
}
