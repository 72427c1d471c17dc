//! What a game lets its clients run and know, so that they can predict.

use std::any::{TypeId, type_name};

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::format::Value;
use crate::math::Period;
use crate::sim::state::registry::Registry;
use crate::sim::{Clock, Game};

impl Game {
    /// Runs `register`. Clients [predict](crate::predict) the commands and systems that it adds, and the server
    /// runs them like any others. A [library](Self::library) within it marks its own.
    pub fn predicted(&mut self, register: impl FnOnce(&mut Game)) -> &mut Self {
        let was_predicted = std::mem::replace(&mut self.is_predicted, true);
        register(self);
        self.is_predicted = was_predicted;
        self
    }

    /// Gives clients a [data file](Self::data), which predicted systems may then read.
    pub fn public_data<T: Resource>(&mut self) -> &mut Self {
        if self.registry.data.iter().all(|data| data.type_id != TypeId::of::<T>()) {
            self.registration_error(format!("`{}` must first be a data file", type_name::<T>()));
        }
        self.registry.public_types.push(TypeId::of::<T>());
        self
    }

    /// Has clients load a [section](Self::section) as the scenario writes it. It must name no entity and no file.
    pub fn public_section(&mut self, name: &'static str) -> &mut Self {
        if self.registry.sections.iter().all(|(known, _)| *known != name) {
            self.registration_error(format!("`{name}` must first be a section"));
        }
        self.registry.public_sections.push(name);
        self
    }

    /// Lets predicted systems draw from a stream of [`Clock::random`]. Clients get a key for it that does not give
    /// away the seed, and so can foresee all of this stream and no other. It changes the stream's numbers.
    pub fn public_stream(&mut self, name: &'static str) -> &mut Self {
        self.registry.public_streams.push(name);
        self
    }
}

/// The public sections of the scenario.
#[derive(Resource, Default)]
pub(super) struct PublicSections(pub(super) Vec<(String, Value)>);

/// All that a client builds its simulations from, beside the game's code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PublicSettings {
    pub(crate) tick_length: Period,
    pub(super) stream_keys: Vec<(String, u128)>,
    pub(super) sections: Vec<(String, Value)>,
    pub(super) data: Vec<(String, Value)>,
}

impl PublicSettings {
    pub(crate) fn of(world: &World) -> Result<Self, Error> {
        let registry = Registry::of(world);
        let clock = world.resource::<Clock>();
        let data = registry.data.iter().filter(|it| registry.public_types.contains(&it.type_id));
        let data = data.map(|data| Ok((data.name.to_owned(), (data.read)(world)?)));
        Ok(Self {
            tick_length: clock.tick_length(),
            stream_keys: clock.streams.keys().to_vec(),
            sections: world.resource::<PublicSections>().0.clone(),
            data: data.collect::<Result<_, Error>>()?,
        })
    }
}
