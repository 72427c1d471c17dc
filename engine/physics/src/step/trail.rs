//! The way that a solid goes during a tick, as straight legs.

use farwater_core::glam::DVec3;

use crate::convert::floats;
use crate::island::{Solved, Waypoint};
use crate::scene::Solid;

/// A parabola is followed to within this.
const MOST_SAG: f64 = 0.01;
const MOST_LEGS: f64 = 64.0;

/// Waypoints from the start of the tick to its end.
pub(super) struct Trail(Vec<Waypoint>);

impl Trail {
    fn through(between: impl Iterator<Item = Waypoint>, end: DVec3) -> Self {
        let start = Waypoint { time: 0.0, offset: DVec3::ZERO };
        Self(
            [start]
                .into_iter()
                .chain(between)
                .chain([Waypoint { time: 1.0, offset: end }])
                .collect(),
        )
    }

    pub(super) fn still() -> Self {
        Self::through(std::iter::empty(), DVec3::ZERO)
    }

    pub(super) fn solved(solved: &Solved) -> Self {
        Self::through(solved.waypoints.iter().copied(), solved.step)
    }

    /// That of a solid which touches nothing, in a tick of `seconds`.
    pub(super) fn free(solid: &Solid, seconds: f64) -> Self {
        let fall = floats(solid.acceleration) * (seconds * seconds / 2.0);
        let legs = (fall.length() / 4.0 / MOST_SAG).sqrt().ceil().min(MOST_LEGS);
        let waypoint = |leg: u32| {
            let time = f64::from(leg) / legs;
            Waypoint { time, offset: solid.step * time + fall * (time * (time - 1.0)) }
        };
        Self::through((1..legs as u32).map(waypoint), solid.step)
    }

    pub(super) fn waypoints(&self) -> &[Waypoint] {
        &self.0
    }

    /// How far the solid has come by a fraction of the tick.
    pub(super) fn at(&self, time: f64) -> DVec3 {
        let next = self.0.partition_point(|it| it.time < time).clamp(1, self.0.len() - 1);
        let [from, to] = [self.0[next - 1], self.0[next]];
        from.offset
            .lerp(to.offset, (time - from.time) / (to.time - from.time).max(f64::MIN_POSITIVE))
    }
}
