//! The engine's own cells.

use std::fmt;
use std::str::FromStr;

use farwater_core::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Cell, Opacity};

/// A cell of a grid that has no generator of the game's own. It is written as its name, such as
/// `"stone"`, or as a colour, such as `"#ff8800"`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Block(u32);

/// The flag of a painted block. The bits below it are the colour.
const PAINTED: u32 = 1 << 24;

macro_rules! named {
    ($($constant:ident $number:literal $name:literal $colour:expr,)*) => {
        impl Block {
            $(#[doc = concat!("`\"", $name, "\"`.")] pub const $constant: Self = Self($number);)*
        }

        /// In the order of their numbers.
        const NAMED: &[(&str, [u8; 3])] = &[$(($name, $colour)),*];
    };
}

named! {
    AIR 0 "air" [0, 0, 0],
    WATER 1 "water" [36, 96, 160],
    STONE 2 "stone" [132, 126, 120],
    DIRT 3 "dirt" [126, 96, 66],
    SAND 4 "sand" [222, 200, 146],
    GRASS 5 "grass" [132, 168, 82],
    DRY_GRASS 6 "dry_grass" [176, 170, 92],
    LEAVES 7 "leaves" [66, 126, 60],
    NEEDLES 8 "needles" [56, 98, 72],
    MOSS 9 "moss" [140, 146, 118],
    SNOW 10 "snow" [244, 247, 250],
    ICE 11 "ice" [204, 226, 238],
}

impl Block {
    /// An opaque block of any sRGB colour.
    pub const fn painted([red, green, blue]: [u8; 3]) -> Self {
        Self(PAINTED | u32::from_be_bytes([0, red, green, blue]))
    }
}

impl Cell for Block {
    #[inline]
    fn to_bits(self) -> u64 {
        self.0.into()
    }

    fn from_bits(bits: u64) -> Option<Self> {
        (bits < NAMED.len() as u64 || bits >> 24 == 1).then_some(Self(bits as u32))
    }

    fn opacity(self) -> Opacity {
        match self {
            Self::AIR => Opacity::Empty,
            Self::WATER => Opacity::Clear,
            _ => Opacity::Opaque,
        }
    }

    fn colour(self) -> [u8; 3] {
        let [_, paint @ ..] = self.0.to_be_bytes();
        NAMED.get(self.0 as usize).map_or(paint, |(_, colour)| *colour)
    }

    fn from_colour(colour: [u8; 3]) -> Option<Self> {
        Some(Self::painted(colour))
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMED.get(self.0 as usize) {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "#{:06x}", self.0 & !PAINTED),
        }
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Block {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let names = || NAMED.iter().map(|(name, _)| *name);
        let Some(hex) = text.strip_prefix('#') else {
            let number = names().position(|name| name == text).map(|number| Self(number as u32));
            return number.ok_or_else(|| Error::unknown("block", text, names()));
        };
        let colour =
            u32::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 6 && !hex.contains('+'));
        let colour = colour.ok_or_else(|| Error::input("a colour is # and six hex digits"))?;
        Ok(Self(PAINTED | colour))
    }
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}

impl<'de> Deserialize<'de> for Block {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
