//! Entities that carry others: a planet, a turntable on it, and whoever stands on that.

mod cached;
mod family;
mod in_root;
mod motion;
mod place;
mod pose;
mod reparent;
mod route;
mod spin;
mod table;
pub(super) mod turning;

use bevy_ecs::prelude::*;
pub(crate) use cached::CachedPoses;
pub use family::Family;
pub use in_root::{FramePoses, InRoot};
use motion::LocalMotion;
pub use place::Place;
pub(crate) use pose::Sealed;
pub use pose::{Frames, Pose, Poses};
pub use reparent::Reparent;
pub(crate) use reparent::velocity_in;
pub(super) use route::{FrameStep, Route};
use serde::{Deserialize, Serialize};
pub use spin::{Axis, Spin};
pub(super) use table::{FrameSources, FrameTable, MovingRoute, Span};

use crate::math::Position;
use crate::sim::{Game, Id, Phase, Trace};

/// The component `frame`: other entities can have this one as their [`Parent`].
///
/// When it is despawned, its children pass to its own parent and keep their place in the world.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick, on_despawn = reparent::hand_over_children)]
#[require(Position)]
#[non_exhaustive]
pub struct Frame {}

/// The point of a frame, in steps along x and y of its own axes, that is at its position and that
/// it turns about. Without one, that is its zero.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(immutable, summary_tick)]
#[require(Frame)]
pub struct Pivot(pub(crate) [i64; 2]);

impl Pivot {
    /// The point that is this many steps of 2⁻³² along the frame's x and y.
    pub const fn from_bits(steps: [i64; 2]) -> Self {
        Self(steps)
    }
}

/// The component `independent`: a [`Frame`] that is the root of a space of its own, such as an
/// instanced dungeon. What is in it has no pose in any other space, and is near nothing there.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[require(Frame)]
pub struct Independent;

/// The component `parent`: the entity's position, velocity, rotation and spin are in the axes of
/// this [`Frame`]. Change it with [`Reparent`].
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(immutable, summary_tick, on_insert = family::adopt, on_discard = family::disown)]
#[require(Position)]
#[serde(transparent)]
pub struct Parent(pub Id);

pub(super) fn feature(game: &mut Game) {
    game.cache::<Family>().component::<Frame>("frame").component::<Parent>("parent");
    game.component::<Independent>("independent")
        .always_run_hooks::<Frame>()
        .always_run_hooks::<Parent>()
        .add(in_root::feature);
    game.component::<Pivot>("frame_pivot").read_only::<Pivot>().trace("frame_pivot", Trace::Never);
    game.component::<Spin>("spin").trace("spin.angle", Trace::Alongside);
    game.guard(family::guard).validate_spawned(family::check_spawned);
    game.command("reparent", reparent::reparent);
    game.predicted(|game| _ = game.system(Phase::Motion, spin::turn));
    game.system(Phase::Poses, family::check_adopted);
    game.system(Phase::Poses, family::check_unframed);
    let root = |entity: EntityRef, world: &World| world.root_pose(*entity.get()?);
    game.reading("root_position", move |entity, world| Some(root(entity, world)?.position));
    game.reading("root_rotation", move |entity, world| Some(root(entity, world)?.rotation));
}
