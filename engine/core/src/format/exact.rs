//! The maths types as text, and through serde.
//!
//! Readable formats get decimal text that reads back as the same bits. Others get the bits.

mod parse;
mod raw;

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use ethnum::I256;
use serde::de::{self, Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde::ser::{SerializeStruct, SerializeTuple, Serializer};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub(super) use self::raw::{RawNumber, Scale};
use super::decimal::{self, Decimal};
use crate::Error;
use crate::math::{Angle, Distance, Fixed, Position, Rotation, Shift, Vector, Velocity};

/// The newtype name that marks an exact number, so that a format can keep its text.
pub(crate) const DECIMAL: &str = "farwater.Decimal";
/// The newtype name that marks a position, so that tools can find one in any component.
pub(crate) const POSITION: &str = "farwater.Position";

/// The `expecting` text of a vector's visitor. A deserializer compares it to tell a vector from other
/// lists.
pub(super) const TRIPLE: &str = "2 or 3 numbers, as in [x, y] or [x, y, z]";

/// An exact number that parses from text and may also convert to and from a [`RawNumber`]. Types of over
/// 128 bits have only the text form.
trait Scalar: FromStr<Err = Error> {
    fn to_raw(&self) -> Option<RawNumber> {
        None
    }

    /// `None` for another scale, or bits that are out of range.
    fn from_raw(_: RawNumber) -> Option<Self> {
        None
    }
}

impl Scalar for Span {}
impl Scalar for Distance {}
impl Scalar for Direction {}

macro_rules! raw_form {
    ($type:ident, |$value:ident| $bits:expr, $from_bits:expr) => {
        impl Scalar for $type {
            #[inline]
            fn to_raw(&self) -> Option<RawNumber> {
                let $value = self;
                Some(RawNumber { scale: Scale::$type, bits: $bits })
            }

            #[inline]
            fn from_raw(raw: RawNumber) -> Option<Self> {
                (raw.scale == Scale::$type).then_some(raw.bits).and_then($from_bits)
            }
        }
    };
}

raw_form!(Fixed, |n| n.to_bits(), Fixed::from_bits);
raw_form!(Speed, |n| n.0, Speed::from_bits);
raw_form!(Part, |n| n.0.into(), |bits| bits.try_into().ok().map(Part));
raw_form!(Angle, |n| n.to_bits().into(), |bits| bits.try_into().ok().map(Angle::from_bits));

/// Serializes the contents of the newtype [`DECIMAL`]: decimal text, or for columns the [`RawNumber`].
struct Digits<'a, T>(&'a T);

impl<T: Scalar + fmt::Display> Serialize for Digits<'_, T> {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.to_raw() {
            Some(raw) if !serializer.is_human_readable() => {
                serializer.serialize_bytes(&raw.to_bytes())
            }
            _ => serializer.collect_str(self.0),
        }
    }
}

/// One axis of a [`Velocity`], with 64 fraction bits.
struct Speed(i128);
/// One axis of a [`Shift`], with 32 fraction bits.
struct Span(I256);
/// One component of a [`Rotation`]'s quaternion, with 62 fraction bits.
struct Part(i64);
/// One component of a rotation's axis as it is read from text, with 64 fraction bits.
struct Direction(I256);

impl Speed {
    fn from_bits(bits: i128) -> Option<Self> {
        (bits != i128::MIN).then_some(Self(bits))
    }
}

/// The serde visitor for a [`Scalar`]. It accepts text, an integer, a float or the bytes of a
/// [`RawNumber`].
struct NumberVisitor<T>(PhantomData<T>);

impl<T: Scalar> NumberVisitor<T> {
    #[inline(always)]
    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        deserializer.deserialize_newtype_struct(DECIMAL, Self(PhantomData))
    }
}

macro_rules! visit_integers {
    ($($method:ident $integer:ty),*) => {$(
        fn $method<E: de::Error>(self, number: $integer) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }
    )*};
}

impl<'de, T: Scalar> Visitor<'de> for NumberVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    #[inline(always)]
    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<T, E> {
        let Some(raw) = RawNumber::from_bytes(bytes) else {
            return Err(E::invalid_type(de::Unexpected::Bytes(bytes), &self));
        };
        T::from_raw(raw).map_or_else(|| self.visit_str(&raw.text()), Ok)
    }

    visit_integers!(visit_i64 i64, visit_u64 u64, visit_i128 i128, visit_u128 u128);

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        // The shortest text of a float is the best guess at what was typed.
        self.visit_str(&format!("{number:?}"))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<T, D::Error> {
        inner.deserialize_any(self)
    }
}

