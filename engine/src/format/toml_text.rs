//! TOML text to [`Value`] with every number kept exact, and errors back to their line.

use std::str::FromStr;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{MAX_DEPTH, Value};
use crate::Error;
use crate::error::PathStep;

/// The longest TOML file that is read.
pub(crate) const MAX_BYTES: u64 = 64 << 20;

/// Checks that a file is UTF-8, and drops its byte-order mark.
pub(crate) fn text(bytes: &[u8]) -> Result<&str, Error> {
    match std::str::from_utf8(bytes) {
        Ok(text) => Ok(text.strip_prefix('\u{feff}').unwrap_or(text)),
        Err(error) => {
            let cause = Error::input("this is not UTF-8 text; save the file as UTF-8");
            Err(at_offset(cause, bytes, error.valid_up_to()))
        }
    }
}

pub(crate) fn parse(text: &str) -> Result<Value, Error> {
    let table = DeTable::parse(text).map_err(|error| syntax_error(text, &error))?;
    convert(&DeValue::Table(table.into_inner()), 0)
}

impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        convert(DeValue::parse(text).map_err(|error| syntax_error(text, &error))?.get_ref(), 0)
    }
}

fn syntax_error(text: &str, error: &toml::de::Error) -> Error {
    let cause = Error::input(error.message());
    match error.span() {
        Some(span) => at_offset(cause, text.as_bytes(), span.start),
        None => cause,
    }
}

fn convert(value: &DeValue<'_>, depth: usize) -> Result<Value, Error> {
    if depth > MAX_DEPTH {
        return Err(Error::input(format_args!("values nest more than {MAX_DEPTH} deep")));
    }
    let inner = |value: &Spanned<DeValue<'_>>| convert(value.get_ref(), depth + 1);
    Ok(match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
            .map_or_else(|_| Value::Decimal(number.to_string()), Value::Int),
        DeValue::Float(number) => Value::Decimal(number.as_str().to_owned()),
        DeValue::Boolean(flag) => Value::Bool(*flag),
        DeValue::Datetime(time) => Value::Text(time.to_string()),
        DeValue::Array(items) => Value::List(items.iter().map(inner).collect::<Result<_, _>>()?),
        DeValue::Table(table) => {
            let fields = table.iter().map(|(key, v)| Ok((key.get_ref().to_string(), inner(v)?)));
            Value::Table(fields.collect::<Result<_, Error>>()?)
        }
    })
}

/// Gives an error the file and line of the key that it is about.
pub(crate) fn locate(error: Error, file: &str, text: &str) -> Error {
    if error.file().is_some() {
        return error;
    }
    let offset = DeTable::parse(text).ok().and_then(|table| {
        let root = DeValue::Table(table.into_inner());
        let (mut value, mut offset) = (&root, None);
        for step in error.path() {
            let found = match step {
                PathStep::Key(key) => value.get(key.as_str()),
                PathStep::Index(index) => value.get(*index),
            };
            let Some(found) = found else { break };
            (value, offset) = (found.get_ref(), Some(found.span().start));
        }
        offset
    });
    match offset {
        Some(offset) => at_offset(error, text.as_bytes(), offset).in_file(file),
        None => error.in_file(file),
    }
}

fn at_offset(error: Error, text: &[u8], offset: usize) -> Error {
    let before = String::from_utf8_lossy(&text[..offset.min(text.len())]);
    let line = before.matches('\n').count() + 1;
    let column = before.rsplit('\n').next().map_or(0, |line| line.chars().count()) + 1;
    error.at(Some(line as u64), Some(column as u64))
}
