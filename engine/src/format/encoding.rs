//! Text files as editors and spreadsheets save them.

use std::borrow::Cow;

use crate::Error;

/// The file as UTF-8, without a byte-order mark.
pub(crate) fn as_utf8(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    let (body, unit): (_, fn([u8; 2]) -> u16) = match bytes {
        [0xff, 0xfe, body @ ..] => (body, u16::from_le_bytes),
        [0xfe, 0xff, body @ ..] => (body, u16::from_be_bytes),
        [1..0x80, 0, 1..0x80, 0, ..] => (bytes, u16::from_le_bytes),
        [0, 1..0x80, 0, 1..0x80, ..] => (bytes, u16::from_be_bytes),
        _ => return Ok(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).into()),
    };
    let (units, rest) = body.as_chunks();
    let text: Result<String, _> = char::decode_utf16(units.iter().copied().map(unit)).collect();
    let text = text.ok().filter(|_| rest.is_empty());
    text.map(|text| text.into_bytes().into())
        .ok_or_else(|| Error::input("the file is UTF-16, but damaged"))
}
