//! Working out from all of a file's times how it writes them.

use std::collections::BTreeMap;

use super::calendar::{self, DateOrder, WrittenDate, WrittenTime};
use super::{DAY, NumberFormat, SECOND, billionths, decimals};

/// The days of the years 1954 to 2119, as a spreadsheet counts them.
const SERIALS: std::ops::Range<i128> = 20_000 * SECOND..80_000 * SECOND;
/// How many different clocks are kept, to see whether their steps are even.
const KEPT_CLOCKS: usize = 64;
/// So many different counts of seconds do not all look like clocks by chance.
const CONVINCING_CLOCKS: usize = 20;
/// Words in a header that give the unit of its numbers.
const UNITS: [(&[&str], NumberFormat); 9] = [
    (&["hhmmss"], NumberFormat::Hhmmss),
    (&["hhmm"], NumberFormat::Hhmm),
    (&["ms", "msec", "millis", "milliseconds"], NumberFormat::Milliseconds),
    (&["us", "µs", "usec", "micros", "microseconds"], NumberFormat::Microseconds),
    (&["ns", "nsec", "nanos", "nanoseconds"], NumberFormat::Nanoseconds),
    (&["s", "sec", "secs", "seconds"], NumberFormat::Seconds),
    (&["min", "mins", "minutes"], NumberFormat::Minutes),
    (&["hr", "hrs", "hour", "hours"], NumberFormat::Hours),
    (&["days"], NumberFormat::Days),
];

/// The evidence for one date order, from the dates that could be read in several.
#[derive(Clone, Copy, Default)]
struct OrderClue {
    /// Whether it cannot read some date that another order can.
    is_ruled_out: bool,
    /// The earliest and the latest date that it gives.
    range: Option<[i128; 2]>,
}

impl OrderClue {
    fn span(self) -> Option<i128> {
        (!self.is_ruled_out).then(|| self.range.map_or(0, |[first, last]| last - first))
    }
}

/// Counts of the times that are plain numbers, by the formats that they could be in.
#[derive(Default)]
struct Shapes {
    all: u64,
    /// At least 1973 in Unix seconds.
    unix: u64,
    /// At least 1973 in Unix milliseconds.
    finer_unix: u64,
    packed_instants: u64,
    /// Valid as `hhmmss`, with six digits; and with five or six.
    six_digit_clocks: u64,
    long_clocks: u64,
    /// Valid as `hhmm`, with four digits.
    four_digit_clocks: u64,
    /// Valid as `hhmm`, and as `hhmmss`, once the leading zeros that a spreadsheet drops are put back.
    padded_hhmm: u64,
    padded_hhmmss: u64,
    serials: u64,
    /// With six decimals or more, which make a whole second if they are of a day.
    fine: u64,
    leading_zeros: u64,
    under_100: u64,
}

/// Gathers evidence from each time in a file, and then infers their date order and number format.
#[derive(Default)]
pub(crate) struct TimeClues {
    /// In the order `Dmy`, `Mdy`, `Ymd`.
    orders: [OrderClue; 3],
    shapes: Shapes,
    /// How many of the other times have a date, and how many only a clock.
    dated: u64,
    undated: u64,
    greatest: i128,
    /// Some numbers, and what each is as `hhmmss`.
    clocks: BTreeMap<i128, i128>,
    /// The date and the number of the latest row that had both.
    previous: Option<(WrittenDate, i128)>,
    /// Whether the number has started again on a new date.
    restarts_daily: bool,
}

impl TimeClues {
    /// `date` is the row's cell in a column of dates, if the file has one.
    pub(crate) fn see(&mut self, time: &str, date: Option<&str>) {
        let number = billionths(time);
        let written = if number.is_none() { WrittenTime::read(time) } else { None };
        let own_date = written.as_ref().and_then(|written| written.date);
        self.dated += u64::from(own_date.is_some());
        self.undated += u64::from(written.is_some() && own_date.is_none());
        let date = own_date.or_else(|| WrittenDate::of_cell(date?));
        if let Some(date) = date {
            self.see_date(date);
        }
        let Some(number) = number else { return };
        self.see_number(time, number);
        if date.is_some() {
            self.shapes.padded_hhmm += u64::from(calendar::packed_clock(time, 4).is_some());
            self.shapes.padded_hhmmss += u64::from(calendar::packed_clock(time, 6).is_some());
        }
        if let Some(date) = date
            && let Some((earlier_date, earlier)) = self.previous.replace((date, number))
        {
            self.restarts_daily |= date != earlier_date && number <= earlier;
        }
    }

