//! The units of the helm.

use farwater_core::Error;
use farwater_core::math::{Angle, Fixed, Rotation, Vector};
use serde::{Deserialize, Serialize};

pub(super) const TURN: u16 = 2048;

/// A compass direction in 2048ths of a turn, clockwise from south.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "i64", into = "i64")]
pub struct Heading(u16);

impl Heading {
    /// 0.
    pub const SOUTH: Self = Self(0);
    /// 512.
    pub const WEST: Self = Self(512);
    /// 1024.
    pub const NORTH: Self = Self(1024);
    /// 1536.
    pub const EAST: Self = Self(1536);

    /// The heading `units` from south, whole turns dropped.
    pub const fn wrapping(units: i64) -> Self {
        Self(units.rem_euclid(TURN as i64) as u16)
    }

    /// From 0 to 2047.
    pub const fn units(self) -> u16 {
        self.0
    }

    /// Turns by at most `rate` the shorter way to `goal`. If `goal` is exactly opposite, the angle
    /// increases.
    pub(super) fn towards(self, goal: Self, rate: u16) -> Self {
        Self::wrapping(i64::from(self.0) + self.turn_to(goal).clamp(-i64::from(rate), rate.into()))
    }

    /// The shorter turn to `goal`. Positive is clockwise.
    pub(super) fn turn_to(self, goal: Self) -> i64 {
        let clockwise = i64::from((goal.0 + TURN - self.0) % TURN);
        if clockwise <= i64::from(TURN / 2) { clockwise } else { clockwise - i64::from(TURN) }
    }

    /// The nearest heading to that of a hull with this rotation.
    pub(crate) fn of(rotation: Rotation) -> Self {
        let stern = rotation.rotate(Vector::new(0, 1 << 20, 0)).unwrap_or_default();
        let clockwise = Angle::atan2(stern.x, stern.y).to_bits();
        Self((clockwise.wrapping_add(1 << 52) >> 53) as u16)
    }

    pub(super) fn angle(self) -> Angle {
        Angle::from_turns(self.0.into(), TURN.into()).unwrap_or_default()
    }

    /// The rotation of a hull whose bow points south when unturned.
    pub(crate) fn rotation(self) -> Rotation {
        Rotation::about_z(-self.angle())
    }
}

impl TryFrom<i64> for Heading {
    type Error = Error;

    fn try_from(units: i64) -> Result<Self, Error> {
        let heading = u16::try_from(units).ok().filter(|units| *units < TURN).map(Self);
        heading.ok_or_else(|| Error::input(format_args!("an angle is from 0 to 2047, not {units}")))
    }
}

impl From<Heading> for i64 {
    fn from(heading: Heading) -> Self {
        heading.0.into()
    }
}

/// A vessel's speed in tiles per cycle: from 0 to 4 in steps of 0.5.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "Fixed", into = "Fixed")]
pub struct Speed(pub(super) u8);

impl Speed {
    /// 0.
    pub const STOP: Self = Self(0);
    /// 4.
    pub const FULL: Self = Self(8);

    /// `halves` × 0.5, if that is at most 4.
    pub const fn from_halves(halves: u8) -> Option<Self> {
        if halves <= Self::FULL.0 { Some(Self(halves)) } else { None }
    }

    /// Twice the speed.
    pub const fn halves(self) -> u8 {
        self.0
    }
}

impl TryFrom<Fixed> for Speed {
    type Error = Error;

    fn try_from(speed: Fixed) -> Result<Self, Error> {
        (0..=Self::FULL.0).map(Self).find(|&step| Fixed::from(step) == speed).ok_or_else(|| {
            Error::input(format_args!("a speed is from 0 to 4 in steps of 0.5, not {speed}"))
        })
    }
}

impl From<Speed> for Fixed {
    fn from(speed: Speed) -> Self {
        Self::saturating_from_bits(i128::from(speed.0) * Self::HALF.to_bits())
    }
}
