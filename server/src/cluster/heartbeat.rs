//! Shows that a node is alive, and lets its areas go on without those of a node that is not.
//!
//! A node counts another's silence in its own heartbeats, and not by a clock. So a database that stalls makes no
//! node seem dead.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::database::{Database, Fault};
use super::node::NodeContext;
use crate::limits::seconds;

/// A heartbeat has stopped once a node has missed this many.
const MISSED_BEATS: u32 = 6;

/// Gives every node, with its count and whether any area is held back for it. That includes owners that have left.
const BEAT: &str = "
    WITH beat AS (INSERT INTO farwater.heartbeats VALUES ($1, 0) ON CONFLICT (life) DO UPDATE SET count = heartbeats.count + 1),
    owners AS (SELECT owner AS life, bool_or(slack IS NOT NULL) AS is_awaited FROM farwater.areas WHERE owner IS NOT NULL GROUP BY owner)
    SELECT life, count, coalesce(is_awaited, false)
    FROM owners FULL JOIN farwater.nodes USING (life) LEFT JOIN farwater.heartbeats USING (life) WHERE life <> $1";

/// It passes over the rows that a commit holds, as the next beat tries again.
const GO_ON_WITHOUT: &str = "
    WITH stopped AS (SELECT name FROM farwater.areas WHERE owner = ANY($1) AND slack IS NOT NULL FOR UPDATE SKIP LOCKED),
    changed AS (UPDATE farwater.areas SET slack = NULL FROM stopped WHERE areas.name = stopped.name)
    SELECT pg_notify('farwater', '')";

/// What one node knows of another's heartbeat.
#[derive(Clone, Copy)]
struct Watched {
    count: Option<i64>,
    /// For how many of this node's beats the count has stood still.
    missed: u32,
}

/// Beats until the node has given up its areas.
pub(super) fn run(context: &NodeContext, mut database: Database, is_over: impl Fn() -> bool) {
    let limits = &context.settings.limits;
    let period = Duration::from_millis(limits.heartbeat_ms.into()) / MISSED_BEATS;
    let mut watched = BTreeMap::new();
    // After an outage, the other nodes need time to connect again.
    let mut judges_from = Instant::now();
    while !is_over() {
        let began = Instant::now();
        if began < judges_from {
            watched.clear();
        }
        // The lease manager reports an outage.
        if beat(context, &mut database, &mut watched).is_err() {
            judges_from = Instant::now() + seconds(limits.lease_s) / 3;
        }
        // A long period is slept in pieces, so that the node can stop.
        while !is_over()
            && let Some(left) = period.checked_sub(began.elapsed())
        {
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
    }
}

fn beat(
    context: &NodeContext,
    database: &mut Database,
    watched: &mut BTreeMap<i64, Watched>,
) -> Result<(), Fault> {
    let rows = database.query(BEAT, &[&context.run_id])?;
    let earlier = std::mem::take(watched);
    let mut silent = Vec::new();
    let mut is_held_back = false;
    for row in rows {
        let run_id: i64 = row.get(0);
        let count = row.get(1);
        let unchanged = earlier.get(&run_id).filter(|earlier| earlier.count == count);
        let missed = unchanged.map_or(0, |earlier| earlier.missed.saturating_add(1));
        watched.insert(run_id, Watched { count, missed });
        if missed >= MISSED_BEATS {
            silent.push(run_id);
            is_held_back |= row.get::<_, bool>(2);
        }
    }
    // Without a running area nobody waits, and areas that all start again should do so in step.
    if is_held_back && context.player_router.has_areas() {
        database.query(GO_ON_WITHOUT, &[&silent])?;
    }
    context.player_router.set_silent(silent);
    Ok(())
}
