//! Holds each area of a node back until the others have committed its latest tick, and then reads what waits for it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use farwater::host::{Incoming, StoredMessage};
use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep_until};
use tokio_postgres::Row;

use super::committer::id_of;
use super::database::Database;
use super::membership::AreaLease;
use super::pool::{Pool, Stop};

/// How long an area waits for a notification before the database is asked all the same.
const POLL: Duration = Duration::from_millis(20);

/// Its first column is the sort of row: the cluster's ticks, an area that is still the node's, a parcel, or a
/// message. One statement reads them all, so that they are of one moment.
const READ: &str = "
    WITH ticks AS (
        SELECT min(tick + slack) AS allowed, max(tick) AS latest,
            least(min(tick), (SELECT min(hop) FROM farwater.transit)) AS settled
        FROM farwater.areas),
    own AS (
        SELECT area, areas.tick, slack, areas.tick <= coalesce(allowed, areas.tick) AS is_ready
        FROM ticks, unnest($2::text[], $3::bigint[], $4::bigint[]) AS asked (area, epoch, tick)
        JOIN farwater.areas ON name = area AND owner = $1 AND areas.epoch = asked.epoch AND areas.tick = asked.tick),
    ready AS (SELECT area, tick FROM own WHERE is_ready)
    SELECT 0, '', allowed, latest, settled, NULL::text, NULL::bytea, NULL::bytea FROM ticks
    UNION ALL SELECT 1, area, is_ready::int, slack, NULL, NULL, NULL, NULL FROM own
    UNION ALL SELECT 2, area, hop, NULL, NULL, entity, NULL, parcel FROM ready,
        LATERAL (SELECT * FROM farwater.transit WHERE target = area AND hop <= ready.tick OFFSET 0) AS _
    UNION ALL SELECT 3, area, found.tick, number, kind, source, entity, bytes
        FROM (TABLE ready UNION ALL SELECT '', max(tick) FROM ready) AS readers,
        LATERAL (SELECT * FROM farwater.messages WHERE target = area AND messages.tick <= readers.tick OFFSET 0) AS found";

/// What an area has for its next tick.
#[derive(Default)]
pub(super) struct Clearance {
    pub(super) incoming: Incoming,
    /// The tick and the entity of each of the migrations.
    pub(super) parcels: Vec<(i64, String)>,
    /// Whether the others have gone on without this area, which must then catch up.
    pub(super) is_behind: bool,
}

/// An area that waits, with its latest tick.
struct Request {
    lease: AreaLease,
    tick: i64,
    answer: SyncSender<Result<Clearance, Stop>>,
}

/// The areas' end of a node's barrier.
pub(super) struct Barrier(UnboundedSender<Option<Request>>);

/// The end that reads the database. It has a thread and a connection of its own.
pub(super) struct BarrierReader {
    requests: UnboundedReceiver<Option<Request>>,
    waiting: BTreeMap<String, Request>,
    /// The latest tick that areas could go on from, when it was last read. With `None` it may have risen since.
    allowed: Option<i64>,
}

impl Barrier {
    pub(super) fn new() -> (Self, BarrierReader) {
        let (sender, requests) = unbounded_channel();
        (Self(sender), BarrierReader { requests, waiting: BTreeMap::new(), allowed: None })
    }

    /// Asks for the tick after `tick`, which the area has committed.
    pub(super) fn ask(&self, lease: &AreaLease, tick: i64) -> Receiver<Result<Clearance, Stop>> {
        let (answer, awaited) = sync_channel(1);
        _ = self.0.send(Some(Request { lease: lease.clone(), tick, answer }));
        awaited
    }

    /// Ends the reader.
    pub(super) fn shut(&self) {
        _ = self.0.send(None);
    }
}

