//! A 3D space game at 60 Hz: ships, bullets, asteroid fields, and turrets on a station that turns and orbits.

pub mod asteroids;
pub mod bots;
#[cfg(feature = "planet")]
pub mod planet;
pub mod ships;
pub mod turrets;
pub mod weapons;

use farwater::prelude::*;

/// Registers the game. It takes from the engine only the features that it names.
pub fn game(game: &mut Game) {
    game.add(farwater::sync::feature).add(farwater::space::orbits::feature);
    game.add(farwater::physics::show_to_clients);
    game.add(weapons::feature).add(ships::feature).add(turrets::feature).add(asteroids::feature);
    #[cfg(feature = "planet")]
    game.add(planet::feature);
    game.bot(bots::play);
}
