//! Lets a feature that drives an entity say how the entity is about to move.

use bevy_ecs::prelude::*;

use crate::math::{Rotation, Velocity};
use crate::sim::Game;

/// An entity's motion in its parent during the coming tick.
#[non_exhaustive]
pub struct Forecast {
    /// Its mean velocity over the tick.
    pub velocity: Velocity,
    /// Its rotation at the end of the tick.
    pub rotation: Rotation,
}

impl Forecast {
    /// The entity will move at `velocity`, and end up with `rotation`.
    pub fn new(velocity: Velocity, rotation: Rotation) -> Self {
        Self { velocity, rotation }
    }
}

/// A hook that predicts an entity's motion in the coming tick, or returns `None` if it does not drive the
/// entity.
pub(super) type Forecaster = fn(EntityRef, &World) -> Option<Forecast>;

/// The hooks of [`Game::forecast`].
#[derive(Resource, Default)]
pub(super) struct Forecasters(pub(super) Vec<Forecaster>);

impl Game {
    /// Has `keep_motion` ask `forecaster` about each frame, before it takes the frame's components.
    /// It returns `None` for an entity that its feature does not drive.
    pub fn forecast(&mut self, forecaster: fn(EntityRef, &World) -> Option<Forecast>) -> &mut Self {
        self.cache_mut::<Forecasters>().0.push(forecaster);
        self
    }
}
