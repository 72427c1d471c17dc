//! How `skirmish bots` plays.

use farwater::predict::Bot;
use farwater::prelude::*;

use crate::ships::{Fire, Fly};

/// In units a second. A bot that is quicker brakes.
const CRUISING_SPEED: Fixed = Fixed::from_int(40);

/// On about one update in fifteen it steers anew, and on one in thirty it fires.
pub fn play(bot: &mut Bot) {
    let ship = bot.player();
    if bot.rng().chance(1, 15) {
        let velocity = bot.velocity(ship).unwrap_or_default().to_vector();
        let thrust =
            if velocity.magnitude() > CRUISING_SPEED { -velocity } else { any_direction(bot) };
        bot.send(&Fly { ship, thrust: thrust.clamp_length_max(50) });
    }
    if bot.rng().chance(1, 30) {
        let direction = any_direction(bot);
        bot.send(&Fire { ship, direction });
    }
}

fn any_direction(bot: &mut Bot) -> Vector {
    let mut axis = || bot.rng().range(-30..=30);
    Vector::new(axis(), axis(), axis())
}
