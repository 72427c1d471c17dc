//! The camera, which the mouse turns about the player.

use std::f32::consts::FRAC_PI_2;

use bevy::input::mouse::AccumulatedMouseMotion;
use bevy::light::CascadeShadowConfigBuilder;
use bevy::prelude::*;
use bevy::window::{CursorGrabMode, CursorOptions};
use farwater::math::{Position, Vector};
use farwater::space::{LocalFrame, Up};
use farwater_bevy::prelude::*;

use crate::axis;

const SKY: Color =
    if cfg!(feature = "planet") { Color::srgb(0.62, 0.76, 0.92) } else { Color::BLACK };
/// In radians a pixel, and radians a second.
const MOUSE_TURN: f32 = 0.003;
const KEY_TURN: f32 = 1.5;
/// From a ship to the camera, in the camera's axes.
pub const BEHIND_SHIP: Vec3 = Vec3::new(0.0, 14.0, 50.0);

/// Where the player looks, and from where.
#[derive(Resource)]
pub struct Aim {
    /// Anticlockwise from north, in radians.
    pub yaw: f32,
    /// Up from level, in radians.
    pub pitch: f32,
    /// From what the viewpoint follows to the camera, in the camera's axes.
    pub offset: Vec3,
}

impl Aim {
    fn rotation(&self) -> Quat {
        Quat::from_euler(EulerRot::YXZ, self.yaw, self.pitch, 0.0)
    }

    /// The way that the player looks, for a command.
    pub(crate) fn direction(&self) -> Vector {
        to_engine(self.rotation() * Vec3::NEG_Z)
    }

    /// The way that W, A, S and D point: along the camera's axes, or if `is_level` over the ground.
    pub(crate) fn steering(&self, keys: &ButtonInput<KeyCode>, is_level: bool) -> Vec3 {
        let rotation = if is_level { Quat::from_rotation_y(self.yaw) } else { self.rotation() };
        let right = axis(keys, KeyCode::KeyD, KeyCode::KeyA);
        let back = axis(keys, KeyCode::KeyS, KeyCode::KeyW);
        rotation * Vec3::new(right, 0.0, back).normalize_or_zero()
    }
}

/// Floats end here: a command holds exact numbers, in the engine's axes.
pub(crate) fn to_engine(vector: Vec3) -> Vector {
    let position = LocalFrame::new(Position::ZERO).with_up(Up::Y).to_absolute(vector);
    Position::ZERO.vector_to(position.unwrap_or_default())
}

/// A camera that sees as far as the terrain loads.
pub fn camera() -> impl Bundle {
    let projection = PerspectiveProjection { fov: 1.0, far: 6000.0, ..default() };
    let fog = DistanceFog {
        color: SKY,
        falloff: FogFalloff::Linear { start: 600.0, end: 3000.0 },
        ..default()
    };
    (Camera3d::default(), Projection::from(projection), fog)
}

/// The sun, with shadows near the camera.
pub fn sun() -> impl Bundle {
    (
        DirectionalLight { illuminance: 4000.0, shadow_maps_enabled: true, ..default() },
        CascadeShadowConfigBuilder {
            num_cascades: 2,
            first_cascade_far_bound: 40.0,
            maximum_distance: 400.0,
            ..default()
        }
        .build(),
        Transform::default().looking_to(Vec3::new(0.5, -1.0, -0.35), Vec3::Y),
    )
}

/// The colours of the sky and of its light.
pub fn sky(app: &mut App) {
    app.insert_resource(ClearColor(SKY));
    app.insert_resource(GlobalAmbientLight { brightness: 400.0, ..default() });
}

pub(crate) fn plugin(app: &mut App) {
    app.add_plugins(sky).insert_resource(Aim { yaw: 0.0, pitch: -0.2, offset: BEHIND_SHIP });
    app.world_mut().spawn((Viewpoint::following_player(), children![camera(), sun()]));
    app.add_systems(Update, (grab_cursor, turn).chain());
}

fn grab_cursor(
    mut cursor: Single<&mut CursorOptions>,
    buttons: Res<ButtonInput<MouseButton>>,
    keys: Res<ButtonInput<KeyCode>>,
) {
    if buttons.just_pressed(MouseButton::Left) || keys.just_pressed(KeyCode::Escape) {
        cursor.visible = keys.just_pressed(KeyCode::Escape);
        cursor.grab_mode =
            if cursor.visible { CursorGrabMode::None } else { CursorGrabMode::Locked };
    }
}

pub(crate) fn turn(
    mut aim: ResMut<Aim>,
    mut camera: Single<&mut Transform, With<Camera3d>>,
    cursor: Option<Single<&CursorOptions>>,
    mouse: Res<AccumulatedMouseMotion>,
    keys: Res<ButtonInput<KeyCode>>,
    time: Res<Time>,
) {
    let by_keys = Vec2::new(
        axis(&keys, KeyCode::ArrowLeft, KeyCode::ArrowRight),
        axis(&keys, KeyCode::ArrowUp, KeyCode::ArrowDown),
    );
    let mut turn = by_keys * KEY_TURN * time.delta_secs();
    if cursor.is_some_and(|cursor| !cursor.visible) {
        turn -= mouse.delta * MOUSE_TURN;
    }
    aim.yaw += turn.x;
    aim.pitch = (aim.pitch + turn.y).clamp(-FRAC_PI_2, FRAC_PI_2);
    **camera =
        Transform::from_translation(aim.rotation() * aim.offset).with_rotation(aim.rotation());
}
