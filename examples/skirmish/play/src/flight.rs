//! Flying and shooting.

use bevy::prelude::*;
use farwater::math::{Fixed, Vector, Velocity};
use farwater::physics::Physics;
use farwater_bevy::prelude::*;
use skirmish::ships::{Fire, Fly, MAX_THRUST, Ship};

use crate::camera::{Aim, to_engine};
use crate::{axis, is_playing};

/// In units a second.
const CRUISING_SPEED: f32 = 80.0;
const CLIMBING_SPEED: f32 = 25.0;
/// The thrust for each unit a second by which the ship's velocity is off.
const RESPONSE: Fixed = Fixed::from_int(3);
/// Thrust is rounded to this, so that steady flight sends no commands.
const THRUST_STEP: Fixed = Fixed::lit("0.25");
/// A little longer than a gun takes to reload.
const TICKS_BETWEEN_SHOTS: u64 = 18;

pub(crate) fn plugin(app: &mut App) {
    app.mirror::<Ship>().mirror::<Velocity>().mirror_resource::<Physics>();
    app.add_systems(Update, (fly, fire).run_if(is_playing.and_then(is_in_ship)));
}

fn is_in_ship(session: Res<Session>, in_view: Single<&InView>) -> bool {
    in_view.followed() == session.player()
}

/// The keys ask for a velocity. The thrust takes the ship to that, and holds it against gravity.
fn fly(
    session: Res<Session>,
    in_view: Single<&InView>,
    ships: Query<(&Mirrored, &Mirror<Ship>, &Mirror<Velocity>)>,
    physics: Option<Res<MirroredResource<Physics>>>,
    aim: Res<Aim>,
    keys: Res<ButtonInput<KeyCode>>,
    mut sent_on: Local<u64>,
) {
    let own = crate::own_ship(&session, &in_view).and_then(|ship| ships.get(ship).ok());
    let Some((mirrored, ship, velocity)) = own else { return };
    let climb = Vec3::Y * axis(&keys, KeyCode::Space, KeyCode::KeyC) * CLIMBING_SPEED;
    let wanted = to_engine(aim.steering(&keys, false) * CRUISING_SPEED + climb);
    let gravity = physics.map_or(Vector::ZERO, |physics| physics.gravity);
    let thrust = (wanted - velocity.to_vector()) * RESPONSE - gravity;
    let Vector { x, y, z } = thrust.clamp_length_max(MAX_THRUST - THRUST_STEP);
    let [x, y, z] =
        [x, y, z].map(|part| THRUST_STEP * Fixed::from((part / THRUST_STEP).round() as i64));
    let thrust = Vector { x, y, z };
    if thrust != ship.thrust && std::mem::replace(&mut *sent_on, session.tick()) != session.tick() {
        session.send(Fly { ship: mirrored.id, thrust });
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
