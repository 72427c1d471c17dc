//! Lets other features answer a teleport or a change of frame.

use bevy_ecs::prelude::*;

use crate::math::Rotation;
use crate::sim::{Game, Id};

/// A discontinuous move of an entity, as opposed to motion at a velocity.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Jump {
    /// To another place in the same frame.
    Teleport,
    /// Into another frame. It holds the rotation that keeps its facing in the new frame.
    Reframe(Rotation),
}

/// The hooks of [`Game::after_jump`].
#[derive(Resource, Default)]
struct AfterJump(Vec<fn(&mut EntityWorldMut, Jump)>);

/// The entities that have teleported in the latest tick.
#[derive(Resource, Default)]
pub(super) struct Teleported(pub(super) Vec<Id>);

pub(super) fn feature(game: &mut Game) {
    game.cache::<AfterJump>().cache::<Teleported>();
    game.registry.tick_resets.push(|world| world.resource_mut::<Teleported>().0.clear());
}

impl Jump {
    pub(super) fn announce(self, entity: &mut EntityWorldMut) {
        if let (Self::Teleport, Some(&id)) = (self, entity.get::<Id>()) {
            entity.resource_mut::<Teleported>().0.push(id);
        }
        for answer in entity.resource::<AfterJump>().0.clone() {
            answer(entity, self);
        }
    }
}

impl Game {
    /// Calls `answer` on each entity that has just jumped.
    pub fn after_jump(&mut self, answer: fn(&mut EntityWorldMut, Jump)) -> &mut Self {
        self.cache_mut::<AfterJump>().0.push(answer);
        self
    }
}
