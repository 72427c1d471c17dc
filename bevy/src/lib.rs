//! Shows a Farwater world in a Bevy [`App`].
//!
//! The simulation runs on a thread of its own, in a `World` of its own. Three things connect it to the app:
//!
//! | Add | To |
//! |---|---|
//! | The resource [`Source`] | Choose a local simulation, a recording or a server |
//! | An entity with a [`Viewpoint`] | Get a [`Mirrored`] entity with a `Transform` for all that it sees |
//! | A system with the resource [`Session`] | Send commands, pause and seek |
//!
//! [`MirrorAppExt`] chooses the components, resources and events that are copied to the app.

mod mirror;
#[cfg(feature = "render")]
pub mod render;
mod session;
mod source;
mod viewpoint;

use bevy_app::{App, Last, Plugin, PreUpdate};
use bevy_ecs::prelude::*;

pub use self::mirror::{Emitted, InView, Mirror, MirrorAppExt, Mirrored, MirroredResource};
pub use self::session::{Answer, Session, SessionState};
pub use self::source::Source;
pub use self::viewpoint::Viewpoint;

/// What most apps use.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        Emitted, FarwaterPlugin, InView, Mirror, MirrorAppExt, Mirrored, MirroredResource, Session,
        SessionState, Source, Viewpoint,
    };
}

/// Runs the world of the resource [`Source`], and mirrors it in `PreUpdate`.
///
/// With the cargo feature `render`, in an app that has Bevy's renderer, it also draws looks, terrain and gizmos.
/// Add it after `DefaultPlugins`.
#[derive(Default)]
pub struct FarwaterPlugin {
    survives_failure: bool,
}

impl FarwaterPlugin {
    /// Leaves a [failed](SessionState::Failed) session to the app. By default its error is printed, and the app
    /// exits.
    #[must_use]
    pub fn surviving_failure(self) -> Self {
        Self { survives_failure: true }
    }
}

/// The plugin's steps in `PreUpdate`, in their order.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MirrorSystems {
    /// Starts a new [`Source`], and writes [`Emitted`] messages.
    Session,
    /// Spawns, moves and despawns [`Mirrored`] entities.
    Entities,
    /// Writes each [`Mirror`] and [`MirroredResource`].
    Components,
}

impl Plugin for FarwaterPlugin {
    fn build(&self, app: &mut App) {
        use MirrorSystems::{Components, Entities};

        app.configure_sets(PreUpdate, (MirrorSystems::Session, Entities, Components).chain());
        app.add_plugins((session::plugin, mirror::plugin));
        if !self.survives_failure {
            app.add_systems(Last, session::exit_on_failure.after(session::stop_on_exit));
        }
        #[cfg(feature = "render")]
        app.add_plugins(render::plugin);
    }
}
