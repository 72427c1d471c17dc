//! From decimal text to the maths types.

use std::str::FromStr;

use ethnum::I256;

use super::{Direction, Part, Span, Speed};
use crate::Error;
use crate::format::decimal::{self, Decimal, not_a_number};
use crate::math::{Angle, Distance, Fixed};

/// Reads a number and narrows it. `beyond` is the cause given when either step finds it too large.
fn read<T>(
    text: &str,
    fraction_bits: u32,
    beyond: &'static str,
    narrow: impl FnOnce(I256) -> Option<T>,
) -> Result<T, Error> {
    let bits = Decimal::new(text)?.to_bits(fraction_bits, 1);
    bits.ok().and_then(narrow).ok_or_else(|| not_a_number(text, beyond))
}

impl FromStr for Fixed {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        read(text, 32, "is out of range: the limit is ±3.9e28", |bits| {
            Self::from_bits(bits.try_into().ok()?)
        })
    }
}

impl FromStr for Distance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        read(text, 32, "is out of range: a distance is from 0 to 1.5e29", |bits| {
            Self::from_bits(bits.try_into().ok()?)
        })
    }
}

/// Reads degrees.
impl FromStr for Angle {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(Self::from_bits(Decimal::new(text)?.to_bits(64, 360)?.as_u64()))
    }
}

impl FromStr for Speed {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        read(text, 64, "is out of range: the limit of a velocity is ±9.2e18", |bits| {
            Self::from_bits(bits.try_into().ok()?)
        })
    }
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        decimal::parse(text, 32).map(Self)
    }
}

impl FromStr for Part {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        read(text, 62, "is out of range: the parts of a quaternion are from -1 to 1", |bits| {
            bits.try_into().ok().map(Self)
        })
    }
}

impl FromStr for Direction {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        decimal::parse(text, 64).map(Self)
    }
}
