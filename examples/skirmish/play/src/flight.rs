//! Flying and shooting.

use bevy::prelude::*;
use farwater::math::Vector;
use farwater_bevy::prelude::*;
use skirmish::ships::{Cruise, Fire};

use crate::camera::{Aim, to_engine};
use crate::{axis, is_playing};

/// In units a second.
const CRUISING_SPEED: f32 = 80.0;
const CLIMBING_SPEED: f32 = 25.0;
/// A little longer than a gun takes to reload.
const TICKS_BETWEEN_SHOTS: u64 = 18;

pub(crate) fn plugin(app: &mut App) {
    app.add_systems(Update, (fly, fire.run_if(is_playing.and_then(is_in_ship))));
}

fn is_in_ship(session: Res<Session>, in_view: Single<&InView>) -> bool {
    in_view.followed() == session.player()
}

/// Sends the velocity that the keys ask for when that changes, at most once a tick.
fn fly(
    session: Res<Session>,
    in_view: Single<&InView>,
    aim: Res<Aim>,
    keys: Res<ButtonInput<KeyCode>>,
    mut sent: Local<Option<(u64, Vector)>>,
) {
    let flown = session.player().filter(|ship| in_view.followed() == Some(*ship));
    let Some(ship) = flown.filter(|_| is_playing(Res::clone(&session))) else {
        *sent = None;
        return;
    };
    let climb = Vec3::Y * axis(&keys, KeyCode::Space, KeyCode::KeyC) * CLIMBING_SPEED;
    let velocity = to_engine(aim.steering(&keys, false) * CRUISING_SPEED + climb);
    if sent.is_none_or(|(tick, sent)| velocity != sent && session.tick() != tick) {
        *sent = Some((session.tick(), velocity));
        session.send(Cruise { ship, velocity });
    }
}

fn fire(
    session: Res<Session>,
    aim: Res<Aim>,
    keys: Res<ButtonInput<KeyCode>>,
    buttons: Res<ButtonInput<MouseButton>>,
    mut fired_on: Local<u64>,
) {
    let is_pressed = buttons.pressed(MouseButton::Left) || keys.pressed(KeyCode::KeyF);
    if let Some(ship) = session.player()
        && is_pressed
        && session.tick().abs_diff(*fired_on) >= TICKS_BETWEEN_SHOTS
    {
        *fired_on = session.tick();
        session.send(Fire { ship, direction: aim.direction() });
    }
}
