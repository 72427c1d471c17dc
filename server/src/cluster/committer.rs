//! Commits the ticks of a node's areas. Those that are ready at one time go in one transaction.

use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Mutex, PoisonError};

use farwater::host::{AreaMessage, Outgoing, Recipient, StoredMessage};
use farwater::sim::Id;

use super::database::{Database, Fault, Parameters};
use super::membership::AreaLease;
use super::pool::{Pool, Stop};
use crate::sessions::RefusalChanges;

/// A transaction takes no more commits once it has this many bytes.
const BATCH_BYTES: usize = 8 << 20;

/// Each row of a list starts with its area, and counts only if that area's lease and tick are as its owner expects.
///
/// An area that is behind lets the others be ahead by its lag and `$3` more. That shrinks by a tick in every four, so
/// an area that cannot catch up slows the others until it has.
const COMMIT: &str = "
    WITH front AS (SELECT max(tick) - 1 AS tick FROM farwater.areas),
    own AS (
        UPDATE farwater.areas SET tick = areas.tick + 1, committed = clock_timestamp(),
            slack = CASE WHEN slack = 0 OR front.tick <= areas.tick THEN 0
                ELSE least(slack - (areas.tick % 4 = 0)::int, front.tick - areas.tick + $3) END
        FROM front, unnest($4::text[], $5::bigint[], $6::bigint[]) AS asked (area, epoch, tick)
        WHERE name = area AND owner = $1 AND areas.epoch = asked.epoch AND areas.tick = asked.tick
        RETURNING area, areas.epoch, areas.tick),
    logged AS (INSERT INTO farwater.log
        SELECT area, tick, epoch, $2, entry FROM unnest($4::text[], $7::bytea[]) AS _ (area, entry) JOIN own USING (area)),
    arrived AS (DELETE FROM farwater.transit
        USING unnest($8::text[], $9::bigint[], $10::text[]) AS taken (area, hop, entity) JOIN own USING (area)
        WHERE (transit.hop, transit.entity) = (taken.hop, taken.entity)),
    departed AS (INSERT INTO farwater.transit SELECT entity, tick, target, parcel
        FROM unnest($11::text[], $12::text[], $13::text[], $14::bytea[]) AS _ (area, entity, target, parcel)
        JOIN own USING (area)),
    read AS (DELETE FROM farwater.messages
        USING unnest($15::text[], $16::text[], $17::bigint[], $18::text[], $19::integer[])
            AS taken (area, target, tick, source, number) JOIN own USING (area)
        WHERE (messages.target, messages.tick, messages.source, messages.number)
            = (taken.target, taken.tick, taken.source, taken.number)),
    sent AS (INSERT INTO farwater.messages SELECT recipient, tick, area, number, entity, kind, bytes
        FROM unnest($20::text[], $21::text[], $22::integer[], $23::bytea[], $24::smallint[], $25::bytea[])
            AS _ (area, target, number, entity, kind, bytes) JOIN own USING (area),
        LATERAL (SELECT target WHERE target IS NOT NULL
            UNION ALL SELECT name FROM farwater.areas WHERE target IS NULL AND name <> area) AS __ (recipient)),
    placed AS (INSERT INTO farwater.players SELECT DISTINCT ON (player) player, place, tick + 1
        FROM unnest($26::text[], $27::text[], $28::text[]) AS _ (area, player, place) JOIN own USING (area)
        ON CONFLICT (name) DO UPDATE SET area = excluded.area, since = excluded.since),
    refusal AS (SELECT DISTINCT ON (player, number) player, number, reason
        FROM unnest($29::text[], $30::text[], $31::bigint[], $32::bytea[]) AS _ (area, player, number, reason)
        JOIN own USING (area) ORDER BY player, number, reason),
    confirmed AS (DELETE FROM farwater.refusals USING refusal
        WHERE refusal.reason IS NULL AND (refusals.player, refusals.number) = (refusal.player, refusal.number)),
    refused AS (INSERT INTO farwater.refusals SELECT * FROM refusal WHERE reason IS NOT NULL
        ON CONFLICT (player, number) DO UPDATE SET reason = excluded.reason),
    rename AS (SELECT name, entity, is_put_away, tick
        FROM unnest($33::text[], $34::bytea[], $35::bytea[], $36::boolean[]) AS asked (area, name, entity, is_put_away)
        JOIN own USING (area) WHERE NOT EXISTS (SELECT FROM farwater.names WHERE until IS NULL
            AND (name, entity, is_put_away) = (asked.name, asked.entity, asked.is_put_away) OFFSET 0)),
    ended AS (UPDATE farwater.names SET until = tick FROM rename
        WHERE until IS NULL AND (names.name, names.entity) = (rename.name, rename.entity)),
    named AS (INSERT INTO farwater.names SELECT * FROM rename WHERE is_put_away IS NOT NULL ON CONFLICT DO NOTHING)
    SELECT area FROM own";

