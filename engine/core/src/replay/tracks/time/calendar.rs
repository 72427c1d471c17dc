//! Dates and clocks as people write them.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use serde::Deserialize;
use smallvec::SmallVec;

use super::{DAY, SECOND, SERIAL_OF_1970, billionths};

const HOUR: i128 = 3_600 * SECOND;
/// No date with a clock is longer.
const MAX_BYTES: usize = 100;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Other words in a date that say nothing, as in `March 1st, 2024 at`. ISO 8601 has the `T`.
const FILLERS: [&str; 7] = ["st", "nd", "rd", "th", "of", "at", "t"];
/// Names of time zones, with their hours ahead of UTC.
const ZONES: [(&str, i128); 18] = [
    ("z", 0),
    ("utc", 0),
    ("gmt", 0),
    ("wet", 0),
    ("west", 1),
    ("bst", 1),
    ("cet", 1),
    ("cest", 2),
    ("eet", 2),
    ("eest", 3),
    ("edt", -4),
    ("est", -5),
    ("cdt", -5),
    ("cst", -6),
    ("mdt", -6),
    ("mst", -7),
    ("pdt", -7),
    ("pst", -8),
];

/// The key `date_order`: how to read a date such as `03/04/21`.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub(crate) enum DateOrder {
    #[default]
    #[serde(rename = "dmy")]
    Dmy,
    #[serde(rename = "mdy")]
    Mdy,
    #[serde(rename = "ymd")]
    Ymd,
}

/// A date, before the order of its numbers is known.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum WrittenDate {
    /// It can be read in only one way. This is its midnight, in nanoseconds since 1970.
    Plain(i128),
    /// The day and the month in either order, and then a year of four digits.
    YearLast([i16; 3]),
    /// Three numbers of up to two digits.
    Short([i16; 3]),
    /// Three numbers packed into six digits. No program writes those with the month first.
    Packed([i16; 3]),
}

fn midnight(year: i16, month: i16, day: i16) -> Option<i128> {
    let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    nanoseconds(date.to_datetime(Time::midnight()))
}

fn nanoseconds(utc: DateTime) -> Option<i128> {
    Some(Offset::UTC.to_timestamp(utc).ok()?.as_nanosecond())
}

/// As in POSIX, a year of two digits is from 1969 to 2068.
fn full_year(year: i16) -> i16 {
    match year {
        0..69 => 2000 + year,
        69..100 => 1900 + year,
        _ => year,
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The index of the name that `word` spells, in full or by its first three letters or more.
fn index_among(names: &[&str], word: &str) -> Option<usize> {
    let is_start =
        |name: &&str| name.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    names.iter().position(is_start).filter(|_| word.len() >= 3)
}

/// The runs of digits and the runs of letters in `text`.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.as_bytes().chunk_by(|a, b| {
        a.is_ascii_digit() == b.is_ascii_digit()
            && a.is_ascii_alphabetic() == b.is_ascii_alphabetic()
    });
    runs.filter(|run| run[0].is_ascii_alphanumeric()).filter_map(|run| str::from_utf8(run).ok())
}

impl WrittenDate {
    /// Nanoseconds since 1970, unless there is no such day in that order.
    pub(super) fn midnight(self, order: DateOrder) -> Option<i128> {
        let [year, month, day] = match (self, order) {
            (Self::Plain(midnight), _) => return Some(midnight),
            (Self::YearLast(_), DateOrder::Ymd) | (Self::Packed(_), DateOrder::Mdy) => return None,
            (Self::YearLast([day, month, year]), DateOrder::Dmy)
            | (Self::YearLast([month, day, year]), DateOrder::Mdy) => [year, month, day],
            (
                Self::Short([day, month, year]) | Self::Packed([day, month, year]),
                DateOrder::Dmy,
            )
            | (Self::Short([month, day, year]), DateOrder::Mdy)
            | (
                Self::Short([year, month, day]) | Self::Packed([year, month, day]),
                DateOrder::Ymd,
            ) => [full_year(year), month, day],
        };
        midnight(year, month, day)
    }

