//! JSON in which no number is rounded, in either direction.

use std::collections::BTreeMap;
use std::io::{self, Write};

use farwater::format::Value;
use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter};
use serde_json::value::RawValue;

use super::{Closed, MAX_DEPTH, malformed, too_deep};

/// The largest whole number up to which a double holds every one.
const SAFE: u128 = (1 << 53) - 1;

fn parse<'a, T: serde::Deserialize<'a>>(text: &'a [u8]) -> Result<T, Closed> {
    serde_json::from_slice(text)
        .map_err(|error| malformed(format_args!("this is not JSON: {error}")))
}

pub(super) fn read(bytes: &[u8]) -> Result<Value, Closed> {
    convert(parse(bytes)?, 0)
}

fn convert(raw: &RawValue, depth: usize) -> Result<Value, Closed> {
    let text = raw.get();
    let inner = |raw| convert(raw, depth + 1);
    let bytes = text.as_bytes();
    Ok(match bytes.first() {
        _ if depth > MAX_DEPTH => return Err(too_deep()),
        Some(b'{') => {
            let fields = parse::<BTreeMap<String, &RawValue>>(bytes)?.into_iter();
            Value::Table(fields.map(|(key, raw)| Ok((key, inner(raw)?))).collect::<Result<_, _>>()?)
        }
        Some(b'[') => Value::List(
            parse::<Vec<&RawValue>>(bytes)?.into_iter().map(inner).collect::<Result<_, _>>()?,
        ),
        Some(b'"') => Value::Text(parse(bytes)?),
        Some(b't' | b'f') => Value::Bool(text == "true"),
        Some(b'n') => Value::Null,
        _ => text.parse().map_or_else(|_| Value::Decimal(text.to_owned()), Value::Int),
    })
}

/// A JSON formatter that puts quotes round each whole number that JavaScript would round.
struct ExactFormatter;

macro_rules! quote_if_large {
    ($($method:ident($type:ty) $size:expr;)*) => {$(
        fn $method<W: Write + ?Sized>(&mut self, out: &mut W, number: $type) -> io::Result<()> {
            match u128::from($size(number)) <= SAFE {
                true => CompactFormatter.$method(out, number),
                false => write!(out, "\"{number}\""),
            }
        }
    )*};
}

impl Formatter for ExactFormatter {
    quote_if_large! {
        write_i64(i64) i64::unsigned_abs;
        write_u64(u64) u64::from;
        write_i128(i128) i128::unsigned_abs;
        write_u128(u128) u128::from;
    }
}

pub(super) fn write(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut serializer =
        serde_json::Serializer::with_formatter(Vec::with_capacity(512), ExactFormatter);
    message.serialize(&mut serializer)?;
    Ok(serializer.into_inner())
}
