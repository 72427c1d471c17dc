//! The components that take charge of an entity's position.

use bevy_ecs::prelude::*;

use crate::sim::{Game, StateComponent};

/// The names of the components of [`Game::drives_position`].
#[derive(Resource, Default)]
pub(crate) struct Drivers(pub(crate) Vec<&'static str>);

impl Game {
    /// Says that the component `T` moves its entity by rules of its own. An entity that follows a
    /// track is then refused one.
    pub fn drives_position<T: StateComponent>(&mut self) -> &mut Self {
        if let Some(name) = self.name_of::<T>() {
            self.cache_mut::<Drivers>().0.push(name);
        }
        self
    }
}
