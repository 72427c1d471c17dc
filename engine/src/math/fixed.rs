//! The scalar that coordinates are made of.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use ethnum::I256;

use super::round::{self, or_overflow};

/// A number with 32 fraction bits: ±3.9e28 in steps of 2.3e-10.
///
/// It has the bits of `fixed::types::I96F32`, less the one value that has no negative.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fixed(i128);

impl Fixed {
    /// Zero.
    pub const ZERO: Self = Self(0);
    /// One.
    pub const ONE: Self = Self(1 << 32);
    /// One half.
    pub const HALF: Self = Self(1 << 31);
    /// The smallest positive value, 2⁻³².
    pub const STEP: Self = Self(1);
    /// The largest value.
    pub const MAX: Self = Self(i128::MAX);
    /// The smallest value, which is `-MAX`.
    pub const MIN: Self = Self(-i128::MAX);

    /// The number that is `bits` steps from zero. `None` for `i128::MIN`.
    #[inline]
    pub const fn from_bits(bits: i128) -> Option<Self> {
        if bits == i128::MIN { None } else { Some(Self(bits)) }
    }

    /// For bits that are known not to be `i128::MIN`.
    #[inline]
    pub(crate) const fn from_bits_unchecked(bits: i128) -> Self {
        debug_assert!(bits != i128::MIN);
        Self(bits)
    }

    /// The number of steps from zero.
    #[inline]
    pub const fn to_bits(self) -> i128 {
        self.0
    }

    /// A whole number.
    #[inline]
    pub const fn from_int(value: i64) -> Self {
        Self((value as i128) << 32)
    }

    /// The number nearest to a fraction. `None` if the denominator is zero.
    #[inline]
    pub fn from_ratio(numerator: i64, denominator: i64) -> Option<Self> {
        Self::ONE.mul_ratio(numerator.into(), denominator.into())
    }

    /// The number nearest to a float. `None` for NaN, infinity and values out of range.
    #[inline]
    pub fn from_f64(value: f64) -> Option<Self> {
        // Scaling by a power of two is exact, so `round` is the only rounding.
        let bits = (value * Self::ONE.0 as f64).round();
        (bits.abs() < (1u128 << 127) as f64).then_some(Self(bits as i128))
    }

    /// The nearest `f32`.
    #[inline]
    pub fn to_f32(self) -> f32 {
        #[cold]
        #[inline(never)]
        fn wide(bits: i128) -> f32 {
            bits as f32
        }
        let steps = if round::fits_i64(self.0) { self.0 as i64 as f32 } else { wide(self.0) };
        steps / Self::ONE.0 as f32
    }

    /// The nearest `f64`.
    #[inline]
    pub fn to_f64(self) -> f64 {
        #[cold]
        #[inline(never)]
        fn wide(bits: i128) -> f64 {
            bits as f64
        }
        let steps = if round::fits_i64(self.0) { self.0 as i64 as f64 } else { wide(self.0) };
        steps / Self::ONE.0 as f64
    }

    /// The sum, or `None` on overflow.
    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        Self::from_bits(self.0.checked_add(other.0)?)
    }

    /// The difference, or `None` on overflow.
    #[inline]
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        Self::from_bits(self.0.checked_sub(other.0)?)
    }

    /// The product, or `None` on overflow.
    #[inline]
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        round::dot([self.0], [other.0], 32).map(Self)
    }

    /// The quotient, or `None` on overflow or division by zero.
    #[inline]
    pub fn checked_div(self, divisor: Self) -> Option<Self> {
        self.mul_div(Self::ONE, divisor)
    }

    /// `self × factor / divisor`, rounded once. The product may be out of range; `None` if the
    /// result is, or if the divisor is zero.
    #[inline]
    pub fn mul_div(self, factor: Self, divisor: Self) -> Option<Self> {
        self.mul_ratio(factor.0, divisor.0)
    }

    /// As [`mul_div`](Self::mul_div), with whole numbers.
    #[inline]
    pub fn mul_ratio(self, numerator: i128, denominator: i128) -> Option<Self> {
        round::mul_div(self.0, numerator, denominator).map(Self)
    }

    /// The square root, or `None` for a negative number.
    #[inline]
    pub fn sqrt(self) -> Option<Self> {
        let bits = u128::try_from(self.0).ok()?;
        let root = if bits >> 96 == 0 {
            round::sqrt(bits << 32)
        } else {
            round::sqrt_wide(0, ethnum::U256::new(bits) << 32u32).as_u128()
        };
        Some(Self(root as i128))
    }

    /// The magnitude.
    #[inline]
    pub const fn abs(self) -> Self {
        Self(self.0.abs())
    }

    /// The largest whole number that is not greater.
    #[inline]
    pub const fn floor(self) -> i128 {
        self.0 >> 32
    }

    /// The nearest whole number, with halves away from zero.
    #[inline]
    pub fn round(self) -> i128 {
        round::shift_right(self.0, 32)
    }

    /// `self + (to − self) × t`. `None` only if a `t` outside 0 to 1 leads out of range.
    #[inline]
    pub fn lerp(self, to: Self, t: Self) -> Option<Self> {
        match to.checked_sub(self).and_then(|span| span.checked_mul(t)) {
            Some(part) => self.checked_add(part),
            None => self.lerp_wide(to, t),
        }
    }

    #[cold]
    fn lerp_wide(self, to: Self, t: Self) -> Option<Self> {
        let part = round::shift_right_wide((I256::new(to.0) - self.0) * t.0, 32);
        round::narrow(part + self.0).map(Self)
    }
}

macro_rules! from_integer {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Fixed {
            #[inline]
            fn from(value: $integer) -> Self {
                Self(i128::from(value) << 32)
            }
        }
    )*};
}

from_integer!(i32, u32, i64, u64);

impl Add for Fixed {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn add(self, other: Self) -> Self {
        or_overflow(self.checked_add(other), "addition")
    }
}

impl Sub for Fixed {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn sub(self, other: Self) -> Self {
        or_overflow(self.checked_sub(other), "subtraction")
    }
}

impl Mul for Fixed {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn mul(self, other: Self) -> Self {
        or_overflow(self.checked_mul(other), "multiplication")
    }
}

impl Div for Fixed {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn div(self, divisor: Self) -> Self {
        assert!(divisor != Self::ZERO, "division by zero");
        or_overflow(self.checked_div(divisor), "division")
    }
}

impl Neg for Fixed {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

/// Implements `a ∘= b` as `a = a ∘ b`.
macro_rules! assign {
    ($left:ty, $right:ty: $($trait:ident $method:ident $operator:tt),*) => {$(
        impl $trait<$right> for $left {
            #[inline]
            #[track_caller]
            fn $method(&mut self, other: $right) {
                *self = *self $operator other;
            }
        }
    )*};
}

pub(super) use assign;

assign!(Fixed, Fixed: AddAssign add_assign +, SubAssign sub_assign -);
assign!(Fixed, Fixed: MulAssign mul_assign *, DivAssign div_assign /);
