//! Writes an area's log as a recording.

use std::io::Write;

use farwater::Error;
use farwater::host::{Opening, RecordingAssembler};
use tokio_postgres::Row;

use super::database::Database;
use super::membership::Membership;

/// The ticks of a log that are read at a time.
const TICKS_AT_ONCE: i64 = 256;

/// The tick on which a recording of a log ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LogEnd {
    /// The area's latest, or the one after if that has failed.
    Latest,
    /// The latest that has failed.
    Failure,
    Tick(u64),
}

/// The last whole tick of the recording, and the entry of the failure that follows it, if one does.
fn find_end(
    database: &mut Database,
    area: &str,
    end: LogEnd,
) -> Result<(i64, Option<Vec<u8>>), Error> {
    let assignments = Membership::read(database)?.assignments;
    let unknown = || Error::unknown("area", area, assignments.iter().map(|it| &*it.area));
    let latest = assignments.iter().find(|it| it.area == area).ok_or_else(unknown)?.tick;
    let failure = database
        .query("SELECT tick - 1, entry FROM farwater.failures WHERE area = $1", &[&area])?;
    let failure = failure.first().map(|row| (row.get::<_, i64>(0), row.get(1)));
    match (end, failure) {
        (LogEnd::Tick(tick), _) if tick > latest => {
            Err(Error::input(format_args!("{area} has only run to tick {latest}")))
        }
        (LogEnd::Tick(tick), _) => Ok((tick.cast_signed(), None)),
        (LogEnd::Failure, None) => Err(Error::input(format_args!("no tick of {area} has failed"))),
        (_, Some((last, entry))) if end == LogEnd::Failure || last == latest.cast_signed() => {
            Ok((last, Some(entry)))
        }
        _ => Ok((latest.cast_signed(), None)),
    }
}

/// The archive as of the save of `tick`, a few blobs at a time.
fn blobs(
    database: &mut Database,
    area: &str,
    tick: i64,
) -> impl Iterator<Item = Result<(String, Vec<u8>), Error>> {
    const OPEN: &str = "
        DECLARE blobs NO SCROLL CURSOR FOR SELECT key, bytes FROM (
            SELECT DISTINCT ON (key) key, bytes FROM farwater.blobs WHERE area IN ($1, '') AND tick <= $2
            ORDER BY key, area = '', tick DESC) AS latest WHERE bytes IS NOT NULL";
    const FETCH: &str = "FETCH 64 FROM blobs";
    let mut is_open = false;
    let mut next = move || {
        if !std::mem::replace(&mut is_open, true) {
            database.query(OPEN, &[&area, &tick])?;
        }
        Ok(Some(database.query(FETCH, &[])?).filter(|rows| !rows.is_empty()))
    };
    let blob = |row: Row| Ok((String::from_utf8_lossy(row.get(0)).into_owned(), row.get(1)));
    std::iter::from_fn(move || next().transpose()).flat_map(move |rows: Result<Vec<Row>, Error>| {
        match rows {
            Ok(rows) => Vec::from_iter(rows.into_iter().map(blob)),
            Err(error) => vec![Err(error)],
        }
    })
}

/// The recording starts from the oldest save of the edition that ran its last tick.
pub(super) fn write(
    database: &mut Database,
    area: &str,
    end: LogEnd,
    out: impl Write,
) -> Result<(), Error> {
    const FIRST: &str = "
        WITH last AS (SELECT edition FROM farwater.saves WHERE area = $1 AND tick <= $2 ORDER BY tick DESC LIMIT 1)
        SELECT tick, opening, edition FROM farwater.saves JOIN last USING (edition) WHERE area = $1 AND tick >= coalesce(
            (SELECT max(tick) FROM farwater.saves WHERE area = $1 AND tick <= $2 AND edition <> last.edition), 0)
        ORDER BY tick LIMIT 1";
    const FILES: &str = "SELECT frame FROM farwater.files WHERE edition = $1 ORDER BY path";
    const ENTRIES: &str =
        "SELECT entry FROM farwater.log WHERE area = $1 AND tick > $2 AND tick <= $3 ORDER BY tick";
    database.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = '60s'")?;
    let (last, failure) = find_end(database, area, end)?;
    // An upgrade leaves a save of its own edition on the last tick that the one before has run.
    let saved_by = if matches!(end, LogEnd::Tick(1..)) { last - 1 } else { last };
    let first = database.query(FIRST, &[&area, &saved_by])?.pop();
    let first =
        first.ok_or_else(|| Error::input(format_args!("{area} has no save to start from")))?;
    let files = database.query(FILES, &[&first.get::<_, &str>(2)])?;
    let files = files.iter().map(|file| file.get(0));
    let opening = Opening::read(first.get(1))?;
    let mut assembler =
        RecordingAssembler::new(out, &opening, files, blobs(database, area, first.get(0)))?;
    for after in (first.get::<_, i64>(0)..last).step_by(TICKS_AT_ONCE as usize) {
        let until = last.min(after + TICKS_AT_ONCE);
        let entries = database.query(ENTRIES, &[&area, &after, &until])?;
        if entries.len() as i64 != until - after {
            return Err(Error::input(format_args!(
                "the log of {area} has a gap after tick {after}"
            )));
        }
        entries.iter().try_for_each(|entry| assembler.add(entry.get(0)))?;
    }
    assembler.finish(failure.as_deref())
}
