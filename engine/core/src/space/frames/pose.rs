//! Where an entity is, seen from any frame.
//!
//! Poses are worked out when asked for, so they are never stale and a save need not hold them.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;

use super::{Family, Independent, Parent, Pivot, Route, Spin};
use crate::math::{Fixed, Position, Rotation};
use crate::sim::{Id, Ids};

/// A place and a facing in some frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pose {
    /// From the frame's origin, in its axes.
    pub position: Position,
    /// The rotation, including any spin.
    pub rotation: Rotation,
    /// The point that a frame turns about. Only a pose from [`Poses::local_pose`] has one.
    pub(super) pivot: Pivot,
}

impl Pose {
    /// A pose without a pivot.
    pub fn new(position: Position, rotation: Rotation) -> Self {
        Self { position, rotation, pivot: Pivot::default() }
    }

    pub(crate) fn of(position: Position, rotation: Option<&Rotation>, spin: Option<&Spin>) -> Self {
        let rotation = rotation.copied().unwrap_or_default();
        let rotation = spin.map_or(rotation, |spin| spin.rotation() * rotation);
        Self { position, rotation, pivot: Pivot::default() }
    }

    /// This pose for a frame whose `pivot`, and not its zero, is at the position.
    #[must_use]
    pub fn about(self, pivot: Option<&Pivot>) -> Self {
        Self { pivot: pivot.copied().unwrap_or_default(), ..self }
    }

    pub(super) fn pivot(&self) -> Position {
        let [x, y] = self.pivot.0.map(|steps| Fixed::from_bits_unchecked(steps.into()));
        Position::new(x, y, 0)
    }
}

/// Keeps other crates from implementing [`Poses`].
#[allow(unreachable_pub, reason = "it is in a public bound, and has no public name")]
pub trait Sealed {}

/// Finds the pose of an entity in any frame. [`World`] implements it, and so does [`Frames`] for use in a
/// system. It is sealed.
pub trait Poses: Sealed {
    /// The pose of an entity in its own parent, and that parent. `None` without a position.
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)>;

    /// Whether an entity is the root of an [`Independent`] space.
    fn is_independent(&self, entity: Id) -> bool;

    /// The pose of `entity` in the axes of `frame`, which may be any entity, or of the root.
    ///
    /// It goes through their nearest common frame, so nothing above that adds any rounding.
    /// `None` if either has no position, if they are in different spaces, or if the result is out
    /// of range.
    fn pose_in(&self, entity: Id, frame: Option<Id>) -> Option<Pose> {
        let (pose, from) = starting_pose(self, entity, frame)?;
        Route::between(self, from, frame)?.carry(pose)
    }

    /// The pose of `entity` in the root of its own space.
    fn root_pose(&self, entity: Id) -> Option<Pose> {
        self.pose_in(entity, self.space_of(entity))
    }

    /// The [`Independent`] frame that `entity` is or is in. `None` is the root's space.
    fn space_of(&self, entity: Id) -> Option<Id> {
        let above = std::iter::successors(Some(entity), |id| self.local_pose(*id)?.1);
        above.take(Family::MAX_DEPTH + 1).find(|id| self.is_independent(*id))
    }
}

/// The pose of `entity` that is to be converted to the axes of `frame`, and the frame that it is in.
pub(super) fn starting_pose<P: Poses + ?Sized>(
    poses: &P,
    entity: Id,
    frame: Option<Id>,
) -> Option<(Pose, Option<Id>)> {
    let (pose, parent) = poses.local_pose(entity)?;
    if frame == Some(entity) || poses.is_independent(entity) {
        return Some((Pose::new(pose.pivot(), Rotation::IDENTITY), Some(entity)));
    }
    Some((pose, parent))
}

impl Sealed for World {}

impl Poses for World {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        let entity = self.get_entity(self.get_resource::<Ids>()?.entity(entity)?).ok()?;
        let pose = Pose::of(*entity.get()?, entity.get(), entity.get()).about(entity.get());
        Some((pose, entity.get::<Parent>().map(|parent| parent.0)))
    }

    fn is_independent(&self, entity: Id) -> bool {
        let entity = self.get_resource::<Ids>().and_then(|ids| ids.entity(entity));
        entity.is_some_and(|entity| self.get::<Independent>(entity).is_some())
    }
}

/// Query data for the components that make up an entity's local pose.
type Placed = (
    &'static Position,
    Option<&'static Rotation>,
    Option<&'static Spin>,
    Option<&'static Parent>,
    Option<&'static Pivot>,
);

/// A system parameter that finds [`Poses`]. It reads every position and rotation, so a system that writes
/// one uses [`FramePoses`](super::FramePoses).
#[derive(SystemParam)]
pub struct Frames<'w, 's> {
    ids: Res<'w, Ids>,
    placed: Query<'w, 's, Placed>,
    spaces: Query<'w, 's, (), With<Independent>>,
}

impl Sealed for Frames<'_, '_> {}

impl Poses for Frames<'_, '_> {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        let (position, rotation, spin, parent, pivot) =
            self.placed.get(self.ids.entity(entity)?).ok()?;
        Some((Pose::of(*position, rotation, spin).about(pivot), parent.map(|parent| parent.0)))
    }

    fn is_independent(&self, entity: Id) -> bool {
        self.ids.entity(entity).is_some_and(|entity| self.spaces.contains(entity))
    }
}
