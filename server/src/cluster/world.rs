//! Making a world in a database, and upgrading it.

use std::sync::Arc;

use farwater::Error;
use farwater::host::{InitialSplit, NameEntry, Opening};
use farwater::sim::Simulation;

use super::blobs::{AreaBlobs, NoBlobs, in_batches};
use super::committer::id_bytes;
use super::database::Database;
use super::file_check;
use super::fingerprint::BuildFingerprint;
use super::pool::Pool;
use super::pruning::DEFAULT_RETENTION_HOURS;
use crate::key::Key;

const VERSION: i64 = 2;
/// "FWST", as the key of an advisory lock.
const LOCK: &str =
    "BEGIN; SET LOCAL lock_timeout = '60s'; SET LOCAL idle_in_transaction_session_timeout = '60s';
    SELECT pg_advisory_xact_lock(1180128084)";

/// The single row of the table `farwater.world`, which describes the world that a database holds.
pub(super) struct WorldRow {
    pub(super) fingerprint: BuildFingerprint,
    /// The compatibility keys, one to a line. An upgrade cannot change them.
    stamps: String,
    /// The area in which new players join.
    pub(super) home: String,
}

/// Brings the tables up to the present version. The caller has begun a transaction and holds a lock.
fn migrate(database: &mut Database) -> Result<(), Error> {
    if is_at_version_1(database)? {
        database.script(include_str!("schema-2.sql"))?;
    }
    Ok(())
}

pub(super) fn is_at_version_1(database: &mut Database) -> Result<bool, Error> {
    Ok(!database.query("SELECT FROM farwater.world WHERE version = 1", &[])?.is_empty())
}

/// `CREATE SCHEMA IF NOT EXISTS` needs the right to create one even if it does exist.
fn create_tables(database: &mut Database) -> Result<(), Error> {
    if database.query("SELECT FROM pg_namespace WHERE nspname = 'farwater'", &[])?.is_empty() {
        database.script("CREATE SCHEMA farwater")?;
    }
    database.script(include_str!("schema.sql"))?;
    Ok(database.script(include_str!("schema-2.sql"))?)
}

fn insert_refusals(
    database: &mut Database,
    refusals: &[(String, u64, String)],
) -> Result<(), Error> {
    const INSERT: &str =
        "INSERT INTO farwater.refusals SELECT * FROM unnest($1::text[], $2::bigint[], $3::bytea[])";
    let rows = refusals
        .iter()
        .map(|(player, number, reason)| (player, number.cast_signed(), reason.as_bytes()));
    let (players, numbers, reasons): (Vec<_>, Vec<_>, Vec<_>) = rows.collect();
    database.query(INSERT, &[&players, &numbers, &reasons])?;
    Ok(())
}

/// Stores what each area begins from: its own entities, and the archive that all share.
fn insert_starts(
    database: &mut Database,
    split: &InitialSplit,
    simulation: &Simulation,
) -> Result<(), Error> {
    const START: &str = "INSERT INTO farwater.starts VALUES ($1, $2)";
    const BLOBS: &str = "INSERT INTO farwater.blobs SELECT '', key, 0, NULL, bytes FROM unnest($1::bytea[], $2::bytea[]) AS _ (key, bytes)";
    for (area, entities) in split.areas.iter().zip(&split.entities) {
        database.query(START, &[area, &Opening::share(simulation, entities)?])?;
    }
    let blobs =
        Opening::all_blobs(simulation)?.map(|blob| blob.map(|(key, bytes)| (key, Some(bytes))));
    in_batches(blobs, |keys, blobs| Ok(database.query(BLOBS, &[&keys, &blobs]).map(drop)?))
}

fn insert_names(database: &mut Database, names: &[NameEntry]) -> Result<(), Error> {
    const INSERT: &str = "INSERT INTO farwater.names SELECT *, 0 FROM unnest($1::bytea[], $2::bytea[], $3::boolean[])";
    for entries in names.chunks(1 << 16) {
        let rows =
            entries.iter().map(|it| (it.name.as_bytes(), id_bytes(it.entity), it.is_put_away));
        let (names, entities, are_put_away): (Vec<_>, Vec<_>, Vec<_>) = rows.collect();
        database.query(INSERT, &[&names, &entities, &are_put_away])?;
    }
    Ok(())
}

