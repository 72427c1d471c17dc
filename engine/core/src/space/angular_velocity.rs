//! Turning at a rate that the game can change. A game adds this [`feature`] by name.

pub use super::frames::turning::AngularVelocity;
use super::frames::turning::{CachedTurn, check_rate, turn_entities};
use crate::sim::{Game, Phase};

/// The feature that adds the component `angular_velocity`.
pub fn feature(game: &mut Game) {
    game.add(super::feature).library(|game| {
        game.component::<AngularVelocity>("angular_velocity").validate(check_rate);
        game.cache_component::<CachedTurn>();
        game.predicted(|game| _ = game.system(Phase::Motion, turn_entities));
    });
}
