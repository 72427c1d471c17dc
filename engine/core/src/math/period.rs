//! Lengths of time.

use ethnum::U256;

use super::{Fixed, round};

/// A positive length of time, held as an exact fraction of seconds so that `60Hz` does not drift.
///
/// As text: `600ms`, `1.5s`, `1m`, `2h`, `1d`, `250us`, `59.94Hz` or `1/3s`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Period {
    numerator: u64,
    denominator: u64,
}

impl Period {
    /// `numerator / denominator` seconds. `None` if either is zero.
    pub const fn from_ratio(numerator: u64, denominator: u64) -> Option<Self> {
        Self::from_wide_ratio(numerator as u128, denominator as u128)
    }

    /// `numerator / denominator` seconds. `None` if either is zero, or does not fit 64 bits in lowest
    /// terms.
    pub(crate) const fn from_wide_ratio(numerator: u128, denominator: u128) -> Option<Self> {
        if numerator == 0 || denominator == 0 {
            return None;
        }
        let common = super::gcd(numerator, denominator);
        let numerator = numerator / common;
        let denominator = denominator / common;
        if (numerator | denominator) >> 64 != 0 {
            return None;
        }
        Some(Self { numerator: numerator as u64, denominator: denominator as u64 })
    }

    /// A number of milliseconds.
    ///
    /// # Panics
    /// If it is zero.
    #[track_caller]
    pub const fn from_millis(millis: u64) -> Self {
        Self::from_ratio(millis, 1000).expect("a period must be longer than zero")
    }

    /// A number of seconds.
    ///
    /// # Panics
    /// If it is zero.
    #[track_caller]
    pub const fn from_secs(seconds: u64) -> Self {
        Self::from_ratio(seconds, 1).expect("a period must be longer than zero")
    }

    /// How many of `unit` make `count` of this period, as a numerator and a denominator.
    pub(crate) fn count_in(self, count: u64, unit: Self) -> (U256, U256) {
        let numerator = u128::from(self.numerator) * u128::from(unit.denominator);
        let denominator = u128::from(self.denominator) * u128::from(unit.numerator);
        (U256::new(numerator) * U256::from(count), denominator.into())
    }

    /// The top of the fraction of seconds, in lowest terms.
    #[inline]
    pub const fn numerator(self) -> u64 {
        self.numerator
    }

    /// The bottom of the fraction of seconds, in lowest terms.
    #[inline]
    pub const fn denominator(self) -> u64 {
        self.denominator
    }

    /// Seconds, to the nearest step.
    #[inline]
    pub fn to_seconds(self) -> Fixed {
        let bits = round::divide(u128::from(self.numerator) << 32, self.denominator.into());
        Fixed::from_bits_unchecked(bits as i128)
    }

    /// Seconds, for display and pacing.
    #[inline]
    pub fn as_secs_f64(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }

    /// How many of this period make `longer`. `None` unless that is a whole number that fits.
    pub fn times_in(self, longer: Self) -> Option<u64> {
        let whole = u128::from(longer.numerator) * u128::from(self.denominator);
        let part = u128::from(longer.denominator) * u128::from(self.numerator);
        u64::try_from(whole / part).ok().filter(|_| whole.is_multiple_of(part))
    }
}
