//! Snapshot files, in insta's format: a header between `---` lines, then the text.

use std::io::ErrorKind;
use std::path::Path;

use farwater::Error;
use similar::TextDiff;

use super::first_difference::{Vocabulary, first_difference};
use crate::atomic_file;
use crate::input::read_at_most;
use crate::lead::Lead;

const MAX_MIB: u64 = 256;
const NEW_HEADER: &str = "---\nsource: farwater test\n---\n";

/// The result of comparing a transcript with its snapshot file.
pub(crate) enum Compared {
    Same,
    Written,
    /// Holds the message for the user, with a diff.
    Differs(String),
}

fn read(path: &Path) -> std::io::Result<Option<String>> {
    match read_at_most(path, MAX_MIB) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).replace("\r\n", "\n"))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Where `transcript` first differs from the snapshot at `path`, if there is one and it does.
pub(super) fn lead_from_file(
    transcript: &str,
    vocabulary: &Vocabulary,
    path: &Path,
) -> Option<Lead> {
    first_difference(split(&read(path).ok()??).1, transcript, vocabulary)
}

pub(crate) fn compare_with_file(
    transcript: &str,
    path: &Path,
    accept: bool,
) -> Result<Compared, Error> {
    let in_file = |cause: std::io::Error| Error::io("use it", &cause).in_file(path.display());
    let stored = read(path).map_err(in_file)?;
    let (header, old) = split(stored.as_deref().unwrap_or_default());
    if stored.is_some() && old.trim() == transcript.trim() {
        return Ok(Compared::Same);
    }
    if accept {
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(in_file)?;
        atomic_file::write(path, format!("{header}{transcript}").as_bytes())?;
        return Ok(Compared::Written);
    }
    let path = path.display().to_string();
    let diff = TextDiff::from_lines(old, transcript);
    let diff = diff.unified_diff().context_radius(2).header(&path, "this run").to_string();
    let what = if stored.is_some() { "the snapshot differs" } else { "there is no snapshot yet" };
    Ok(Compared::Differs(format!("{what}; if this is right, run again with `--accept`\n{diff}")))
}

fn split(file: &str) -> (&str, &str) {
    let file = file.trim_start_matches('\u{feff}');
    let end = file.find("\n---\n").filter(|_| file.starts_with("---\n"));
    end.map_or((NEW_HEADER, file), |end| file.split_at(end + "\n---\n".len()))
}
