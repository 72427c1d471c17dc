//! How to read the cells of one row.

use std::borrow::Cow;

use csv::StringRecord;

use super::columns::{Columns, DateColumns, PlaceColumns, TimeColumns};
use crate::error::shorten;
use crate::math::Fixed;
use crate::replay::tracks::place::{Axis, LatLon, Place};
use crate::replay::tracks::time::{self, Moment, TimeFormat};

/// How to read the time and the place from a row: the columns, and the formats of their cells.
#[derive(Clone)]
pub(super) struct Layout {
    pub(super) columns: Columns,
    /// The number of fields in the header.
    pub(super) width: usize,
    pub(super) has_decimal_commas: bool,
    /// Whether degrees are packed with minutes, as in `4807.038`.
    pub(super) is_nmea: bool,
    pub(super) times: TimeFormat,
}

pub(super) fn cell(row: &StringRecord, column: usize) -> &str {
    row.get(column).unwrap_or_default()
}

/// Whether a cell is empty, as one program or another writes that.
fn is_blank(text: &str) -> bool {
    ["", "na", "n/a", "nan", "nat", "null", "none"].iter().any(|it| it.eq_ignore_ascii_case(text))
}

impl Layout {
    /// A cell with a decimal point, and no marks between its thousands.
    pub(super) fn number<'a>(&self, row: &'a StringRecord, column: usize) -> Cow<'a, str> {
        match cell(row, column) {
            text if self.has_decimal_commas && text.contains(',') => {
                text.replacen(',', ".", 1).into()
            }
            text if parts_thousands(text) => text.replace(',', "").into(),
            text => text.into(),
        }
    }

    /// The text of the time and of the date, unless the row has no time.
    pub(super) fn time_texts<'a>(
        &self,
        row: &'a StringRecord,
    ) -> Option<(Cow<'a, str>, Option<Cow<'a, str>>)> {
        let TimeColumns::Time { time, clock_parts, date, half_day } = self.columns.time else {
            return None;
        };
        let mut time = Some(self.number(row, time)).filter(|time| !is_blank(time))?;
        for part in clock_parts.into_iter().flatten() {
            let text = part.map_or("0".into(), |column| self.number(row, column));
            let padding = if text.find('.').unwrap_or(text.len()) == 1 { "0" } else { "" };
            time.to_mut().extend([":", padding, &text]);
        }
        if let Some(half_day) = half_day {
            time.to_mut().extend([" ", cell(row, half_day)]);
        }
        let date = date.map(|date| match date {
            DateColumns::Whole(column) => cell(row, column).into(),
            DateColumns::YearMonthDay(parts) => parts.map(|part| cell(row, part)).join("-").into(),
        });
        Some((time, date))
    }

    /// The time and the place of a row, or why it cannot be used.
    pub(super) fn read(&self, row: &StringRecord) -> Result<(Option<Moment>, Place), String> {
        // A stray delimiter would shift numbers into the wrong columns.
        if row.iter().skip(self.width).any(|field| !field.is_empty()) {
            return Err(format!("the row has {} fields and the header {}", row.len(), self.width));
        }
        Ok((self.time(row)?, self.place(row)?))
    }

    fn time(&self, row: &StringRecord) -> Result<Option<Moment>, String> {
        if let TimeColumns::Tick(column) = self.columns.time {
            let text = self.number(row, column);
            return match time::billionths(&text) {
                Some(tick @ 0..) => Ok(Some(Moment::Instant(tick))),
                None if is_blank(&text) => Ok(None),
                _ => Err(format!("the tick {:?} is not a number from 0", shorten(&text))),
            };
        }
        self.time_texts(row).map(|(time, date)| self.times.read(&time, date.as_deref())).transpose()
    }

    fn place(&self, row: &StringRecord) -> Result<Place, String> {
        let PlaceColumns { is_globe, across, hemispheres, .. } = self.columns.place;
        let [first, second] = across.map(|column| self.number(row, column));
        if !is_globe {
            return Ok(Place::Flat([length("x", &first)?, length("y", &second)?]));
        }
        let [north, east] = hemispheres.map(|column| column.map_or("", |it| cell(row, it)));
        let read = if self.is_nmea { Axis::read_nmea } else { Axis::read };
        Ok(Place::Globe(LatLon {
            latitude: read(Axis::LATITUDE, &first, north)?,
            longitude: read(Axis::LONGITUDE, &second, east)?,
        }))
    }
}

fn length(what: &str, text: &str) -> Result<Fixed, String> {
    text.parse().map_err(|_| format!("the {what} {:?} is not a number in range", shorten(text)))
}

fn parts_thousands(number: &str) -> bool {
    let whole = number.split('.').next().unwrap_or_default().trim_start_matches(['-', '+']);
    let is_group =
        |digits: &str| digits.len() == 3 && digits.bytes().all(|byte| byte.is_ascii_digit());
    whole.split_once(',').is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len()) && rest.split(',').all(is_group)
    })
}
