//! Stepping out, walking and digging.

use bevy::prelude::*;
use farwater::math::Vector;
use farwater::sim::Id;
use farwater_bevy::prelude::*;
use farwater_bevy::render::NoLook;
use skirmish::planet::{Dig, EYE_HEIGHT, Parked, StepIn, StepOut, WALKING_SPEED, Walk};

use crate::camera::{Aim, BEHIND_SHIP, to_engine};
use crate::{is_playing, own_ship};

/// From a pilot in a recording to the camera, in the camera's axes.
const BEHIND_PILOT: Vec3 = Vec3::new(0.0, 2.0, 9.0);

/// The player's pilot, while that is outside.
#[derive(Resource, Default, PartialEq)]
struct Outside(Option<Id>);

pub(crate) fn plugin(app: &mut App) {
    app.mirror::<Parked>().init_resource::<Outside>();
    let controls = (use_hatch, (walk, dig).run_if(|outside: Res<Outside>| outside.0.is_some()));
    let systems = (follow_pilot, controls.run_if(is_playing)).chain();
    app.add_systems(Update, systems.before(crate::camera::turn));
}

fn follow_pilot(
    session: Res<Session>,
    eye: Single<(&mut Viewpoint, &InView)>,
    ships: Query<Option<&Mirror<Parked>>>,
    mut outside: ResMut<Outside>,
    mut aim: ResMut<Aim>,
    mut commands: Commands,
) {
    let (mut viewpoint, in_view) = eye.into_inner();
    // A ship that its pilot has left far behind may be out of view.
    outside.0 = match own_ship(&session, in_view).and_then(|ship| ships.get(ship).ok()) {
        Some(parked) => parked.map(|parked| parked.pilot),
        None => outside.0.filter(|pilot| in_view.entity(*pilot).is_some()),
    };
    viewpoint.set_if_neq(outside.0.map_or(Viewpoint::following_player(), Viewpoint::following));
    aim.offset = match outside.0.and_then(|pilot| in_view.entity(pilot)) {
        None => BEHIND_SHIP,
        Some(_) if session.last_tick().is_some() => BEHIND_PILOT,
        Some(pilot) => {
            commands.entity(pilot).try_insert_if_new(NoLook);
            Quat::from_rotation_x(-aim.pitch) * Vec3::Y * EYE_HEIGHT.to_f32()
        }
    };
}

fn use_hatch(session: Res<Session>, outside: Res<Outside>, keys: Res<ButtonInput<KeyCode>>) {
    match session.player().filter(|_| keys.just_pressed(KeyCode::KeyE)) {
        Some(ship) if outside.0.is_some() => session.send(StepIn { ship }),
        Some(ship) => session.send(StepOut { ship }),
        None => {}
    }
}

fn walk(
    session: Res<Session>,
    aim: Res<Aim>,
    keys: Res<ButtonInput<KeyCode>>,
    mut sent: Local<(u64, Vector)>,
) {
    let velocity = to_engine(aim.steering(&keys, true)) * WALKING_SPEED;
    let jump = keys.just_pressed(KeyCode::Space);
    let (sent_on, sent_velocity) = *sent;
    if let Some(ship) = session.player()
        && (jump || velocity != sent_velocity && session.tick() != sent_on)
    {
        *sent = (session.tick(), velocity);
        session.send(Walk { ship, velocity, jump });
    }
}

fn dig(
    session: Res<Session>,
    aim: Res<Aim>,
    keys: Res<ButtonInput<KeyCode>>,
    buttons: Res<ButtonInput<MouseButton>>,
) {
    let is_pressed = buttons.just_pressed(MouseButton::Left) || keys.just_pressed(KeyCode::KeyF);
    if let Some(ship) = session.player().filter(|_| is_pressed) {
        session.send(Dig { ship, direction: aim.direction() });
    }
}
