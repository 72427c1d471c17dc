//! Text files as editors and spreadsheets save them.

use std::borrow::Cow;

use encoding_rs::Encoding;

use crate::Error;

/// What stands in a text for bytes that are not of its encoding.
pub(crate) const REPLACEMENT: char = char::REPLACEMENT_CHARACTER;

/// The text of a file, and whether any of it is a [`REPLACEMENT`]. A byte-order mark overrides
/// `encoding`.
pub(crate) fn decode<'a>(
    bytes: &'a [u8],
    encoding: &'static Encoding,
) -> Result<(Cow<'a, str>, bool), Error> {
    let (text, _, has_replacements) = encoding.decode(bytes);
    if text.chars().take(2).any(|sign| sign == '\0') {
        let cause =
            "this is not UTF-8 text, or UTF-16 with a byte-order mark; save the file as UTF-8";
        return Err(Error::input(cause).at(Some(1), None));
    }
    Ok((text, has_replacements))
}
