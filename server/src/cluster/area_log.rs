//! What the owner of an area reads from the database and writes to it, but for its ticks. Each write is fenced by the
//! lease's epoch.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use farwater::host::{Journal, JournalFile, NameEntry, Opening};
use farwater::sim::{Id, Simulation};
use tokio_postgres::Row;

use super::blobs::{AreaBlobs, in_batches};
use super::committer::{id_bytes, id_of};
use super::database::Parameters;
use super::file_check;
use super::membership::AreaLease;
use super::pool::{Pool, Stop};
use crate::sessions::Refusals;

/// One area's log and saves in the database, for the holder of its lease.
pub(super) struct AreaLog<'a> {
    pool: &'a Pool,
    pub(super) lease: &'a AreaLease,
    edition: &'a str,
    /// The area's latest tick in the database.
    pub(super) tick: i64,
    pub(super) blobs: Arc<AreaBlobs>,
    /// Whether a node of this edition has made the latest save.
    pub(super) is_saved: bool,
}

/// Builds SQL that finds the area's row only while this owner has the lease, and on the tick that it
/// expects.
macro_rules! fenced {
    ($before:literal, $after:literal) => {
        concat!($before, " WHERE name = $1 AND owner = $2 AND epoch = $3 AND tick = $4 ", $after)
    };
}

impl<'a> AreaLog<'a> {
    /// Takes `simulation` to the area's latest save, or else to its start, and through its log.
    pub(super) fn load(
        pool: &'a Arc<Pool>,
        lease: &'a AreaLease,
        edition: &'a str,
        simulation: &mut Simulation,
    ) -> Result<Self, Stop> {
        const SAVE: &str = "
            SELECT coalesce(opening, share, start), coalesce(tick, 0), edition FROM farwater.world
            LEFT JOIN (SELECT * FROM farwater.saves WHERE area = $1 ORDER BY tick DESC LIMIT 1) AS latest ON true
            LEFT JOIN farwater.starts ON starts.area = $1";
        const LOG: &str =
            "SELECT entry FROM farwater.log WHERE area = $1 AND tick > $2 ORDER BY tick LIMIT 256";
        let area = &lease.area;
        let save = pool.query(SAVE, &[area])?.pop().ok_or(Stop::Lost)?;
        let is_saved = save.get::<_, Option<&str>>(2) == Some(edition);
        let blobs = AreaBlobs::open(pool.clone(), area, save.get(1))?;
        let opening = Opening::read(save.get(0))?;
        drop(save);
        let loaded = opening.load(simulation, blobs.source());
        blobs.check().and(loaded.map_err(Stop::from))?;
        drop(opening);
        let mut log = Self { pool, lease, edition, tick: 0, blobs, is_saved };
        while let entries = pool.query(LOG, &[area, &simulation.tick().cast_signed()])?
            && !entries.is_empty()
        {
            let redone = entries.iter().try_for_each(|row| Journal::redo(row.get(0), simulation));
            // A file that differs is the likeliest cause of a tick that does.
            if redone.is_err() {
                log.keep_files(Journal::new(simulation).new_files(simulation))?;
            }
            log.blobs.check().and(redone.map_err(Stop::from))?;
        }
        log.tick = simulation.tick().cast_signed();
        Ok(log)
    }

    fn ask_fenced(&self, sql: &'static str, more: Parameters) -> Result<Vec<Row>, Stop> {
        let AreaLease { area, run_id, epoch } = self.lease;
        let fence: Parameters = &[area, run_id, epoch, &self.tick];
        Ok(self.pool.query(sql, &[fence, more].concat())?)
    }

    /// The area of each of `players` who has ever joined, and whether they will have arrived there by the
    /// next tick. `parcels` are the entities that arrive on that tick.
    pub(super) fn whereabouts(
        &self,
        players: &[String],
        parcels: &[(i64, String)],
    ) -> Result<BTreeMap<String, (String, bool)>, Stop> {
        // An area that is catching up can commit a departure of a past tick at any time.
        const FIND: &str = "
            SELECT name, area, since <= $2::bigint + 1 AND NOT EXISTS (
                SELECT FROM farwater.transit WHERE target = area AND hop = since - 1 AND entity <> ALL($3))
            FROM farwater.players WHERE name = ANY($1)";
        if players.is_empty() {
            return Ok(BTreeMap::new());
        }
        let arriving = Vec::from_iter(parcels.iter().map(|(_, entity)| entity));
        let rows = self.pool.query(FIND, &[&players, &self.tick, &arriving])?;
        Ok(rows.iter().map(|row| (row.get(0), (row.get(1), row.get(2)))).collect())
    }

    /// The directory's rows for these names and these entities, as of the area's latest tick.
    ///
    /// An area that is behind also gets the names that others have given since, as if they were put away. It can
    /// then neither use them nor give them again.
    pub(super) fn look_up(
        &self,
        names: &[String],
        entities: &[Id],
    ) -> Result<Vec<NameEntry>, Stop> {
        const FIND: &str = "
            SELECT DISTINCT ON (entity, name) name, entity, is_put_away OR since > $3 FROM farwater.names
            WHERE (name = ANY($1) OR entity = ANY($2)) AND since <= $3 AND coalesce(until > $3, true)
            OR name = ANY($1) AND since > $3::bigint + 1 AND until IS NULL
            ORDER BY entity, name, since";
        let entities = Vec::from_iter(entities.iter().copied().map(id_bytes));
        let names = Vec::from_iter(names.iter().map(String::as_bytes));
        let entry = |row: &Row| {
            let name = String::from_utf8_lossy(row.get(0)).into_owned();
            Some(NameEntry { name, entity: id_of(row.get(1))?, is_put_away: row.get(2) })
        };
        Ok(self
            .pool
            .query(FIND, &[&names, &entities, &self.tick])?
            .iter()
            .filter_map(entry)
            .collect())
    }

