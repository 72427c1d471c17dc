//! How far the spheres of a part of a tree have moved in the latest tick.

use glam::{DVec3, Vec3A};

use super::leaf::SLACK;
use crate::math::Vector;

/// A box around some spheres' steps. A sweep takes its own move relative to the middle, so a fleet at
/// orbital speed costs no more to search than one at rest.
#[derive(Clone, Copy)]
pub(super) struct StepRange {
    low: Vec3A,
    high: Vec3A,
}

impl StepRange {
    pub(super) const EMPTY: Self = Self { low: Vec3A::INFINITY, high: Vec3A::NEG_INFINITY };
    pub(super) const AT_REST: Self = Self::of(Vec3A::ZERO);

    pub(super) const fn of(step: Vec3A) -> Self {
        Self { low: step, high: step }
    }

    #[inline]
    pub(super) fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The middle, and a bound on how far any exact step is from it along an axis.
    pub(super) fn middle_and_spread(self) -> (DVec3, f64) {
        let [low, high] = [self.low, self.high].map(|corner| corner.as_dvec3());
        let rounding = f64::from(SLACK) * low.abs().max(high.abs()).max_element();
        (0.5 * (low + high), 0.5 * (high - low).max_element() + rounding)
    }
}

/// `step` as a range holds it.
pub(super) fn rounded(step: Vector) -> Vec3A {
    Vec3A::new(step.x.to_f32(), step.y.to_f32(), step.z.to_f32())
}
