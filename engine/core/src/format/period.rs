//! Lengths of time as text.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer, Visitor};
use serde::ser::{Serialize, Serializer};

use super::decimal::{Decimal, not_a_number};
use crate::Error;
use crate::math::Period;

/// Each unit's name and its length as a fraction of seconds, longest first.
const UNITS: [(&str, u128, u128); 7] = [
    ("d", 86_400, 1),
    ("h", 3_600, 1),
    ("m", 60, 1),
    ("s", 1, 1),
    ("ms", 1, 1_000),
    ("us", 1, 1_000_000),
    ("ns", 1, 1_000_000_000),
];

const NO_UNIT: &str = "has no unit: add one, as in \"600ms\", \"2s\", \"1m\" or \"60Hz\"";
const MALFORMED: &str = "is not a length of time: write a number and one of ns, us, ms, s, m, h, d or Hz, as in \"600ms\"";
const NOT_POSITIVE: &str = "is not a length of time: it must be more than zero";
const OUT_OF_RANGE: &str = "is too long, too short or too precise for a length of time";

fn parse(text: &str) -> Result<Period, &'static str> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[number.len()..] {
        "min" => "m",
        "µs" | "μs" => "us",
        unit => unit,
    };
    let (top, bottom) = number.split_once('/').unwrap_or((number, "1"));
    let ratio = |text: &str| {
        let text = text.trim();
        match Decimal::new(text).map_err(|_| MALFORMED)?.to_ratio() {
            Some((0, _)) => Err(NOT_POSITIVE),
            Some(ratio) => Ok(ratio),
            None if text.starts_with('-') => Err(NOT_POSITIVE),
            None => Err(OUT_OF_RANGE),
        }
    };
    let times = |(a, b): (u128, u128), (c, d): (u128, u128)| {
        a.checked_mul(c).zip(b.checked_mul(d)).ok_or(OUT_OF_RANGE)
    };
    let top = ratio(top)?;
    let bottom = ratio(bottom)?;
    let count = times(top, (bottom.1, bottom.0))?;
    let (numerator, denominator) = match UNITS.iter().find(|(name, ..)| *name == unit) {
        Some(&(_, seconds, parts)) => times(count, (seconds, parts))?,
        None if unit.eq_ignore_ascii_case("hz") => (count.1, count.0),
        None if unit.is_empty() => return Err(NO_UNIT),
        None => return Err(MALFORMED),
    };
    Period::from_wide_ratio(numerator, denominator).ok_or(OUT_OF_RANGE)
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text.trim()).map_err(|cause| not_a_number(text, cause))
    }
}

/// A fraction as a decimal followed by `unit`, if `places` are enough to write it exactly.
fn exactly(numerator: u128, denominator: u128, places: u32, unit: &str) -> Option<String> {
    let scale = 10u128.pow(places);
    let scaled = numerator * scale;
    scaled.is_multiple_of(denominator).then(|| {
        let digits = scaled / denominator;
        let width = places as usize;
        let number = format!("{}.{:0width$}", digits / scale, digits % scale);
        format!("{}{unit}", number.trim_end_matches('0').trim_end_matches('.'))
    })
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let top = u128::from(self.numerator());
        let bottom = u128::from(self.denominator());
        // The longest unit that is no longer than the period. Minutes and up are used only when whole.
        let length = UNITS.iter().find_map(|&(unit, seconds, parts)| {
            let top = top * parts;
            let bottom = bottom * seconds;
            exactly(top, bottom, if seconds > 1 { 0 } else { 6 }, unit).filter(|_| top >= bottom)
        });
        let whole_millis = (top * 1000).is_multiple_of(bottom);
        let rate = exactly(bottom, top, 6, "Hz").filter(|_| top < bottom && !whole_millis);
        let shortest = length.into_iter().chain(rate).min_by_key(String::len);
        f.pad(&shortest.unwrap_or_else(|| format!("{top}/{bottom}s")))
    }
}

impl fmt::Debug for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Period {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&self.to_string())
        } else {
            (self.numerator(), self.denominator()).serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            // Any value, so that a bare number reaches the visitor and gets its advice.
            return deserializer.deserialize_any(PeriodVisitor);
        }
        let (numerator, denominator) = Deserialize::deserialize(deserializer)?;
        Self::from_ratio(numerator, denominator)
            .ok_or_else(|| de::Error::custom("a length of time must be more than zero"))
    }
}

/// The serde visitor that parses a [`Period`] from text, and tells the author of a bare number to add a
/// unit.
struct PeriodVisitor;

fn bare_number<E: de::Error>(number: impl fmt::Display) -> Result<Period, E> {
    Err(E::custom(format_args!("{number} {NO_UNIT}")))
}

impl Visitor<'_> for PeriodVisitor {
    type Value = Period;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a length of time with a unit, such as \"600ms\", \"2s\" or \"60Hz\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Period, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Period, E> {
        bare_number(number)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Period, E> {
        bare_number(number)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Period, E> {
        // `Display` would write all 300 digits of 1e300.
        bare_number(format_args!("{number:?}"))
    }
}

#[cfg(test)]
mod tests;
