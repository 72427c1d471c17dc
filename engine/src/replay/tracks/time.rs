//! The ways in which track files write times.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use serde::Deserialize;

use crate::error::shorten;
use crate::format::decimal::Decimal;

/// How to read a date such as `03/04/2021`.
#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(super) enum DateOrder {
    #[serde(rename = "dmy")]
    DayFirst,
    #[serde(rename = "mdy")]
    MonthFirst,
}

/// A plain number of seconds or ticks, in billionths.
pub(super) fn number(text: &str) -> Option<i128> {
    let billionths = Decimal::new(text).ok()?.scaled(9).to_bits(0, 1).ok()?;
    (billionths.abs() < 1 << 100_i128).then(|| billionths.as_i128())
}

/// The three numbers of a date that ends with its year, and the text after them.
fn split_date(text: &str) -> Option<([i8; 2], i16, &str)> {
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, ""));
    let mut parts = date.split(['/', '.', '-']);
    let (first, second, year) = (parts.next()?, parts.next()?, parts.next()?);
    if parts.next().is_some() || year.len() != 4 {
        return None;
    }
    Some(([first.parse().ok()?, second.parse().ok()?], year.parse().ok()?, time.trim()))
}

/// Works out from a file's dates whether the day or the month comes first.
#[derive(Default)]
pub(super) struct DateClues {
    day_first: u64,
    month_first: u64,
    first_date: Option<([i8; 2], i16)>,
    order_matters: bool,
}

impl DateClues {
    pub(super) fn see(&mut self, text: &str) {
        if let Some(([first, second], year, _)) = split_date(text) {
            self.day_first += u64::from(first > 12 && second <= 12);
            self.month_first += u64::from(second > 12 && first <= 12);
            let date = ([first, second], year);
            self.order_matters |= *self.first_date.get_or_insert(date) != date;
        }
    }

    /// `None` if the dates could be read both ways with different results.
    pub(super) fn order(&self) -> Option<DateOrder> {
        match (self.day_first, self.month_first) {
            (0, 0) if self.order_matters => None,
            (_, 0) => Some(DateOrder::DayFirst),
            (0, _) => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }
}

/// Nanoseconds since 1970. A time without an offset is UTC.
pub(super) fn nanoseconds(text: &str, order: DateOrder) -> Result<i128, String> {
    let utc = |time: DateTime| Some(Offset::UTC.to_timestamp(time).ok()?.as_nanosecond());
    let year_last = || {
        let ([first, second], year, time) = split_date(text)?;
        let (month, day) =
            if order == DateOrder::DayFirst { (second, first) } else { (first, second) };
        utc(Date::new(year, month, day).ok()?.to_datetime(time_of_day(time)?))
    };
    let year_first = || {
        let is_slashed = text.as_bytes().get(4) == Some(&b'/');
        is_slashed.then(|| nanoseconds(&text.replacen('/', "-", 2), order).ok())?
    };
    number(text)
        .or_else(year_last)
        .or_else(year_first)
        .or_else(|| Some(text.parse::<Timestamp>().ok()?.as_nanosecond()))
        .or_else(|| utc(text.strip_suffix(" UTC").unwrap_or(text).parse().ok()?))
        .ok_or_else(|| format!("the time {:?} is neither a date nor seconds", shorten(text)))
}

fn time_of_day(text: &str) -> Option<Time> {
    // Parsing a bare `Time` would drop an offset without a word.
    if !text.bytes().all(|byte| byte.is_ascii_digit() || byte == b':' || byte == b'.') {
        return None;
    }
    match text.find(':') {
        None => text.is_empty().then(Time::midnight),
        Some(1) => format!("0{text}").parse().ok(),
        Some(_) => text.parse().ok(),
    }
}
