//! An entity's pose in its parent, now and one tick away.

use bevy_ecs::prelude::*;

use super::turning::{AngularVelocity, turned};
use super::{Pivot, Pose, Spin};
use crate::math::{Period, Position, Rotation, Vector, Velocity};
use crate::space::Stationary;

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
            next.turn(tick, |turn| turn);
        }
        Some(next.pose())
    }

    /// The pose from which one tick of this motion has led here. `None` on overflow.
    pub(super) fn previous_pose(&self, tick: Period) -> Option<Pose> {
        let mut previous = *self;
        if !self.is_stationary {
            previous.position = self.position.saturating_add(-self.velocity.over(tick)?);
            previous.turn(tick, Rotation::inverse);
            previous.spin = self.spin.map(|spin| spin.rewound(tick));
        }
        Some(previous.pose())
    }

    fn turn(&mut self, tick: Period, direct: fn(Rotation) -> Rotation) {
        if let Some(rate) = self.angular_velocity.filter(|rate| rate.0 != Vector::ZERO) {
            let turn = direct(rate.over(tick));
            self.rotation =
                Some(turned(self.rotation.unwrap_or_default(), turn, self.spin.as_ref()));
        }
    }
}
