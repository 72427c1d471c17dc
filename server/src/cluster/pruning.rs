//! Deletes the old history of areas, on an operator's command or by the world's retention, and the rows
//! of the directory of names that no area can ask for any more.

use std::time::{Duration, Instant};

use farwater::Error;
use farwater::sim::Notice;

use super::database::{Database, Fault};
use super::membership::{AreaAssignment, Membership};
use super::node::NodeContext;
use crate::limits::seconds;
use crate::pacer::ticks_in;

/// How much history a new world keeps: enough to look into a fault after a weekend.
pub(super) const DEFAULT_RETENTION_HOURS: i64 = 72;
/// The entries that one statement deletes. It must end within a node's timeout.
const BATCH: i64 = 2048;
/// The longest time between two rounds of a node's pruning.
const MAX_PERIOD: Duration = Duration::from_secs(60);

/// Finds the area's latest save that is at least `keep_ticks` old, and deletes the history before it until
/// `should_stop`. Returns how many entries of the log have gone.
pub(super) fn prune_area(
    database: &mut Database,
    AreaAssignment { area, tick, .. }: &AreaAssignment,
    keep_ticks: u64,
    should_stop: impl Fn() -> bool,
) -> Result<u64, Fault> {
    const SAVES: &str = "
        WITH last AS (
            UPDATE farwater.saves SET is_kept = true
            WHERE area = $1 AND tick = (SELECT max(tick) FROM farwater.saves WHERE area = $1 AND tick <= $2) RETURNING tick
        ),
        older AS (DELETE FROM farwater.saves USING last WHERE area = $1 AND saves.tick < last.tick),
        failed AS (DELETE FROM farwater.failures USING last WHERE area = $1 AND failures.tick <= last.tick)
        SELECT tick FROM last";
    // A job may still read the blobs of the save before the latest.
    const BLOBS: &str = "
        DELETE FROM farwater.blobs WHERE ctid = ANY(ARRAY(
            SELECT ctid FROM farwater.blobs WHERE area = $1 AND until <= $2
            AND until < (SELECT max(tick) FROM farwater.saves WHERE area = $1) LIMIT $3)) RETURNING 1";
    const LOG: &str = "
        DELETE FROM farwater.log WHERE area = $1 AND tick <= $2
        AND tick < (SELECT min(tick) FROM farwater.log WHERE area = $1) + $3 RETURNING 1";
    let Some(until) = tick.checked_sub(keep_ticks) else { return Ok(0) };
    let Some(save) = database.query(SAVES, &[area, &until.cast_signed()])?.pop() else {
        return Ok(0);
    };
    let saved_on: i64 = save.get(0);
    let mut deleted = 0;
    while !should_stop()
        && let count @ 1.. = database.query(LOG, &[area, &saved_on, &BATCH])?.len()
    {
        deleted += count as u64;
    }
    while !should_stop() && !database.query(BLOBS, &[area, &saved_on, &BATCH])?.is_empty() {}
    Ok(deleted)
}

/// Prunes the node's areas from time to time, until the node stops. It has a thread of its own, so that
/// no tick waits for it.
pub(super) fn run(context: &NodeContext) {
    let period = MAX_PERIOD.min(seconds(context.settings.limits.segment_s));
    let mut pruned_at = Instant::now();
    while !context.is_stopping() {
        std::thread::sleep(Duration::from_millis(50));
        if pruned_at.elapsed() < period {
            continue;
        }
        // The lease manager reports an outage, and the next round makes up for it.
        if let Err(fault) = context.pool.with(|database| prune_own_areas(context, database))
            && !fault.is_passing
        {
            context.tell(Notice::Warning(format!("cannot prune: {}", Error::from(fault))));
        }
        pruned_at = Instant::now();
    }
}

fn prune_own_areas(context: &NodeContext, database: &mut Database) -> Result<(), Fault> {
    const RETENTION: &str = "SELECT retention_hours FROM farwater.world WHERE retention_hours > 0";
    const NAMES: &str = "
        DELETE FROM farwater.names WHERE ctid = ANY(ARRAY(
            SELECT ctid FROM farwater.names WHERE until <= (SELECT min(tick) FROM farwater.areas)
            LIMIT $1 FOR UPDATE SKIP LOCKED)) RETURNING 1";
    while !context.is_stopping() && !database.query(NAMES, &[&BATCH])?.is_empty() {}
    let Some(retention) = database.query(RETENTION, &[])?.pop() else { return Ok(()) };
    let hours = retention.get::<_, i64>(0);
    let age_s = hours.saturating_mul(3600).try_into().unwrap_or(u32::MAX);
    let keep_ticks = ticks_in(&context.clock, age_s);
    for assignment in Membership::read(database)?.assignments_of(context.run_id) {
        prune_area(database, assignment, keep_ticks, || context.is_stopping())?;
    }
    Ok(())
}
