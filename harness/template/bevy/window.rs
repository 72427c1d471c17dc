//! The window. Nothing here is part of the game's state, so it may use floats and clocks freely.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use std::process::ExitCode;

use bevy::prelude::*;
use farwater::math::Vector;
use farwater_bevy::prelude::*;

use crate::{Drive, Rover, game};

pub(crate) fn play() -> ExitCode {
    let exit = App::new()
        .add_plugins((DefaultPlugins, FarwaterPlugin::default()))
        .insert_resource(Source::scenario(game, "scenarios/field.toml").recorded_to("latest.rec"))
        .mirror::<Rover>()
        .add_systems(Startup, spawn_camera)
        .add_systems(Update, (steer, show_score))
        .run();
    if exit.is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The viewpoint goes with the rover, and its children with it.
fn spawn_camera(mut commands: Commands) {
    let above = Transform::from_xyz(0.0, 25.0, 25.0).looking_at(Vec3::ZERO, Vec3::Y);
    let sun = Transform::default().looking_to(Vec3::new(1.0, -3.0, -2.0), Vec3::Y);
    commands.spawn((
        Viewpoint::following_name("rover"),
        children![(Camera3d::default(), above), (DirectionalLight::default(), sun)],
    ));
}

/// Sends a command whenever the arrow keys change.
fn steer(
    keys: Res<ButtonInput<KeyCode>>,
    rover: Single<&Mirrored, With<Mirror<Rover>>>,
    session: Res<Session>,
    mut sent: Local<Vector>,
) {
    let axis = |more, less| i32::from(keys.pressed(more)) - i32::from(keys.pressed(less));
    let east = axis(KeyCode::ArrowRight, KeyCode::ArrowLeft);
    let north = axis(KeyCode::ArrowUp, KeyCode::ArrowDown);
    let direction = Vector::new(east, north, 0);
    if std::mem::replace(&mut *sent, direction) != direction {
        session.send(Drive { rover: rover.id, direction });
    }
}

fn show_score(
    rover: Single<&Mirror<Rover>, Changed<Mirror<Rover>>>,
    mut window: Single<&mut Window>,
) {
    window.title = format!("{} crates", rover.crates);
}
