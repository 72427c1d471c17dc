//! Making a world in a database, and telling whether a node belongs to it.

use farwater::Error;
use farwater::host::InitialSplit;
use farwater::replay::Scenario;
use farwater::sim::{Files, Simulation};
use farwater::stream::Areas;
use sha2::{Digest, Sha256};

use super::database::Database;
use super::pruning::DEFAULT_RETENTION_HOURS;
use crate::key::Key;

const VERSION: i64 = 2;
/// "FWST", as the key of an advisory lock.
const LOCK: &str =
    "BEGIN; SET LOCAL lock_timeout = '60s'; SELECT pg_advisory_xact_lock(1180128084)";

/// Identifies the build and the scenario, which all nodes must share. The tables call it an `edition`.
#[derive(Clone)]
pub(super) struct BuildFingerprint {
    pub(super) build: String,
    scenario: String,
    /// A hash of the scenario's text, its overrides, the files that it reads before the first tick, and its
    /// areas' scenes.
    pub(super) digest: String,
}

/// The single row of the table `farwater.world`, which describes the world that a database holds.
pub(super) struct WorldRow {
    pub(super) fingerprint: BuildFingerprint,
    /// The compatibility keys, one to a line. An upgrade cannot change them.
    stamps: String,
    /// The area in which new players join.
    pub(super) home: String,
}

impl BuildFingerprint {
    pub(super) fn of(scenario: &Scenario, simulation: &Simulation, build: &str) -> Self {
        let files = simulation.world().resource::<Files>();
        let mut hasher = Sha256::new();
        let mut add = |bytes: &[u8]| hasher.update(Sha256::digest(bytes));
        add(scenario.text().as_bytes());
        for assignment in scenario.overrides() {
            add(assignment.as_bytes());
        }
        let areas = simulation.world().resource::<Areas>().iter();
        // Reading a scene adds it to the paths that are hashed below.
        for scene in areas.flat_map(|area| &area.scene) {
            _ = files.read_confined(scene, Files::MAX_BYTES);
        }
        let mut paths = files.paths();
        paths.sort_unstable();
        for path in &paths {
            if let Ok(bytes) = files.read(path, Files::MAX_BYTES) {
                add(&bytes);
            }
        }
        let digest =
            String::from_iter(hasher.finalize()[..8].iter().map(|byte| format!("{byte:02x}")));
        Self { build: build.to_owned(), scenario: scenario.file().to_owned(), digest }
    }

    /// The fingerprint as one text, for the `edition` columns.
    pub(super) fn key(&self) -> String {
        format!("{} {}", self.build, self.digest)
    }

    pub(super) fn check_is(&self, worlds: &Self) -> Result<(), Error> {
        let scenario =
            |fingerprint: &Self| format!("{} ({})", fingerprint.scenario, fingerprint.digest);
        let (what, own, other) = match (self.build == worlds.build, self.digest == worlds.digest) {
            (true, true) => return Ok(()),
            (false, _) => ("build", self.build.clone(), worlds.build.clone()),
            (_, false) => ("scenario", scenario(self), scenario(worlds)),
        };
        Err(Error::input(format_args!(
            "this node's {what} is {own}, and the world's is {other}; `cluster upgrade` changes the world's"
        )))
    }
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
            WITH areas AS (INSERT INTO farwater.areas SELECT unnest($8::text[]), NULL, 0, $9, clock_timestamp()),
            players AS (INSERT INTO farwater.players SELECT unnest($10::text[]), unnest($11::text[]), 0)
            INSERT INTO farwater.world VALUES ($1, $2, $3, $4, $5, $6, $7, NULL, $12)";
        if Self::read(database)?.is_some() {
            return Ok(false);
        }
        let InitialSplit { areas, home, players } = InitialSplit::of(simulation)?;
        let start = simulation.save()?;
        let (names, places): (Vec<_>, Vec<_>) = players.into_iter().unzip();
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
                    &home,
                    &start,
                    &areas,
                    &tick,
                    &names,
                    &places,
                    &DEFAULT_RETENTION_HOURS,
                ],
            )?;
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
        fingerprint: &BuildFingerprint,
        simulation: &mut Simulation,
    ) -> Result<(), Error> {
        const RUNNING: &str =
            "SELECT name FROM farwater.nodes WHERE lease > clock_timestamp() ORDER BY name";
        const SAVES: &str = "
            SELECT name, EXISTS (SELECT FROM farwater.log WHERE area = name AND log.tick > coalesce(latest.tick, -1)), opening
            FROM farwater.areas
            LEFT JOIN LATERAL (SELECT tick, opening FROM farwater.saves WHERE area = name ORDER BY tick DESC LIMIT 1) latest ON true
            WHERE name > $1 ORDER BY name LIMIT 1";
        const CHANGE: &str = "
            WITH gone AS (DELETE FROM farwater.nodes), freed AS (UPDATE farwater.areas SET owner = NULL)
            UPDATE farwater.world SET build = $1, scenario = $2, digest = $3,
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
        let mut area = String::new();
        while let Some(row) = database.query(SAVES, &[&area])?.pop() {
            area = row.get(0);
            if row.get(1) {
                let cause = format!(
                    "the area {area} did not stop in good order; start and stop a node of the old build"
                );
                return Err(Error::input(cause));
            }
            let loaded = row
                .get::<_, Option<&[u8]>>(2)
                .map(|save| farwater::host::Journal::load(save, simulation));
            loaded.transpose().map_err(|error| {
                Error::input(format_args!("the area {area} does not load: {error}"))
            })?;
        }
        migrate(database)?;
        database.query(
            CHANGE,
            &[&fingerprint.build, &fingerprint.scenario, &fingerprint.digest, &home],
        )?;
        Ok(database.script("COMMIT")?)
    }
}
