//! Texts that a host keeps beside the world.

use std::collections::BTreeMap;

use rusqlite::Connection;

/// Unwritten changes to notes, by key: the new text, or `None` for a note that is deleted.
pub(super) type Changes = BTreeMap<String, Option<String>>;

pub(super) fn write(transaction: &Connection, changes: &Changes) -> rusqlite::Result<()> {
    const PUT: &str = "INSERT OR REPLACE INTO notes VALUES (?1, ?2)";
    const DELETE: &str = "DELETE FROM notes WHERE key = ?1";
    for (key, text) in changes {
        match text {
            Some(text) => transaction.prepare_cached(PUT)?.execute((key, text))?,
            None => transaction.prepare_cached(DELETE)?.execute([key])?,
        };
    }
    Ok(())
}

pub(super) fn read(connection: &Connection) -> rusqlite::Result<Vec<(String, String)>> {
    let mut all = connection.prepare("SELECT key, text FROM notes ORDER BY rowid")?;
    all.query_map((), |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}
