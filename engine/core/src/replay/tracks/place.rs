//! Where a sample is, and the ways in which track files write that.

use ethnum::I256;

use crate::error::shorten;
use crate::format::decimal;
use crate::math::Fixed;

/// One degree, with the 64 fraction bits of a [`LatLon`].
pub(super) const DEGREE: i128 = 1 << 64;

/// A sample's place, without its elevation.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// x and y, in the world's own units.
    Flat([Fixed; 2]),
    Globe(LatLon),
}

impl Place {
    pub(super) fn lat_lon(self) -> Option<LatLon> {
        match self {
            Self::Flat(_) => None,
            Self::Globe(place) => Some(place),
        }
    }
}

/// A latitude and a longitude, in degrees with 64 fraction bits.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct LatLon {
    pub(super) latitude: i128,
    /// As the file has it, from -360 to 360.
    pub(super) longitude: i128,
}

impl LatLon {
    /// Whether this is 0, 0, which a receiver writes while it has no fix. It is also a real place.
    pub(super) fn is_zero(self) -> bool {
        self == Self::default()
    }

    /// AIS writes 181 for a longitude that it does not have. A file that runs to 360 may mean it.
    pub(super) fn is_at_181(self) -> bool {
        self.longitude == 181 * DEGREE
    }

    /// The longitude, from -180 to 180.
    pub(super) fn signed_longitude(self) -> i128 {
        if self.longitude.abs() > 180 * DEGREE {
            self.longitude - self.longitude.signum() * 360 * DEGREE
        } else {
            self.longitude
        }
    }
}

/// The rules for parsing a latitude or a longitude: its name, its range and its hemispheres.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    name: &'static str,
    limit: i128,
    /// The positive hemisphere, and the negative one.
    hemispheres: [&'static str; 2],
}

impl Axis {
    pub(super) const LATITUDE: Self =
        Self { name: "latitude", limit: 90, hemispheres: ["north", "south"] };
    pub(super) const LONGITUDE: Self =
        Self { name: "longitude", limit: 360, hemispheres: ["east", "west"] };

    /// Whether `text`, such as `S` or `north`, is the negative hemisphere. `None` if it is neither.
    pub(super) fn is_negative(self, text: &str) -> Option<bool> {
        let is_named =
            |name: &str| text.eq_ignore_ascii_case(name) || text.eq_ignore_ascii_case(&name[..1]);
        self.hemispheres.into_iter().position(is_named).map(|index| index == 1)
    }

    /// Reads `-30.5`, `30.5S` or `S 30°30'00"`. `hemisphere` is a column of its own, or empty.
    pub(super) fn read(self, text: &str, hemisphere: &str) -> Result<i128, String> {
        let degrees = number(text).or_else(|| self.read_with_marks(text));
        self.finish(degrees, text, hemisphere)
    }

    /// Reads NMEA's degrees and minutes, in which `4807.038` is 48° 7.038′.
    pub(super) fn read_nmea(self, text: &str, hemisphere: &str) -> Result<i128, String> {
        let degrees = number(text).map(|packed| {
            let whole = packed / (100 * DEGREE) * DEGREE;
            whole + (packed - 100 * whole) / 60
        });
        self.finish(degrees, text, hemisphere)
    }

    /// Checks the range, and gives the degrees the sign of their hemisphere.
    fn finish(self, degrees: Option<i128>, text: &str, hemisphere: &str) -> Result<i128, String> {
        let Self { name, limit, .. } = self;
        let degrees =
            degrees.filter(|degrees| degrees.abs() <= limit * DEGREE).ok_or_else(|| {
                format!("the {name} {:?} is not a number from -{limit} to {limit}", shorten(text))
            })?;
        match self.is_negative(hemisphere) {
            Some(true) => Ok(-degrees.abs()),
            None if !hemisphere.is_empty() => {
                Err(format!("{:?} is not a hemisphere of the {name}", shorten(hemisphere)))
            }
            _ => Ok(degrees),
        }
    }

    /// Degrees, minutes and seconds, with a hemisphere's letter at either end.
    fn read_with_marks(self, text: &str) -> Option<i128> {
        let unlettered = text.trim_matches(|sign: char| sign.is_ascii_alphabetic());
        let letters = text.replacen(unlettered, "", 1);
        let unsigned = unlettered.trim().trim_start_matches('-');
        let is_negative = unlettered.trim().starts_with('-')
            || !letters.is_empty() && self.is_negative(&letters)?;
        let parts = unsigned.split(['°', 'º', '\'', '′', '"', '″', ':', ' ']);
        let mut parts = parts.filter(|part| !part.is_empty()).map(number);
        let mut degrees = parts.next()??;
        for divisor in [60, 3600] {
            let part = parts.next().unwrap_or(Some(0));
            degrees += part.filter(|part| (0..60 * DEGREE).contains(part))? / divisor;
        }
        parts.next().is_none().then_some(if is_negative { -degrees } else { degrees })
    }
}

/// A number under a million, with 64 fraction bits.
fn number(text: &str) -> Option<i128> {
    let bits = decimal::parse(text, 64).ok().filter(|bits| bits.abs() < 1_000_000 * DEGREE);
    bits.map(I256::as_i128)
}