    /// The date in a column of dates. Any clock beside it is left out.
    pub(super) fn of_cell(text: &str) -> Option<Self> {
        let Some(number) = billionths(text) else { return WrittenTime::read(text)?.date };
        let whole = number / SECOND;
        // A spreadsheet drops the leading zero of `010324`. Serials have had five digits since 1927.
        let packed = Self::read(&format!("{whole:06}"));
        let is_day = |date: &Self| whole >= 100_000 || date.midnight(DateOrder::Dmy).is_some();
        let serial = || Self::Plain((whole - SERIAL_OF_1970) * DAY);
        packed.filter(is_day).or_else(|| (10_000..100_000).contains(&whole).then(serial))
    }

    fn read(text: &str) -> Option<Self> {
        let mut numbers = SmallVec::<[&str; 4]>::new();
        let mut named_month = None;
        for token in tokens(text) {
            if is_digits(token) {
                numbers.push(token);
            } else if let Some(index) = index_among(&MONTHS, token) {
                named_month = Some(index as i16 + 1);
            } else if index_among(&WEEKDAYS, token).is_none()
                && !FILLERS.iter().any(|filler| filler.eq_ignore_ascii_case(token))
            {
                return None;
            }
        }
        let three =
            |[a, b, c]: [&str; 3]| Some([a.parse().ok()?, b.parse().ok()?, c.parse().ok()?]);
        let plain = |[year, month, day]: [i16; 3]| midnight(year, month, day).map(Self::Plain);
        match (named_month, &numbers[..]) {
            (Some(month), &[year, day]) if year.len() == 4 => {
                plain([year.parse().ok()?, month, day.parse().ok()?])
            }
            (Some(month), &[day, year]) if matches!(year.len(), 2 | 4) => {
                plain([full_year(year.parse().ok()?), month, day.parse().ok()?])
            }
            (None, &[year, month, day]) if year.len() == 4 => plain(three([year, month, day])?),
            (None, &[a, b, year]) if year.len() == 4 => three([a, b, year]).map(Self::YearLast),
            (None, &[a, b, c]) if a.len() <= 2 && c.len() == 2 => three([a, b, c]).map(Self::Short),
            (None, &[all]) if all.len() == 8 => plain(three([&all[..4], &all[4..6], &all[6..]])?),
            (None, &[all]) if all.len() == 6 => {
                three([&all[..2], &all[2..4], &all[4..]]).map(Self::Packed)
            }
            _ => None,
        }
    }
}

/// A time that is not a plain number. It has a date, a clock or both.
pub(super) struct WrittenTime {
    pub(super) date: Option<WrittenDate>,
    /// Nanoseconds from the date's midnight in UTC.
    pub(super) clock: Option<i128>,
}

impl WrittenTime {
    pub(super) fn read(text: &str) -> Option<Self> {
        if text.len() > MAX_BYTES {
            return None;
        }
        let Some((before, clock, after)) = split_at_clock(text) else {
            return Self::read_without_colon(text);
        };
        let mut clock = colon_clock(clock)?;
        let mut offset = 0;
        let mut date = before.to_owned();
        // JavaScript repeats the zone in brackets.
        let after = after.split_once('(').map_or(after, |(after, _)| after);
        for word in after.split([' ', ',', '\u{a0}', '\u{202f}']).filter(|word| !word.is_empty()) {
            let word = word.to_ascii_lowercase();
            if let half @ ("am" | "pm") = &*word.replace('.', "") {
                clock = twelve_hour_clock(clock, half == "pm")?;
            } else if let Some(ahead) = zone_offset(&word) {
                // A name after a number, as in `+0100 CET`, repeats it.
                offset = if offset == 0 { ahead } else { offset };
            } else {
                date.extend([" ", &word]);
            }
        }
        let date = if date.trim().is_empty() { None } else { Some(WrittenDate::read(&date)?) };
        Some(Self { date, clock: Some(clock - offset) })
    }

    /// A date alone, or with a packed clock, as in `20240301_0830`.
    fn read_without_colon(text: &str) -> Option<Self> {
        let with_clock = text.rsplit_once([' ', '_', '-']).and_then(|(date, clock)| {
            let digits = clock.find('.').unwrap_or(clock.len());
            let clock = packed_clock(clock, digits).filter(|_| matches!(digits, 4 | 6))?;
            Some(Self { date: Some(WrittenDate::read(date)?), clock: Some(clock) })
        });
        with_clock.or_else(|| Some(Self { date: Some(WrittenDate::read(text)?), clock: None }))
    }
}

