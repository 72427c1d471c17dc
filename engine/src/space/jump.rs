//! Lets other features answer a teleport or a change of frame.

use bevy_ecs::prelude::*;

use crate::math::Rotation;
use crate::sim::Game;

/// A move that is not motion.
#[derive(Clone, Copy)]
pub(crate) enum Jump {
    Teleport,
    /// With the rotation that keeps its facing in the new frame.
    Reframe(Rotation),
}

#[derive(Resource, Default)]
pub(super) struct AfterJump(Vec<fn(&mut EntityWorldMut, Jump)>);

impl Jump {
    pub(super) fn announce(self, entity: &mut EntityWorldMut) {
        for answer in entity.resource::<AfterJump>().0.clone() {
            answer(entity, self);
        }
    }
}

impl Game {
    /// Calls `answer` on each entity that has just jumped.
    pub(crate) fn after_jump(&mut self, answer: fn(&mut EntityWorldMut, Jump)) -> &mut Self {
        self.on_setup(move |setup| {
            setup.world_mut().resource_mut::<AfterJump>().0.push(answer);
            Ok(())
        });
        self
    }
}
