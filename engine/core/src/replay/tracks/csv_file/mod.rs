//! Reads tracks from CSV, and infers the columns and formats that the scenario does not give.

mod columns;
mod dialect;
mod header;
mod identity;
mod infer;
mod layout;
mod survey;

use csv::StringRecord;

pub(super) use self::columns::Chosen;
use self::columns::{Columns, TimeColumns};
use self::dialect::Dialect;
use self::header::{Header, is_in_feet};
use self::infer::Inferred;
use self::layout::cell;
use super::log::{Log, Row, Timing};
use super::source::Source;
use super::time::{Moment, NumberFormat};
use crate::Error;
use crate::sim::Notice;

const MAX_COLUMNS: usize = 1000;
/// The first rows, whose cells help to tell what each column is.
const PREVIEW_ROWS: usize = 1000;

/// A CSV file whose header has been found, with its first rows and the roles of its columns.
struct Table<'a> {
    dialect: Dialect<'a>,
    headers: Vec<Header>,
    preview: Vec<StringRecord>,
    columns: Columns,
}

impl<'a> Table<'a> {
    /// Takes the first line that names the columns for the header.
    fn find(text: &'a str, source: &Source) -> Result<Self, Error> {
        // Of lines that all fail as a header, the widest is the likeliest to be meant as one.
        let mut widest = (0, Error::input("the file is empty"));
        for dialect in Dialect::candidates(text) {
            let mut preview = Vec::new();
            dialect.each_row(|row, _| {
                preview.push(row.clone());
                Ok(preview.len() <= PREVIEW_ROWS)
            })?;
            let width = preview.first().map_or(0, StringRecord::len);
            match Self::new(dialect, preview, source) {
                Ok(table) => return Ok(table),
                Err(error) if width > widest.0 => {
                    widest = (width, error.at(Some(dialect.header_line.into()), None));
                }
                Err(_) => {}
            }
        }
        Err(widest.1)
    }

    /// `rows` starts with the header.
    fn new(
        dialect: Dialect<'a>,
        mut rows: Vec<StringRecord>,
        source: &Source,
    ) -> Result<Self, Error> {
        let preview = rows.split_off(rows.len().min(1));
        let header = rows.pop().unwrap_or_default();
        if header.len() > MAX_COLUMNS {
            return Err(Error::input(format_args!("there are over {MAX_COLUMNS} columns")));
        }
        let headers = Vec::from_iter(header.iter().map(Header::new));
        let columns = Columns::find(&headers, &preview, &source.columns, source.speed.is_none())?;
        Ok(Self { dialect, headers, preview, columns })
    }

    /// Calls `visit` with each row under the header, and its line.
    fn each_row(
        &self,
        mut visit: impl FnMut(&StringRecord, u32) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut is_header = true;
        self.dialect.each_row(|row, line| {
            if !std::mem::take(&mut is_header) {
                visit(row, line)?;
            }
            Ok(true)
        })
    }
}

pub(super) fn read(text: &str, source: &Source) -> Result<Log, Error> {
    let table = Table::find(text, source)?;
    let Inferred { layout, id, ambiguity } = infer::infer(&table, source)?;
    let place = layout.columns.place;
    let file_name = source.file.rsplit(['/', '\\']).next().unwrap_or_default();
    let stem = file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem);

    let mut log = Log::new(source.speed.is_some());
    log.ambiguity = ambiguity;
    log.has_feet = place.is_globe && place.up.is_some_and(|up| is_in_feet(&table.headers[up]));
    if let TimeColumns::Tick(_) = layout.columns.time {
        log.timing = Timing::Ticks;
    }
    if let line @ 2.. = table.dialect.header_line {
        log.notices.push(Notice::Note(format!("the header is on line {line}")));
    }
    log.notices.push(Notice::Note(layout.columns.describe(id, &table.headers)));
    if layout.times.numbers != NumberFormat::Seconds {
        let name = format!("{:?}", layout.times.numbers).to_lowercase();
        log.notices.push(Notice::Note(format!("time_format = {name:?}")));
    }

    table.each_row(|row, line| {
        if row.as_slice().contains('\n')
            && table.dialect.lines_inside(row).any(|inner| layout.read(&inner).is_ok())
        {
            let cause = "a quote opens here and takes in the rows below it; close it or remove it";
            log.ambiguity.get_or_insert_with(|| Error::input(cause).at(Some(line.into()), None));
        }
        let (moment, across) = match layout.read(row) {
            Ok(sample) => sample,
            Err(cause) => {
                log.skip(line, cause);
                return Ok(());
            }
        };
        if let Some(Moment::TimeOfDay(_)) = moment {
            log.timing = Timing::TimesOfDay;
        }
        log.add(Row {
            name: id.map_or(stem, |column| cell(row, column)),
            time: moment.map(Moment::nanoseconds),
            place: across,
            elevation: &place.up.map(|column| layout.number(row, column)).unwrap_or_default(),
            line,
        })
    })?;
    log.close()
}
