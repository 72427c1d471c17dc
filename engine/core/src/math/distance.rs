//! Lengths and their squares, wide enough for the diagonal of the whole range.

use ethnum::U256;

use super::{Fixed, round};

/// A length with the precision of a [`Fixed`], and enough range for the distance between any two
/// positions.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Distance(U256);

impl Distance {
    /// No distance.
    pub const ZERO: Self = Self(U256::ZERO);

    /// From a number of steps. `None` from 2^129, which is beyond the diagonal.
    pub(crate) fn from_bits(bits: U256) -> Option<Self> {
        (*bits.high() <= 1).then_some(Self(bits))
    }

    #[inline]
    pub(crate) fn to_bits(self) -> U256 {
        self.0
    }

    /// The same length, or `None` if it is beyond [`Fixed::MAX`].
    #[inline]
    pub fn to_fixed(self) -> Option<Fixed> {
        i128::try_from(self.0).ok().map(Fixed::from_bits_unchecked)
    }

    /// The nearest `f64`.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self.to_fixed() {
            Some(length) => length.to_f64(),
            // Halved to fit. The lost bit is kept as the lowest one, where it still breaks a tie.
            None => ((self.0 >> 1u32) | (self.0 & 1)).as_u128() as f64 / (1u64 << 31) as f64,
        }
    }

    #[inline]
    pub(crate) fn squared(self) -> Square {
        let (high, low) = self.0.into_words();
        let square = Square::sum([low, 0, 0]);
        if high == 0 {
            return square;
        }
        // (2^128 + low)² = 2^256 + 2 × 2^128 × low + low²
        let cross = U256::from_words(low, 0);
        Square { carry: 1, ..square }.plus(cross).plus(cross)
    }
}

/// An exact squared length, in squared steps. Comparing squares avoids a root and its rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Square {
    /// Bits 256 and 257.
    carry: u8,
    high: u128,
    low: u128,
}

impl Square {
    #[inline]
    pub(crate) fn of(length: Fixed) -> Self {
        Self::sum([length.to_bits().unsigned_abs(), 0, 0])
    }

    /// The square of the sum of two lengths that are not negative. The sum may be beyond [`Fixed::MAX`].
    #[inline]
    pub(crate) fn of_sum(one: Fixed, other: Fixed) -> Self {
        Self::sum([one.to_bits().unsigned_abs() + other.to_bits().unsigned_abs(), 0, 0])
    }

    /// The sum of three squares.
    #[inline]
    pub(super) fn sum([x, y, z]: [u128; 3]) -> Self {
        if (x | y | z) >> 63 != 0 {
            return Self::sum_wide(x, y, z);
        }
        let square = |size: u128| u128::from(size as u64) * u128::from(size as u64);
        Self { carry: 0, high: 0, low: square(x) + square(y) + square(z) }
    }

    #[cold]
    fn sum_wide(x: u128, y: u128, z: u128) -> Self {
        let square = |size: u128| U256::new(size) * size;
        Self::default().plus(square(x)).plus(square(y)).plus(square(z))
    }

    fn plus(self, term: U256) -> Self {
        let (sum, carried) = U256::from_words(self.high, self.low).overflowing_add(term);
        let (high, low) = sum.into_words();
        Self { carry: self.carry + u8::from(carried), high, low }
    }

    /// The length, to the nearest step.
    #[inline]
    pub(crate) fn root(self) -> Distance {
        Distance(if self.carry == 0 && self.high == 0 {
            round::sqrt(self.low).into()
        } else {
            round::sqrt_wide(self.carry, U256::from_words(self.high, self.low))
        })
    }
}
