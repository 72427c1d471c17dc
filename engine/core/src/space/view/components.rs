//! The components that a view includes beside its transforms.

use std::any::{Any, TypeId};

use bevy_ecs::prelude::*;

use crate::sim::{Id, Ids};

/// A `Vec<Option<T>>` with a row for each entity in view.
pub(super) type ComponentColumn = Box<dyn Any + Send + Sync>;

/// A type of component that a view [includes](super::View::include).
#[derive(Clone, Copy)]
pub(super) struct Included {
    type_id: TypeId,
    /// Copies the components of these entities.
    pub(super) copy: fn(&World, &[Id]) -> ComponentColumn,
}

/// The types of component that a view is to copy from its start: see [`View::including`](super::View::including).
#[derive(Clone, Default)]
pub struct ViewComponents(pub(super) Vec<Included>);

impl ViewComponents {
    /// Adds a type, unless it is there already.
    pub fn include<T: Component + Clone>(&mut self) -> &mut Self {
        if self.0.iter().all(|known| known.type_id != TypeId::of::<T>()) {
            self.0.push(Included::of::<T>());
        }
        self
    }
}

impl Included {
    fn of<T: Component + Clone>() -> Self {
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
