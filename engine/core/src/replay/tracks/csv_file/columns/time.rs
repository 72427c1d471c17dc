//! Which columns hold the time.

use super::{Chosen, Finder};
use crate::Error;
use crate::replay::tracks::csv_file::header::{Header, likeliest};
use crate::replay::tracks::time::{has_date_and_clock, is_written_clock, is_written_date};

const TIME: [&str; 6] = ["time", "timestamp", "datetime", "date", "seconds", "t"];
/// Tried if no header matches `TIME`.
const RARER_TIME: [&str; 3] = ["utc", "epoch", "ts"];
/// What the header of a time of day is made of, beside a column of dates.
const CLOCK_WORDS: [&str; 18] = [
    "time",
    "timestamp",
    "t",
    "clock",
    "hour",
    "seconds",
    "s",
    "utc",
    "gmt",
    "local",
    "gps",
    "of",
    "day",
    "hhmm",
    "hhmmss",
    "hh",
    "mm",
    "ss",
];
const UNIVERSAL: [&str; 2] = ["utc", "gmt"];
/// A column with one of these may hold clocks that are not the sample's.
const OTHER_CLOCKS: [&str; 6] = ["duration", "elapsed", "eta", "pace", "sunrise", "sunset"];
const SECOND: [&str; 4] = ["second", "seconds", "sec", "ss"];

/// The indices of the columns that say when a sample was taken: none, a tick, or a time in one or more
/// parts.
#[derive(Clone, Copy)]
pub(in crate::replay::tracks::csv_file) enum TimeColumns {
    Untimed,
    Tick(usize),
    Time {
        time: usize,
        /// The minute and the second, where `time` holds only the hour.
        clock_parts: Option<[Option<usize>; 2]>,
        /// The date, if the column `time` has none.
        date: Option<DateColumns>,
        /// `AM` or `PM`.
        half_day: Option<usize>,
    },
}

/// The indices of the columns that hold a date apart from its time of day.
#[derive(Clone, Copy)]
pub(in crate::replay::tracks::csv_file) enum DateColumns {
    Whole(usize),
    YearMonthDay([usize; 3]),
}

/// Whether a header names a date without a time. GPSBabel calls that column `utc_d`.
fn is_date(header: &Header) -> bool {
    let is_named = header.has_any(&["date", "gpsdate", "utcdate"]) || header.lowercase == "utc_d";
    is_named && !header.has_any(&["time"])
}

