//! Decimal text to binary fixed point and back, with no float in between.

use std::fmt::Write as _;

use ethnum::{I256, U256};

use crate::Error;
use crate::error::shorten;

/// The longest text that is read as a number.
const MAX_TEXT_BYTES: usize = 400;
/// Magnitudes go up to ten to this power.
const MAX_POWER: i32 = 45;

/// The error for `text` that cannot be read as a number. `cause` completes a sentence that starts with
/// it.
pub(super) fn not_a_number(text: &str, cause: &str) -> Error {
    Error::input(format_args!("{:?} {cause}", shorten(text)))
}

/// A well-formed decimal number, not yet converted.
pub(crate) struct Decimal<'a> {
    text: &'a str,
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: i32,
}

fn split_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

impl<'a> Decimal<'a> {
    /// Reads a sign, digits with an optional point, and an optional exponent.
    pub(crate) fn new(text: &'a str) -> Result<Self, Error> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(not_a_number(text, "is too long: a number has at most 400 characters"));
        }
        Self::split(text).ok_or_else(|| {
            let word = split_sign(text).1;
            let special =
                ["nan", "inf", "infinity"].iter().any(|name| word.eq_ignore_ascii_case(name));
            not_a_number(text, if special { "is not a finite number" } else { "is not a number" })
        })
    }

    fn split(text: &'a str) -> Option<Self> {
        let (negative, rest) = split_sign(text);
        let (whole, rest) = split_digits(rest);
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let mut exponent = 0;
        if !rest.is_empty() {
            let (down, rest) = split_sign(rest.strip_prefix(['e', 'E'])?);
            let (digits, rest) = split_digits(rest);
            if digits.is_empty() || !rest.is_empty() {
                return None;
            }
            // Any exponent past the cap gives the same answer: zero, or out of range.
            let size = digits
                .bytes()
                .fold(0, |size, digit| (size * 10 + i32::from(digit - b'0')).min(1000));
            exponent = if down { -size } else { size };
        }
        (whole.len() + fraction.len() > 0).then_some(Self {
            text,
            negative,
            whole,
            fraction,
            exponent,
        })
    }

    /// The number times `10^power`.
    pub(crate) fn scaled(self, power: i32) -> Self {
        Self { exponent: self.exponent + power, ..self }
    }

    fn digits(&self) -> impl DoubleEndedIterator<Item = u8> {
        self.whole.bytes().chain(self.fraction.bytes()).map(|digit| digit - b'0')
    }

    /// `number × 2^fraction_bits / divisor`, rounded once, for at most 64 fraction bits.
    pub(crate) fn to_bits(&self, fraction_bits: u32, divisor: u32) -> Result<I256, Error> {
        debug_assert!(fraction_bits <= 64);
        // Rounding down at one more bit keeps all that rounding to nearest needs.
        let bits = fraction_bits + 1;
        let count = (self.whole.len() + self.fraction.len()) as i32;
        let zeros = self.digits().take_while(|&digit| digit == 0).count() as i32;
        let point = self.whole.len() as i32 + self.exponent;
        if zeros == count {
            return Ok(I256::ZERO);
        }
        if point - zeros > MAX_POWER {
            let mut digits = self.digits().skip(zeros as usize);
            let is_power = digits.next() == Some(1) && digits.all(|digit| digit == 0);
            if !is_power || point - zeros > MAX_POWER + 1 {
                return Err(not_a_number(self.text, "is far out of range"));
            }
        }

        let whole_digits = self.digits().chain(std::iter::repeat(0)).take(point.max(0) as usize);
        let whole = if point - zeros < 20 {
            whole_digits.fold(0, |sum, digit| sum * 10 + u64::from(digit)).into()
        } else {
            whole_digits.fold(U256::ZERO, |sum, digit| sum * 10 + u128::from(digit))
        };
        // From the last digit to the first, since nested floors of quotients lose nothing.
        let fraction_digits = self.digits().rev().take((count - point).max(0) as usize);
        let fraction = fraction_digits
            .chain(std::iter::repeat_n(0, (-point).clamp(0, 20) as usize))
            .fold(0, |tail, digit| ((u128::from(digit) << bits) + tail) / 10);

        let mut halves = (whole << bits) + fraction;
        if divisor != 1 {
            halves /= u128::from(divisor);
        }
        let magnitude = ((halves + 1) >> 1u32).as_i256();
        Ok(if self.negative { -magnitude } else { magnitude })
    }

    /// The digits without their trailing zeros, and the power of ten that the last one counts.
    fn trimmed(&self) -> (impl Iterator<Item = u8>, i32) {
        let padding = self.digits().rev().take_while(|&digit| digit == 0).count();
        let count = self.whole.len() + self.fraction.len() - padding;
        let power = self.exponent + padding as i32 - self.fraction.len() as i32;
        (self.digits().take(count), if count == 0 { 0 } else { power })
    }

    /// Whether the number has no fraction, however small.
    pub(super) fn is_whole(&self) -> bool {
        self.trimmed().1 >= 0
    }

    /// Whether both have the same sign and exactly the same value.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        let (ours, our_power) = self.trimmed();
        let (theirs, their_power) = other.trimmed();
        let is_zero = |digit: &u8| *digit == 0;
        (self.negative, our_power) == (other.negative, their_power)
            && ours.skip_while(is_zero).eq(theirs.skip_while(is_zero))
    }

    /// The number as a fraction. `None` if it is negative or a part does not fit.
    pub(super) fn to_ratio(&self) -> Option<(u128, u128)> {
        let (mut digits, power) = self.trimmed();
        let mantissa =
            digits.try_fold(0u128, |sum, digit| sum.checked_mul(10)?.checked_add(digit.into()))?;
        let scale = 10u128.checked_pow(power.unsigned_abs())?;
        match (self.negative, power < 0) {
            (true, _) => None,
            (false, true) => Some((mantissa, scale)),
            (false, false) => Some((mantissa.checked_mul(scale)?, 1)),
        }
    }
}

