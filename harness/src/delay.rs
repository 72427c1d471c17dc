//! A length of time that may be zero.

use std::str::FromStr;
use std::time::Duration;

use farwater::Error;
use farwater::math::Period;
use serde::Deserialize;

/// A delay of a simulated network. It is written as a [`Period`] is, or as zero of any unit.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Delay(pub(crate) Duration);

impl FromStr for Delay {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.trim_end_matches(['m', 'u', 's', ' ']).parse() == Ok(0.0) {
            return Ok(Self(Duration::ZERO));
        }
        let seconds = text.parse::<Period>()?.as_secs_f64();
        Duration::try_from_secs_f64(seconds).map(Self).map_err(Error::input)
    }
}

impl TryFrom<String> for Delay {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