/// Finds the commits that a try whose answer was lost has made. It is a write, so its answer waits until a
/// synchronous standby has that try too.
const CONFIRM: &str = "
    UPDATE farwater.areas SET committed = clock_timestamp()
    FROM unnest($2::text[], $3::bigint[], $4::bigint[]) AS asked (area, epoch, tick)
    WHERE name = area AND owner = $1 AND areas.epoch = asked.epoch AND areas.tick = asked.tick + 1 RETURNING area";

/// Wakes all nodes if the tick `$1` no longer holds any area back. It is no part of the commit, as PostgreSQL lets only
/// one transaction that notifies wait for the disk at a time.
const NOTIFY: &str =
    "SELECT pg_notify('farwater', '') FROM farwater.areas HAVING min(tick + slack) > $1";

/// What one tick of one area leaves in the database.
pub(super) struct Commit {
    pub(super) lease: AreaLease,
    /// The area's latest tick before this one.
    pub(super) after: i64,
    pub(super) entry: Vec<u8>,
    /// The parcels that have arrived, each by its tick and its entity.
    pub(super) arrived: Vec<(i64, String)>,
    pub(super) taken: Vec<StoredMessage>,
    pub(super) outgoing: Outgoing,
    pub(super) refusals: RefusalChanges,
}

impl Commit {
    fn bytes(&self) -> usize {
        let parcels = self.outgoing.departures.iter().map(|it| it.entities.len());
        let messages = self.outgoing.messages.iter().map(|it| it.bytes.len());
        self.entry.len() + parcels.chain(messages).sum::<usize>()
    }
}

/// A commit, and where its outcome is awaited.
struct Request {
    commit: Commit,
    outcome: SyncSender<Result<(), Stop>>,
}

/// A node's queue of commits.
pub(super) struct Committer {
    /// `None` ends one of the threads that [run](Self::run) it.
    requests: Sender<Option<Request>>,
    queue: Mutex<Receiver<Option<Request>>>,
}

pub(super) fn id_bytes(id: Id) -> Vec<u8> {
    id.to_bits().to_be_bytes().to_vec()
}

pub(super) fn id_of(bytes: &[u8]) -> Option<Id> {
    Some(Id::from_bits(u128::from_be_bytes(bytes.try_into().ok()?)))
}

impl Committer {
    /// While one transaction waits for the disk, the next can be made.
    pub(super) const THREADS: usize = 2;

    pub(super) fn new() -> Self {
        let (requests, queue) = channel();
        Self { requests, queue: Mutex::new(queue) }
    }

    /// Returns once the commit is durable.
    pub(super) fn commit(&self, commit: Commit) -> Result<(), Stop> {
        let (outcome, awaited) = sync_channel(1);
        _ = self.requests.send(Some(Request { commit, outcome }));
        awaited.recv().unwrap_or(Err(Stop::Lost))
    }

    /// Ends the threads. No area may be running.
    pub(super) fn shut(&self) {
        (0..Self::THREADS).for_each(|_| _ = self.requests.send(None));
    }

    fn next_batch(&self) -> Option<Vec<Request>> {
        let queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let mut batch = vec![queue.recv().ok()??];
        let mut bytes = batch[0].commit.bytes();
        while bytes < BATCH_BYTES
            && let Ok(request) = queue.try_recv()
        {
            batch.push(request?);
            bytes += batch[batch.len() - 1].commit.bytes();
        }
        Some(batch)
    }

