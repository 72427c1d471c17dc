//! What the owner of an area reads from the database and writes to it. Each write is fenced by the lease's
//! epoch.

use std::collections::{BTreeMap, BTreeSet};

use farwater::Error;
use farwater::host::{Incoming, Journal, Outgoing};
use farwater::sim::Simulation;
use tokio_postgres::Row;

use super::database::{Database, Fault, Parameters};
use crate::sessions::{RefusalChanges, Refusals};

/// A node's right to run an area. The epoch is a fencing token: the lease ends when another node takes a
/// later one.
#[derive(Clone)]
pub(super) struct AreaLease {
    pub(super) area: String,
    pub(super) run_id: i64,
    pub(super) epoch: i64,
}

/// Why a node cannot go on running an area.
pub(super) enum Stop {
    /// The database has another owner or another tick, or cannot be reached in time.
    Lost,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What one tick leaves in the database.
pub(super) struct Commit<'a> {
    pub(super) entry: Vec<u8>,
    pub(super) outgoing: &'a Outgoing,
    /// The players who have joined or are leaving for another area, with their areas.
    pub(super) players: BTreeMap<&'a str, &'a str>,
    pub(super) refusals: RefusalChanges,
}

/// One area's log, saves and hand-offs in the database, for the holder of its lease.
pub(super) struct AreaLog<'a> {
    database: Database,
    area_lease: &'a AreaLease,
    node: &'a str,
    fingerprint: String,
    give_up: &'a dyn Fn(&Fault, u32) -> bool,
    /// The area's latest tick in the database.
    tick: i64,
    known_files: BTreeSet<Vec<u8>>,
}

/// Builds SQL that finds the area's row only while this owner has the lease, and on the tick that it
/// expects.
macro_rules! fenced {
    ($before:literal, $after:literal) => {
        concat!($before, " WHERE name = $1 AND owner = $2 AND epoch = $3 AND tick = $4 ", $after)
    };
}

impl<'a> AreaLog<'a> {
    pub(super) fn new(
        database: Database,
        area_lease: &'a AreaLease,
        node: &'a str,
        fingerprint: String,
        give_up: &'a dyn Fn(&Fault, u32) -> bool,
    ) -> Self {
        Self {
            database,
            area_lease,
            node,
            fingerprint,
            give_up,
            tick: 0,
            known_files: BTreeSet::new(),
        }
    }

    fn ask(&mut self, sql: &'static str, parameters: Parameters) -> Result<Vec<Row>, Stop> {
        let rows = self.database.insist(sql, parameters, self.give_up);
        rows.map_err(|fault| if fault.is_passing { Stop::Lost } else { Stop::Failed(fault.into()) })
    }

    fn ask_fenced(&mut self, sql: &'static str, more: Parameters) -> Result<Vec<Row>, Stop> {
        let AreaLease { area, run_id, epoch } = self.area_lease;
        let tick = self.tick;
        let fence: Parameters = &[area, run_id, epoch, &tick];
        self.ask(sql, &[fence, more].concat())
    }

    /// Takes `simulation` to the area's latest save and through its log. Returns whether a node
    /// with this fingerprint made that save.
    pub(super) fn load(&mut self, simulation: &mut Simulation) -> Result<bool, Stop> {
        const SAVE: &str = "SELECT opening, edition FROM farwater.saves WHERE area = $1 ORDER BY tick DESC LIMIT 1";
        const LOG: &str =
            "SELECT entry FROM farwater.log WHERE area = $1 AND tick > $2 ORDER BY tick LIMIT 64";
        let area = &self.area_lease.area;
        let fingerprint = self.fingerprint.clone();
        let save = self.ask(SAVE, &[area])?.pop();
        match &save {
            Some(save) => Journal::load(save.get(0), simulation)?,
            None => {
                for row in self.ask("SELECT start FROM farwater.world", &[])? {
                    simulation.load(row.get(0))?;
                }
            }
        }
        while let entries = self.ask(LOG, &[area, &simulation.tick().cast_signed()])?
            && !entries.is_empty()
        {
            entries.iter().try_for_each(|row| Journal::redo(row.get(0), simulation))?;
        }
        let files =
            self.ask("SELECT path FROM farwater.files WHERE edition = $1", &[&fingerprint])?;
        self.tick = simulation.tick().cast_signed();
        self.known_files = files.iter().map(|row| row.get(0)).collect();
        Ok(save.is_some_and(|save| save.get::<_, &str>(1) == fingerprint))
    }

