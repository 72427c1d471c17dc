//! Skirmish in a window. It has none of the game's rules: it turns keys into commands, and shows what comes of them.

pub mod camera;
mod flight;
mod hud;
mod playback;
#[cfg(feature = "planet")]
mod walking;

use bevy::prelude::*;
use farwater::replay::Scenario;
use farwater_bevy::prelude::*;

/// The world that a session starts in.
///
/// # Panics
/// If the built-in text is no scenario.
pub fn scenario() -> Scenario {
    #[cfg(feature = "planet")]
    let parsed = Scenario::parse("coast.toml", include_str!("../../planet/scenarios/coast.toml"));
    #[cfg(not(feature = "planet"))]
    let parsed = Scenario::parse("arena.toml", include_str!("../../scenarios/arena.toml"));
    parsed.expect("the tests run this scenario")
}

/// Adds the controls and the display. It needs [`FarwaterPlugin`] and a [`Source`].
pub fn plugin(app: &mut App) {
    app.add_plugins((camera::plugin, flight::plugin, hud::plugin, playback::plugin));
    #[cfg(feature = "planet")]
    app.add_plugins(walking::plugin);
}

/// The run condition of the systems that send commands.
fn is_playing(session: Res<Session>) -> bool {
    *session.state() == SessionState::Running && session.last_tick().is_none()
}

/// The mirrored entity of the player's ship.
fn own_ship(session: &Session, in_view: &InView) -> Option<Entity> {
    in_view.entity(session.player()?)
}

/// 1 while one key is down, and −1 while the other is.
fn axis(keys: &ButtonInput<KeyCode>, positive: KeyCode, negative: KeyCode) -> f32 {
    f32::from(keys.pressed(positive)) - f32::from(keys.pressed(negative))
}
