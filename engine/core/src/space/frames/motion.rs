//! An entity's pose in its parent, now and one tick later.

use bevy_ecs::prelude::*;

use super::{Pivot, Pose, Spin};
use crate::math::{Period, Position, Rotation, Vector, Velocity};
use crate::space::Stationary;
use crate::space::angular_velocity::AngularVelocity;

/// A copy of the components that say where an entity is in its parent, and how it moves there.
#[derive(Clone, Copy)]
pub(in crate::space) struct LocalMotion {
    pub(super) position: Position,
    pub(super) rotation: Option<Rotation>,
    pub(super) spin: Option<Spin>,
    pub(super) pivot: Option<Pivot>,
    pub(super) velocity: Velocity,
    pub(super) angular_velocity: Option<AngularVelocity>,
    pub(super) is_stationary: bool,
}

impl LocalMotion {
    /// `None` for an entity without a position.
    pub(super) fn of(entity: EntityRef) -> Option<Self> {
        Some(Self {
            position: *entity.get()?,
            rotation: entity.get().copied(),
            spin: entity.get().copied(),
            pivot: entity.get().copied(),
            velocity: entity.get().copied().unwrap_or_default(),
            angular_velocity: entity.get().copied(),
            is_stationary: entity.contains::<Stationary>(),
        })
    }

    pub(super) fn pose(&self) -> Pose {
        Pose::of(self.position, self.rotation.as_ref(), self.spin.as_ref())
            .about(self.pivot.as_ref())
    }

    /// The pose after one more tick of this motion. `None` on overflow.
    pub(super) fn next_pose(&self, tick: Period) -> Option<Pose> {
        let mut next = *self;
        if !self.is_stationary {
            next.position = self.position.saturating_add(self.velocity.over(tick)?);
            next.spin = self.spin.map(|spin| spin.advanced(tick));
            if let Some(rate) = self.angular_velocity.filter(|rate| rate.0 != Vector::ZERO) {
                next.rotation = Some(rate.over(tick) * self.rotation.unwrap_or_default());
            }
        }
        Some(next.pose())
    }
}