    /// What the next tick gets, or `None` while any area has yet to commit the latest.
    pub(super) fn incoming(&mut self) -> Result<Option<Incoming>, Stop> {
        const READ: &str = fenced!(
            "WITH own AS (SELECT (SELECT min(tick) FROM farwater.areas) >= $4 AS is_ready FROM farwater.areas",
            ") SELECT is_ready::int, '', ''::bytea FROM own
            UNION ALL SELECT 2, entity, parcel FROM farwater.transit, own WHERE is_ready AND hop = $4 AND target = $1
            UNION ALL SELECT 3, source, bytes FROM farwater.notes, own WHERE is_ready AND tick = $4 AND target = $1
            UNION ALL SELECT 4, source, bytes FROM farwater.notes, own WHERE is_ready AND tick = $4 AND target = '' AND source <> $1"
        );
        let rows = self.ask_fenced(READ, &[])?;
        let rows = BTreeMap::<(i32, String), Vec<u8>>::from_iter(
            rows.iter().map(|row| ((row.get(0), row.get(1)), row.get(2))),
        );
        let mut incoming = Incoming::default();
        let is_ready = rows.first_key_value().ok_or(Stop::Lost)?.0.0 == 1;
        for ((kind, source), bytes) in rows {
            match kind {
                2 => incoming.migrations.push(bytes),
                3 => _ = incoming.copies.insert(source, bytes),
                4 => incoming.edits.push(bytes),
                _ => {}
            }
        }
        Ok(is_ready.then_some(incoming))
    }

    /// The area of each of `players` who has ever joined, and whether they will have arrived there by the
    /// next tick.
    pub(super) fn whereabouts(
        &mut self,
        players: &[String],
    ) -> Result<BTreeMap<String, (String, bool)>, Stop> {
        const FIND: &str =
            "SELECT name, area, since <= $2::bigint + 1 FROM farwater.players WHERE name = ANY($1)";
        let tick = self.tick;
        let rows =
            if players.is_empty() { Vec::new() } else { self.ask(FIND, &[&players, &tick])? };
        Ok(rows.iter().map(|row| (row.get(0), (row.get(1), row.get(2)))).collect())
    }

    /// Takes in the refusals that these players may have missed in any area.
    pub(super) fn restore_refusals(
        &mut self,
        players: &[String],
        into: &mut Refusals,
    ) -> Result<(), Stop> {
        const FIND: &str =
            "SELECT player, number, reason FROM farwater.refusals WHERE player = ANY($1)";
        if !players.is_empty() {
            for row in self.ask(FIND, &[&players])? {
                let number = row.get::<_, i64>(1).cast_unsigned();
                into.restore(row.get(0), number, &String::from_utf8_lossy(row.get(2)));
            }
        }
        Ok(())
    }

