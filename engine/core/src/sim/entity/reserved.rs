//! The names of archived entities.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::sim::{Id, Ids, SummedMap};

/// The names of archived entities, each with its owner's id. No other entity can take one of them.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Reserved(SummedMap<Arc<str>, Id>);

impl Reserved {
    pub(crate) fn holder(world: &World, name: &str) -> Option<Id> {
        world.get_resource::<Self>()?.0.get(name).copied()
    }

    /// The reserved names that start with `mark`.
    pub(crate) fn marked(world: &World, mark: char) -> Vec<Arc<str>> {
        let later = world.resource::<Self>().0.range(Arc::from(mark.to_string())..);
        later.map(|(name, _)| name.clone()).take_while(|name| name.starts_with(mark)).collect()
    }

    pub(super) fn reserve(world: &mut World, name: Arc<str>, holder: Id) {
        world.resource_mut::<Self>().0.insert(name, holder);
    }

    pub(crate) fn release(world: &mut World, name: &Arc<str>) {
        world.resource_mut::<Self>().0.remove(name);
    }

    pub(crate) fn check_free(world: &World, name: &str) -> Result<(), Error> {
        match world.resource::<Ids>().named(name).or(Self::holder(world, name)) {
            Some(_) => Err(Error::input(format_args!("an entity is already named `{name}`"))),
            None => Ok(()),
        }
    }

    /// The id that `name` stands for in a command.
    pub(crate) fn resolve(world: &World, name: &str) -> Result<u128, Error> {
        world.resource::<Ids>().resolve(name).map_err(|missing| match Self::holder(world, name) {
            Some(_) => Error::input(format_args!("{name} is put away until its place loads")),
            None => missing,
        })
    }
}
