//! The Earth as a sphere, in integers.

use super::place::LatLon;
use crate::math::{Angle, Fixed, Position, Vector};

const RADIUS_METRES: i64 = 6_371_000;
const RADIUS: Fixed = Fixed::from_int(RADIUS_METRES);
/// 2π, with 60 fraction bits.
const TAU: i128 = 7_244_019_458_077_122_842;
/// The denominator of [`Angle::sin_cos_q62`].
const Q62: i128 = 1 << 62;
/// A shorter leg is played as a straight line, which is within 2 cm of the surface.
const SHORTEST_ARC: i64 = 1000;
/// The elevations that can be put on the sphere. Within them, nothing here overflows.
const ELEVATIONS: std::ops::RangeInclusive<Fixed> =
    Fixed::from_int(-RADIUS_METRES / 2)..=Fixed::from_int(1_000_000_000_000);

/// The centre of the Earth in east-north-up axes, whose zero is at sea level.
pub(super) const CENTRE: Position =
    Position { x: Fixed::ZERO, y: Fixed::ZERO, z: Fixed::from_int(-RADIUS_METRES) };

/// The sine and the cosine of a latitude or a longitude, with 62 fraction bits.
pub(super) fn sin_cos(degrees: i128) -> (i64, i64) {
    Angle::from_bits((degrees / 360) as u64).sin_cos_q62()
}

/// The vector from the Earth's centre to a place at sea level. Its z is towards the North Pole.
pub(super) fn surface_point(place: LatLon) -> Vector {
    let (sin_latitude, cos_latitude) = sin_cos(place.latitude);
    let (sin_longitude, cos_longitude) = sin_cos(place.signed_longitude());
    let metres = |unit: i128| Fixed::from_bits_unchecked((unit * i128::from(RADIUS_METRES)) >> 30);
    let level = |unit: i64| metres((i128::from(unit) * i128::from(cos_latitude)) >> 62);
    Vector { x: level(cos_longitude), y: level(sin_longitude), z: metres(sin_latitude.into()) }
}

/// The metres between two places, along the great circle at sea level.
pub(super) fn distance(from: LatLon, to: LatLon) -> Fixed {
    let angle = angle_between(surface_point(from), surface_point(to));
    arc_length(RADIUS, angle.unwrap_or_default())
}

fn angle_between(a: Vector, b: Vector) -> Option<Angle> {
    Some(Angle::atan2(a.cross(b)?.length()?, a.dot(b)?))
}

fn arc_length(radius: Fixed, angle: Angle) -> Fixed {
    let circle = radius.mul_ratio(TAU, 1 << 60);
    circle.and_then(|circle| circle.mul_ratio(angle.to_bits().into(), 1 << 64)).unwrap_or_default()
}

fn scaled(vector: Vector, numerator: i128, denominator: i128) -> Option<Vector> {
    let [x, y, z] =
        [vector.x, vector.y, vector.z].map(|part| part.mul_ratio(numerator, denominator));
    Some(Vector { x: x?, y: y?, z: z? })
}

/// The level vector to the east of `up`, as long as the radius. At a pole it is y.
fn east_of(up: Vector) -> Vector {
    let east = Vector { x: -up.y, y: up.x, z: Fixed::ZERO }.with_length(RADIUS);
    east.unwrap_or(Vector::new(0, RADIUS, 0))
}

/// East, north and up at one place, each as long as the radius.
pub(super) struct LocalAxes([Vector; 3]);

impl LocalAxes {
    /// The axes under the mean of `places`.
    pub(super) fn amid(places: impl Iterator<Item = LatLon>) -> Self {
        let sum = places.map(surface_point).fold(Vector::ZERO, |sum, point| sum + point);
        let up = sum.with_length(RADIUS).unwrap_or(Vector::new(RADIUS, 0, 0));
        let east = east_of(up);
        let north = up.cross(east).and_then(|north| north.with_length(RADIUS));
        Self([east, north.unwrap_or_default(), up])
    }

    /// `None` if the elevation is far under the ground or far out in space.
    pub(super) fn position(&self, place: LatLon, elevation: Fixed) -> Option<Position> {
        let radius = ELEVATIONS.contains(&elevation).then(|| RADIUS + elevation)?;
        let point = surface_point(place);
        let [x, y, z] = self.0.map(|axis| point.dot(axis)?.mul_div(radius, RADIUS * RADIUS));
        CENTRE.checked_add(Vector { x: x?, y: y?, z: z? })
    }
}

/// A leg along a great circle, at a steady angular speed and a steady rate of climb.
pub(super) struct GreatCircleArc {
    centre: Position,
    /// From the centre towards the leg's start, as long as the radius.
    start: Vector,
    /// Like `start`, but a quarter of a turn further along the circle.
    ahead: Vector,
    angle: Angle,
    /// The distance of the leg's start from the centre.
    radius: Fixed,
    climb: Fixed,
}

impl GreatCircleArc {
    /// `None` for a leg so short that a straight line will do.
    pub(super) fn between(centre: Position, from: Position, to: Position) -> Option<Self> {
        if from.is_within(to, SHORTEST_ARC) {
            return None;
        }
        let from = (from - centre).to_vector()?;
        let to = (to - centre).to_vector()?;
        let start = from.with_length(RADIUS)?;
        let end = to.with_length(RADIUS)?;
        let ahead = start.cross(end)?.cross(start)?.with_length(RADIUS);
        Some(Self {
            centre,
            start,
            // Every great circle joins two opposite places.
            ahead: ahead.unwrap_or_else(|| east_of(start)),
            angle: angle_between(start, end)?,
            radius: from.length()?,
            climb: to.length()? - from.length()?,
        })
    }

    pub(super) fn length(&self) -> Fixed {
        let level = arc_length(self.radius + self.climb / Fixed::from_int(2), self.angle);
        Vector::new(level, self.climb, 0).length().unwrap_or(Fixed::MAX)
    }

    /// The position after `elapsed` of `duration`, and the velocity there times the duration.
    pub(super) fn at(&self, elapsed: i128, duration: i128) -> Option<(Position, Vector)> {
        let angle = Fixed::from_bits_unchecked(self.angle.to_bits().into());
        let angle = Angle::from_bits(angle.mul_ratio(elapsed, duration)?.to_bits() as u64);
        let (sin, cos) = angle.sin_cos_q62();
        let mix = |of_start: i64, of_ahead: i64| {
            let start = scaled(self.start, of_start.into(), Q62)?;
            start.checked_add(scaled(self.ahead, of_ahead.into(), Q62)?)
        };
        let resized = |vector, length: Fixed| scaled(vector, length.to_bits(), RADIUS.to_bits());
        let up = mix(cos, sin)?;
        let radius = self.radius + self.climb.mul_ratio(elapsed, duration)?;
        let level = resized(mix(-sin, cos)?, arc_length(radius, self.angle))?;
        let travel = level.checked_add(resized(up, self.climb)?)?;
        Some((self.centre.checked_add(resized(up, radius)?)?, travel))
    }
}