    fn see_date(&mut self, date: WrittenDate) {
        if let WrittenDate::Plain(_) = date {
            return;
        }
        let readings = [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd].map(|it| date.midnight(it));
        let is_a_date = readings.iter().any(Option::is_some);
        for (clue, reading) in self.orders.iter_mut().zip(readings) {
            clue.is_ruled_out |= is_a_date && reading.is_none();
            if let Some(day) = reading {
                let [first, last] = clue.range.unwrap_or([day, day]);
                clue.range = Some([first.min(day), last.max(day)]);
            }
        }
    }

    fn see_number(&mut self, text: &str, number: i128) {
        let digits = text.find('.').unwrap_or(text.len());
        let clock = if matches!(digits, 5 | 6) { calendar::packed_clock(text, 6) } else { None };
        if let Some(clock) = clock.filter(|_| self.clocks.len() < KEPT_CLOCKS) {
            self.clocks.insert(number, clock);
        }
        self.greatest = self.greatest.max(number);
        let shapes = &mut self.shapes;
        shapes.all += 1;
        shapes.unix += u64::from(number >= 100_000_000 * SECOND);
        shapes.finer_unix += u64::from(number >= 100_000_000_000 * SECOND);
        shapes.packed_instants += u64::from(calendar::packed_instant(text).is_some());
        shapes.six_digit_clocks += u64::from(digits == 6 && clock.is_some());
        shapes.long_clocks += u64::from(clock.is_some());
        shapes.four_digit_clocks +=
            u64::from(text.len() == 4 && calendar::packed_clock(text, 4).is_some());
        shapes.under_100 += u64::from(number < 100 * SECOND);
        shapes.serials += u64::from(SERIALS.contains(&number));
        shapes.fine +=
            u64::from(decimals(text.trim_end_matches('0')) >= 6 && is_whole_second_in_days(text));
        shapes.leading_zeros += u64::from(digits > 1 && text.starts_with('0'));
    }

    /// `None` if the dates can be read in two ways with different results, or in none.
    pub(crate) fn date_order(&self) -> Option<DateOrder> {
        let [dmy, mdy, ymd] = self.orders.map(OrderClue::span);
        match (dmy, mdy) {
            // With the year at the wrong end, each day of a track takes a year.
            _ if ymd.is_some_and(|ymd| [dmy, mdy].into_iter().flatten().all(|span| ymd < span)) => {
                Some(DateOrder::Ymd)
            }
            (Some(0), _) | (Some(_), None) => Some(DateOrder::Dmy),
            (None, Some(_)) => Some(DateOrder::Mdy),
            _ => None,
        }
    }

    /// Whether most of the times are a clock without a date, if numbers are in the format `numbers`.
    pub(crate) fn are_clocks(&self, numbers: NumberFormat) -> bool {
        let is_clock = matches!(numbers, NumberFormat::Hhmmss | NumberFormat::Hhmm);
        is_clock || self.undated > self.dated + self.shapes.all
    }

    /// Whether most of the times are plain numbers.
    pub(crate) fn are_numbers(&self) -> bool {
        self.shapes.all > self.dated + self.undated
    }

    /// Whether nine in ten of the numbers are among `count`. A few rows of any file are wrong.
    fn is_most(&self, count: u64) -> bool {
        count > 0 && count * 10 >= self.shapes.all * 9
    }

    /// Whether the numbers could be a spreadsheet's dates, if the header gives no unit.
    pub(crate) fn may_be_serials(&self, header_words: &[String]) -> bool {
        self.is_most(self.shapes.serials) && unit_in(header_words).is_none()
    }

    /// Whether many of the numbers have fractions that are whole seconds of a day.
    pub(crate) fn have_seconds_of_days(&self) -> bool {
        self.shapes.fine * 4 >= self.shapes.all
    }

