//! The ways in which track files write times.

mod calendar;
mod clues;

use serde::Deserialize;

pub(super) use self::calendar::DateOrder;
use self::calendar::{WrittenDate, WrittenTime};
pub(super) use self::clues::TimeClues;
use crate::error::shorten;
use crate::format::decimal::Decimal;

/// One second, in the billionths that all times here count.
pub(super) const SECOND: i128 = 1_000_000_000;
pub(super) const DAY: i128 = 86_400 * SECOND;
/// A spreadsheet's serial number for 1 January 1970.
const SERIAL_OF_1970: i128 = 25_569;

/// The key `time_format`: what a time that is a plain number means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NumberFormat {
    #[default]
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
    Minutes,
    Hours,
    Days,
    /// Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by the number's size.
    Unix,
    /// A spreadsheet's days since 30 December 1899.
    Serial,
    /// The digits of a date, and then those of a clock.
    Yyyymmddhhmmss,
    Hhmmss,
    Hhmm,
}

/// A parsed time in nanoseconds, with or without a date.
#[derive(Clone, Copy)]
pub(super) enum Moment {
    /// From 1970, or from any moment that the whole file shares.
    Instant(i128),
    /// From a midnight.
    TimeOfDay(i128),
}

impl Moment {
    pub(super) fn nanoseconds(self) -> i128 {
        let (Self::Instant(nanoseconds) | Self::TimeOfDay(nanoseconds)) = self;
        nanoseconds
    }
}

/// How one file writes its times.
#[derive(Clone, Copy, Default)]
pub(super) struct TimeFormat {
    pub(super) order: DateOrder,
    pub(super) numbers: NumberFormat,
    /// Whether a count of seconds or the like starts at the midnight of the row's date.
    pub(super) counts_from_midnight: bool,
    /// Whether the file has only times of day.
    pub(super) is_undated: bool,
}

impl TimeFormat {
    /// `date` is a column of its own, which counts only if `time` has no date. Without an offset a
    /// time is UTC.
    pub(super) fn read(self, time: &str, date: Option<&str>) -> Result<Moment, String> {
        let moment = match billionths(time) {
            Some(number) => self.read_number(time, number),
            None => self.read_text(time),
        };
        let moment = moment
            .ok_or_else(|| format!("the time {:?} is neither a date nor seconds", shorten(time)))?;
        let (clock, date) = match (moment, date) {
            (Moment::TimeOfDay(clock), Some(date)) => (clock, date),
            (Moment::TimeOfDay(_), None) if !self.is_undated => {
                return Err(format!("the time {:?} has no date", shorten(time)));
            }
            _ => return Ok(moment),
        };
        let midnight = WrittenDate::of_cell(date).and_then(|date| date.midnight(self.order));
        let midnight = midnight.ok_or_else(|| format!("{:?} is not a date", shorten(date)))?;
        Ok(Moment::Instant(midnight + clock))
    }

    fn read_text(self, text: &str) -> Option<Moment> {
        match WrittenTime::read(text) {
            Some(WrittenTime { date: Some(date), clock }) => {
                Some(Moment::Instant(date.midnight(self.order)? + clock.unwrap_or(0)))
            }
            Some(WrittenTime { date: None, clock }) => clock.map(Moment::TimeOfDay),
            None => calendar::iso_8601(text).map(Moment::Instant),
        }
    }

    fn read_number(self, text: &str, number: i128) -> Option<Moment> {
        let count = match self.numbers {
            NumberFormat::Seconds => number,
            NumberFormat::Milliseconds => number / 1_000,
            NumberFormat::Microseconds => number / 1_000_000,
            NumberFormat::Nanoseconds => number / SECOND,
            NumberFormat::Minutes => number * 60,
            NumberFormat::Hours => number * 3_600,
            NumberFormat::Days => days(text)?,
            NumberFormat::Unix => number / unix_units_per_second(number),
            NumberFormat::Serial => days(text)? - SERIAL_OF_1970 * DAY,
            NumberFormat::Yyyymmddhhmmss => calendar::packed_instant(text)?,
            NumberFormat::Hhmmss => return calendar::packed_clock(text, 6).map(Moment::TimeOfDay),
            NumberFormat::Hhmm => return calendar::packed_clock(text, 4).map(Moment::TimeOfDay),
        };
        Some(if self.counts_from_midnight {
            Moment::TimeOfDay(count)
        } else {
            Moment::Instant(count)
        })
    }
}

/// A plain number, such as one of seconds or ticks, in billionths.
pub(super) fn billionths(text: &str) -> Option<i128> {
    scaled(text, 9)
}

/// A plain number times 10 to the `power`.
fn scaled(text: &str, power: i32) -> Option<i128> {
    let scaled = Decimal::new(text).ok()?.scaled(power).to_bits(0, 1).ok()?;
    (scaled.abs() < 1 << 100_i128).then(|| scaled.as_i128())
}

/// Tells from its size whether a Unix time is in seconds, milliseconds, microseconds or nanoseconds.
/// Between the years 1973 and 5138, the four ranges do not overlap.
fn unix_units_per_second(billionths: i128) -> i128 {
    match billionths / SECOND {
        100_000_000_000_000_000.. => SECOND,
        100_000_000_000_000.. => 1_000_000,
        100_000_000_000.. => 1_000,
        _ => 1,
    }
}

/// The digits after the point of a number.
pub(super) fn decimals(number: &str) -> usize {
    number
        .split_once('.')
        .map_or(0, |(_, digits)| digits.bytes().take_while(u8::is_ascii_digit).count())
}

/// A number of days. A spreadsheet has rounded its digits, so it is taken as the whole second that
/// they could stand for, or else as the nearest millisecond.
fn days(text: &str) -> Option<i128> {
    const MILLISECOND: i128 = SECOND / 1_000;
    let time = scaled(text, 14)? * 864 / 1_000;
    let nearest = |step: i128| (time + step / 2).div_euclid(step) * step;
    let last_digit = DAY / 10_i128.pow(decimals(text).min(14) as u32);
    let is_whole = (nearest(SECOND) - time).abs() <= last_digit / 2;
    Some(nearest(if is_whole { SECOND } else { MILLISECOND }))
}

/// Whether a time is whole by itself, and needs no second column. A date at midnight may not be.
pub(super) fn has_date_and_clock(text: &str) -> bool {
    match billionths(text) {
        Some(number) => number >= 100_000_000 * SECOND,
        None => WrittenTime::read(text)
            .is_some_and(|it| it.date.is_some() && it.clock.unwrap_or(0) != 0),
    }
}

/// Whether a cell is a date that nothing else could be taken for, such as `2024-03-01`.
pub(super) fn is_written_date(text: &str) -> bool {
    billionths(text).is_none() && WrittenTime::read(text).is_some_and(|it| it.date.is_some())
}

/// Whether a cell is a clock without a date, such as `8:30`.
pub(super) fn is_written_clock(text: &str) -> bool {
    WrittenTime::read(text).is_some_and(|it| it.date.is_none())
}
