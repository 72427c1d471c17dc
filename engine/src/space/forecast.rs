//! Lets a feature that drives an entity say how the entity is about to move.

use bevy_ecs::prelude::*;

use crate::math::{Rotation, Velocity};
use crate::sim::Game;

/// An entity's motion in its parent during the coming tick.
pub(crate) struct Forecast {
    pub(crate) velocity: Velocity,
    /// At the end of the tick.
    pub(crate) rotation: Rotation,
}

/// It returns `None` for an entity that its feature does not drive.
pub(super) type Forecaster = fn(EntityRef, &World) -> Option<Forecast>;

#[derive(Resource, Default)]
pub(super) struct Forecasters(pub(super) Vec<Forecaster>);

impl Game {
    /// Has `keep_motion` ask `forecaster` about each frame, before it takes the frame's components.
    pub(crate) fn forecast(&mut self, forecaster: Forecaster) -> &mut Self {
        self.on_setup(move |setup| {
            setup.world_mut().resource_mut::<Forecasters>().0.push(forecaster);
            Ok(())
        });
        self
    }
}