    /// Whether numbers that look like packed clocks have nothing else to show that they are.
    pub(crate) fn could_be_seconds(&self, header_words: &[String]) -> bool {
        let mut offsets = self.clocks.iter().map(|(number, clock)| number - clock);
        let first = offsets.next();
        let readings_differ = offsets.any(|offset| Some(offset) != first);
        readings_differ
            && self.have_steps_of_seconds()
            && self.previous.is_none()
            && unit_in(header_words).is_none()
    }

    fn have_steps_of_seconds(&self) -> bool {
        self.shapes.leading_zeros == 0 && has_even_steps(self.clocks.keys())
    }

    /// What the times that are plain numbers mean.
    pub(crate) fn number_format(&self, header_words: &[String]) -> NumberFormat {
        let shapes = &self.shapes;
        let is_dated = self.previous.is_some();
        let is_called_date = header_words.iter().any(|word| word.starts_with("date"));
        // Seconds that are padded with zeros start from about zero.
        let is_padded_clock = shapes.leading_zeros > 0 && shapes.under_100 == 0;
        if let Some(unit) = unit_in(header_words) {
            let is_clock =
                unit == NumberFormat::Hours && is_dated && self.is_most(shapes.four_digit_clocks);
            if is_clock { NumberFormat::Hhmm } else { unit }
        } else if self.is_most(shapes.packed_instants) {
            NumberFormat::Yyyymmddhhmmss
        } else if self.is_most(shapes.unix) && shapes.finer_unix > 0 {
            NumberFormat::Unix
        } else if self.is_most(shapes.serials) && is_called_date {
            NumberFormat::Serial
        } else if self.are_packed_clocks() {
            NumberFormat::Hhmmss
        } else if (is_dated || is_padded_clock) && self.is_most(shapes.four_digit_clocks) {
            NumberFormat::Hhmm
        } else if is_dated && self.greatest < SECOND {
            NumberFormat::Days
        } else if self.restarts_daily {
            self.format_within_day()
        } else {
            NumberFormat::Seconds
        }
    }

    /// For numbers that start again on each date, and should therefore fill much of a day.
    fn format_within_day(&self) -> NumberFormat {
        match self.greatest / SECOND {
            ..=24 => NumberFormat::Hours,
            100..2400 if self.is_most(self.shapes.padded_hhmm) => NumberFormat::Hhmm,
            86_401.. if self.is_most(self.shapes.padded_hhmmss) => NumberFormat::Hhmmss,
            _ => NumberFormat::Seconds,
        }
    }

    fn are_packed_clocks(&self) -> bool {
        let shapes = &self.shapes;
        let have_steps_of_clocks = has_even_steps(self.clocks.values());
        let are_past_a_day = self.previous.is_some() && self.greatest > DAY;
        let has_other_sign = self.clocks.len() >= CONVINCING_CLOCKS
            || are_past_a_day
            || have_steps_of_clocks && !has_even_steps(self.clocks.keys());
        let is_convincing = self.is_most(shapes.six_digit_clocks)
            || self.is_most(shapes.long_clocks) && has_other_sign;
        is_convincing && (have_steps_of_clocks || !self.have_steps_of_seconds())
    }

    /// Whether counts in the format `numbers` are times of day, beside a column of dates.
    pub(crate) fn count_from_midnight(&self, numbers: NumberFormat) -> bool {
        let per_day = match numbers {
            NumberFormat::Milliseconds => 86_400_000,
            NumberFormat::Seconds => 86_400,
            NumberFormat::Minutes => 1_440,
            NumberFormat::Hours => 24,
            NumberFormat::Days => 1,
            _ => return false,
        };
        let is_within_day = self.greatest <= per_day * SECOND;
        let is_coarse = matches!(numbers, NumberFormat::Hours | NumberFormat::Days);
        self.previous.is_some() && is_within_day && (self.restarts_daily || is_coarse)
    }
}

fn unit_in(header_words: &[String]) -> Option<NumberFormat> {
    let is_named = |names: &[&str]| header_words.iter().any(|word| names.contains(&word.as_str()));
    UNITS.iter().find(|(names, _)| is_named(names)).map(|(_, unit)| *unit)
}

fn is_whole_second_in_days(text: &str) -> bool {
    super::days(text).is_some_and(|time| time % SECOND == 0)
}

fn has_even_steps<'a>(times: impl Iterator<Item = &'a i128>) -> bool {
    let times = Vec::from_iter(times);
    times.array_windows().all(|&[a, b, c]| b - a == c - b)
}
