//! The crosshair and the text over the picture.

use bevy::prelude::*;
use farwater::sim::Refused;
use farwater_bevy::prelude::*;
use skirmish::weapons::{Hit, Hull};

use crate::own_ship;

/// How far before the camera the display is, and its top left corner and its text's height there.
const DISTANCE: f32 = 1.0;
const CORNER: Vec3 = Vec3::new(-0.9, 0.5, -DISTANCE);
const TEXT_HEIGHT: f32 = 0.018;
const NOTICE_SECONDS: f32 = 3.0;

const FLYING: &str = if cfg!(feature = "planet") {
    "WASD fly   Space/C up, down   Mouse aim, fire   E step out   G gizmos"
} else {
    "WASD fly   Space/C up, down   Mouse aim, fire   G gizmos"
};
const WALKING: &str = "WASD walk   Space jump   Mouse aim, dig   E step in   G gizmos";
const WATCHING: &str = "P pause   A/D seek   W/S speed   Mouse look   G gizmos";

/// The display's lines, which nothing in the world hides.
#[derive(Default, Reflect, GizmoConfigGroup)]
struct Hud;

/// The latest thing to tell the player, and when it happened.
#[derive(Resource, Default)]
struct Notice(String, f32);

pub(crate) fn plugin(app: &mut App) {
    app.mirror::<Hull>().mirror_event::<Hit>().init_resource::<Notice>();
    app.insert_gizmo_config(Hud, GizmoConfig { depth_bias: -1.0, ..default() });
    app.add_systems(Update, (note_events, draw).chain().after(crate::camera::turn));
}

fn note_events(
    session: Res<Session>,
    mut hits: MessageReader<Emitted<Hit>>,
    mut refusals: MessageReader<Emitted<Refused>>,
    mut notice: ResMut<Notice>,
    time: Res<Time>,
) {
    for hit in hits.read().filter(|hit| Some(hit.shooter) == session.player()) {
        *notice = Notice(format!("a hit: {} points left", hit.points), time.elapsed_secs());
    }
    for refused in refusals.read().filter(|refused| refused.command != "fire") {
        *notice = Notice(refused.reason.clone(), time.elapsed_secs());
    }
}

fn draw(
    session: Res<Session>,
    eye: Single<(&Transform, &InView)>,
    camera: Single<&Transform, With<Camera3d>>,
    hulls: Query<&Mirror<Hull>>,
    notice: Res<Notice>,
    time: Res<Time>,
    mut hud: Gizmos<Hud>,
) {
    let (eye, in_view) = *eye;
    let hull = own_ship(&session, in_view).and_then(|ship| hulls.get(ship).ok());
    let mut text = match (session.last_tick(), hull) {
        _ if *session.state() == SessionState::Starting => "loading".to_owned(),
        (Some(last), _) => {
            format!("tick {} of {last} at x{}\n{WATCHING}", session.tick(), session.speed())
        }
        _ if *session.state() == SessionState::Reconnecting => "reconnecting".to_owned(),
        (None, _) if session.player().is_none() || *session.state() == SessionState::Ended => {
            "no ship: R starts again".to_owned()
        }
        (None, _) if in_view.followed() != session.player() => WALKING.to_owned(),
        (None, Some(hull)) => format!("hull {}\n{FLYING}", hull.points),
        (None, None) => String::new(),
    };
    if time.elapsed_secs() - notice.1 < NOTICE_SECONDS {
        text = format!("{text}\n{}", notice.0);
    }
    let camera = *eye * **camera;
    let at = |offset: Vec3| Isometry3d::new(camera * offset, camera.rotation);
    hud.text(at(CORNER), &text, TEXT_HEIGHT, Vec2::new(-0.5, 0.5), Color::WHITE);
    hud.circle(at(Vec3::NEG_Z * DISTANCE), TEXT_HEIGHT / 2.0, Color::WHITE);
}