/// Fails unless every area has a save of its last tick, and that loads.
fn check_saves(
    database: &mut Database,
    pool: &Arc<Pool>,
    simulation: &mut Simulation,
) -> Result<(), Error> {
    const SAVES: &str = "
        SELECT name, EXISTS (SELECT FROM farwater.log WHERE area = name AND log.tick > coalesce(latest.tick, -1)), opening, latest.tick
        FROM farwater.areas
        LEFT JOIN LATERAL (SELECT tick, opening FROM farwater.saves WHERE area = name ORDER BY tick DESC LIMIT 1) latest ON true
        WHERE name > $1 ORDER BY name LIMIT 1";
    let has_blobs = !is_at_version_1(database)?;
    let mut area = String::new();
    while let Some(row) = database.query(SAVES, &[&area])?.pop() {
        area = row.get(0);
        if row.get(1) {
            return Err(Error::input(format_args!(
                "the area {area} did not stop in good order; start and stop a node of the old build"
            )));
        }
        let Some(opening) = row.get(2) else { continue };
        let blobs = match has_blobs {
            true => AreaBlobs::open(pool.clone(), &area, row.get(3))?.source(),
            false => Arc::new(NoBlobs),
        };
        let loaded = Opening::read(opening).and_then(|opening| opening.load(simulation, blobs));
        loaded.map_err(|error| {
            Error::input(format_args!("the area {area} does not load: {error}"))
        })?;
    }
    Ok(())
}

impl WorldRow {
    /// Reads the row. It is `None` if the database holds no world.
    pub(super) fn read(database: &mut Database) -> Result<Option<Self>, Error> {
        const IS_THERE: &str =
            "SELECT FROM pg_tables WHERE schemaname = 'farwater' AND tablename = 'world'";
        if database.query(IS_THERE, &[])?.is_empty() {
            return Ok(None);
        }
        let version = database.query("SELECT version FROM farwater.world", &[])?;
        match version.first().and_then(|row| row.try_get(0).ok()) {
            Some(1..=VERSION) => {}
            Some(newer) if newer > VERSION => {
                let cause = format!(
                    "this database has version {newer} of the schema, and this build reads up to {VERSION}"
                );
                return Err(Error::input(cause));
            }
            _ => return Err(Error::input("the table farwater.world is not a Farwater world's")),
        }
        let rows = database
            .query("SELECT build, scenario, digest, stamps, home FROM farwater.world", &[])?;
        Ok(rows.first().map(|row| Self {
            fingerprint: BuildFingerprint {
                build: row.get(0),
                scenario: row.get(1),
                digest: row.get(2),
            },
            stamps: row.get(3),
            home: row.get(4),
        }))
    }

    pub(super) fn expect(database: &mut Database) -> Result<Self, Error> {
        Self::read(database)?.ok_or_else(|| Error::input("this database holds no world"))
    }

    /// Makes `simulation` the database's world, unless it has one, and returns whether it did. `stamps` are
    /// the compatibility keys of the scenario as it starts. `refusals` are the refusals that its players
    /// have yet to confirm.
    pub(super) fn create(
        database: &mut Database,
        fingerprint: &BuildFingerprint,
        simulation: &Simulation,
        stamps: &str,
        refusals: &[(String, u64, String)],
    ) -> Result<bool, Error> {
        const FILL: &str = "
            WITH areas AS (INSERT INTO farwater.areas SELECT unnest($7::text[]), NULL, 0, $8, clock_timestamp()),
            players AS (INSERT INTO farwater.players SELECT unnest($9::text[]), unnest($10::text[]), 0)
            INSERT INTO farwater.world VALUES ($1, $2, $3, $4, $5, $6, '', NULL, $11)";
        if Self::read(database)?.is_some() {
            return Ok(false);
        }
        let split = InitialSplit::of(simulation)?;
        let (names, places): (Vec<_>, Vec<_>) = split.players.iter().cloned().unzip();
        let tick = simulation.tick().cast_signed();
        database.script(LOCK)?;
        let is_new = Self::read(database)?.is_none();
        if is_new {
            let BuildFingerprint { build, scenario, digest } = fingerprint;
            create_tables(database)?;
            database.query(
                FILL,
                &[
                    &VERSION,
                    build,
                    scenario,
                    digest,
                    &stamps,
                    &split.home,
                    &split.areas,
                    &tick,
                    &names,
                    &places,
                    &DEFAULT_RETENTION_HOURS,
                ],
            )?;
            insert_starts(database, &split, simulation)?;
            insert_names(database, &split.names)?;
            insert_refusals(database, refusals)?;
        }
        database.script("COMMIT")?;
        Ok(is_new)
    }

