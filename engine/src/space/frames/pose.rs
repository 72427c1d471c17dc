//! Where an entity is, seen from any frame.
//!
//! Poses are worked out when asked for, so they are never stale and a save need not hold them.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;

use super::{Family, Parent, Spin};
use crate::math::{Position, Rotation, Vector};
use crate::sim::{Id, Ids};

/// A place and a facing in some frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pose {
    /// From the frame's origin, in its axes.
    pub position: Position,
    /// With any spin.
    pub rotation: Rotation,
}

impl Pose {
    pub(in crate::space) fn of(
        position: Position,
        rotation: Option<&Rotation>,
        spin: Option<&Spin>,
    ) -> Self {
        let rotation = rotation.copied().unwrap_or_default();
        Self { position, rotation: spin.map_or(rotation, |spin| spin.rotation() * rotation) }
    }

    /// `inner`, which is in this pose's axes, in the frame that this pose is in.
    fn outward(self, inner: Self) -> Option<Self> {
        let Position { x, y, z } = inner.position;
        let position = self.position.checked_add(self.rotation.rotate(Vector { x, y, z })?)?;
        Some(Self { position, rotation: self.rotation * inner.rotation })
    }

    /// The reverse of [`outward`](Self::outward).
    fn inward(self, outer: Self) -> Option<Self> {
        let back = self.rotation.inverse();
        let Vector { x, y, z } = back.rotate((outer.position - self.position).to_vector()?)?;
        Some(Self { position: Position { x, y, z }, rotation: back * outer.rotation })
    }
}

/// Finds poses. A [`World`] does, and in a system [`Frames`] does.
pub trait Poses {
    /// The pose of an entity in its own parent, and that parent. `None` without a position.
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)>;

    /// The pose of `entity` in the axes of `frame`, which may be any entity, or of the root.
    ///
    /// It goes through their nearest common frame, so nothing above that adds any rounding.
    /// `None` if either has no position, or if the result is out of range.
    fn pose_in(&self, entity: Id, frame: Option<Id>) -> Option<Pose> {
        let (mut above, mut next) = (Vec::new(), frame);
        while let Some(id) = next.filter(|_| above.len() <= Family::MAX_DEPTH) {
            let (pose, parent) = self.local_pose(id)?;
            above.push((id, pose));
            next = parent;
        }
        if frame == Some(entity) {
            return Some(Pose::default());
        }
        let (mut pose, mut parent) = self.local_pose(entity)?;
        for _ in 0..=Family::MAX_DEPTH {
            let common = above.iter().position(|(id, _)| Some(*id) == parent);
            let (Some(id), None) = (parent, common) else {
                let mut below = above[..common.unwrap_or(above.len())].iter().rev();
                return below.try_fold(pose, |pose, (_, frame)| frame.inward(pose));
            };
            let (frame, grandparent) = self.local_pose(id)?;
            (pose, parent) = (frame.outward(pose)?, grandparent);
        }
        None
    }
}

impl Poses for World {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        let entity = self.get_entity(self.get_resource::<Ids>()?.entity(entity)?).ok()?;
        let pose = Pose::of(*entity.get()?, entity.get(), entity.get());
        Some((pose, entity.get::<Parent>().map(|parent| parent.0)))
    }
}

type Placed =
    (&'static Position, Option<&'static Rotation>, Option<&'static Spin>, Option<&'static Parent>);

/// A system parameter that finds [`Poses`]. It reads every position and rotation.
#[derive(SystemParam)]
pub struct Frames<'w, 's> {
    ids: Res<'w, Ids>,
    placed: Query<'w, 's, Placed>,
}

impl Poses for Frames<'_, '_> {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        let (position, rotation, spin, parent) = self.placed.get(self.ids.entity(entity)?).ok()?;
        Some((Pose::of(*position, rotation, spin), parent.map(|parent| parent.0)))
    }
}