/// Reads a number up to ±1e45, rounded once to at most 64 fraction bits.
pub(crate) fn parse(text: &str, fraction_bits: u32) -> Result<I256, Error> {
    Decimal::new(text)?.to_bits(fraction_bits, 1)
}

/// The shortest plain decimal that [`parse`] reads as the same bits.
pub(crate) fn format(bits: I256, fraction_bits: u32) -> String {
    format_scaled(bits, fraction_bits, 1)
}

/// The shortest plain decimal that [`Decimal::to_bits`] reads as `bits`, given `scale` as divisor.
pub(super) fn format_scaled(bits: I256, fraction_bits: u32, scale: u32) -> String {
    let magnitude = bits.unsigned_abs() * u128::from(scale);
    // These count half steps. Text reads back if it is at most `slack` below the value, or less
    // than `slack` above it.
    let one = 2u128 << fraction_bits;
    let mut rest = (magnitude.as_u128() << 1) & (one - 1);
    let mut slack = u128::from(scale);
    let can_stop = |rest: u128, slack: u128| rest <= slack || one - rest < slack;
    let rounds_up = |rest: u128, slack: u128| one - rest < slack && 2 * rest >= one;

    let mut text = String::with_capacity(24);
    if bits < 0 {
        text.push('-');
    }
    let whole = (magnitude >> fraction_bits) + u128::from(rounds_up(rest, slack));
    // Writing to a string cannot fail.
    let _ = match u64::try_from(whole) {
        Ok(small) => write!(text, "{small}"),
        Err(_) => write!(text, "{whole}"),
    };
    if !can_stop(rest, slack) {
        text.push('.');
    }
    while !can_stop(rest, slack) {
        let digit = ((rest * 10) >> (fraction_bits + 1)) as u8;
        rest = (rest * 10) & (one - 1);
        slack *= 10;
        // A 9 never rounds up: the digit before it would have.
        text.push(char::from(b'0' + digit + u8::from(rounds_up(rest, slack))));
    }
    text
}

#[cfg(test)]
mod tests;
