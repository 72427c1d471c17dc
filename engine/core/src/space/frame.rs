//! Between exact positions and f32 values near a point.

use glam::{DQuat, DVec3, Quat, Vec3};

use super::Poses;
use crate::Error;
use crate::math::{Fixed, Position, Rotation, Vector};
use crate::sim::Id;

/// Which local axis points up. Both choices are right-handed and keep x east.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Up {
    /// As in the world: y north, z up.
    #[default]
    Z,
    /// As in Bevy, Godot and glTF: y up, z south.
    Y,
}

/// A place and a facing in a [`LocalFrame`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LocalTransform {
    /// From the frame's origin.
    pub translation: Vec3,
    /// In the frame's axes.
    pub rotation: Quat,
}

/// Measures positions from a point, in f32.
///
/// The subtraction is exact and its result is rounded once, so a scene gives the same f32 bits
/// at any distance from zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LocalFrame {
    origin: Position,
    up: Up,
    within: Option<Id>,
}

impl LocalFrame {
    /// A frame at `origin` with the world's axes.
    pub fn new(origin: Position) -> Self {
        Self { origin, up: Up::Z, within: None }
    }

    /// The same frame fixed to an entity: its origin, and every position that it takes or gives,
    /// are then in that entity's axes. `None` is the root.
    #[must_use]
    pub fn within(self, entity: Option<Id>) -> Self {
        Self { within: entity, ..self }
    }

    /// The entity that it is fixed to.
    pub fn carrier(&self) -> Option<Id> {
        self.within
    }

    /// The same frame with another axis up.
    #[must_use]
    pub fn with_up(self, up: Up) -> Self {
        Self { up, ..self }
    }

    /// The point that it measures from.
    pub fn origin(&self) -> Position {
        self.origin
    }

    /// Its upward axis.
    pub fn up(&self) -> Up {
        self.up
    }

    /// `position` as seen from the origin.
    #[inline]
    pub fn to_local(&self, position: Position) -> Vec3 {
        self.turn((position - self.origin).to_f32())
    }

    #[inline]
    pub(super) fn turn(&self, world: Vec3) -> Vec3 {
        match self.up {
            Up::Z => world,
            // Subtracting from zero keeps a zero positive.
            Up::Y => Vec3::new(world.x, world.z, 0.0 - world.y),
        }
    }

    /// [`turn`](Self::turn) in f64.
    pub(super) fn turn_wide(&self, world: DVec3) -> DVec3 {
        match self.up {
            Up::Z => world,
            Up::Y => DVec3::new(world.x, world.z, 0.0 - world.y),
        }
    }

    pub(super) fn turn_wide_rotation(&self, world: DQuat) -> DQuat {
        DQuat::from_vec4(self.turn_wide(world.xyz()).extend(world.w))
    }

    fn turn_back(&self, local: Vec3) -> Vec3 {
        match self.up {
            Up::Z => local,
            Up::Y => Vec3::new(local.x, -local.z, local.y),
        }
    }

    /// The position at `local`. It fails on a NaN, an infinity or a result out of range.
    pub fn to_absolute(&self, local: Vec3) -> Result<Position, Error> {
        let world = self.turn_back(local);
        let axis = |value: f32| Fixed::from_f64(value.into());
        let position = || {
            let offset = Vector { x: axis(world.x)?, y: axis(world.y)?, z: axis(world.z)? };
            self.origin.checked_add(offset)
        };
        position().ok_or_else(|| {
            let cause = if local.is_finite() { "out of range" } else { "not finite" };
            Error::input(format_args!("the local position {local} is {cause}"))
        })
    }

    /// `rotation` in the frame's axes.
    #[inline]
    pub fn to_local_rotation(&self, rotation: Rotation) -> Quat {
        let world = rotation.to_quat();
        let axis = self.turn(Vec3::new(world.x, world.y, world.z));
        Quat::from_xyzw(axis.x, axis.y, axis.z, world.w)
    }

    /// The rotation that is `local` in the frame's axes. It fails as [`Rotation::from_quat`] does.
    pub fn to_absolute_rotation(&self, local: Quat) -> Result<Rotation, Error> {
        let Vec3 { x, y, z } = self.turn_back(local.xyz());
        Rotation::from_quat(Quat::from_xyzw(x, y, z, local.w))
            .ok_or_else(|| Error::input(format_args!("{local} is not a rotation")))
    }

    /// The transform of an entity, whichever frame it is in. `None` as for [`Poses::pose_in`].
    pub fn transform_of(&self, entity: Id, poses: &impl Poses) -> Option<LocalTransform> {
        poses.pose_in(entity, self.within).map(|pose| self.transform(pose.position, pose.rotation))
    }

    /// One entity's transform. [`Transforms`](super::Transforms) does all of them at once.
    pub fn transform(&self, position: Position, rotation: Rotation) -> LocalTransform {
        LocalTransform {
            translation: self.to_local(position),
            rotation: self.to_local_rotation(rotation),
        }
    }
}
