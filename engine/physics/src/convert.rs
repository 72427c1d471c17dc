//! Between the engine's exact numbers and floats.

use farwater_core::glam::DVec3;
use farwater_core::math::{Fixed, Position, Vector, Velocity};

/// The steps of a `Fixed` in one unit.
const STEPS: f64 = (1_u64 << 32) as f64;

#[inline]
fn from_steps(steps: i128) -> f64 {
    // A processor converts 64 bits itself, and calls a function for 128.
    i64::try_from(steps).map_or_else(|_| from_many_steps(steps), |steps| steps as f64) / STEPS
}

#[cold]
#[inline(never)]
fn from_many_steps(steps: i128) -> f64 {
    steps as f64
}

/// The way from one position to another. It is subtracted exactly, so it is the same at any distance from zero.
#[inline]
pub(crate) fn offset(from: Position, to: Position) -> DVec3 {
    let axis = |from: Fixed, to: Fixed| from_steps(to.to_bits().saturating_sub(from.to_bits()));
    DVec3::new(axis(from.x, to.x), axis(from.y, to.y), axis(from.z, to.z))
}

#[inline]
pub(crate) fn floats(Vector { x, y, z }: Vector) -> DVec3 {
    DVec3::new(from_steps(x.to_bits()), from_steps(y.to_bits()), from_steps(z.to_bits()))
}

/// How fast something at the velocity `of` moves, as seen from something at the velocity `from`.
#[inline]
pub(crate) fn relative(of: Velocity, from: Velocity) -> DVec3 {
    floats((of - from).to_vector())
}

/// Rounds towards zero, and saturates.
#[inline]
pub(crate) fn exact(floats: impl Into<DVec3>) -> Vector {
    let [x, y, z] = floats.into().to_array().map(|units| {
        let steps = units * STEPS;
        Fixed::saturating_from_bits(if units.abs() < 2e9 {
            (steps as i64).into()
        } else {
            steps as i128
        })
    });
    Vector { x, y, z }
}
