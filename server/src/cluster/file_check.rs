//! Holds every node to the same files.
//!
//! The database has a digest of each asset, and of each file that an area has read. A node compares the smallest
//! before it joins, the rest while it runs, and any file once more when a tick reads it.

use std::collections::{BTreeMap, BTreeSet};

use farwater::Error;
use farwater::sim::{FileDigest, FileHasher, Files, Simulation};
use farwater::stream::Areas;
use tokio_postgres::Row;

use super::database::{Database, Fault};

/// A node compares this many bytes before it joins, so that its start does not grow with the whole world's assets.
const BYTES_AT_START: u64 = 64 << 20;

const KNOWN: &str =
    "SELECT path, hash, length FROM farwater.digests WHERE edition = $1 ORDER BY length, path";

/// The files that a node has yet to compare with the world's, each with the hash that it must have.
pub(super) struct FileCheck {
    hasher: FileHasher,
    unchecked: Vec<(String, Vec<u8>)>,
}

fn path_of(row: &Row) -> String {
    String::from_utf8_lossy(row.get(0)).into_owned()
}

fn compare(own: &FileDigest, worlds: &[u8]) -> Result<(), Error> {
    if own.hash.to_be_bytes() == worlds {
        return Ok(());
    }
    let state = if own.hash == 0 { "cannot be read" } else { "differs from the world's" };
    Err(Error::input(format_args!(
        "this node's file {:?} {state}; `cluster upgrade` changes the world's files",
        own.path
    )))
}

/// Makes each digest the world's, unless that has one. The inner error is for one that differs.
pub(super) fn add_or_compare(
    database: &mut Database,
    edition: &str,
    digests: &[FileDigest],
) -> Result<Result<(), Error>, Fault> {
    const ADD: &str = "
        INSERT INTO farwater.digests SELECT $1, * FROM unnest($2::bytea[], $3::bigint[], $4::bytea[]) ORDER BY 2
        ON CONFLICT DO NOTHING";
    const FIND: &str =
        "SELECT path, hash FROM farwater.digests WHERE edition = $1 AND path = ANY($2)";
    let rows = digests
        .iter()
        .map(|it| (it.path.as_bytes(), it.len.cast_signed(), it.hash.to_be_bytes().to_vec()));
    let (paths, lengths, hashes): (Vec<_>, Vec<_>, Vec<_>) = rows.collect();
    database.query(ADD, &[&edition, &paths, &lengths, &hashes])?;
    let rows = database.query(FIND, &[&edition, &paths])?;
    let worlds =
        BTreeMap::<&[u8], &[u8]>::from_iter(rows.iter().map(|row| (row.get(0), row.get(1))));
    let check =
        |own: &FileDigest| worlds.get(own.path.as_bytes()).map_or(Ok(()), |it| compare(own, it));
    Ok(digests.iter().try_for_each(check))
}

/// Whether any file of `simulation` differs from the world's. It reads them all.
pub(super) fn has_other_files(
    database: &mut Database,
    edition: &str,
    simulation: &Simulation,
) -> Result<bool, Error> {
    let hasher = FileHasher::of(simulation.world().resource::<Files>());
    let known = database.query(KNOWN, &[&edition])?;
    Ok(known.iter().any(|row| compare(&hasher.digest(&path_of(row)), row.get(1)).is_err()))
}

impl FileCheck {
    /// Compares the smallest files. The first node of an edition gives the world its digests of the assets.
    pub(super) fn start(
        database: &mut Database,
        edition: &str,
        simulation: &Simulation,
    ) -> Result<Self, Error> {
        let world = simulation.world();
        let hasher = FileHasher::of(world.resource::<Files>());
        let assets = world.resource::<Areas>().iter().flat_map(|area| &area.assets);
        let mut new =
            BTreeSet::from_iter(assets.filter_map(|path| FileHasher::confined_path(path)));
        let mut unchecked = Vec::new();
        let mut bytes = 0;
        for row in database.query(KNOWN, &[&edition])? {
            let path = path_of(&row);
            new.remove(&path);
            bytes += row.get::<_, i64>(2).cast_unsigned();
            if bytes <= BYTES_AT_START {
                compare(&hasher.digest(&path), row.get(1))?;
            } else {
                unchecked.push((path, row.get(1)));
            }
        }
        let new = Vec::from_iter(new.iter().map(|path| hasher.digest(path)));
        add_or_compare(database, edition, &new)??;
        Ok(Self { hasher, unchecked })
    }

    /// Compares the other files, until `should_stop`.
    pub(super) fn finish(self, should_stop: impl Fn() -> bool) -> Result<(), Error> {
        let mut unchecked = self.unchecked.iter().take_while(|_| !should_stop());
        unchecked.try_for_each(|(path, hash)| compare(&self.hasher.digest(path), hash))
    }
}
