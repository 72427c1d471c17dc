//! The spawn key `scatter`, which spreads a crowd out.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::not_negative;
use crate::math::{Fixed, Position, Rng, Vector, Velocity};
use crate::sim::{Clock, Game, Id};

/// The value of the spawn key `scatter`: a random offset and velocity for each spawned entity.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Scatter {
    /// Each entity starts within this distance of the spawn's position.
    radius: Fixed,
    /// Each gains this speed in a direction of its own.
    speed: Fixed,
    /// Keeps both in the plane of x and y.
    flat: bool,
}

pub(super) fn feature(game: &mut Game) {
    game.spawn_key("scatter", scatter).validate(|scatter: &Scatter, world| {
        for (key, value) in [("radius", scatter.radius), ("speed", scatter.speed)] {
            not_negative(value, key)?;
        }
        let along_x = Velocity::from_vector(Vector::new(scatter.speed, 0, 0));
        let too_fast = || Error::input("this goes 2^31 units or more in one tick").under("speed");
        along_x
            .and_then(|velocity| super::motion::check_speed(&velocity, world).ok())
            .ok_or_else(too_fast)
    });
}

fn scatter(scatter: &Scatter, entity: &mut EntityWorldMut) {
    let id = entity.get::<Id>().copied().unwrap_or_default();
    let mut rng = entity.resource::<Clock>().random("scatter", id);
    let draw = if scatter.flat { Rng::in_disc } else { Rng::in_ball };
    let offset = draw(&mut rng, scatter.radius);
    if let Some(mut position) = entity.get_mut::<Position>() {
        *position = position.saturating_add(offset);
    }
    if scatter.speed > Fixed::ZERO {
        let velocity = entity.get::<Velocity>().copied().unwrap_or_default();
        let gained = draw(&mut rng, Fixed::ONE).with_length(scatter.speed);
        entity.insert(gained.and_then(|gained| velocity.checked_add(gained)).unwrap_or(velocity));
    }
}
