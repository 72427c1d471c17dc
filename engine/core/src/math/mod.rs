//! Exact coordinates, angles, rotations and random streams.
//!
//! Every result is the same on every machine. Rounding is to the nearest step, with halves away
//! from zero, so mirror-image inputs give mirror-image results. Operators panic on overflow, in
//! release builds too. A method that can overflow returns `None`, or has a `checked_` form that does.

mod aim;
mod angle;
mod direction;
mod distance;
mod exponential;
mod fixed;
mod kepler;
mod matrix;
mod period;
mod position;
mod prefetch;
mod rng;
mod rotation;
mod round;
mod shift;
mod simd;
mod sweep;
mod vector;
mod velocity;

#[cfg(test)]
pub(crate) mod tests;

pub use angle::Angle;
pub use distance::Distance;
pub(crate) use distance::Square;
pub(crate) use kepler::ellipse_point;
pub(crate) use matrix::Matrix;
pub use period::Period;
pub use position::Position;
pub use prefetch::prefetch;
pub(crate) use prefetch::{prefetch_whole, read_ahead};
pub use rng::Rng;
pub use rotation::Rotation;
pub use shift::Shift;
pub use simd::vectorised;
pub(crate) use sweep::{WHOLE_PATH, first_touch};
pub use vector::Vector;
pub use velocity::Velocity;

pub use self::fixed::Fixed;

/// The numbers of the bits that are set, from the lowest.
#[inline]
pub fn bits(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros())?;
        word &= word - 1;
        Some(lowest)
    })
}

/// The greatest common divisor.
pub(crate) const fn gcd(mut a: u128, mut b: u128) -> u128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
