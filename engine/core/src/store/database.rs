//! The tables, and the transactions that write them.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension};

use super::rows::{self, BlobRowWriter};
use super::{log, notes};
use crate::Error;
use crate::format::binary::check_version;
use crate::sim::Blobs;

/// "FWST".
const APPLICATION: i32 = 0x4657_5354;

/// The schema migrations. Each makes the next version of the tables, starting from none.
const UPGRADES: [&str; 2] = [
    "CREATE TABLE head (
        generation INTEGER NOT NULL, sum BLOB NOT NULL, keys INTEGER NOT NULL, state BLOB NOT NULL
    );
    CREATE TABLE stamps (what TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE blobs (
        key TEXT NOT NULL, generation INTEGER NOT NULL, bytes BLOB, checksum INTEGER NOT NULL,
        UNIQUE (key, generation)
    );
    CREATE INDEX by_generation ON blobs (generation);
    CREATE TABLE log (tick INTEGER PRIMARY KEY, commands BLOB NOT NULL, checksum INTEGER NOT NULL);",
    "CREATE TABLE pieces (number INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
    ALTER TABLE head ADD COLUMN versions BLOB;
    CREATE TABLE notes (key TEXT PRIMARY KEY, text TEXT NOT NULL);",
];

/// The state is cut into rows of this size, as SQLite takes at most a gigabyte in one.
const PIECE_BYTES: usize = 1 << 20;
/// A reader, such as a backup, holds a lock for a moment when it opens or closes the file.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// How long closing waits for a backup that keeps the latest writes out of the main file.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(60);

const ANOTHER_WRITER: &str = "another writer has this store open, or a backup is reading it";
const READ_ONLY: &str = "the store or its folder is read-only";
const NOT_A_STORE: &str = "this is not a Farwater store";

/// The latest commit as read from the file, without its blobs.
pub(super) struct Head {
    pub(super) generation: i64,
    pub(super) sum: u128,
    /// A save with an empty archive.
    pub(super) state: Vec<u8>,
    pub(super) stamps: BTreeMap<String, String>,
    /// The versions of the types of the game that writes the log. A store of version 1 has none.
    pub(super) versions: Option<Vec<u8>>,
}

/// Takes the bytes of a save, in order.
pub(super) type Sink<'a> = dyn FnMut(&[u8]) -> Result<(), Error> + 'a;

/// All that one commit writes, apart from the save. A generation is a commit's sequence number.
pub(super) struct Commit {
    pub(super) generation: i64,
    /// The generation that the simulation's changes to blobs are relative to.
    pub(super) base: i64,
    /// No generation before this will be read again.
    pub(super) oldest_held: i64,
    pub(super) blobs: Blobs,
    pub(super) stamps: Vec<(String, String)>,
    pub(super) versions: Vec<u8>,
    pub(super) notes: notes::Changes,
}

/// The store's SQLite connection, which the store and the readers of its blobs share.
pub(super) struct Database {
    connection: Mutex<Connection>,
    /// A second connection, through which blobs are read while another thread writes.
    reader: OnceLock<Mutex<Connection>>,
    path: PathBuf,
}

fn explain(error: rusqlite::Error) -> Error {
    Error::input(match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => ANOTHER_WRITER.to_owned(),
        Some(ErrorCode::NotADatabase) => NOT_A_STORE.to_owned(),
        Some(ErrorCode::ReadOnly) => READ_ONLY.to_owned(),
        Some(ErrorCode::CannotOpen) => "the store cannot be opened or created here".to_owned(),
        Some(ErrorCode::DiskFull) => "the disk is full; the store keeps its last commit".to_owned(),
        Some(ErrorCode::SystemIoFailure) => {
            "the disk failed or is full; the store keeps its last commit".to_owned()
        }
        Some(ErrorCode::DatabaseCorrupt) => "the store is damaged".to_owned(),
        _ => format!("the store cannot be used: {error}"),
    })
}

