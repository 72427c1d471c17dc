//! The tables, and the one transaction that writes them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension};

use super::rows::{self, Rows};
use crate::Error;
use crate::format::binary::check_version;

/// "FWST".
const APPLICATION: i32 = 0x4657_5354;
const VERSION: u64 = 1;

const SCHEMA: &str = "
    CREATE TABLE head (
        generation INTEGER NOT NULL, sum BLOB NOT NULL, keys INTEGER NOT NULL, state BLOB NOT NULL
    );
    CREATE TABLE stamps (what TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE blobs (
        key TEXT NOT NULL, generation INTEGER NOT NULL, bytes BLOB, checksum INTEGER NOT NULL,
        UNIQUE (key, generation)
    );
    CREATE INDEX by_generation ON blobs (generation);
    CREATE TABLE log (tick INTEGER PRIMARY KEY, commands BLOB NOT NULL, checksum INTEGER NOT NULL);";

/// A commit, but for its blobs.
pub(super) struct Head {
    pub(super) generation: i64,
    pub(super) sum: u128,
    /// A save with an empty archive.
    pub(super) state: Vec<u8>,
    pub(super) stamps: BTreeMap<String, String>,
}

pub(super) struct Database {
    connection: Mutex<Connection>,
    path: PathBuf,
    /// The generation and the sum that it was opened with.
    pub(super) inherited: (i64, u128),
}

fn explain(error: rusqlite::Error) -> Error {
    Error::input(match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "another writer has this store open".to_owned()
        }
        Some(ErrorCode::NotADatabase) => NOT_A_STORE.to_owned(),
        Some(ErrorCode::CannotOpen) => "the store cannot be opened or created here".to_owned(),
        Some(ErrorCode::DiskFull) => "the disk is full; the store keeps its last commit".to_owned(),
        Some(ErrorCode::SystemIoFailure) => {
            "the disk failed or is full; the store keeps its last commit".to_owned()
        }
        Some(ErrorCode::DatabaseCorrupt) => "the store is damaged".to_owned(),
        _ => format!("the store cannot be used: {error}"),
    })
}

const NOT_A_STORE: &str = "this is not a Farwater store";

impl Database {
    pub(super) fn open(path: &Path) -> Result<(Self, Option<Head>), Error> {
        // With a folder in front, no name means anything special to SQLite.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        let connection =
            Connection::open_with_flags(Path::new(".").join(path), flags).map_err(explain)?;
        connection.busy_timeout(Duration::ZERO).map_err(explain)?;
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE").map_err(explain)?;
        let number =
            |sql: &str| connection.query_row(sql, (), |row| row.get::<_, i64>(0)).map_err(explain);
        let is_new = number("SELECT count(*) FROM sqlite_schema")? == 0;
        if !is_new && number("PRAGMA application_id")? != i64::from(APPLICATION) {
            return Err(Error::input(NOT_A_STORE));
        } else if !is_new {
            check_version("store", number("PRAGMA user_version")?.cast_unsigned(), VERSION)?;
        }
        let create = format!(
            "{SCHEMA} PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION};"
        );
        let create = if is_new { &create } else { "" };
        let start = format!(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; BEGIN EXCLUSIVE; {create} COMMIT;"
        );
        connection.execute_batch(&start).map_err(explain)?;
        if !rows::are_all_found(&connection) {
            // The index can be made again from the rows themselves.
            connection.execute_batch("REINDEX blobs").map_err(explain)?;
            if !rows::are_all_found(&connection) {
                return Err(Error::input("the store is damaged: some of its blobs are missing"));
            }
        }
        let head = read_head(&connection).map_err(explain)?;
        let inherited = head.as_ref().map_or((0, 0), |head| (head.generation, head.sum));
        Ok((Self { connection: Mutex::new(connection), path: path.to_owned(), inherited }, head))
    }

    pub(super) fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn error(&self, error: rusqlite::Error) -> Error {
        explain(error).in_file(self.path.display())
    }

    /// Writes `changes` over the blobs of the generation `base`. No generation before `oldest_held`
    /// will be read again.
    pub(super) fn commit<'a>(
        &self,
        head: &Head,
        base: i64,
        oldest_held: i64,
        changes: impl Iterator<Item = (&'a str, Option<&'a Arc<[u8]>>)>,
    ) -> Result<(), Error> {
        let write = || {
            let mut connection = self.connection();
            let transaction = connection.transaction()?;
            let mut rows = Rows::begin(&transaction, head.generation)?;
            for (key, bytes) in changes {
                rows.put(key, bytes.map(|bytes| &bytes[..]))?;
                rows.prune(key, oldest_held)?;
            }
            rows.undo_since(base)?;
            transaction.execute_batch("DELETE FROM head; DELETE FROM log")?;
            let row = (head.generation, head.sum.to_le_bytes(), rows.digest, &head.state);
            transaction.execute("INSERT INTO head VALUES (?1, ?2, ?3, ?4)", row)?;
            for stamp in &head.stamps {
                transaction.execute("INSERT OR IGNORE INTO stamps VALUES (?1, ?2)", stamp)?;
            }
            transaction.commit()
        };
        write().map_err(|error| self.error(error))
    }
}

fn read_head(connection: &Connection) -> rusqlite::Result<Option<Head>> {
    let mut stamps = connection.prepare("SELECT what, value FROM stamps")?;
    let stamps =
        stamps.query_map((), |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?;
    let head = connection.query_row("SELECT generation, sum, state FROM head", (), |row| {
        Ok(Head {
            generation: row.get(0)?,
            sum: u128::from_le_bytes(row.get(1)?),
            state: row.get(2)?,
            stamps,
        })
    });
    head.optional()
}
