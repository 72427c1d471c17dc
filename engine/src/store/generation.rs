//! The blobs as one commit left them.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::{OptionalExtension, Row};

use super::database::Database;
use super::rows::checksum;
use crate::Error;
use crate::sim::{Extent, Fetched, Shelf};

const DAMAGED: &str = "it is damaged";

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

impl Shelf for Generation {
    fn get(&self, key: &str) -> Result<Option<Fetched>, String> {
        const LATEST: &str = "SELECT bytes, checksum, generation FROM blobs
            WHERE key = ?1 AND generation <= ?2 ORDER BY generation DESC LIMIT 1";
        let read = |row: &Row| Ok((checked(key, row), row.get::<_, i64>(2)?));
        let connection = self.database.connection();
        let found = connection
            .prepare_cached(LATEST)
            .and_then(|mut q| q.query_row((key, self.number), read));
        let Some((bytes, written)) = found.optional().map_err(|error| error.to_string())? else {
            return Ok(None);
        };
        let is_inherited = written <= self.database.inherited.0;
        Ok(bytes?.map(|bytes| Fetched { bytes, is_inherited }))
    }

    fn entries(&self, extent: Extent) -> Result<BTreeMap<String, Option<Arc<[u8]>>>, Error> {
        // SQLite takes the other columns from the row that has the greatest.
        const SINCE: &str = "SELECT bytes, checksum, key, max(generation) FROM blobs
            INDEXED BY by_generation WHERE generation > ?1 AND generation <= ?2 GROUP BY key";
        let after = if extent == Extent::Whole { 0 } else { self.database.inherited.0 };
        let read = |row: &Row| {
            let key: String = row.get(2)?;
            let damaged =
                |cause| Error::input(format_args!("cannot read {key:?} in the store: {cause}"));
            Ok(checked(&key, row).map_err(damaged).map(|bytes| (key, bytes)))
        };
        let connection = self.database.connection();
        let rows = connection
            .prepare(SINCE)
            .and_then(|mut q| q.query_map((after, self.number), read)?.collect());
        rows.map_err(|error| self.database.error(error))?
    }

    fn inherited_sum(&self) -> u128 {
        self.database.inherited.1
    }
}
