//! TOML text to [`Value`] with every number kept exact, and errors back to their line.

use std::str::FromStr;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{MAX_DEPTH, Value, encoding};
use crate::Error;
use crate::error::PathStep;

/// The longest TOML file that is read.
pub(crate) const MAX_BYTES: u64 = 64 << 20;

/// The text of a file in UTF-8, or in UTF-16 with a byte-order mark.
pub(crate) fn text(bytes: &[u8]) -> Result<String, Error> {
    let (text, has_replacements) = encoding::decode(bytes, encoding_rs::UTF_8)?;
    if has_replacements {
        let cause = Error::input("this is not UTF-8 text; save the file as UTF-8");
        return Err(at_offset(
            cause,
            text.as_bytes(),
            text.find(encoding::REPLACEMENT).unwrap_or(0),
        ));
    }
    Ok(text.into_owned())
}

pub(crate) fn parse(text: &str) -> Result<Value, Error> {
    let table = DeTable::parse(text).map_err(|error| syntax_error(text, &error))?;
    convert(text, &Spanned::new(table.span(), DeValue::Table(table.into_inner())), 0)
}

impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        convert(text, &DeValue::parse(text).map_err(|error| syntax_error(text, &error))?, 0)
    }
}

fn syntax_error(text: &str, error: &toml::de::Error) -> Error {
    let cause = Error::input(error.message());
    match error.span() {
        Some(span) => at_offset(cause, text.as_bytes(), span.start),
        None => cause,
    }
}

fn convert(source: &str, value: &Spanned<DeValue<'_>>, depth: usize) -> Result<Value, Error> {
    if depth > MAX_DEPTH {
        return Err(Error::input(format_args!("values nest more than {MAX_DEPTH} deep")));
    }
    let inner = |value: &Spanned<DeValue<'_>>| convert(source, value, depth + 1);
    // The parser lets through some digits that are not a number, such as `1_2-3`.
    let decimal = |text: String| match text.parse::<f64>() {
        Ok(_) => Ok(Value::Decimal(text)),
        Err(_) => {
            let cause = Error::input("this number is malformed or too large");
            Err(at_offset(cause, source.as_bytes(), value.span().start))
        }
    };
    Ok(match value.get_ref() {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(number) => {
            let digits = number.as_str();
            let radix = number.radix();
            i128::from_str_radix(digits, radix).map(Value::Int).or_else(|_| {
                let unsigned = u128::from_str_radix(digits, radix);
                decimal(unsigned.map_or_else(|_| number.to_string(), |n| n.to_string()))
            })?
        }
        DeValue::Float(number) => decimal(number.as_str().to_owned())?,
        DeValue::Boolean(flag) => Value::Bool(*flag),
        DeValue::Datetime(time) => Value::Text(time.to_string()),
        DeValue::Array(items) => Value::List(items.iter().map(inner).collect::<Result<_, _>>()?),
        DeValue::Table(table) => {
            let fields = table.iter().map(|(key, v)| Ok((key.get_ref().to_string(), inner(v)?)));
            Value::Table(fields.collect::<Result<_, Error>>()?)
        }
    })
}

/// A top-level table as TOML, with a line for each key of each table in it.
pub(crate) fn write(root: &Value) -> String {
    fn line(key: &str, value: &Value) -> String {
        let inline = Value::table([(key, value.clone())]).to_string();
        let inner = inline.strip_prefix("{ ").and_then(|rest| rest.strip_suffix(" }"));
        inner.map(|inner| format!("{inner}\n")).unwrap_or_default()
    }
    fn lines(table: &Value) -> String {
        table.fields().unwrap_or_default().iter().map(|(key, value)| line(key, value)).collect()
    }
    let mut top = String::new();
    let mut tables = String::new();
    for (key, value) in root.fields().unwrap_or_default() {
        // Quoted if it needs to be.
        let heading = line(key, &Value::Int(0)).replace(" = 0\n", "");
        match value {
            Value::Table(_) => tables += &format!("\n[{heading}]\n{}", lines(value)),
            Value::List(items)
                if !items.is_empty() && items.iter().all(|it| it.fields().is_ok()) =>
            {
                tables.extend(items.iter().map(|item| format!("\n[[{heading}]]\n{}", lines(item))));
            }
            _ => top += &line(key, value),
        }
    }
    top + &tables
}

/// Gives an error the file and line of the key that it is about.
pub(crate) fn locate(error: Error, file: &str, text: &str) -> Error {
    if error.file().is_some() {
        return error;
    }
    let offset = DeTable::parse(text).ok().and_then(|table| {
        let root = DeValue::Table(table.into_inner());
        let mut value = &root;
        let mut offset = None;
        for step in error.path() {
            let found = match step {
                PathStep::Key(key) => value.get(key.as_str()),
                PathStep::Index(index) => value.get(*index),
            };
            let Some(found) = found else { break };
            value = found.get_ref();
            offset = Some(found.span().start);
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
