//! Detects a CSV file's header line, delimiter and decimal mark.

use csv::{ReaderBuilder, StringRecord};

use crate::Error;

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// Where the rows of a CSV file begin, and which delimiter separates their fields.
#[derive(Clone, Copy)]
pub(super) struct Dialect<'a> {
    /// The file's bytes from the header on.
    rows: &'a [u8],
    pub(super) header_line: u32,
    delimiter: u8,
}

impl<'a> Dialect<'a> {
    /// One dialect for each of the first lines that are not blank, with that line as the header.
    pub(super) fn candidates(text: &'a str) -> impl Iterator<Item = Self> {
        const MOST_TITLE_LINES: usize = 20;
        let bytes = text.as_bytes();
        let mut start = 0;
        let lines =
            (1..).zip(bytes.split_inclusive(|byte| *byte == b'\n')).map(move |(number, line)| {
                start += line.len();
                (number, line, &bytes[start - line.len()..])
            });
        let has_text =
            |line: &[u8]| line.iter().any(|b| !b.is_ascii_whitespace() && !DELIMITERS.contains(b));
        lines.filter(move |(_, line, _)| has_text(line)).take(MOST_TITLE_LINES + 1).map(
            |(header_line, line, rows)| {
                let line = line.split(|byte| *byte == b'\r').next().unwrap_or_default();
                let unquoted = || line.split(|byte| *byte == b'"').step_by(2).flatten();
                let uses = |mark: &u8| unquoted().filter(|byte| *byte == mark).count();
                let delimiter = DELIMITERS.into_iter().rev().max_by_key(uses).unwrap_or(b',');
                Self { rows, header_line, delimiter }
            },
        )
    }

    pub(super) fn may_have_commas_in_fields(self) -> bool {
        self.rows.contains(if self.delimiter == b',' { &b'"' } else { &b',' })
    }

    /// The later lines of a row's quoted fields, each as the row that it would be without the quote.
    pub(super) fn lines_inside(self, row: &StringRecord) -> impl Iterator<Item = StringRecord> {
        let lines = row.iter().flat_map(|field| field.lines().skip(1));
        lines.map(move |line| line.split(char::from(self.delimiter)).map(str::trim).collect())
    }

    /// Calls `visit` with each row that is not blank, the header included, and its line.
    pub(super) fn each_row(
        self,
        mut visit: impl FnMut(&StringRecord, u32) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let bytes = self.rows;
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.delimiter);
        let mut reader = builder.from_reader(bytes);
        let mut row = StringRecord::new();
        // The reader's own line number points before any blank lines, and at the `\n` of a `\r\n`.
        let mut line = self.header_line;
        let mut counted = 0;
        while reader.read_record(&mut row).map_err(Error::input)? {
            let start = row.position().map_or(counted, |position| position.byte() as usize);
            let start = start + bytes[start..].iter().take_while(|b| b"\r\n".contains(b)).count();
            line += bytes[counted..start].iter().filter(|byte| **byte == b'\n').count() as u32;
            counted = start;
            // Trimming copies the row, and few rows need it.
            if row.iter().any(|field| field.trim().len() != field.len()) {
                row.trim();
            }
            if row.iter().any(|field| !field.is_empty()) && !visit(&row, line)? {
                break;
            }
        }
        Ok(())
    }
}

/// Evidence from a file's numbers on whether a comma is a decimal mark or a thousands separator.
#[derive(Default)]
pub(super) struct CommaClues {
    has_points: bool,
    /// Whether some comma cannot be a thousands separator.
    has_decimal: bool,
    /// The first number whose comma could be either, with its line.
    doubtful: Option<(String, u32)>,
}

impl CommaClues {
    pub(super) fn see(&mut self, number: &str, line: u32) {
        let is_digits =
            |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let number_part = number.trim_start_matches(['-', '+']);
        self.has_points |=
            number_part.split_once('.').is_some_and(|(a, b)| is_digits(a) && is_digits(b));
        match number_part
            .split_once(',')
            .filter(|(whole, part)| is_digits(whole) && is_digits(part))
        {
            Some((whole, part))
                if part.len() == 3 && whole.len() <= 3 && !whole.starts_with('0') =>
            {
                self.doubtful.get_or_insert_with(|| (number.to_owned(), line));
            }
            found => self.has_decimal |= found.is_some(),
        }
    }

    /// `is_degrees` rules out thousands.
    pub(super) fn is_decimal(&self, is_degrees: bool) -> Result<bool, Error> {
        match &self.doubtful {
            Some((number, line)) if !self.has_decimal && !self.has_points && !is_degrees => {
                let cause = format!(
                    "the comma in {number} could be a decimal mark or part the thousands; set `decimal_comma`"
                );
                Err(Error::input(cause).at(Some((*line).into()), None))
            }
            doubtful => Ok(self.has_decimal || doubtful.is_some() && !self.has_points),
        }
    }
}
