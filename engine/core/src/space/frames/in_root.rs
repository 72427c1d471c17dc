//! System parameters that convert between frames, and leave the system free to write poses.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;

use super::{FrameSources, FrameTable, Parent, Place, Pose, Span};
use crate::math::{Position, Velocity};
use crate::sim::{ById, Clock, Game, Id, Refusal, StructuralChanges};
use crate::space::Stationary;

/// The cache behind [`FramePoses`]. It exists only in a game that has such a parameter.
#[derive(Resource, Default)]
struct CopiedFrames {
    table: FrameTable,
    journal_cursor: Option<u64>,
}

/// Inserts [`CopiedFrames`] when a system that needs it is initialized.
struct NeedsCopiedFrames;

impl FromWorld for NeedsCopiedFrames {
    fn from_world(world: &mut World) -> Self {
        world.init_resource::<CopiedFrames>();
        Self
    }
}

pub(super) fn feature(game: &mut Game) {
    game.refresh::<CopiedFrames, _>(copy_frames);
}

fn copy_frames(
    mut copies: ResMut<CopiedFrames>,
    sources: FrameSources,
    mut changes: ResMut<StructuralChanges>,
) {
    let CopiedFrames { table, journal_cursor } = &mut *copies;
    table.follow(&sources, changes.read_journal(journal_cursor));
}

/// A system parameter with every [`Frame`](super::Frame)'s pose and motion as they were when the system
/// began. It converts the poses and velocities that it is given.
///
/// Unlike [`Frames`](super::Frames), it reads no component, so the system can write any. The results have the
/// same bits. Keeping the copy costs a little for each frame that has moved.
///
/// In each method, a frame of `None` is the root. The result is `None` if a frame has gone, if the two are in
/// different spaces, or if it is out of range.
#[derive(SystemParam)]
pub struct FramePoses<'w, 's> {
    copies: Res<'w, CopiedFrames>,
    clock: Res<'w, Clock>,
    _needs: Local<'s, NeedsCopiedFrames>,
}

impl FramePoses<'_, '_> {
    /// `place` in the root of its space.
    pub(crate) fn in_root(&self, place: Place) -> Option<Place> {
        self.copies.table.in_root(place)
    }

    /// Converts `pose` from the axes of the frame `from` to those of `to`.
    pub fn convert(&self, pose: Pose, from: Option<Id>, to: Option<Id>) -> Option<Pose> {
        self.copies.table.route(from, to)?.carry(pose)
    }

    /// `place` in the axes of the frame `to`.
    pub fn position_in(&self, place: Place, to: Option<Id>) -> Option<Position> {
        self.copies.table.route(place.frame, to)?.carry_position(place.position)
    }

    /// The velocity in the frame `to` of a point that is at `place` and has `velocity` there. It includes how
    /// the frames between them move and turn, as the mean over the coming tick.
    pub fn velocity_in(
        &self,
        place: Place,
        velocity: Velocity,
        to: Option<Id>,
    ) -> Option<Velocity> {
        if place.frame == to {
            return Some(velocity);
        }
        let tick = self.clock.tick_length();
        let route = self.copies.table.moving_route(place.frame, to, tick, Span::Coming)?;
        let (_, shift) = route.carry(place.position, velocity)?;
        Velocity::covering(shift, tick.numerator().into(), tick.denominator().into())
    }
}

/// Query data for where an entity is in its parent, and how it moves there.
type Moving =
    (&'static Position, Option<&'static Parent>, Option<&'static Velocity>, Has<Stationary>);

/// A system parameter that gives any entity's position and velocity in the root of its space, whatever carries
/// it. A [`Position`] alone is in the entity's [`Parent`].
///
/// It reads positions and velocities, but no rotations. A system that writes those two uses [`FramePoses`].
#[derive(SystemParam)]
pub struct InRoot<'w, 's> {
    frames: FramePoses<'w, 's>,
    entities: ById<'w, 's, Moving>,
}

impl InRoot<'_, '_> {
    /// The position of `entity`, or the reason to refuse a command about it.
    pub fn position(&self, entity: Id) -> Result<Position, Refusal> {
        let (position, parent, ..) = self.entities.get(entity)?;
        let place = self.frames.copies.table.in_root(Place::of(position, parent));
        Ok(place.ok_or(OUT_OF_RANGE)?.position)
    }

    /// The velocity of `entity`, with the motion and the turning of all that carries it.
    pub fn velocity(&self, entity: Id) -> Result<Velocity, Refusal> {
        let (position, parent, velocity, is_stationary) = self.entities.get(entity)?;
        let place = Place::of(position, parent);
        let velocity = velocity.filter(|_| !is_stationary).copied().unwrap_or_default();
        let space = self.frames.copies.table.space_around(place.frame);
        Ok(self.frames.velocity_in(place, velocity, space).ok_or(OUT_OF_RANGE)?)
    }
}

const OUT_OF_RANGE: &str = "it is out of range in the root";