impl<'de> Deserialize<'de> for Direction {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        NumberVisitor::read(deserializer)
    }
}

/// Implements `Display`, `Debug` and serde for a scalar, given its text and its raw form.
macro_rules! scalar {
    ($type:ty, |$value:ident| $text:expr, $raw:expr, $from_raw:expr) => {
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $value = self;
                pad(f, &$text)
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl Serialize for $type {
            #[inline(always)]
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let $value = self;
                if serializer.is_human_readable() {
                    serializer.serialize_newtype_struct(DECIMAL, &Digits(self))
                } else {
                    $raw.serialize(serializer)
                }
            }
        }

        impl<'de> Deserialize<'de> for $type {
            #[inline]
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    return NumberVisitor::read(deserializer);
                }
                $from_raw(Deserialize::deserialize(deserializer)?)
                    .ok_or_else(|| de::Error::custom("the bits of a number are out of range"))
            }
        }
    };
}

scalar!(Fixed, |n| decimal::format(n.to_bits().into(), 32), n.to_bits(), Fixed::from_bits);
scalar!(Speed, |n| decimal::format(n.0.into(), 64), n.0, Speed::from_bits);
scalar!(Part, |n| decimal::format(n.0.into(), 62), n.0, |bits| Some(Part(bits)));
scalar!(Angle, |n| decimal::format_scaled(n.to_bits().into(), 64, 360), n.to_bits(), |bits| Some(
    Angle::from_bits(bits)
));
scalar!(Span, |n| decimal::format(n.0, 32), n.0.into_words(), |(high, low)| Some(Span(
    I256::from_words(high, low)
)));
scalar!(Distance, |n| decimal::format(n.to_bits().as_i256(), 32), n.to_bits().into_words(), |(
    high,
    low,
)| {
    Distance::from_bits(ethnum::U256::from_words(high, low))
});

/// Writes a number with the formatter's width and sign. A precision, as in `{:.2}`, rounds the text.
fn pad(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    let positive = !text.starts_with('-');
    let size = text.trim_start_matches('-');
    let Some(places) = f.precision() else {
        return f.pad_integral(positive, "", size);
    };
    // No text has more places than this, so the rest are zeros.
    let kept = places.min(size.split_once('.').map_or(0, |(_, fraction)| fraction.len()));
    let rounded = Decimal::new(size).and_then(|number| number.scaled(kept as i32).to_bits(0, 1));
    let digits =
        format!("{:0>width$}", rounded.map_err(|_| fmt::Error)?.to_string(), width = kept + 1);
    let (whole, fraction) = digits.split_at(digits.len() - kept);
    let point = if places == 0 { "" } else { "." };
    f.pad_integral(positive, "", &format!("{whole}{point}{fraction:0<places$}"))
}

/// The serde form of x, y and z. Readable formats may leave out z, which is then zero.
struct Triple<T>([T; 3]);

impl<T: Serialize> Serialize for Triple<T> {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tuple = serializer.serialize_tuple(3)?;
        tuple.serialize_element(&self.0[0])?;
        tuple.serialize_element(&self.0[1])?;
        tuple.serialize_element(&self.0[2])?;
        tuple.end()
    }
}

impl<'de, T: Deserialize<'de> + FromStr<Err = Error>> Deserialize<'de> for Triple<T> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_seq(TripleVisitor(PhantomData))
        } else {
            Deserialize::deserialize(deserializer).map(Self)
        }
    }
}

/// The serde visitor that reads a list of 2 or 3 numbers as a [`Triple`].
struct TripleVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + FromStr<Err = Error>> Visitor<'de> for TripleVisitor<T> {
    type Value = Triple<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(TRIPLE)
    }

    #[inline]
    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Triple<T>, A::Error> {
        let wrong = |count: usize| {
            de::Error::custom(format_args!(
                "expected {}, but found {count}",
                &self as &dyn de::Expected
            ))
        };
        let x = seq.next_element()?.ok_or_else(|| wrong(0))?;
        let y = seq.next_element()?.ok_or_else(|| wrong(1))?;
        let Some(z) = seq.next_element()? else {
            return Ok(Triple([x, y, "0".parse().map_err(de::Error::custom)?]));
        };
        let mut count = 3;
        while seq.next_element::<IgnoredAny>()?.is_some() {
            count += 1;
        }
        if count == 3 { Ok(Triple([x, y, z])) } else { Err(wrong(count)) }
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Triple<T>, D::Error> {
        Triple::deserialize(inner)
    }
}

