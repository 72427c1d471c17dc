//! Tracks as rows under a header.

use std::borrow::Cow;

use csv::{ByteRecord, ReaderBuilder, Trim};

use super::columns::Columns;
use super::log::{Log, Place, Timing};
use super::time::{self, DateClues, DateOrder};
use super::{Source, globe};
use crate::Error;
use crate::error::shorten;
use crate::math::{Fixed, Position};
use crate::sim::Notice;

const MAX_COLUMNS: usize = 1000;

/// Calls `visit` with each row that is not blank, the header included, and its line.
fn each_row(
    bytes: &[u8],
    mut visit: impl FnMut(&ByteRecord, u32) -> Result<bool, Error>,
) -> Result<(), Error> {
    let first_line = bytes.trim_ascii_start().split(|byte| b"\r\n".contains(byte)).next();
    let uses = |mark: &u8| first_line.unwrap_or_default().iter().filter(|b| *b == mark).count();
    let delimiter = [b'\t', b';', b','].into_iter().max_by_key(uses).unwrap_or(b',');
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(Trim::All).delimiter(delimiter);
    let (mut reader, mut row) = (builder.from_reader(bytes), ByteRecord::new());
    // The reader's own line number points before any blank lines, and at the `\n` of a `\r\n`.
    let (mut line, mut counted) = (1, 0);
    while reader.read_byte_record(&mut row).map_err(Error::input)? {
        let start = row.position().map_or(counted, |position| position.byte() as usize);
        let start = start + bytes[start..].iter().take_while(|b| b"\r\n".contains(b)).count();
        line += bytes[counted..start].iter().filter(|byte| **byte == b'\n').count() as u32;
        counted = start;
        if row.iter().any(|field| !field.is_empty()) && !visit(&row, line)? {
            break;
        }
    }
    Ok(())
}

fn field(row: &ByteRecord, column: usize) -> Cow<'_, str> {
    String::from_utf8_lossy(row.get(column).unwrap_or_default())
}

pub(super) fn read(bytes: &[u8], source: &Source) -> Result<Log, Error> {
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(Error::input("the file is UTF-16; save it as UTF-8"));
    }
    let (mut header, mut header_line) = (ByteRecord::new(), 0);
    each_row(bytes, |row, line| {
        (header, header_line) = (row.clone(), line);
        Ok(false)
    })?;
    let in_header = |error: Error| error.at(Some(header_line.into()), None);
    if header.is_empty() {
        return Err(Error::input("the file is empty"));
    } else if header.len() > MAX_COLUMNS {
        return Err(in_header(Error::input(format_args!("there are over {MAX_COLUMNS} columns"))));
    }
    let headers: Vec<_> = (0..header.len()).map(|column| field(&header, column)).collect();
    let headers: Vec<&str> = headers.iter().map(AsRef::as_ref).collect();
    let columns = Columns::find(&headers, &source.columns).map_err(in_header)?;
    let order = source.date_order.map_or_else(|| date_order(bytes, columns.time), Ok)?;

    let file_name = source.file.rsplit(['/', '\\']).next().unwrap_or_default();
    let stem = file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem);
    let mut log = Log::default();
    log.timing = if columns.counts_ticks { Timing::Ticks } else { Timing::Seconds };
    log.notices.push(Notice::Note(columns.describe(&headers)));
    let (mut is_header, mut folded) = (true, None);
    each_row(bytes, |row, line| {
        if !std::mem::take(&mut is_header) {
            if row.as_slice().contains(&b'\n') {
                folded.get_or_insert(line);
            }
            let name = columns.id.map_or(stem.into(), |column| field(row, column));
            match sample(row, headers.len(), &columns, order) {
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

fn date_order(bytes: &[u8], column: usize) -> Result<DateOrder, Error> {
    let mut clues = DateClues::default();
    each_row(bytes, |row, _| {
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
) -> Result<(i128, Place), String> {
    // A stray delimiter would shift numbers into the wrong columns.
    if row.iter().skip(width).any(|field| !field.is_empty()) {
        return Err(format!("the row has {} fields and the header {width}", row.len()));
    }
    let time = field(row, columns.time);
    let time = if columns.counts_ticks {
        let tick = time::number(&time).filter(|tick| *tick >= 0);
        tick.ok_or_else(|| format!("the tick {:?} is not a number from 0", shorten(&time)))?
    } else {
        time::nanoseconds(&time, order)?
    };
    let [first, second] = columns.across.map(|column| field(row, column));
    let up = columns.up.map(|column| field(row, column)).unwrap_or_default();
    if columns.is_globe {
        return Ok((time, globe::place(&first, &second, &up)?));
    }
    let (x, y) = (globe::length("x", &first)?, globe::length("y", &second)?);
    let z = if up.is_empty() { Fixed::ZERO } else { globe::length("z", &up)? };
    Ok((time, Place::Flat(Position { x, y, z })))
}
