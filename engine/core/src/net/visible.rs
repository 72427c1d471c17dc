//! The entities that the engine itself tells clients of.

use std::any::TypeId;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::math::Position;
use crate::sim::{Game, Id, StateComponent};
use crate::stream::Copies;

/// The component `visible`: clients that are near are told of the entity's position and rotation.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Position)]
#[non_exhaustive]
pub struct Visible {}

/// A component whose entities a channel sends in a form of its own.
pub(super) struct ChannelComponent {
    pub(super) name: &'static str,
    pub(super) type_id: TypeId,
    pub(super) is_on_copy: fn(&Copies, Id) -> bool,
}

/// The component types that [`Game::sent_by_channel`] has registered.
#[derive(Resource, Default)]
pub(super) struct ChannelComponents(pub(super) Vec<ChannelComponent>);

impl Game {
    /// Says that a [channel](Self::channel) tells clients of every entity that has a `T`. Such an entity
    /// is not sent again for being [`Visible`], and a new player who has one is not made so.
    pub fn sent_by_channel<T: StateComponent>(&mut self) -> &mut Self {
        if let Some(name) = self.name_of::<T>() {
            let is_on_copy = |copies: &Copies, id| copies.get::<T>(id).is_some();
            let component = ChannelComponent { name, type_id: TypeId::of::<T>(), is_on_copy };
            self.cache_mut::<ChannelComponents>().0.push(component);
        }
        self
    }
}

pub(super) fn feature(game: &mut Game) {
    game.component::<Visible>("visible").cache::<ChannelComponents>();
}
