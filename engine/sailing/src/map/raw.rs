//! Map sources in raw formats: lists of collision flags, and coast bitmasks.

use farwater_core::Error;
use farwater_core::format::{Value, shorten};
use farwater_core::sim::Setup;
use serde::Deserialize;

use super::writer::{MapWriter, TileKind};

pub(super) fn read_flags(written: &Value, setup: &mut Setup) -> Result<Vec<u32>, Error> {
    let numbers: Vec<i64> = match written {
        Value::Text(path) => {
            parse_json(&setup.read_text(path)?).map_err(|error| error.in_file(path))?
        }
        list => list.decode()?,
    };
    // Tools in Java write the top bit as a sign.
    let bits = |(index, number): (usize, i64)| {
        u32::try_from(number).or(i32::try_from(number).map(i32::cast_unsigned)).map_err(|_| {
            Error::input(format_args!("flags have 32 bits, and {number} has more")).at_index(index)
        })
    };
    numbers.into_iter().enumerate().map(bits).collect()
}

fn parse_json(text: &str) -> Result<Vec<i64>, Error> {
    /// The JSON form that wraps the list in an object.
    #[derive(Deserialize)]
    struct Dump {
        flags: Vec<i64>,
    }
    let parsed = if text.trim_start().starts_with('[') {
        serde_json::from_str(text)
    } else {
        serde_json::from_str(text).map(|dump: Dump| dump.flags)
    };
    parsed.map_err(|error| {
        let cause = error.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
        let cause = format!("expected a JSON list of whole numbers: {}", shorten(cause));
        Error::input(cause).at(Some(error.line() as u64), Some(error.column().max(1) as u64))
    })
}

/// Draws `flags`, which are in rows from the south. A tile with any of the bits of `water` is water.
pub(super) fn draw_flags(
    flags: &[u32],
    width: Option<u32>,
    water: u32,
    writer: &mut MapWriter,
) -> Result<(), Error> {
    let width = width.ok_or_else(|| Error::input("`flags` need a `width`"))? as usize;
    if flags.is_empty() || !flags.len().is_multiple_of(width) {
        let cause = format!("{} flags do not make rows of {width}", flags.len());
        return Err(Error::input(cause).under("width"));
    }
    writer.spend(flags.len() as u64)?;
    flags.iter().enumerate().try_for_each(|(index, &flags)| {
        let kind = if flags & water == 0 { TileKind::Land(flags) } else { TileKind::Water };
        writer.set_tile([(index % width) as i64, (index / width) as i64], kind)
    })
}

/// Draws a coast file. Each line is a zone and a mask in hex, whose bit x + 8y is set for land. The first
/// line may be a title.
pub(super) fn draw_coast(text: &str, writer: &mut MapWriter) -> Result<(), Error> {
    let is_title = |line: &str| line.trim_start().starts_with(char::is_alphabetic);
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let mut lines = lines.peekable();
    lines.next_if(|(_, line)| is_title(line));
    if lines.peek().is_none() {
        return Err(Error::input("the file has no zones"));
    }
    lines.try_for_each(|(number, line)| {
        draw_zone(line, writer).map_err(|e| e.at(Some(number), None))
    })
}

fn draw_zone(line: &str, writer: &mut MapWriter) -> Result<(), Error> {
    let read = || {
        let [x, y, mask] = Vec::from_iter(line.split_whitespace().take(4))[..] else { return None };
        let zone: [i32; 2] = [x.parse().ok()?, y.parse().ok()?];
        Some((
            zone.map(i64::from),
            u64::from_str_radix(mask, 16).ok().filter(|_| mask.len() == 16)?,
        ))
    };
    let ([x, y], mask) = read().ok_or_else(|| {
        let line = shorten(line);
        Error::input(format_args!("expected a zone's x and y and 16 hex digits, not {line:?}"))
    })?;
    writer.spend(64)?;
    (0..64).try_for_each(|bit| {
        let kind = if mask >> bit & 1 == 1 { TileKind::FLOOR } else { TileKind::Water };
        writer.set_tile([x * 8 + bit % 8, y * 8 + bit / 8], kind)
    })
}