impl Finder<'_> {
    pub(super) fn time(&mut self, chosen: &Chosen) -> Result<TimeColumns, Error> {
        let mut date = self.take_chosen(&chosen.date)?;
        let by_tick =
            chosen.tick.is_some() || chosen.time.is_none() && self.has("tick") && !self.has("time");
        let mut time = match self.take_chosen(&chosen.time)? {
            _ if by_tick => None,
            Some(time) => Some(time),
            None => self.guess_time()?,
        };
        let mut clock_parts = None;
        if !by_tick && chosen.time.is_none() {
            if date.is_none() && time.is_some_and(|it| self.holds_only_dates(it)) {
                date = time;
                time = date.and_then(|date| self.take_clock(date));
            }
            if let Some((hour, parts)) = self.take_clock_parts(time) {
                time = Some(hour);
                clock_parts = Some(parts);
            }
        }
        let Some(time) = time.or_else(|| date.take()) else {
            let tick = self.find(&chosen.tick, &["tick"])?;
            return Ok(tick.map_or(TimeColumns::Untimed, TimeColumns::Tick));
        };
        let date = date.map(DateColumns::Whole).or_else(|| self.take_date(time));
        let is_half_day =
            |cell: &str| cell.eq_ignore_ascii_case("am") || cell.eq_ignore_ascii_case("pm");
        let half_day = Some(time + 1).filter(|&next| self.holds_mostly(next, is_half_day));
        Ok(TimeColumns::Time { time, clock_parts, date, half_day: self.take(half_day) })
    }

    fn holds_only_dates(&self, column: usize) -> bool {
        is_date(&self.headers[column]) && !self.cells(column).any(has_date_and_clock)
    }

    /// The free column whose header has only these words.
    fn named(&self, words: &[&str]) -> Option<usize> {
        self.free.iter().copied().find(|&column| self.headers[column].has_only(words))
    }

    /// The time of day beside a column of dates: by its header, or else by its cells.
    fn take_clock(&mut self, date: usize) -> Option<usize> {
        if let Some(clock) = self.take_partner(date, |header| header.has_only(&CLOCK_WORDS)) {
            return Some(clock);
        }
        let is_clock = |&column: &usize| {
            !self.headers[column].has_any(&OTHER_CLOCKS)
                && self.holds_mostly(column, is_written_clock)
        };
        self.take(self.free.iter().copied().find(is_clock))
    }

    /// The hour, and the minute and the second, of a file that has a column for each. `guessed` is what
    /// has been taken for the time so far, and may be one of them.
    fn take_clock_parts(&mut self, guessed: Option<usize>) -> Option<(usize, [Option<usize>; 2])> {
        let part = |words: &[&str]| {
            let found =
                guessed.filter(|&it| self.headers[it].has_only(words)).or(self.named(words));
            found.filter(|&it| {
                self.holds_mostly(it, |cell| cell.parse().is_ok_and(|n: f64| n < 61.0))
            })
        };
        let hour = part(&["hour", "hh", "hr"])?;
        let minute = part(&["minute", "min", "mm"]);
        let second = part(&SECOND).filter(|_| minute.is_some());
        let has_more = minute.is_some() || self.date_parts().is_some();
        if !has_more || guessed.is_some_and(|it| it != hour && Some(it) != second) {
            return None;
        }
        self.free.retain(|&free| ![Some(hour), minute, second].contains(&Some(free)));
        Some((hour, [minute, second]))
    }

    fn date_parts(&self) -> Option<[usize; 3]> {
        Some([self.named(&["year", "yyyy"])?, self.named(&["month"])?, self.named(&["day", "dd"])?])
    }

    /// The date of a time that has none: by its header, in three columns, or by its cells.
    fn take_date(&mut self, time: usize) -> Option<DateColumns> {
        if is_date(&self.headers[time]) || self.cells(time).any(has_date_and_clock) {
            return None;
        }
        if let Some(date) = self.take_partner(time, is_date) {
            return Some(DateColumns::Whole(date));
        }
        if let Some(parts) = self.date_parts().filter(|_| !self.cells(time).any(is_written_date)) {
            self.free.retain(|free| !parts.contains(free));
            return Some(DateColumns::YearMonthDay(parts));
        }
        if !self.holds_mostly(time, is_written_clock) {
            return None;
        }
        let dates = self.free.iter().copied().find(|&it| self.holds_mostly(it, is_written_date));
        self.take(dates).map(DateColumns::Whole)
    }

    fn guess_time(&mut self) -> Result<Option<usize>, Error> {
        let mut found = likeliest(self.headers, self.free.iter().copied(), &TIME);
        if found.is_empty() {
            let is_rarer = |&column: &usize| self.headers[column].has_any(&RARER_TIME);
            found = self.free.iter().copied().filter(is_rarer).collect();
        }
        self.prefer(&mut found, |header| !is_date(header));
        self.prefer(&mut found, |header| header.has_any(&UNIVERSAL));
        self.take_only(&found, "time")
    }

    /// The clock that goes with a date, or the reverse: the one whose header differs only in that,
    /// or else one that `is_partner` accepts.
    fn take_partner(
        &mut self,
        column: usize,
        is_partner: impl Fn(&Header) -> bool,
    ) -> Option<usize> {
        let rest = |header: &Header| {
            let mut words = header.words.clone();
            words.retain(|word| !matches!(word.as_str(), "date" | "time" | "d" | "t"));
            words
        };
        let own = &self.headers[column];
        let is_twin =
            |header: &Header| rest(header) == rest(own) && is_date(header) != is_date(own);
        let is_candidate =
            |header: &Header| !header.words.is_empty() && is_twin(header) || is_partner(header);
        let mut found = self.free.clone();
        found.retain(|&column| is_candidate(&self.headers[column]));
        self.prefer(&mut found, is_twin);
        self.take(found.first().copied())
    }
}
