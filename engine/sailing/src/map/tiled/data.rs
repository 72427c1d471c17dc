//! The tile numbers of a layer, in each of Tiled's encodings.

use std::io::Read;

use base64::Engine;
use farwater_core::Error;
use farwater_core::format::shorten;
use flate2::read::{GzDecoder, ZlibDecoder};

use super::xml::Element;

/// The `count` numbers in `block`, which is `data` or one of its chunks.
pub(super) fn numbers(data: &Element, block: &Element, count: u64) -> Result<Vec<u32>, Error> {
    let numbers: Vec<u32> = match data.get("encoding") {
        None => block.all("tile").map(|tile| Ok(tile.number("gid")?.unwrap_or(0))).collect(),
        Some("csv") => block.text.split(',').map(|field| csv_number(field, block)).collect(),
        Some("base64") => unpack(data, block, count * 4)
            .map(|bytes| bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()),
        Some(other) => Err(data.locate(Error::unknown("encoding", other, ["csv", "base64"]))),
    }?;
    if numbers.len() as u64 != count {
        let how = if (numbers.len() as u64) < count { "fewer" } else { "more" };
        return Err(block.fault(format_args!("its size says {count} tiles, but there are {how}")));
    }
    Ok(numbers)
}

fn csv_number(field: &str, block: &Element) -> Result<u32, Error> {
    let field = field.trim();
    field.parse().map_err(|_| block.fault(format_args!("{:?} is not a tile", shorten(field))))
}

/// Decodes and decompresses base64 data. It stops just past `expected_bytes`, however much the data would
/// inflate to.
fn unpack(data: &Element, block: &Element, expected_bytes: u64) -> Result<Vec<u8>, Error> {
    let damaged = |cause: String| block.fault(format_args!("the tiles are damaged: {cause}"));
    let text = Vec::from_iter(block.text.bytes().filter(|byte| !byte.is_ascii_whitespace()));
    let packed = base64::prelude::BASE64_STANDARD.decode(text);
    let packed = &packed.map_err(|error| damaged(error.to_string()))?[..];
    let reader: Box<dyn Read> = match data.get("compression").unwrap_or_default() {
        "" => Box::new(packed),
        "zlib" => Box::new(ZlibDecoder::new(packed)),
        "gzip" => Box::new(GzDecoder::new(packed)),
        // Zstandard is not in every build, and a map must load alike in all.
        other => {
            let other = shorten(other);
            return Err(
                data.fault(format_args!("{other:?} is not read; save as zlib, gzip or CSV"))
            );
        }
    };
    let mut bytes = Vec::new();
    let read = reader.take(expected_bytes + 4).read_to_end(&mut bytes);
    read.map(|_| bytes).map_err(|error| damaged(error.to_string()))
}
