//! How a feature takes part in the check `shift`, which moves a whole world far from zero.

use bevy_ecs::prelude::*;

use crate::Error;
use crate::math::{Fixed, Vector};
use crate::sim::Game;

/// The hooks of [`Game::on_shift`] and [`Game::shift_grain`].
#[derive(Resource, Default)]
pub(crate) struct ShiftHooks {
    pub(crate) moves: Vec<fn(&mut World, Vector) -> Result<(), Error>>,
    pub(crate) grains: Vec<fn(&World) -> Option<Fixed>>,
}

impl Game {
    /// Has the check `shift` call `move_by`, to move what has a place and is no
    /// [`Position`](crate::math::Position) in the state: the zero of a generator or of a map, say. A
    /// restore follows, and rebuilds the caches.
    pub fn on_shift(&mut self, move_by: fn(&mut World, Vector) -> Result<(), Error>) -> &mut Self {
        self.cache_mut::<ShiftHooks>().moves.push(move_by);
        self
    }

    /// Makes that check move the world by a whole multiple of the length that `grain` gives, if any.
    /// It always moves by whole units.
    pub fn shift_grain(&mut self, grain: fn(&World) -> Option<Fixed>) -> &mut Self {
        self.cache_mut::<ShiftHooks>().grains.push(grain);
        self
    }
}
