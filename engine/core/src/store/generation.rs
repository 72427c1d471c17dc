//! The blobs as one commit left them.

use std::collections::BTreeSet;
use std::sync::Arc;

use rusqlite::{OptionalExtension, Row};

use super::database::Database;
use super::rows::checksum;
use crate::Error;
use crate::sim::BlobSource;

const DAMAGED: &str = "it is damaged";

/// A read-only snapshot of the archive's blobs as of one commit. Each blob is read from the file on demand.
pub(super) struct Generation {
    pub(super) database: Arc<Database>,
    pub(super) number: i64,
}

/// The bytes of a row that starts with them and their checksum.
fn checked(key: &str, row: &Row) -> Result<Option<Arc<[u8]>>, &'static str> {
    let bytes =
        row.get_ref(0).ok().and_then(|bytes| bytes.as_blob_or_null().ok()).ok_or(DAMAGED)?;
    if row.get(1) == Ok(checksum(key, bytes)) { Ok(bytes.map(Arc::from)) } else { Err(DAMAGED) }
}

impl BlobSource for Generation {
    fn get(&self, key: &str) -> Result<Option<Arc<[u8]>>, String> {
        const LATEST: &str = "SELECT bytes, checksum FROM blobs
            WHERE key = ?1 AND generation <= ?2 ORDER BY generation DESC LIMIT 1";
        let connection = self.database.reader();
        let found = connection
            .prepare_cached(LATEST)
            .and_then(|mut query| query.query_row((key, self.number), |row| Ok(checked(key, row))));
        let found = found.optional().map_err(|error| error.to_string())?;
        Ok(found.transpose()?.flatten())
    }

    fn keys(&self) -> Result<BTreeSet<String>, Error> {
        let connection = self.database.reader();
        let keys = connection
            .prepare("SELECT key FROM blobs WHERE generation <= ?1")
            .and_then(|mut query| query.query_map([self.number], |row| row.get(0))?.collect());
        keys.map_err(|error| self.database.error(error))
    }
}
