//! Rates of movement.

use std::ops::{Add, AddAssign, Neg, Sub, SubAssign};

use ethnum::{I256, U256};

use super::fixed::assign;
use super::{Fixed, Period, Shift, Vector, round};

const TOO_FAST: &str = "overflow: a velocity is beyond ±9.2e18";

/// Units per second, up to ±9.2e18 on each axis.
///
/// It has 64 fraction bits, so that the step of a tick is rounded only once.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Velocity([i128; 3]);

impl Velocity {
    /// At rest.
    pub const ZERO: Self = Self([0; 3]);

    /// A velocity from whole or [`Fixed`] numbers.
    ///
    /// # Panics
    /// If an axis is out of range.
    #[inline]
    #[track_caller]
    pub fn new(x: impl Into<Fixed>, y: impl Into<Fixed>, z: impl Into<Fixed>) -> Self {
        Self::per_second(Vector::new(x, y, z))
    }

    /// The velocity that covers `offset` each second.
    ///
    /// # Panics
    /// If an axis is out of range. [`from_vector`](Self::from_vector) gives `None` then.
    #[inline]
    #[track_caller]
    pub fn per_second(offset: Vector) -> Self {
        Self::from_vector(offset).expect(TOO_FAST)
    }

    /// This velocity after `period` at `acceleration`, in units a second, each second. It is rounded once.
    ///
    /// # Panics
    /// If an axis is out of range.
    #[inline]
    #[track_caller]
    pub fn accelerated(self, acceleration: Vector, period: Period) -> Self {
        let numerator = i128::from(period.numerator()) << 32;
        let gain = |axis| round::mul_div(axis, numerator, period.denominator().into());
        self + Self(acceleration.to_bits().map(|axis| gain(axis).expect(TOO_FAST)))
    }

    /// The sum, or `None` on overflow.
    #[inline]
    pub(crate) fn checked_sum(self, other: Self) -> Option<Self> {
        let axis = |i: usize| self.0[i].checked_add(other.0[i]).filter(|sum| *sum != i128::MIN);
        Some(Self([axis(0)?, axis(1)?, axis(2)?]))
    }

    /// For bits that are known not to be `i128::MIN`.
    #[inline]
    pub(crate) const fn from_bits_unchecked(bits: [i128; 3]) -> Self {
        Self(bits)
    }

    #[inline]
    pub(crate) const fn to_bits(self) -> [i128; 3] {
        self.0
    }

    /// The velocity that covers `per_second` each second, or `None` if that is out of range.
    #[inline]
    pub fn from_vector(per_second: Vector) -> Option<Self> {
        Self::ZERO.checked_add(per_second)
    }

    /// The offset covered in one second, to the nearest step.
    #[inline]
    pub fn to_vector(self) -> Vector {
        Vector::from_bits(self.0.map(|bits| round::shift_right(bits, 32)))
    }

    /// This velocity changed by `change` units per second, or `None` on overflow.
    #[inline]
    pub fn checked_add(self, change: Vector) -> Option<Self> {
        let change = change.to_bits();
        let axis = |i: usize| round::narrow((I256::new(change[i]) << 32u32) + self.0[i]);
        Some(Self([axis(0)?, axis(1)?, axis(2)?]))
    }

    /// The offset covered in `period`, rounded once, or `None` on overflow.
    #[inline]
    pub fn over(self, period: Period) -> Option<Vector> {
        let numerator = period.numerator().into();
        let divisor = i128::from(period.denominator()) << 32;
        let [x, y, z] = self.0;
        Some(Vector::from_bits([
            round::mul_div(x, numerator, divisor)?,
            round::mul_div(y, numerator, divisor)?,
            round::mul_div(z, numerator, divisor)?,
        ]))
    }

    /// The velocity that covers `shift` in a fraction of seconds. `None` if either part of the
    /// fraction is zero, or on overflow.
    pub fn covering(
        shift: Shift,
        seconds_numerator: u128,
        seconds_denominator: u128,
    ) -> Option<Self> {
        if seconds_numerator == 0 || seconds_denominator == 0 {
            return None;
        }
        let axis = |bits: I256| {
            // If this overflows, no 128-bit divisor brings it back in range.
            let scaled =
                (bits.unsigned_abs() * seconds_denominator).checked_mul(U256::new(1 << 32))?;
            let speed = round::divide_wide(scaled, seconds_numerator.into());
            round::signed(bits < 0, speed.try_into().ok()?)
        };
        let [x, y, z] = shift.to_bits();
        Some(Self([axis(x)?, axis(y)?, axis(z)?]))
    }
}

impl Add for Velocity {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn add(self, other: Self) -> Self {
        self.checked_sum(other).expect(TOO_FAST)
    }
}

impl Sub for Velocity {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Neg for Velocity {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(self.0.map(i128::neg))
    }
}

assign!(Velocity, Velocity: AddAssign add_assign +, SubAssign sub_assign -);
