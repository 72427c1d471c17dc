//! Kepler's equation, in integers.

use super::{Angle, Fixed, Vector, round};

const ONE: i128 = 1 << 62;
/// Newton's method needs about five steps, and about thirty at the periapsis of the longest ellipse.
const MOST_STEPS: usize = 64;

/// Solves `mean = E − e sin E` for the eccentric anomaly `E`. The eccentricity is at least 0 and less than 1.
fn eccentric_anomaly(mean: Angle, eccentricity: Fixed) -> Angle {
    if mean.to_bits() > Angle::HALF.to_bits() {
        return -eccentric_anomaly(-mean, eccentricity);
    }
    // Angles here are in 2⁻⁶⁴ of a turn.
    let mean = i128::from(mean.to_bits());
    let amplitude = i128::from(Angle::from_radians(eccentricity).to_bits());
    // The equation is convex over this half turn, so from above the root each step falls towards it.
    let mut anomaly = (mean + amplitude).min(Angle::HALF.to_bits().into());
    for _ in 0..MOST_STEPS {
        let (sin, cos) = Angle::from_bits(anomaly as u64).sin_cos_q62();
        let excess = anomaly - round::shift_right(amplitude * i128::from(sin), 62) - mean;
        if excess <= 1 {
            break;
        }
        let slope = ONE - round::shift_right(eccentricity.to_bits() * i128::from(cos), 32);
        anomaly = (anomaly - excess * ONE / slope).max(mean);
    }
    Angle::from_bits(anomaly as u64)
}

/// Where a body is at the mean anomaly `mean`, from the focus. The ellipse lies in x and y, with its periapsis
/// along x. `None` on overflow.
pub(crate) fn ellipse_point(
    semi_major_axis: Fixed,
    eccentricity: Fixed,
    mean: Angle,
) -> Option<Vector> {
    let (sin, cos) = eccentric_anomaly(mean, eccentricity).sin_cos_q62();
    let eccentricity = eccentricity.to_bits() << 30;
    let aspect = round::sqrt((ONE * ONE - eccentricity * eccentricity) as u128) as i128;
    let x = semi_major_axis.mul_ratio(i128::from(cos) - eccentricity, ONE)?;
    let y = semi_major_axis.mul_ratio(i128::from(sin) * aspect, ONE * ONE)?;
    Some(Vector::new(x, y, 0))
}
