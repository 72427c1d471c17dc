//! Tracks as rows under a header.

use std::borrow::Cow;

use csv::ByteRecord;

use super::columns::Columns;
use super::dialect::{CommaClues, Dialect};
use super::log::{Log, Place, Timing};
use super::time::{self, DateClues, DateOrder};
use super::{Source, globe};
use crate::Error;
use crate::error::shorten;
use crate::math::{Fixed, Position};
use crate::sim::Notice;

const MAX_COLUMNS: usize = 1000;

fn field(row: &ByteRecord, column: usize) -> Cow<'_, str> {
    String::from_utf8_lossy(row.get(column).unwrap_or_default())
}

pub(super) fn read(bytes: &[u8], source: &Source) -> Result<Log, Error> {
    let mut candidates =
        Dialect::candidates(bytes).map(|dialect| Ok((dialect, header(dialect, source)?)));
    let first = candidates.next().ok_or_else(|| Error::input("the file is empty"))?;
    // Of lines that all fail as a header, the widest is the likeliest to be meant as one.
    let widest = |a: (usize, Error), b: (usize, Error)| if b.0 > a.0 { b } else { a };
    let found =
        candidates.fold(first, |found, next| found.or_else(|a| next.map_err(|b| widest(a, b))));
    let (dialect, (headers, columns)) = found.map_err(|(_, error)| error)?;
    let headers: Vec<&str> = headers.iter().map(AsRef::as_ref).collect();
    let order = source.date_order.map_or_else(|| date_order(dialect, columns.time), Ok)?;
    let has_commas =
        source.decimal_comma.map_or_else(|| has_decimal_commas(dialect, &columns), Ok)?;

    let file_name = source.file.rsplit(['/', '\\']).next().unwrap_or_default();
    let stem = file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem);
    let mut log = Log::default();
    log.timing = if columns.counts_ticks { Timing::Ticks } else { Timing::Seconds };
    if dialect.header_line > 1 {
        log.notices.push(Notice::Note(format!("the header is on line {}", dialect.header_line)));
    }
    log.notices.push(Notice::Note(columns.describe(&headers)));
    let (mut is_header, mut folded) = (true, None);
    dialect.each_row(|row, line| {
        if !std::mem::take(&mut is_header) {
            if row.as_slice().contains(&b'\n') {
                folded.get_or_insert(line);
            }
            let name = columns.id.map_or(stem.into(), |column| field(row, column));
            match sample(row, headers.len(), &columns, order, has_commas) {
                Ok((time, place)) => log.add(&name, time, place, line)?,
                Err(cause) => log.skip(line, cause),
            }
        }
        Ok(true)
    })?;
    log.notices.extend(folded.map(|line| {
        let cause = "if its quote was never meant to open, the rows inside it are lost";
        Notice::Warning(format!("a quoted field on line {line} runs over several lines; {cause}"))
    }));
    log.close()
}

/// An error comes with the number of fields.
fn header(dialect: Dialect, source: &Source) -> Result<(Vec<String>, Columns), (usize, Error)> {
    let mut headers = Vec::new();
    let read = dialect.each_row(|row, _| {
        headers = (0..row.len()).map(|column| field(row, column).into_owned()).collect();
        Ok(false)
    });
    let columns = read.and_then(|()| match headers.len() {
        ..=MAX_COLUMNS => {
            Columns::find(&Vec::from_iter(headers.iter().map(String::as_str)), &source.columns)
        }
        _ => Err(Error::input(format_args!("there are over {MAX_COLUMNS} columns"))),
    });
    let columns = columns
        .map_err(|error| (headers.len(), error.at(Some(dialect.header_line.into()), None)))?;
    Ok((headers, columns))
}

fn has_decimal_commas(dialect: Dialect, columns: &Columns) -> Result<bool, Error> {
    let mut clues = CommaClues::default();
    dialect.each_row(|row, line| {
        let numbers = columns.across.into_iter().chain(columns.up).chain([columns.time]);
        numbers.for_each(|column| clues.see(&field(row, column), line));
        Ok(true)
    })?;
    clues.is_decimal(columns.is_globe)
}

fn date_order(dialect: Dialect, column: usize) -> Result<DateOrder, Error> {
    let mut clues = DateClues::default();
    dialect.each_row(|row, _| {
        clues.see(&field(row, column));
        Ok(true)
    })?;
    clues.order().ok_or_else(|| {
        Error::input(
            "the dates do not show whether the day or the month comes first; \
             set `date_order` to \"dmy\" or \"mdy\"",
        )
    })
}

fn sample(
    row: &ByteRecord,
    width: usize,
    columns: &Columns,
    order: DateOrder,
    has_commas: bool,
) -> Result<(i128, Place), String> {
    // A stray delimiter would shift numbers into the wrong columns.
    if row.iter().skip(width).any(|field| !field.is_empty()) {
        return Err(format!("the row has {} fields and the header {width}", row.len()));
    }
    let number = |column: usize| match field(row, column) {
        text if has_commas && text.contains(',') => Cow::from(text.replacen(',', ".", 1)),
        text if parts_thousands(&text) => Cow::from(text.replace(',', "")),
        text => text,
    };
    let time = number(columns.time);
    let time = if columns.counts_ticks {
        let tick = time::number(&time).filter(|tick| *tick >= 0);
        tick.ok_or_else(|| format!("the tick {:?} is not a number from 0", shorten(&time)))?
    } else {
        time::nanoseconds(&time, order)?
    };
    let [first, second] = columns.across.map(number);
    let up = columns.up.map(number).unwrap_or_default();
    if columns.is_globe {
        return Ok((time, globe::place(&first, &second, &up)?));
    }
    let (x, y) = (globe::length("x", &first)?, globe::length("y", &second)?);
    let z = if up.is_empty() { Fixed::ZERO } else { globe::length("z", &up)? };
    Ok((time, Place::Flat(Position { x, y, z })))
}

fn parts_thousands(number: &str) -> bool {
    let whole = number.split('.').next().unwrap_or_default().trim_start_matches(['-', '+']);
    let is_group =
        |digits: &str| digits.len() == 3 && digits.bytes().all(|byte| byte.is_ascii_digit());
    whole.split_once(',').is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len()) && rest.split(',').all(is_group)
    })
}
