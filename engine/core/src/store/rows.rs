//! The rows of the blobs.
//!
//! A blob has a row for each commit that wrote it. Older rows stay for as long as a checkpoint may read
//! them.

use rusqlite::{Connection, OptionalExtension, Result};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub(super) fn checksum(key: &str, bytes: Option<&[u8]>) -> i64 {
    let seed = xxh3_64(key.as_bytes());
    bytes.map_or(seed, |bytes| xxh3_64_with_seed(bytes, seed)).cast_signed()
}

/// What a row adds to the digest of all rows.
fn term(key: &[u8], generation: i64) -> i64 {
    xxh3_64_with_seed(key, generation.cast_unsigned()).cast_signed()
}

fn stored_digest(connection: &Connection) -> Result<i64> {
    Ok(connection.query_row("SELECT keys FROM head", (), |row| row.get(0)).optional()?.unwrap_or(0))
}

/// Whether the index that reads go through leads to every row. A blob that it had lost would be
/// taken for one that was never written, and its chunk would be generated afresh.
pub(super) fn are_all_found(connection: &Connection) -> bool {
    let matches = || {
        let mut keys =
            connection.prepare("SELECT key, generation FROM blobs ORDER BY key, generation")?;
        let mut terms =
            keys.query_map((), |row| Ok(term(row.get_ref(0)?.as_bytes()?, row.get(1)?)))?;
        let digest = terms.try_fold(0_i64, |sum, term| term.map(|term| sum.wrapping_add(term)))?;
        stored_digest(connection).map(|stored| stored == digest)
    };
    matches().unwrap_or(false)
}

/// Writes the blob rows of one commit, and keeps the digest of all rows up to date.
pub(super) struct BlobRowWriter<'a> {
    connection: &'a Connection,
    generation: i64,
    pub(super) digest: i64,
}

impl<'a> BlobRowWriter<'a> {
    pub(super) fn begin(connection: &'a Connection, generation: i64) -> Result<Self> {
        Ok(Self { connection, generation, digest: stored_digest(connection)? })
    }

    fn count_in(&mut self, key: &str) {
        self.digest = self.digest.wrapping_add(term(key.as_bytes(), self.generation));
    }

    pub(super) fn put(&mut self, key: &str, bytes: Option<&[u8]>) -> Result<()> {
        let mut put =
            self.connection.prepare_cached("INSERT INTO blobs VALUES (?1, ?2, ?3, ?4)")?;
        put.execute((key, self.generation, bytes, checksum(key, bytes)))?;
        self.count_in(key);
        Ok(())
    }

    /// Deletes the rows of `key` that no generation from `oldest_held` on can see.
    pub(super) fn prune(&mut self, key: &str, oldest_held: i64) -> Result<()> {
        const PRUNE: &str = "DELETE FROM blobs WHERE key = ?1 AND generation <
            (SELECT max(generation) FROM blobs WHERE key = ?1 AND generation <= ?2)
            RETURNING generation";
        let mut prune = self.connection.prepare_cached(PRUNE)?;
        for generation in prune.query_map((key, oldest_held), |row| row.get(0))? {
            self.digest = self.digest.wrapping_sub(term(key.as_bytes(), generation?));
        }
        Ok(())
    }

    /// After a rollback, gives each blob that was written since `base`, but not in this commit,
    /// what it had then.
    pub(super) fn undo_since(&mut self, base: i64) -> Result<()> {
        const LATER: &str = "SELECT key FROM blobs INDEXED BY by_generation WHERE generation > ?1
            GROUP BY key HAVING max(generation) < ?2";
        const COPY: &str = "INSERT INTO blobs SELECT key, ?3, bytes, checksum FROM blobs
            WHERE key = ?1 AND generation <= ?2 ORDER BY generation DESC LIMIT 1";
        if base + 1 == self.generation {
            return Ok(());
        }
        let mut later = self.connection.prepare(LATER)?;
        let keys = later.query_map((base, self.generation), |row| row.get(0))?;
        for key in keys.collect::<Result<Vec<String>>>()? {
            match self.connection.prepare_cached(COPY)?.execute((&key, base, self.generation))? {
                0 => self.put(&key, None)?,
                _ => self.count_in(&key),
            }
        }
        Ok(())
    }
}
