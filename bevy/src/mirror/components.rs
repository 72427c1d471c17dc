//! Copies of components.

use std::ops::Deref;

use bevy_ecs::prelude::*;

use super::{InView, ViewLink};

/// A copy of the original's `T`, as the latest tick left it. It counts as changed only when the value has.
///
/// `T` itself is not inserted, as its hooks and the components that it requires belong to the simulation.
#[derive(Component, Clone, Debug, PartialEq)]
pub struct Mirror<T: Send + Sync + 'static>(T);

impl<T: Send + Sync + 'static> Deref for Mirror<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub(super) fn copy<T: Component + Clone + PartialEq>(
    viewpoints: Query<(&ViewLink, &InView)>,
    mut mirrors: Query<&mut Mirror<T>>,
    mut commands: Commands,
) {
    for (link, in_view) in viewpoints.iter().filter(|(link, _)| link.has_advanced) {
        let values = link.linked.as_ref().and_then(|it| it.view.column::<T>()).unwrap_or_default();
        for (&entity, value) in in_view.rows.iter().zip(values) {
            match (value, mirrors.get_mut(entity)) {
                (Some(value), Ok(mut mirror)) if mirror.0 != *value => mirror.0.clone_from(value),
                (Some(value), Err(_)) => {
                    _ = commands.entity(entity).try_insert(Mirror(value.clone()))
                }
                (None, Ok(_)) => _ = commands.entity(entity).try_remove::<Mirror<T>>(),
                _ => {}
            }
        }
    }
}