    pub(super) fn keep_files(&mut self, files: Vec<(String, Vec<u8>)>) -> Result<(), Stop> {
        const KEEP: &str = "INSERT INTO farwater.files VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        for (path, frame) in files {
            if self.known_files.insert(path.clone().into_bytes()) {
                self.ask(KEEP, &[&self.fingerprint.clone(), &path.as_bytes(), &frame])?;
            }
        }
        Ok(())
    }

    /// Commits a tick, in a single transaction.
    pub(super) fn commit(
        &mut self,
        Commit { entry, outgoing, players, refusals }: Commit,
    ) -> Result<(), Stop> {
        const COMMIT: &str = fenced!(
            "WITH own AS (UPDATE farwater.areas SET tick = tick + 1, committed = clock_timestamp()",
            "RETURNING name, tick),
            logged AS (INSERT INTO farwater.log SELECT name, tick, $3, $5, $6 FROM own),
            arrived AS (DELETE FROM farwater.transit USING own WHERE hop = $4 AND target = name),
            departed AS (INSERT INTO farwater.transit
                SELECT entity, tick, target, parcel FROM own, unnest($7::text[], $8::text[], $9::bytea[]) AS _ (entity, target, parcel)),
            read AS (DELETE FROM farwater.notes USING own WHERE notes.tick = $4 - 1 AND source = name),
            noted AS (INSERT INTO farwater.notes
                SELECT tick, name, target, bytes FROM own, unnest($10::text[], $11::bytea[]) AS _ (target, bytes)),
            placed AS (INSERT INTO farwater.players
                SELECT player, area, tick + 1 FROM own, unnest($12::text[], $13::text[]) AS _ (player, area)
                ON CONFLICT (name) DO UPDATE SET area = excluded.area, since = excluded.since),
            changed AS (SELECT player, number, reason
                FROM own, unnest($14::text[], $15::bigint[], $16::bytea[]) AS _ (player, number, reason)),
            confirmed AS (DELETE FROM farwater.refusals USING changed
                WHERE changed.reason IS NULL AND refusals.player = changed.player AND refusals.number = changed.number),
            refused AS (INSERT INTO farwater.refusals SELECT * FROM changed WHERE reason IS NOT NULL
                ON CONFLICT (player, number) DO UPDATE SET reason = excluded.reason)
            SELECT FROM own"
        );
        // This check is a write, so its answer waits until a synchronous standby has the first try too.
        const CONFIRM: &str =
            fenced!("UPDATE farwater.areas SET committed = clock_timestamp()", "RETURNING 1");
        let departures =
            outgoing.departures.iter().map(|it| (it.entity.to_string(), &it.to, &it.entities));
        let (entities, targets, parcels): (Vec<_>, Vec<_>, Vec<_>) = departures.collect();
        let notes = outgoing.copies.iter().map(|(area, bytes)| (area.as_str(), bytes));
        let (readers, notes): (Vec<_>, Vec<_>) =
            notes.chain(outgoing.edits.iter().map(|bytes| ("", bytes))).unzip();
        let (names, areas): (Vec<_>, Vec<_>) = players.into_iter().unzip();
        let node = self.node;
        let refusals = refusals.iter().map(|((player, number), reason)| {
            (player, number.cast_signed(), reason.as_ref().map(String::as_bytes))
        });
        let (senders, numbers, reasons): (Vec<_>, Vec<_>, Vec<_>) = refusals.collect();
        let rows = self.ask_fenced(
            COMMIT,
            &[
                &node, &entry, &entities, &targets, &parcels, &readers, &notes, &names, &areas,
                &senders, &numbers, &reasons,
            ],
        )?;
        self.tick += 1;
        // A try whose answer was lost may have committed, and the next then finds a later tick.
        if rows.is_empty() && self.ask_fenced(CONFIRM, &[])?.is_empty() {
            return Err(Stop::Lost);
        }
        Ok(())
    }

    /// Stores a save. The area keeps its latest save, the first of each fingerprint, and one in every
    /// `keep_every` ticks.
    pub(super) fn save(&mut self, opening: &[u8], keep_every: u64) -> Result<(), Stop> {
        const SAVE: &str = fenced!(
            "WITH own AS (SELECT name, tick FROM farwater.areas",
            "FOR SHARE),
            dropped AS (DELETE FROM farwater.saves USING own WHERE area = name AND saves.tick < $4 AND NOT is_kept)
            INSERT INTO farwater.saves
            SELECT name, tick, $5, NOT EXISTS (
                SELECT FROM farwater.saves WHERE area = $1 AND edition = $5 AND is_kept AND tick > $4 - $6::bigint AND tick < $4
            ), $7 FROM own
            ON CONFLICT (area, tick) DO UPDATE SET edition = $5, is_kept = excluded.is_kept, opening = $7"
        );
        self.ask_fenced(SAVE, &[&self.fingerprint.clone(), &keep_every.cast_signed(), &opening])
            .map(drop)
    }

    pub(super) fn note_failure(&mut self, entry: &[u8]) -> Result<(), Stop> {
        const NOTE: &str = fenced!(
            "INSERT INTO farwater.failures SELECT name, tick + 1, $5 FROM farwater.areas",
            "ON CONFLICT (area) DO UPDATE SET tick = excluded.tick, entry = $5"
        );
        self.ask_fenced(NOTE, &[&entry]).map(drop)
    }

    pub(super) fn release(&mut self) -> Result<(), Stop> {
        self.ask_fenced(fenced!("UPDATE farwater.areas SET owner = NULL", ""), &[]).map(drop)
    }
}
