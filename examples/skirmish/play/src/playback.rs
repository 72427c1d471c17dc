//! The controls of time, and of the debug gizmos.

use bevy::prelude::*;
use farwater_bevy::prelude::*;
use farwater_bevy::render::DebugGizmos;

/// Five seconds.
const SKIP_TICKS: u64 = 300;

pub(crate) fn plugin(app: &mut App) {
    app.add_systems(Update, control);
}

fn control(
    keys: Res<ButtonInput<KeyCode>>,
    mut session: ResMut<Session>,
    mut gizmos: ResMut<DebugGizmos>,
) {
    let tick = session.tick();
    let speed = session.speed();
    let is_paused = session.is_paused();
    let is_recording = session.last_tick().is_some();
    for key in keys.get_just_pressed() {
        match key {
            KeyCode::KeyG if *gizmos == DebugGizmos::ALL => *gizmos = DebugGizmos::default(),
            KeyCode::KeyG => *gizmos = DebugGizmos::ALL,
            KeyCode::KeyP => session.set_paused(!is_paused),
            KeyCode::KeyA => session.seek(tick.saturating_sub(SKIP_TICKS)),
            KeyCode::KeyD => session.seek(tick + SKIP_TICKS),
            KeyCode::KeyW if is_recording => session.set_speed(speed * 2.0),
            KeyCode::KeyS if is_recording => session.set_speed(speed / 2.0),
            _ => {}
        }
    }
}
