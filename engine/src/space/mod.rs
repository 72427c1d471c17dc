//! Where things are: exact motion, nested frames, floating origins, f32 frames and the index.
//!
//! [`Position`], [`Velocity`] and [`Rotation`] are components. Positions are in the root or in a
//! [`Parent`], and never rebased; an [`Origin`] only moves the point that f32 values are measured from.

mod bounds;
mod boxes;
mod cell;
mod components;
mod forecast;
mod frame;
mod frames;
mod index;
mod jump;
mod motion;
mod origin;
mod scatter;
mod sleep;
mod transforms;
mod view;

pub use cell::{CellGrid, GridCell};
pub use components::Driven;
pub use frame::{LocalFrame, LocalTransform, Up};
pub use frames::{Axis, Family, Frame, Frames, Independent, Parent, Pose, Poses, Reparent, Spin};
pub use index::{
    CellKey, Index, IndexFilter, IndexSettings, Partition, PartitionSplit, PartitionsMerged, Place,
    SpatialIndex,
};
pub use motion::{ReachedEdge, Teleport};
pub use origin::{Origin, Rebase, Rebased, ResetOrigin, on_rebase};
pub use sleep::{Asleep, Stationary};
pub use transforms::Transforms;
pub use view::{Camera, View, ViewChanges, WideTransform};

pub(crate) use bounds::Bounds;
pub(crate) use boxes::Boxes;
pub(crate) use components::RootPosition;
pub(crate) use forecast::Forecast;
pub(crate) use frames::{Pivot, Sealed, velocity_in};
pub(crate) use index::CellSizes;
pub(crate) use jump::Jump;
pub(crate) use sleep::find_moved_sleeper;

use crate::math::{Position, Rotation, Velocity};
use crate::sim::{Game, Trace};

/// The feature that adds positions, velocities, rotations, motion, frames, origins, sleep and the
/// index, which is idle until the section `space` is given.
pub fn feature(game: &mut Game) {
    game.component::<Position>("position").spawn_default::<Position>();
    game.component::<Velocity>("velocity").component::<Rotation>("rotation");
    game.component::<Driven>("driven").trace("position", Trace::Alongside);
    game.add(motion::feature).add(frames::feature).add(origin::feature).add(scatter::feature);
    game.cache::<jump::AfterJump>().cache::<forecast::Forecasters>();
    game.add(sleep::feature).add(index::feature);
}
