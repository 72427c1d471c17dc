//! From latitude and longitude to metres on a plane, in integers.

use ethnum::I256;

use super::log::{Place, Sample};
use crate::error::shorten;
use crate::format::decimal;
use crate::math::{Angle, Fixed, Position};

const DEGREE: i128 = 1 << 64;
/// 6,371,000 m × π / 180, with 64 fraction bits.
const METRES_PER_DEGREE: i128 = 2_051_184_354_107_082_205_725_802;

pub(super) fn length(what: &str, text: &str) -> Result<Fixed, String> {
    text.parse().map_err(|_| format!("the {what} {:?} is not a number in range", shorten(text)))
}

fn degrees(what: &str, text: &str, limit: i128) -> Result<i128, String> {
    let bits = decimal::parse(text, 64).ok().filter(|bits| bits.abs() <= limit * DEGREE);
    bits.map(I256::as_i128).ok_or_else(|| {
        format!("the {what} {:?} is not a number from -{limit} to {limit}", shorten(text))
    })
}

/// An empty `elevation` is 0.
pub(super) fn place(latitude: &str, longitude: &str, elevation: &str) -> Result<Place, String> {
    Ok(Place::Globe {
        latitude: degrees("latitude", latitude, 90)?,
        longitude: degrees("longitude", longitude, 180)?,
        elevation: if elevation.is_empty() { Fixed::ZERO } else { length("elevation", elevation)? },
    })
}

/// An equirectangular projection that is true to scale at one latitude.
#[derive(Clone, Copy)]
pub(super) struct Projection {
    metres_per_degree_east: I256,
}

impl Projection {
    pub(super) fn at(reference: Place) -> Self {
        let latitude = if let Place::Globe { latitude, .. } = reference { latitude } else { 0 };
        let (_, cosine) = Angle::from_bits((latitude / 360) as u64).sin_cos_q62();
        Self { metres_per_degree_east: (I256::new(METRES_PER_DEGREE) * I256::from(cosine)) >> 62 }
    }

    /// The positions of one track's samples, which carries on past 180° without a jump.
    pub(super) fn positions(self, samples: &[Sample]) -> impl Iterator<Item = Position> {
        let metres = |degrees: i128, scale: I256| {
            let bits: I256 = (I256::new(degrees) * scale + (I256::ONE << 95)) >> 96;
            Fixed::from_bits_unchecked(bits.as_i128())
        };
        let (mut previous, mut turns) = (None, 0);
        samples.iter().map(move |sample| match sample.place {
            Place::Flat(position) => position,
            Place::Globe { latitude, longitude, elevation } => {
                let jump = longitude - previous.replace(longitude).unwrap_or(longitude);
                if jump.abs() > 180 * DEGREE {
                    turns -= jump.signum();
                }
                let x = metres(longitude + turns * 360 * DEGREE, self.metres_per_degree_east);
                Position { x, y: metres(latitude, I256::new(METRES_PER_DEGREE)), z: elevation }
            }
        })
    }
}
