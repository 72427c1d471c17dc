//! The scalar that coordinates are made of.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use ethnum::I256;
use fixed::types::I96F32;

use super::round::{self, or_overflow};
use crate::Error;

/// A number with 32 fraction bits: ±3.9e28 in steps of 2.3e-10.
///
/// It wraps the crate [`fixed`]'s [`I96F32`], and converts to and from it. It leaves out the one value
/// that has no negative. Its products and quotients round to the nearest step, with halves away from
/// zero, where that crate's truncate; and its operators panic on overflow in every build.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fixed(I96F32);

impl Fixed {
    /// Zero.
    pub const ZERO: Self = Self(I96F32::ZERO);
    /// One.
    pub const ONE: Self = Self(I96F32::ONE);
    /// One half.
    pub const HALF: Self = Self(I96F32::from_bits(1 << 31));
    /// π, to the nearest step.
    pub const PI: Self = Self(I96F32::from_bits(0x3_243f_6a89));
    /// The smallest positive value, 2⁻³².
    pub const STEP: Self = Self(I96F32::DELTA);
    /// The largest value.
    pub const MAX: Self = Self(I96F32::MAX);
    /// The smallest value, which is `-MAX`.
    pub const MIN: Self = Self(I96F32::from_bits(-i128::MAX));

    /// The number that is `bits` steps from zero. `None` for `i128::MIN`.
    #[inline]
    pub const fn from_bits(bits: i128) -> Option<Self> {
        if bits == i128::MIN { None } else { Some(Self(I96F32::from_bits(bits))) }
    }

    /// For bits that are known not to be `i128::MIN`.
    #[inline]
    pub(crate) const fn from_bits_unchecked(bits: i128) -> Self {
        debug_assert!(bits != i128::MIN);
        Self(I96F32::from_bits(bits))
    }

    /// As [`from_bits`](Self::from_bits), with [`MIN`](Self::MIN) for `i128::MIN`.
    #[inline]
    pub const fn saturating_from_bits(bits: i128) -> Self {
        Self::from_bits_unchecked(if bits == i128::MIN { bits + 1 } else { bits })
    }

    /// The number of steps from zero.
    #[inline]
    pub const fn to_bits(self) -> i128 {
        self.0.to_bits()
    }

    /// A whole number.
    #[inline]
    pub const fn from_int(value: i64) -> Self {
        Self::from_bits_unchecked((value as i128) << 32)
    }

    /// The number nearest to a decimal literal, for a constant: `const DRAG: Fixed = Fixed::lit("0.98");`
    ///
    /// A literal of 33 decimals that lies exactly between two steps goes to the even one.
    ///
    /// # Panics
    /// If the text is no number or is out of range. In a constant, that is a compile error.
    #[track_caller]
    pub const fn lit(text: &str) -> Self {
        Self::from_bits(I96F32::lit(text).to_bits()).expect("this number is out of range")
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
        let bits = (value * Self::ONE.to_bits() as f64).round();
        (bits.abs() < (1u128 << 127) as f64).then(|| Self::from_bits_unchecked(bits as i128))
    }

    /// The nearest `f32`.
    #[inline]
    pub fn to_f32(self) -> f32 {
        #[cold]
        #[inline(never)]
        fn wide(bits: i128) -> f32 {
            bits as f32
        }
        let steps = if round::fits_i64(self.to_bits()) {
            self.to_bits() as i64 as f32
        } else {
            wide(self.to_bits())
        };
        steps / Self::ONE.to_bits() as f32
    }

    /// The nearest `f64`.
    #[inline]
    pub fn to_f64(self) -> f64 {
        #[cold]
        #[inline(never)]
        fn wide(bits: i128) -> f64 {
            bits as f64
        }
        let steps = if round::fits_i64(self.to_bits()) {
            self.to_bits() as i64 as f64
        } else {
            wide(self.to_bits())
        };
        steps / Self::ONE.to_bits() as f64
    }

    /// The sum, or `None` on overflow.
    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        Self::from_bits(self.to_bits().checked_add(other.to_bits())?)
    }

    /// The difference, or `None` on overflow.
    #[inline]
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        Self::from_bits(self.to_bits().checked_sub(other.to_bits())?)
    }

    /// The product, or `None` on overflow.
    #[inline]
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        round::dot([self.to_bits()], [other.to_bits()], 32).map(Self::from_bits_unchecked)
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
        self.mul_ratio(factor.to_bits(), divisor.to_bits())
    }

    /// As [`mul_div`](Self::mul_div), with whole numbers.
    #[inline]
    pub fn mul_ratio(self, numerator: i128, denominator: i128) -> Option<Self> {
        round::mul_div(self.to_bits(), numerator, denominator).map(Self::from_bits_unchecked)
    }

    /// The square root, or `None` for a negative number.
    #[inline]
    pub fn sqrt(self) -> Option<Self> {
        let bits = u128::try_from(self.to_bits()).ok()?;
        let root = if bits >> 96 == 0 {
            round::sqrt(bits << 32)
        } else {
            round::sqrt_wide(0, ethnum::U256::new(bits) << 32u32).as_u128()
        };
        Some(Self::from_bits_unchecked(root as i128))
    }

    /// The magnitude.
    #[inline]
    pub const fn abs(self) -> Self {
        Self(self.0.abs())
    }

    /// The largest whole number that is not greater.
    #[inline]
    pub const fn floor(self) -> i128 {
        self.to_bits() >> 32
    }

    /// The nearest whole number, with halves away from zero.
    #[inline]
    pub fn round(self) -> i128 {
        round::shift_right(self.to_bits(), 32)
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
        let part =
            round::shift_right_wide((I256::new(to.to_bits()) - self.to_bits()) * t.to_bits(), 32);
        round::narrow(part + self.to_bits()).map(Self::from_bits_unchecked)
    }
}

macro_rules! from_integer {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Fixed {
            #[inline]
            fn from(value: $integer) -> Self {
                Self::from_bits_unchecked(i128::from(value) << 32)
            }
        }
    )*};
}

from_integer!(i32, u32, i64, u64);

impl From<Fixed> for I96F32 {
    #[inline]
    fn from(value: Fixed) -> Self {
        value.0
    }
}

/// The conversion fails only for [`I96F32::MIN`].
impl TryFrom<I96F32> for Fixed {
    type Error = Error;

    #[inline]
    fn try_from(value: I96F32) -> Result<Self, Error> {
        Self::from_bits(value.to_bits()).ok_or_else(|| Error::input("this number is out of range"))
    }
}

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
