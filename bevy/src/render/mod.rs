//! What is drawn without any help from the app: looks, terrain and debug gizmos.

mod gizmos;
mod layers;
mod looks;
mod polygons;
mod shapes;
#[cfg(feature = "terrain")]
mod terrain;

use bevy::prelude::*;
use farwater::math::{Position, Vector};
use farwater::space::{LocalFrame, Up};

pub use self::gizmos::DebugGizmos;
pub use self::looks::NoLook;
#[cfg(feature = "terrain")]
pub use self::terrain::{Terrain, TerrainMesh};
use crate::{Mirrored, Viewpoint};

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<DebugGizmos>();
    // An app without a renderer, such as a test, still gets the mirror.
    if !app.is_plugin_added::<bevy::pbr::PbrPlugin>() {
        return;
    }
    app.register_required_components::<Mirrored, Visibility>();
    app.register_required_components::<Viewpoint, Visibility>();
    app.add_plugins((layers::plugin, looks::plugin, gizmos::plugin));
    #[cfg(feature = "terrain")]
    app.add_plugins(terrain::plugin);
}

/// Turns offsets and rotations from the engine's axes into Bevy's.
fn bevy_axes() -> LocalFrame {
    LocalFrame::new(Position::ZERO).with_up(Up::Y)
}

fn to_bevy(offset: Vector) -> Vec3 {
    bevy_axes().to_local(Position::ZERO + offset)
}

fn srgb([red, green, blue]: [u8; 3]) -> Color {
    Color::srgb_u8(red, green, blue)
}
