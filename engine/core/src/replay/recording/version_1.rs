//! Compatibility with recordings of format version 1, whose files were read by other rules.

use std::io::Read;

use super::Replay;
use crate::sim::{FileData, FileRead};

const TEXT_EXTENSIONS: [&str; 9] = ["csv", "gpx", "json", "tmx", "toml", "tsv", "tsx", "tx", "txt"];
/// The components that a track gives its entity.
const TRACKED_PARTS: [&str; 3] = ["position", "track", "velocity"];

/// Version 1 read UTF-16 without a byte-order mark, so such a file gets one.
pub(super) fn upgrade_file(mut read: FileRead) -> FileRead {
    let extension = read.path.rsplit('.').next().unwrap_or_default();
    let is_text = TEXT_EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension));
    if is_text && let Ok(FileData::Kept(bytes)) = &mut read.outcome {
        let mark = match **bytes {
            [1..0x80, 0, 1..0x80, 0, ..] => [0xff, 0xfe],
            [0, 1..0x80, 0, 1..0x80, ..] => [0xfe, 0xff],
            _ => return read,
        };
        *bytes = [&mark, &**bytes].concat().into();
    }
    read
}

impl<R: Read> Replay<R> {
    /// Whether a difference in these parts can come of a track file that version 1 misread.
    pub fn may_have_misread_tracks(&self, parts: &[String]) -> bool {
        let is_tracked = |part: &String| TRACKED_PARTS.contains(&part.as_str());
        self.blocks.version == 1
            && self.scenario().get("tracks").is_some()
            && (parts.is_empty() || parts.iter().any(is_tracked))
    }
}