    /// Commits batches until it is [shut](Self::shut). `grace` is how many ticks more than its lag the others may
    /// be ahead of an area that is catching up.
    pub(super) fn run(&self, mut database: Database, pool: &Pool, node: (i64, &str), grace: i64) {
        while let Some(batch) = self.next_batch() {
            let commits = Vec::from_iter(batch.iter().map(|request| &request.commit));
            let committed = pool.insist(|| write(&mut database, &commits, node, grace));
            let earliest = commits.iter().map(|commit| commit.after).min();
            let committed = committed.map_err(Stop::from);
            for Request { commit, outcome } in &batch {
                let is_made = committed.as_ref().map(|areas| areas.contains(&commit.lease.area));
                _ = outcome.send(match is_made {
                    Ok(true) => Ok(()),
                    Ok(false) => Err(Stop::Lost),
                    Err(stop) => Err(stop.clone()),
                });
            }
            // The other nodes also poll, so a failure here costs only a delay.
            if committed.is_ok() {
                _ = database.query(NOTIFY, &[&earliest]);
            }
        }
    }
}

/// One row for each item of each commit. `row` gets the commit's area.
fn columns<'a, T, R, C: FromIterator<R>, I: IntoIterator<Item = T>>(
    commits: &[&'a Commit],
    items: impl Fn(&'a Commit) -> I,
    row: impl Fn(&'a str, T) -> R,
) -> C {
    let row = &row;
    let rows_of = |commit: &&'a Commit| {
        let area = &*commit.lease.area;
        items(commit).into_iter().map(move |item| row(area, item))
    };
    commits.iter().flat_map(rows_of).collect()
}

/// Returns the areas whose commits are in the database.
fn write(
    database: &mut Database,
    commits: &[&Commit],
    (run_id, node): (i64, &str),
    grace: i64,
) -> Result<Vec<String>, Fault> {
    let own: (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        columns(commits, |it| [it], |area, it| (area, it.lease.epoch, it.after, &it.entry));
    let arrived: (Vec<_>, Vec<_>, Vec<_>) =
        columns(commits, |it| &it.arrived, |area, (hop, entity)| (area, *hop, entity));
    let departed: (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = columns(
        commits,
        |it| &it.outgoing.departures,
        |area, it| (area, it.entity.to_string(), &it.to, &it.entities),
    );
    let taken: (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) = columns(
        commits,
        |it| &it.taken,
        |area, it| {
            let target = if it.entity.is_some() { "" } else { area };
            (area, target, it.tick.cast_signed(), &it.source, it.number.cast_signed())
        },
    );
    let sent: (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) = columns(
        commits,
        |it| (0_i32..).zip(&it.outgoing.messages),
        |area, (number, AreaMessage { to, kind, bytes })| {
            let (target, entity) = match to {
                Recipient::Area(target) => (Some(&**target), None),
                Recipient::Others => (None, None),
                Recipient::Entity(entity) => (Some(""), Some(id_bytes(*entity))),
            };
            (area, target, number, entity, i16::from(*kind), bytes)
        },
    );
    let placed: (Vec<_>, Vec<_>, Vec<_>) = columns(
        commits,
        |it| &it.outgoing.players,
        |area, (player, place)| (area, player, place.as_deref().unwrap_or_default()),
    );
    let refused: (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = columns(
        commits,
        |it| &it.refusals,
        |area, ((player, number), reason)| {
            (area, player, number.cast_signed(), reason.as_ref().map(String::as_bytes))
        },
    );
    let renamed: (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = columns(
        commits,
        |it| {
            let given = it.outgoing.given_names.iter().map(|name| (name, Some(name.is_put_away)));
            given.chain(it.outgoing.freed_names.iter().map(|name| (name, None)))
        },
        |area, (entry, is_put_away)| {
            (area, entry.name.as_bytes(), id_bytes(entry.entity), is_put_away)
        },
    );
    let parameters: [Parameters; 9] = [
        &[&run_id, &node, &grace],
        &[&own.0, &own.1, &own.2, &own.3],
        &[&arrived.0, &arrived.1, &arrived.2],
        &[&departed.0, &departed.1, &departed.2, &departed.3],
        &[&taken.0, &taken.1, &taken.2, &taken.3, &taken.4],
        &[&sent.0, &sent.1, &sent.2, &sent.3, &sent.4, &sent.5],
        &[&placed.0, &placed.1, &placed.2],
        &[&refused.0, &refused.1, &refused.2, &refused.3],
        &[&renamed.0, &renamed.1, &renamed.2, &renamed.3],
    ];
    let mut rows = database.query(COMMIT, &parameters.concat())?;
    if rows.len() < commits.len() {
        rows = database.query(CONFIRM, &[&run_id, &own.0, &own.1, &own.2])?;
    }
    Ok(rows.iter().map(|row| row.get(0)).collect())
}
