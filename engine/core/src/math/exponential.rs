//! Exponentials, logarithms and powers in integers.
//!
//! Each goes through base 2, with [`BITS`] fraction bits, and is rounded once at the end.

use ethnum::{I256, U256};

use super::Fixed;
use super::round::{self, or_overflow};

/// The fraction bits of every intermediate number. They leave room for any logarithm of a [`Fixed`].
const BITS: u32 = 120;
const ONE: i128 = 1 << BITS;
const LN_2: i128 = 0xb1_7217_f7d1_cf79_abc9_e3b3_9803_f2f7;
const LOG2_E: i128 = 0x171_5476_52b8_2fe1_777d_0ffd_a0d2_3a7d;
const LOG10_2: i128 = 0x4d_104d_427d_e7fb_cc47_c4ac_d605_be49;

/// 1/n! from n = 0. Later terms of eˣ are below 2⁻¹²⁰ for an x up to ln 2.
const EXP: [i128; 30] = {
    let mut terms = [ONE; 30];
    let mut n = 1;
    while n < terms.len() {
        terms[n] = terms[n - 1] / n as i128;
        n += 1;
    }
    terms
};

/// 1, 1/3, 1/5 and so on. Later terms of atanh x are below 2⁻¹²⁰ for an x up to 0.2.
const ATANH: [i128; 25] = {
    let mut terms = [0; 25];
    let mut n = 0;
    while n < terms.len() {
        terms[n] = ONE / (2 * n as i128 + 1);
        n += 1;
    }
    terms
};

fn mul(a: i128, b: i128) -> i128 {
    round::shift_right_wide(I256::new(a) * b, BITS).as_i128()
}

/// `t₀ + t₁x + t₂x² + …`
fn polynomial(terms: &[i128], x: i128) -> i128 {
    terms.iter().rev().fold(0, |tail, term| term + mul(tail, x))
}

/// 2 to the power of `a × b`, or `None` on overflow.
fn exp2_of_product(a: Fixed, b: i128) -> Option<Fixed> {
    let exponent = round::shift_right_wide(I256::new(a.to_bits()) * b, 32);
    // Beyond these the result is zero, or overflows.
    let whole = (exponent >> BITS).clamp(I256::new(-34), I256::new(95)).as_i32();
    let fraction = exponent.as_i128() & (ONE - 1);
    let mantissa = polynomial(&EXP, mul(fraction, LN_2));
    let scaled = I256::new(mantissa) << (whole + 34);
    round::narrow(round::shift_right_wide(scaled, BITS + 2)).map(Fixed::from_bits_unchecked)
}

/// The logarithm to base 2. `None` unless `number` is above zero.
fn log2(number: Fixed) -> Option<i128> {
    let bits = u128::try_from(number.to_bits()).ok()?;
    let highest = bits.checked_ilog2()?;
    // Measured from the nearer power of two, the series' argument is at most 0.2.
    let nearer = highest + u32::from(bits - (1 << highest) > (1 << highest) >> 1);
    let power = 1u128 << nearer;
    let size = U256::new(bits.abs_diff(power)) << BITS;
    let size = round::divide_wide(size, U256::new(bits) + power).as_i128();
    let ratio = if bits < power { -size } else { size };
    // ln(a / b) = 2 atanh((a − b) / (a + b))
    let rest = 2 * mul(ratio, polynomial(&ATANH, mul(ratio, ratio)));
    Some((i128::from(nearer) - 32) * ONE + mul(rest, LOG2_E))
}

/// The logarithm to the base in which that of 2 is `log_of_2`.
fn logarithm(number: Fixed, log_of_2: i128) -> Option<Fixed> {
    Some(Fixed::from_bits_unchecked(round::shift_right(mul(log2(number)?, log_of_2), BITS - 32)))
}

const NOT_POSITIVE: &str = "only a number above zero has a logarithm";

impl Fixed {
    /// e to this power, within half a step and 1e-33 of the result. `None` on overflow, from 65.85.
    pub fn checked_exp(self) -> Option<Self> {
        exp2_of_product(self, LOG2_E)
    }

    /// As [`checked_exp`](Self::checked_exp).
    ///
    /// # Panics
    /// On overflow.
    #[track_caller]
    pub fn exp(self) -> Self {
        or_overflow(self.checked_exp(), "exp")
    }

    /// The natural logarithm, to the nearest step. `None` unless the number is above zero.
    pub fn checked_ln(self) -> Option<Self> {
        logarithm(self, LN_2)
    }

    /// As [`checked_ln`](Self::checked_ln).
    ///
    /// # Panics
    /// Unless the number is above zero.
    #[track_caller]
    pub fn ln(self) -> Self {
        self.checked_ln().expect(NOT_POSITIVE)
    }

    /// The logarithm to base 2, to the nearest step.
    ///
    /// # Panics
    /// Unless the number is above zero.
    #[track_caller]
    pub fn log2(self) -> Self {
        logarithm(self, ONE).expect(NOT_POSITIVE)
    }

    /// The logarithm to base 10, to the nearest step.
    ///
    /// # Panics
    /// Unless the number is above zero.
    #[track_caller]
    pub fn log10(self) -> Self {
        logarithm(self, LOG10_2).expect(NOT_POSITIVE)
    }

    /// This number to any power, within half a step and 1e-23 of the result. Zero to the power of zero is one.
    ///
    /// `None` on overflow, for a negative power of zero, and for a power of a negative number that is not whole.
    pub fn checked_pow(self, exponent: impl Into<Self>) -> Option<Self> {
        let exponent = exponent.into();
        let Some(logarithm) = log2(self.abs()) else {
            return (exponent >= Self::ZERO).then(|| i32::from(exponent == Self::ZERO).into());
        };
        let size = exp2_of_product(exponent, logarithm)?;
        if self > Self::ZERO {
            return Some(size);
        }
        let is_whole = exponent.to_bits().trailing_zeros() >= 32;
        is_whole.then_some(if exponent.floor() % 2 == 0 { size } else { -size })
    }

    /// As [`checked_pow`](Self::checked_pow).
    ///
    /// # Panics
    /// Where that gives `None`.
    #[track_caller]
    pub fn pow(self, exponent: impl Into<Self>) -> Self {
        self.checked_pow(exponent).expect("a power is beyond ±3.9e28, or is no real number")
    }
}