    /// Takes in the refusals that these players may have missed in any area.
    pub(super) fn restore_refusals(
        &self,
        players: &[String],
        into: &mut Refusals,
    ) -> Result<(), Stop> {
        const FIND: &str =
            "SELECT player, number, reason FROM farwater.refusals WHERE player = ANY($1)";
        if !players.is_empty() {
            for row in self.pool.query(FIND, &[&players])? {
                let number = row.get::<_, i64>(1).cast_unsigned();
                into.restore(row.get(0), number, &String::from_utf8_lossy(row.get(2)));
            }
        }
        Ok(())
    }

    /// Stores the files that the database lacks. It fails if one differs from the world's.
    pub(super) fn keep_files(&self, files: Vec<JournalFile>) -> Result<(), Stop> {
        const KNOWN: &str = "SELECT path FROM farwater.files WHERE edition = $1 AND path = ANY($2)";
        const KEEP: &str = "INSERT INTO farwater.files VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        if files.is_empty() {
            return Ok(());
        }
        let digests = Vec::from_iter(files.iter().map(|file| file.digest.clone()));
        let compare =
            |database: &mut _| file_check::add_or_compare(database, self.edition, &digests);
        self.pool.insist(|| self.pool.with(compare))??;
        let keys = Vec::from_iter(files.iter().map(|file| file.key.as_bytes()));
        let known = self.pool.query(KNOWN, &[&self.edition, &keys])?;
        let known = BTreeSet::<&[u8]>::from_iter(known.iter().map(|row| row.get(0)));
        for file in files.iter().filter(|file| !known.contains(file.key.as_bytes())) {
            self.pool.query(KEEP, &[&self.edition, &file.key.as_bytes(), &file.frame])?;
        }
        Ok(())
    }

    /// Stores the blobs that have changed, and then the save that needs them. The area keeps its latest save, the
    /// first of each edition, and one in every `keep_every` ticks.
    pub(super) fn save(
        &self,
        simulation: &mut Simulation,
        opening: &[u8],
        keep_every: u64,
    ) -> Result<(), Stop> {
        const BLOBS: &str = fenced!(
            "WITH own AS (SELECT name FROM farwater.areas",
            "FOR SHARE),
            ended AS (UPDATE farwater.blobs SET until = $4 FROM own
                WHERE area = name AND key = ANY($5) AND until IS NULL AND tick < $4)
            INSERT INTO farwater.blobs SELECT name, key, $4, NULL, bytes FROM own, unnest($5::bytea[], $6::bytea[]) AS _ (key, bytes)
            ON CONFLICT (area, key, tick) DO UPDATE SET bytes = excluded.bytes"
        );
        // A job may still read the blobs of the save before, so only those that had ended by then can go.
        const SAVE: &str = fenced!(
            "WITH own AS (SELECT name, tick FROM farwater.areas",
            "FOR SHARE),
            dropped AS (DELETE FROM farwater.saves USING own WHERE area = name AND saves.tick < $4 AND NOT is_kept),
            unused AS (DELETE FROM farwater.blobs USING own
                WHERE area = name AND until = (SELECT max(tick) FROM farwater.saves WHERE area = $1 AND tick < $4)
                AND NOT EXISTS (SELECT FROM farwater.saves WHERE area = $1 AND is_kept AND tick >= blobs.tick AND tick < until))
            INSERT INTO farwater.saves
            SELECT name, tick, $5, NOT EXISTS (
                SELECT FROM farwater.saves WHERE area = $1 AND edition = $5 AND is_kept AND tick > $4 - $6::bigint AND tick < $4
            ), $7 FROM own
            ON CONFLICT (area, tick) DO UPDATE SET edition = $5, is_kept = excluded.is_kept, opening = $7 RETURNING 1"
        );
        let changed =
            Opening::changed_blobs(simulation).map(|(key, blob)| Ok((key, blob.cloned())));
        in_batches(changed, |keys, blobs| self.ask_fenced(BLOBS, &[&keys, &blobs]).map(drop))?;
        if self.ask_fenced(SAVE, &[&self.edition, &keep_every.cast_signed(), &opening])?.is_empty()
        {
            return Err(Stop::Lost);
        }
        self.blobs.advance(self.tick, Opening::changed_blobs(simulation));
        Opening::rebase(simulation, self.blobs.source());
        Ok(())
    }

    pub(super) fn note_failure(&self, entry: &[u8]) -> Result<(), Stop> {
        const NOTE: &str = fenced!(
            "INSERT INTO farwater.failures SELECT name, tick + 1, $5 FROM farwater.areas",
            "ON CONFLICT (area) DO UPDATE SET tick = excluded.tick, entry = $5"
        );
        self.ask_fenced(NOTE, &[&entry]).map(drop)
    }

    pub(super) fn release(&self) -> Result<(), Stop> {
        self.ask_fenced(fenced!("UPDATE farwater.areas SET owner = NULL", ""), &[]).map(drop)
    }
}