fn connect(path: &Path) -> Result<Connection, Error> {
    // With a folder in front, no name means anything special to SQLite.
    let path = Path::new(".").join(path);
    // SQLite would take a file of one byte for an empty one.
    if path.metadata().is_ok_and(|existing| !existing.is_file() || existing.len() == 1) {
        return Err(Error::input(NOT_A_STORE));
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
    let connection = Connection::open_with_flags(&path, flags).map_err(|error| {
        match path.with_file_name("").metadata() {
            Err(missing) if missing.kind() == ErrorKind::NotFound => {
                Error::io("create the store", &missing)
            }
            _ => explain(error),
        }
    })?;
    // SQLite opens a file that it cannot write for reading, and says nothing until a write.
    if connection.is_readonly("main").map_err(explain)? {
        return Err(Error::input(READ_ONLY));
    }
    Ok(connection)
}

fn has_write_ahead_log(connection: &Connection) -> Result<bool, Error> {
    let sql = "SELECT journal_mode = 'wal' FROM pragma_journal_mode";
    connection.query_row(sql, (), |row| row.get(0)).map_err(explain)
}

/// Fails if any other connection has the store open, under any name.
///
/// With a write-ahead log, each connection holds a shared lock on the file until it closes. So an
/// exclusive lock, held for a moment, keeps a second writer out and lets later backups in.
const CLAIM: &str = "BEGIN IMMEDIATE; COMMIT;
    PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE; COMMIT;
    PRAGMA locking_mode = NORMAL; BEGIN IMMEDIATE; COMMIT;";

/// The version of the tables, which is 0 for a file that has none.
fn version(connection: &Connection) -> Result<usize, Error> {
    let number =
        |sql: &str| connection.query_row(sql, (), |row| row.get::<_, i64>(0)).map_err(explain);
    if number("SELECT count(*) FROM sqlite_schema")? == 0 {
        // A new store has its tables before it has a write-ahead log. Version 1 did not.
        if has_write_ahead_log(connection)? {
            return Err(Error::input(
                "the world of this store is in its `-wal` file; put that beside it",
            ));
        }
        return Ok(0);
    }
    if number("PRAGMA application_id")? != i64::from(APPLICATION) {
        return Err(Error::input(NOT_A_STORE));
    }
    let version = number("PRAGMA user_version")?.cast_unsigned();
    check_version("store", version, UPGRADES.len() as u64).map(|()| version as usize)
}

impl Database {
    /// Opens the file, and begins a transaction. Nothing reaches the file, not even an upgrade, until
    /// [`accept`](Self::accept).
    pub(super) fn open(path: &Path) -> Result<(Self, Option<Head>), Error> {
        let connection = connect(path)?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(explain)?;
        let version = version(&connection)?;
        if has_write_ahead_log(&connection)? {
            connection.execute_batch(CLAIM).map_err(explain)?;
        }
        // On macOS a plain `fsync` leaves the data in the drive's cache.
        let begin = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; BEGIN IMMEDIATE";
        connection.execute_batch(begin).map_err(explain)?;
        for (earlier, upgrade) in UPGRADES.iter().enumerate().skip(version) {
            let marks = format!(
                "PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {};",
                earlier + 1
            );
            connection.execute_batch(&format!("{upgrade} {marks}")).map_err(explain)?;
        }
        if !rows::are_all_found(&connection) {
            // The index can be made again from the rows themselves.
            connection.execute_batch("REINDEX blobs").map_err(explain)?;
            if !rows::are_all_found(&connection) {
                return Err(Error::input("the store is damaged: some of its blobs are missing"));
            }
        }
        let head = read_head(&connection).map_err(explain)?;
        let connection = Mutex::new(connection);
        Ok((Self { connection, reader: OnceLock::new(), path: path.to_owned() }, head))
    }

    /// Gives reads a connection of their own, so that they never wait for a write.
    pub(super) fn open_reader(&self) -> Result<(), Error> {
        let reader = connect(&self.path).map_err(|error| error.in_file(self.path.display()))?;
        reader.busy_timeout(BUSY_TIMEOUT).map_err(|error| self.error(error))?;
        _ = self.reader.set(Mutex::new(reader));
        Ok(())
    }

    /// Commits the transaction that `open` began, once the store has been found to suit its simulation.
    pub(super) fn accept(&self) -> Result<(), Error> {
        let was_claimed = has_write_ahead_log(&self.connection())?;
        let claim = if was_claimed { "" } else { CLAIM };
        let sql = format!("COMMIT; PRAGMA journal_mode = WAL; {claim}");
        self.connection().execute_batch(&sql).map_err(|error| self.error(error))?;
        self.checkpoint()
    }

    /// Leaves the file as it was before it was opened.
    pub(super) fn refuse(&self) {
        // There is nothing to undo if SQLite has rolled back by itself.
        _ = self.connection().execute_batch("ROLLBACK");
    }

    /// Moves what is in the write-ahead log to the main file, so that a copy of that alone is whole.
    ///
    /// It does not wait for a backup that is reading the file. What the backup holds back moves on the next
    /// call.
    pub(super) fn checkpoint(&self) -> Result<(), Error> {
        // A read that began before the latest write would hold that write back, so it has to end first.
        drop(self.reader());
        let connection = self.connection();
        let moved = connection
            .busy_timeout(Duration::ZERO)
            .and_then(|()| connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"));
        moved.and(connection.busy_timeout(BUSY_TIMEOUT)).map_err(|error| self.error(error))
    }

    pub(super) fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The connection for reading blobs.
    pub(super) fn reader(&self) -> MutexGuard<'_, Connection> {
        self.reader.get().unwrap_or(&self.connection).lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn error(&self, error: rusqlite::Error) -> Error {
        explain(error).in_file(self.path.display())
    }

    /// Adds to the log and changes the notes, in one transaction.
    pub(super) fn append(
        &self,
        entries: &[log::Entry],
        notes: &notes::Changes,
    ) -> Result<(), Error> {
        let mut connection = self.connection();
        let mut write = || {
            let transaction = connection.transaction()?;
            log::append(&transaction, entries)?;
            notes::write(&transaction, notes)?;
            transaction.commit()
        };
        write().map_err(|error| self.error(error))
    }

    /// Writes what has changed in the archive, and the state that `save` gives to its sink.
    pub(super) fn commit(
        &self,
        commit: &Commit,
        save: impl FnOnce(&mut Sink) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut connection = self.connection();
        // A savepoint, as the first commit is a part of the opening.
        let transaction = connection.savepoint().map_err(|error| self.error(error))?;
        let last_piece = self.write_pieces(&transaction, save)?;
        let blobs = &commit.blobs;
        let write = || {
            let mut rows = BlobRowWriter::begin(&transaction, commit.generation)?;
            for (key, bytes) in blobs.changes() {
                rows.put(key, bytes.map(|bytes| &bytes[..]))?;
                rows.prune(key, commit.oldest_held)?;
            }
            rows.undo_since(commit.base)?;
            transaction.execute_batch("DELETE FROM head; DELETE FROM log")?;
            let sum = blobs.sum().to_le_bytes();
            let row = (commit.generation, sum, rows.digest, last_piece, &commit.versions);
            transaction.execute("INSERT INTO head VALUES (?1, ?2, ?3, ?4, ?5)", row)?;
            for (what, value) in &commit.stamps {
                transaction
                    .execute("INSERT OR IGNORE INTO stamps VALUES (?1, ?2)", (what, value))?;
            }
            notes::write(&transaction, &commit.notes)?;
            transaction.commit()
        };
        write().map_err(|error| self.error(error))
    }

    /// Returns the last piece of the save, which has the checksum of all and goes in the head.
    fn write_pieces(
        &self,
        to: &Connection,
        save: impl FnOnce(&mut Sink) -> Result<(), Error>,
    ) -> Result<Vec<u8>, Error> {
        to.execute_batch("DELETE FROM pieces").map_err(|error| self.error(error))?;
        let mut pending = Vec::new();
        save(&mut |bytes| {
            if pending.len() >= PIECE_BYTES {
                let insert = |piece: &[u8]| {
                    to.prepare_cached("INSERT INTO pieces (bytes) VALUES (?1)")?.execute([piece])
                };
                let mut pieces = pending.chunks(2 * PIECE_BYTES);
                pieces.try_for_each(|piece| insert(piece).map(drop)).map_err(|e| self.error(e))?;
                pending.clear();
            }
            pending.extend_from_slice(bytes);
            Ok(())
        })?;
        Ok(pending)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.reader.take();
        let connection = self.connection();
        // What cannot be moved stays in the write-ahead log, where the next opening finds it.
        _ = connection
            .busy_timeout(CLOSE_TIMEOUT)
            .and_then(|()| connection.execute_batch("PRAGMA wal_checkpoint(FULL)"));
    }
}

fn read_head(connection: &Connection) -> rusqlite::Result<Option<Head>> {
    let mut stamps = connection.prepare("SELECT what, value FROM stamps")?;
    let stamps =
        stamps.query_map((), |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?;
    let mut state = Vec::new();
    let mut pieces = connection.prepare("SELECT bytes FROM pieces ORDER BY number")?;
    let mut pieces = pieces.query(())?;
    while let Some(row) = pieces.next()? {
        state.extend_from_slice(row.get_ref(0)?.as_blob()?);
    }
    let head =
        connection.query_row("SELECT generation, sum, state, versions FROM head", (), |row| {
            state.extend_from_slice(row.get_ref(2)?.as_blob()?);
            Ok(Head {
                generation: row.get(0)?,
                sum: u128::from_le_bytes(row.get(1)?),
                state,
                stamps,
                versions: row.get(3)?,
            })
        });
    head.optional()
}