impl BarrierReader {
    /// Answers requests until the barrier is [shut](Barrier::shut).
    pub(super) fn run(mut self, database: Database, pool: &Pool, run_id: i64) {
        let notified = Arc::new(Notify::new());
        let mut database = database.listening(notified.clone());
        while database.wait(self.until_due(&notified)).is_some() {
            let asked = self.waiting.values().map(|it| (&it.lease.area, it.lease.epoch, it.tick));
            let (areas, epochs, ticks): (Vec<_>, Vec<_>, Vec<_>) = asked.collect();
            match pool.insist(|| database.query(READ, &[&run_id, &areas, &epochs, &ticks])) {
                Ok(rows) => self.answer(&rows),
                Err(fault) => {
                    let stop = Stop::from(fault);
                    for request in std::mem::take(&mut self.waiting).into_values() {
                        _ = request.answer.send(Err(stop.clone()));
                    }
                }
            }
        }
    }

    /// Returns once some area may be free to go on. `None` means that the barrier has been shut.
    async fn until_due(&mut self, notified: &Notify) -> Option<()> {
        let poll_at = Instant::now() + POLL;
        loop {
            while let Ok(request) = self.requests.try_recv() {
                self.add(request?);
            }
            if self.waiting.values().any(|it| self.allowed.is_none_or(|tick| it.tick <= tick)) {
                return Some(());
            }
            tokio::select! {
                request = self.requests.recv() => self.add(request??),
                () = notified.notified() => self.allowed = None,
                () = sleep_until(poll_at), if !self.waiting.is_empty() => self.allowed = None,
            }
        }
    }

    fn add(&mut self, request: Request) {
        self.waiting.insert(request.lease.area.clone(), request);
    }

    fn answer(&mut self, rows: &[Row]) {
        let of_sort = |sort: i32| rows.iter().filter(move |row| row.get::<_, i32>(0) == sort);
        let Some(ticks) = of_sort(0).next() else { return };
        self.allowed = ticks.get(2);
        let [latest_tick, settled_tick] = [3, 4].map(|at| ticks.get::<_, i64>(at).cast_unsigned());
        let mut found = BTreeMap::<&str, Vec<&Row>>::new();
        for row in of_sort(2).chain(of_sort(3)) {
            found.entry(row.get(1)).or_default().push(row);
        }
        let for_entities = Vec::from_iter(found.remove("").into_iter().flatten().map(message));
        let mut asked = std::mem::take(&mut self.waiting);
        for own in of_sort(1) {
            let area: &str = own.get(1);
            let Some(request) = asked.remove(area) else { continue };
            if own.get::<_, i64>(2) == 0 {
                self.add(request);
                continue;
            }
            let tick = request.tick.cast_unsigned();
            let mut clearance = clearance(found.remove(area).unwrap_or_default());
            let incoming = &mut clearance.incoming;
            incoming.messages.extend(for_entities.iter().filter(|it| it.tick <= tick).cloned());
            incoming
                .messages
                .sort_by(|a, b| (a.tick, &a.source, a.number).cmp(&(b.tick, &b.source, b.number)));
            incoming.latest_tick = latest_tick;
            incoming.settled_tick = settled_tick;
            clearance.is_behind = own.get::<_, Option<i64>>(3) != Some(0) && tick < latest_tick;
            _ = request.answer.send(Ok(clearance));
        }
        for request in asked.into_values() {
            _ = request.answer.send(Err(Stop::Lost));
        }
    }
}

/// Sorts the rows of one area into its parcels and its messages.
fn clearance(rows: Vec<&Row>) -> Clearance {
    let (parcels, messages): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|row| row.get::<_, i32>(0) == 2);
    let parcels = parcels.into_iter().map(|row| ((row.get(2), row.get(5)), row.get(7)));
    let (parcels, migrations) =
        BTreeMap::<(i64, String), Vec<u8>>::from_iter(parcels).into_iter().unzip();
    let messages = messages.into_iter().map(message).collect();
    let incoming = Incoming { migrations, messages, ..Incoming::default() };
    Clearance { incoming, parcels, is_behind: false }
}

fn message(row: &Row) -> StoredMessage {
    StoredMessage {
        tick: row.get::<_, i64>(2).cast_unsigned(),
        number: row.get::<_, i64>(3) as u32,
        kind: row.get::<_, i64>(4) as u8,
        source: row.get(5),
        entity: row.get::<_, Option<&[u8]>>(6).and_then(id_of),
        bytes: row.get::<_, &[u8]>(7).into(),
    }
}