    /// Migrates the schema for a node whose fingerprint is the world's, as no [`upgrade`](Self::upgrade)
    /// has done so.
    pub(super) fn migrate(database: &mut Database) -> Result<(), Error> {
        if is_at_version_1(database)? {
            database.script(LOCK)?;
            migrate(database)?;
            database.script("COMMIT")?;
        }
        Ok(())
    }

    /// What the `edition` columns hold for this world now. Its schema must be the present one.
    pub(super) fn edition(&self, database: &mut Database) -> Result<String, Error> {
        let rows = database.query("SELECT revision FROM farwater.world", &[])?;
        Ok(self.fingerprint.edition(rows.first().map_or(0, |row| row.get(0))))
    }

    /// The operator's key, which the first node to ask makes. All nodes share it, as operators move between
    /// them.
    pub(super) fn key(database: &mut Database) -> Result<Key, Error> {
        const SHARE: &str = "UPDATE farwater.world SET key = coalesce(key, $1) RETURNING key";
        let new = Key::random()?;
        Ok(database.query(SHARE, &[&new.0])?.pop().map_or(new, |row| Key(row.get(0))))
    }

    /// Gives the world a new fingerprint. Another build or scenario cannot run the log again, so every area
    /// must have a save of its last tick.
    pub(super) fn upgrade(
        database: &mut Database,
        pool: &Arc<Pool>,
        fingerprint: &BuildFingerprint,
        simulation: &mut Simulation,
    ) -> Result<(), Error> {
        const RUNNING: &str =
            "SELECT name FROM farwater.nodes WHERE lease > clock_timestamp() ORDER BY name";
        const CHANGE: &str = "
            WITH gone AS (DELETE FROM farwater.nodes), freed AS (UPDATE farwater.areas SET owner = NULL)
            UPDATE farwater.world SET build = $1, scenario = $2, digest = $3, revision = revision + $5,
                home = coalesce((SELECT name FROM farwater.areas WHERE name = $4), home)";
        let world = Self::expect(database)?;
        let stamps = InitialSplit::compatibility_keys(simulation)?;
        let home = InitialSplit::of(simulation)?.home;
        if let Some(stamp) =
            world.stamps.lines().find(|stamp| !stamps.lines().any(|own| own == *stamp))
        {
            return Err(Error::input(format_args!("the world's {stamp}, and that cannot change")));
        }
        database.script("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10min'; LOCK farwater.world, farwater.nodes, farwater.areas")?;
        if let Some(node) = database.query(RUNNING, &[])?.first() {
            return Err(Error::input(format_args!(
                "the node {} is running; stop them all first",
                node.get::<_, &str>(0)
            )));
        }
        check_saves(database, pool, simulation)?;
        migrate(database)?;
        // An earlier edition of this build and scenario may have had other files.
        let revision = database.query("SELECT revision FROM farwater.world", &[])?;
        let edition = fingerprint.edition(revision.first().map_or(0, |row| row.get(0)));
        let is_revised = file_check::has_other_files(database, &edition, simulation)?;
        let BuildFingerprint { build, scenario, digest } = fingerprint;
        database.query(CHANGE, &[build, scenario, digest, &home, &i64::from(is_revised)])?;
        Ok(database.script("COMMIT")?)
    }
}