/// The text before a clock such as `8:30:00.5`, the clock, and the text after it.
fn split_at_clock(text: &str) -> Option<(&str, &str, &str)> {
    let start = text.match_indices(':').find_map(|(colon, _)| {
        let start = text[..colon].trim_end_matches(|sign: char| sign.is_ascii_digit()).len();
        // The colon of an offset, as in `T0830+01:00`, is not a clock's.
        ((1..=2).contains(&(colon - start)) && !text[..start].ends_with('+')).then_some(start)
    })?;
    let is_of_clock = |sign: char| sign.is_ascii_digit() || matches!(sign, ':' | '.' | ',');
    let length = text[start..].find(|sign| !is_of_clock(sign)).unwrap_or(text.len() - start);
    let clock = text[start..start + length].trim_end_matches(['.', ',']);
    Some((&text[..start], clock, &text[start + clock.len()..]))
}

fn since_midnight(time: Time) -> i128 {
    time.duration_since(Time::midnight()).as_nanos()
}

fn colon_clock(text: &str) -> Option<i128> {
    match text.find(':') {
        _ if matches!(text, "24:00" | "24:00:00") => Some(DAY),
        Some(1) => format!("0{text}").parse().ok().map(since_midnight),
        _ => text.parse().ok().map(since_midnight),
    }
}

/// 12 AM is midnight and 12 PM is noon. An hour past 12 needs no help, and cannot be AM.
fn twelve_hour_clock(clock: i128, is_pm: bool) -> Option<i128> {
    let of_half_day = clock % (12 * HOUR);
    if is_pm { Some(of_half_day + 12 * HOUR) } else { (clock < 13 * HOUR).then_some(of_half_day) }
}

/// How far ahead of UTC a zone such as `cet`, `+01:00` or `gmt-5` is.
fn zone_offset(word: &str) -> Option<i128> {
    let (name, number) = word.split_at(word.find(['+', '-']).unwrap_or(word.len()));
    let named = ZONES.iter().find(|(known, _)| *known == name).map(|(_, hours)| hours * HOUR);
    if number.is_empty() || !name.is_empty() && named != Some(0) {
        return named.filter(|_| number.is_empty());
    }
    let digits = number[1..].replacen(':', "", 1);
    let ahead = packed_clock(&digits, if digits.len() <= 2 { 2 } else { 4 })?;
    Some(if number.starts_with('-') { -ahead } else { ahead })
}

/// A clock of `digits` digits and no colons, such as `083000.5`. Leading zeros may be missing.
pub(super) fn packed_clock(text: &str, digits: usize) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if !is_digits(whole) || whole.len() > digits {
        return None;
    }
    let fraction = fraction.trim_end_matches('0');
    let point = if fraction.is_empty() { "" } else { "." };
    format!("T{whole:0>digits$}{point}{fraction}").parse().ok().map(since_midnight)
}

/// The digits of a date from 1800 to 2199, and then perhaps of the hour, the minute, the second
/// and the millisecond.
pub(super) fn packed_instant(text: &str) -> Option<i128> {
    let digits = text.find('.').unwrap_or(text.len());
    let (date, clock) = text.split_at_checked(8)?;
    let is_date = is_digits(&text[..digits]) && ("18".."22").contains(&date);
    let clock = match digits {
        _ if !is_date => None,
        8 => (digits == text.len()).then_some(0),
        // Unix times from 2027 on have ten digits that start with 18.
        10 if !("19".."21").contains(&date) => None,
        10 | 12 | 14 => packed_clock(clock, digits - 8),
        17 => packed_clock(&format!("{}.{}", &clock[..6], &clock[6..]), 6),
        _ => None,
    }?;
    Some(WrittenDate::read(date)?.midnight(DateOrder::Ymd)? + clock)
}

/// The rarer forms of ISO 8601, such as `20240301T083000Z`.
pub(super) fn iso_8601(text: &str) -> Option<i128> {
    match text.parse::<Timestamp>() {
        Ok(timestamp) => Some(timestamp.as_nanosecond()),
        Err(_) => nanoseconds(text.strip_suffix(" UTC").unwrap_or(text).parse().ok()?),
    }
}
