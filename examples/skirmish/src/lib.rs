//! A 3D space game at 60 Hz: ships, bullets, and turrets on a turning station.

pub mod ships;
pub mod turrets;
pub mod weapons;

use farwater::prelude::*;

/// Registers the game. It takes players and replication from the engine, and nothing else.
pub fn game(game: &mut Game) {
    game.add(farwater::sync::feature);
    game.add(weapons::feature).add(ships::feature).add(turrets::feature);
}
