//! Steady turning.

use bevy_ecs::prelude::*;
use ethnum::U256;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::math::{Angle, Fixed, Period, Rotation, Vector, Velocity};
use crate::sim::Clock;
use crate::space::Stationary;

const HALF_TURN: Angle = Angle::from_bits(1 << 63);

/// A direction, with 62 fraction bits. It is written as three numbers of any length but zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "WrittenAxis", into = "WrittenAxis")]
pub struct Axis([i64; 3]);

/// The serialized form of an [`Axis`]. It wraps a [`Velocity`] because that vector type is read with 64
/// fraction bits; 32 would be an error of 1 mm at a planet's edge.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct WrittenAxis(Velocity);

impl Axis {
    /// Straight up.
    pub const Z: Self = Self([0, 0, 1 << 62]);

    /// The direction of `vector`, unless that is zero.
    pub fn new(vector: Vector) -> Option<Self> {
        let [x, y, z, _] = Rotation::from_axis_angle(vector, HALF_TURN)?.to_bits();
        Some(Self([x, y, z]))
    }

    /// The axis as a vector far longer than 1, so that it keeps all its bits.
    fn long(self) -> Vector {
        let [x, y, z] = self.0.map(|part| Fixed::from_bits_unchecked(i128::from(part) << 32));
        Vector { x, y, z }
    }

    pub(super) fn turned(self, by: Rotation) -> Self {
        by.rotate(self.long()).and_then(Self::new).unwrap_or(self)
    }
}

impl TryFrom<WrittenAxis> for Axis {
    type Error = Error;

    fn try_from(WrittenAxis(written): WrittenAxis) -> Result<Self, Error> {
        // What is already a unit must come back from a save with the same bits.
        let kept = |bits: [i128; 3]| {
            let [x, y, z] =
                bits.map(|part| i64::try_from(part >> 2).ok().filter(|_| part % 4 == 0));
            let [x, y, z, _] = Rotation::from_bits([x?, y?, z?, 0])?.to_bits();
            Some(Self([x, y, z]))
        };
        let [x, y, z] = written.to_bits().map(Fixed::from_bits_unchecked);
        let axis = kept(written.to_bits()).or_else(|| Self::new(Vector { x, y, z }));
        axis.ok_or_else(|| Error::input("an axis must not be zero"))
    }
}

impl From<Axis> for WrittenAxis {
    fn from(axis: Axis) -> Self {
        Self(Velocity::from_bits_unchecked(axis.0.map(|part| i128::from(part) << 2)))
    }
}

/// The component `spin`: it turns the entity on from its [`Rotation`], anticlockwise seen from the
/// tip of the axis.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[non_exhaustive]
pub struct Spin {
    /// In the parent's axes. The default is up.
    pub axis: Axis,
    /// The time of one turn. Without one it stands still.
    pub period: Option<Period>,
    /// How far it has turned. Each tick adds the same whole number, so it cannot drift.
    pub angle: Angle,
}

impl Default for Spin {
    fn default() -> Self {
        Self { axis: Axis::Z, period: None, angle: Angle::default() }
    }
}

impl Spin {
    /// One turn about `axis` in each `period`.
    pub fn new(axis: Axis, period: Period) -> Self {
        Self { axis, period: Some(period), ..Self::default() }
    }

    /// The turn so far.
    pub fn rotation(&self) -> Rotation {
        Rotation::about_unit_axis(self.axis.0, self.angle).unwrap_or_default()
    }

    /// This spin, one tick later.
    pub(in crate::space) fn advanced(self, tick: Period) -> Self {
        Self { angle: self.angle + angle_per_tick(self.period, tick), ..self }
    }

    /// This spin, one tick earlier.
    pub(super) fn rewound(self, tick: Period) -> Self {
        Self { angle: self.angle - angle_per_tick(self.period, tick), ..self }
    }
}

fn angle_per_tick(period: Option<Period>, tick: Period) -> Angle {
    Angle::from_bits(period.map_or(0, |period| {
        let turns = U256::from(tick.numerator()) * U256::from(period.denominator());
        let per = U256::from(tick.denominator()) * U256::from(period.numerator());
        (((turns << 64_u32) + per / 2) / per).as_u64()
    }))
}

pub(super) fn turn(mut spins: Query<&mut Spin, Without<Stationary>>, clock: Res<Clock>) {
    // The division is slow, and neighbours often share a period.
    let mut period = None;
    let mut step = Angle::ZERO;
    for mut spin in &mut spins {
        if spin.period != period {
            period = spin.period;
            step = angle_per_tick(period, clock.tick_length());
        }
        if step != Angle::ZERO {
            spin.angle += step;
        }
    }
}
