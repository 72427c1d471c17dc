//! The names of archived entities.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::id::is_rebuilding;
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

    pub(crate) fn reserve(world: &mut World, name: Arc<str>, holder: Id) {
        world.resource_mut::<Ids>().note_rename(&name, holder, false);
        world.resource_mut::<Self>().0.insert(name, holder);
    }

    /// Every reserved name, with its holder.
    pub(crate) fn all(world: &World) -> impl Iterator<Item = (&Arc<str>, &Id)> {
        world.resource::<Self>().0.range(..)
    }

    /// Frees a name. [Out of play](crate::sim::out_of_play), its holder is taken to keep it in another area.
    pub(crate) fn release(world: &mut World, name: &Arc<str>) {
        let holder = world.resource_mut::<Self>().0.remove(name);
        if let Some(holder) = holder.filter(|_| !is_rebuilding(world)) {
            world.resource_mut::<Ids>().note_rename(name, holder, true);
        }
    }

    /// The entity of this area that has `name`, whether it is in the world or put away.
    pub(crate) fn holder_here(world: &World, name: &str) -> Option<Id> {
        world.resource::<Ids>().named(name).or_else(|| Self::holder(world, name))
    }

    pub(crate) fn check_free(world: &World, name: &str) -> Result<(), Error> {
        let is_remote = world.resource::<Ids>().remote.contains_key(name);
        if is_remote || Self::holder_here(world, name).is_some() {
            return Err(Error::input(format_args!("an entity is already named `{name}`")));
        }
        Ok(())
    }

    /// The id that `name` stands for in a command.
    pub(crate) fn resolve(world: &World, name: &str) -> Result<u128, Error> {
        match world.resource::<Ids>().remote.get(name) {
            Some(Some(id)) => Ok(id.to_bits()),
            Some(None) => Err(put_away(name)),
            None => Self::resolve_here(world, name),
        }
    }

    /// Like [`resolve`](Self::resolve), without the names of other areas.
    pub(crate) fn resolve_here(world: &World, name: &str) -> Result<u128, Error> {
        world.resource::<Ids>().resolve(name).map_err(|missing| match Self::holder(world, name) {
            Some(_) => put_away(name),
            None => missing,
        })
    }
}

fn put_away(name: &str) -> Error {
    Error::input(format_args!("{name} is put away until its place loads"))
}
