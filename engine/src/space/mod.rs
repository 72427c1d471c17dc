//! Where things are: exact motion, nested frames, floating origins and f32 frames.
//!
//! [`Position`], [`Velocity`] and [`Rotation`] are components. Positions are in the root or in a
//! [`Parent`], and never rebased; an [`Origin`] only moves the point that f32 values are measured from.

mod cell;
mod components;
mod frame;
mod frames;
mod motion;
mod origin;
mod scatter;
mod transforms;

pub use cell::{Cell, CellGrid};
pub use components::Driven;
pub use frame::{LocalFrame, LocalTransform, Up};
pub use frames::{Axis, Family, Frame, Frames, Parent, Pose, Poses, Reparent, Spin};
pub use motion::{ReachedEdge, Teleport};
pub use origin::{Origin, Rebase, Rebased, ResetOrigin, on_rebase};
pub use transforms::Transforms;

pub(crate) use components::RootPosition;

use crate::math::{Position, Rotation, Velocity};
use crate::sim::{Game, Trace};

/// The feature that adds positions, velocities, rotations, motion, frames and origins.
pub fn feature(game: &mut Game) {
    game.component::<Position>("position").spawn_default::<Position>();
    game.component::<Velocity>("velocity").component::<Rotation>("rotation");
    game.component::<Driven>("driven").trace("position", Trace::Alongside);
    game.add(motion::feature).add(frames::feature).add(origin::feature).add(scatter::feature);
}
