//! Coordinates that fit any position of any frame into f64, for the broad phase.
//!
//! They repeat every 2⁴⁰ units, and each frame starts at a place of its own. Two things that are near each other
//! have near coordinates. The reverse can be false, so an exact test follows every search.

use farwater_core::glam::DVec3;
use farwater_core::math::{Fixed, Position};
use farwater_core::sim::Id;

use super::tree::MovingBox;

const PERIOD: f64 = (1_u64 << 40) as f64;
/// More than a coordinate and the sums of a few can be off by.
pub(super) const ERROR: f64 = 0.02;

/// The coordinates of a position in a frame.
#[inline]
pub(crate) fn wrap(frame: Option<Id>, position: Position) -> DVec3 {
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
    let start = frame.map_or(0, |frame| (frame.to_bits() as u64).wrapping_mul(SPREAD));
    // 40 bits of units and 8 of fraction go to the top of a word, and come down with their sign.
    let axis = |at: Fixed| (((at.to_bits() >> 8) as u64).wrapping_add(start) as i64 >> 16) as f64;
    DVec3::new(axis(position.x), axis(position.y), axis(position.z)) / 256.0
}

/// Visits a box, and its images beyond each end of the coordinates that it reaches over.
pub(crate) fn for_each_image(bounds: MovingBox, mut visit: impl FnMut(MovingBox)) {
    let [low, high] = bounds.extent();
    if low.min_element() > -PERIOD / 2.0 && high.max_element() < PERIOD / 2.0 {
        return visit(bounds);
    }
    let shifts = |axis: usize| {
        let up = (low[axis] <= -PERIOD / 2.0).then_some(PERIOD);
        let down = (high[axis] >= PERIOD / 2.0).then_some(-PERIOD);
        [Some(0.0), up, down].into_iter().flatten()
    };
    for x in shifts(0) {
        for y in shifts(1) {
            shifts(2).for_each(|z| visit(bounds.shifted(DVec3::new(x, y, z))));
        }
    }
}
