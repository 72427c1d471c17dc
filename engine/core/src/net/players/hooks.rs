//! The game's hooks for a player joining or leaving.

use bevy_ecs::prelude::*;
use bevy_ecs::system::{BoxedSystem, RunSystemError};

use super::{Joined, Left};
use crate::sim::{Events, Game, Payload};

/// The systems that run on the event `E`, within the command that emits it.
#[derive(Resource)]
struct Hooks<E: Payload>(Vec<BoxedSystem<In<E>, ()>>);

impl<E: Payload> Default for Hooks<E> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl Game {
    /// Runs `hook` within the command `join`, once the player is in the world.
    pub fn on_join<M>(&mut self, hook: impl IntoSystem<In<Joined>, (), M>) -> &mut Self {
        self.cache_mut::<Hooks<Joined>>().0.push(Box::new(IntoSystem::into_system(hook)));
        self
    }

    /// Runs `hook` within the command `leave`, before the player is archived.
    pub fn on_leave<M>(&mut self, hook: impl IntoSystem<In<Left>, (), M>) -> &mut Self {
        self.cache_mut::<Hooks<Left>>().0.push(Box::new(IntoSystem::into_system(hook)));
        self
    }
}

/// Emits `event`, and runs its hooks. A hook that fails makes the whole tick fail.
pub(super) fn announce<E: Payload>(world: &mut World, event: &E) {
    world.resource_mut::<Events<E>>().emit(event.clone());
    world.resource_scope(|world, mut hooks: Mut<Hooks<E>>| {
        for hook in &mut hooks.0 {
            if let Err(RunSystemError::Failed(error)) = hook.run(event.clone(), world) {
                let name = hook.name();
                let error = error.to_string();
                let cause = error.lines().next().unwrap_or_default();
                std::panic::resume_unwind(Box::new(format!(
                    "{} failed: {cause}",
                    name.shortname()
                )));
            }
        }
    });
}

fn prepare<E: Payload>(game: &mut Game) {
    game.cache::<Hooks<E>>().on_setup(|setup| {
        setup.world_mut().resource_scope(|world, mut hooks: Mut<Hooks<E>>| {
            for hook in &mut hooks.0 {
                hook.initialize(world);
            }
        });
        Ok(())
    });
}

pub(super) fn feature(game: &mut Game) {
    game.add(prepare::<Joined>).add(prepare::<Left>);
}
