//! Where things are: exact motion, nested frames, floating origins, f32 frames and the index.
//!
//! [`Position`], [`Velocity`] and [`Rotation`] are components. Positions are in the root or in a
//! [`Parent`], and never rebased; an [`Origin`] only moves the point that f32 values are measured from.
//!
//! A game adds [`angular_velocity`], [`orbits`] and [`spheres`] by name.

pub mod angular_velocity;
mod bounds;
mod boxes;
mod bulk;
mod cell;
mod components;
mod drivers;
mod entity_blob;
mod forecast;
mod frame;
mod frames;
mod index;
mod jump;
mod motion;
pub mod orbits;
mod origin;
mod position_frames;
mod root_position;
mod scatter;
mod shift;
mod sleep;
pub mod spheres;
pub(crate) mod trajectory;
mod transforms;
mod view;

pub(crate) use bounds::Bounds;
pub(crate) use boxes::Boxes;
pub use cell::{CellGrid, GridCell};
pub use components::{Driven, SkipsMotion};
pub(crate) use drivers::Drivers;
pub(crate) use entity_blob::bytes_of;
pub use entity_blob::{EntityUnpacker, entity_digest, pack_entities, unpack_entities};
pub use forecast::Forecast;
pub use frame::{LocalFrame, LocalTransform, Up};
pub use frames::{
    Axis, Family, Frame, FramePoses, Frames, InRoot, Independent, Parent, Pivot, Place, Pose,
    Poses, Reparent, Spin,
};
pub(crate) use frames::{CachedPoses, Sealed, velocity_in};
pub(crate) use index::CellSizes;
pub use index::{
    CellKey, Index, IndexFilter, IndexSettings, Nearby, Partition, PartitionSplit,
    PartitionsMerged, SpatialIndex,
};
pub use jump::Jump;
pub use motion::{ReachedEdge, Teleport};
pub use origin::{Origin, Rebase, Rebased, ResetOrigin, on_rebase};
pub use position_frames::MeasuredIn;
pub(crate) use position_frames::PositionFrames;
pub(crate) use root_position::RootPosition;
pub(crate) use shift::ShiftHooks;
pub use sleep::{Asleep, Stationary};
pub use transforms::Transforms;
pub use view::{Camera, View, ViewChanges, ViewComponents, WideTransform};

use crate::look::{Look, Shape};
use crate::math::{Position, Rotation, Velocity};
use crate::sim::{Game, Trace, WorldById};

/// The feature that adds positions, velocities, rotations, motion, frames, origins, sleep and the
/// index, which is idle until the section `space` is given.
pub fn feature(game: &mut Game) {
    game.library(register);
}

fn register(game: &mut Game) {
    game.component::<Position>("position").spawn_default::<Position>();
    game.component::<Velocity>("velocity").component::<Rotation>("rotation");
    game.component::<Driven>("driven").trace("position", Trace::Alongside);
    game.add(motion::feature).add(frames::feature).add(origin::feature).add(scatter::feature);
    game.add(jump::feature).cache::<forecast::Forecasters>();
    game.add(sleep::feature).add(index::feature);
    game.fallback_look(|_: &Stationary| Look::default().kind("sleeper").colour([138, 154, 138]));
    game.fallback_look(|_: &Frame| Look::new(Shape::Diamond).colour([255, 224, 130]));
    game.cache::<Drivers>().cache::<ShiftHooks>();
    game.component_frame::<Position>(MeasuredIn::Parent);
    game.component_frame::<Origin>(MeasuredIn::Field("frame"));
    game.command_frame(|teleport: &Teleport, world| {
        world.find_component::<Parent>(teleport.entity).map(|parent| parent.0)
    });
}

impl<F: IndexFilter> Index<F> {
    /// Gives `game` this index. A scenario's section `name` can give it other settings.
    ///
    /// `Index::<()>::add(game, "space", settings)` makes the main one exist without a section.
    pub fn add(game: &mut Game, name: &'static str, settings: IndexSettings) {
        game.add(feature);
        Self::add_to_space(game, name, settings);
    }
}