fn write_list(f: &mut fmt::Formatter<'_>, numbers: &[impl fmt::Display]) -> fmt::Result {
    for (i, number) in numbers.iter().enumerate() {
        f.write_str(if i == 0 { "[" } else { ", " })?;
        number.fmt(f)?;
    }
    f.write_str("]")
}

/// Implements `Display` and `Debug` as `[1, 2.25, 0]`.
macro_rules! list {
    ($type:ty, |$value:ident| $numbers:expr) => {
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $value = self;
                write_list(f, &$numbers)
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

list!(Vector, |v| [v.x, v.y, v.z]);
list!(Position, |p| [p.x, p.y, p.z]);
list!(Velocity, |v| v.to_bits().map(Speed));
list!(Shift, |s| s.to_bits().map(Span));
list!(Rotation, |r| r.to_bits().map(Part));

impl Serialize for Vector {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Triple([self.x, self.y, self.z]).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Vector {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Triple([x, y, z]) = Triple::deserialize(deserializer)?;
        Ok(Self { x, y, z })
    }
}

impl Serialize for Position {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(POSITION, &Triple([self.x, self.y, self.z]))
    }
}

impl<'de> Deserialize<'de> for Position {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Triple([x, y, z]) =
            deserializer.deserialize_newtype_struct(POSITION, TripleVisitor(PhantomData))?;
        Ok(Self { x, y, z })
    }
}

impl Serialize for Velocity {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [x, y, z] = self.to_bits();
        Triple([Speed(x), Speed(y), Speed(z)]).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Velocity {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Triple([Speed(x), Speed(y), Speed(z)]) = Triple::deserialize(deserializer)?;
        Ok(Self::from_bits_unchecked([x, y, z]))
    }
}

impl Serialize for Shift {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Triple(self.to_bits().map(Span)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Shift {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Triple([Span(x), Span(y), Span(z)]) = Triple::deserialize(deserializer)?;
        Self::from_bits([x, y, z])
            .ok_or_else(|| de::Error::custom("a shift is out of range: the limit is ±7.9e28"))
    }
}

/// The serde name of a [`Rotation`], which no game's struct can have. [`RotationFields`] repeats it.
pub(crate) const ROTATION: &str = "farwater.Rotation";

impl Serialize for Rotation {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            let [x, y, z, w] = self.to_bits();
            return (x, y, z, w).serialize(serializer);
        }
        let mut fields = serializer.serialize_struct(ROTATION, 1)?;
        fields.serialize_field("quaternion", &self.to_bits().map(Part))?;
        fields.end()
    }
}

/// The readable form of a [`Rotation`]: either `axis` and `degrees`, or `quaternion`.
#[derive(Deserialize)]
#[serde(
    rename = "farwater.Rotation",
    deny_unknown_fields,
    expecting = "a rotation, as in { axis = [0, 0, 1], degrees = 90 }"
)]
struct RotationFields {
    axis: Option<Triple<Direction>>,
    degrees: Option<Angle>,
    quaternion: Option<SmallVec<[Part; 4]>>,
}

const NOT_UNIT: &str = "a quaternion must have length 1, to six decimal places";

impl RotationFields {
    fn into_rotation(self) -> Result<Rotation, &'static str> {
        match (self.axis, self.degrees, self.quaternion.as_deref()) {
            (Some(axis), Some(angle), None) => Rotation::from_axis_angle(axis.into_vector(), angle)
                .ok_or("a rotation's axis must not be zero"),
            (None, None, Some([x, y, z, w])) => {
                Rotation::from_bits([x.0, y.0, z.0, w.0]).ok_or(NOT_UNIT)
            }
            (None, None, Some(_)) => Err("a quaternion has 4 numbers: [x, y, z, w]"),
            _ => Err("a rotation needs both `axis` and `degrees`, or else only `quaternion`"),
        }
    }
}

impl Triple<Direction> {
    /// Only the direction matters, so the bits are kept as they are unless they do not fit.
    fn into_vector(self) -> Vector {
        let longest = self.0.iter().map(|part| part.0.unsigned_abs()).max().unwrap_or_default();
        let divisor = I256::ONE << 129u32.saturating_sub(longest.leading_zeros());
        let [x, y, z] = self.0.map(|part| Fixed::from_bits_unchecked((part.0 / divisor).as_i128()));
        Vector { x, y, z }
    }
}

impl<'de> Deserialize<'de> for Rotation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            RotationFields::deserialize(deserializer)?.into_rotation()
        } else {
            Self::from_bits(Deserialize::deserialize(deserializer)?).ok_or(NOT_UNIT)
        }
        .map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests;
