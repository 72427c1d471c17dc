//! Keeps a node's lease, and takes and gives up areas.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::sim::Notice;

use super::area;
use super::database::{Database, Fault};
use super::membership::{AreaLease, Membership};
use super::node::NodeContext;
use crate::limits::seconds;

const RENEWALS_PER_LEASE: u32 = 6;
/// How long a node that is stopping waits for the database.
const LAST_WAIT: Duration = Duration::from_secs(10);

/// The thread that runs one area, and the flag that asks it to release the area.
struct Worker<'s> {
    is_released: Arc<AtomicBool>,
    thread: ScopedJoinHandle<'s, Result<(), Error>>,
}

/// Renews a node's lease, and starts and stops the threads of its areas.
pub(super) struct LeaseManager<'s, 'e> {
    context: &'e NodeContext<'e>,
    scope: &'s Scope<'s, 'e>,
    database: Database,
    workers: BTreeMap<String, Worker<'s>>,
    renewed_at: Option<Instant>,
    /// No area is claimed before this time. After an outage all leases have run out, and the other nodes
    /// need time to renew theirs.
    claims_from: Instant,
    is_cut_off: bool,
    failure: Option<Error>,
}

/// Registers the node in the database. An earlier node of this name may have been killed, so this waits for
/// its lease to run out.
pub(super) fn enrol(
    database: &mut Database,
    context: &NodeContext,
    url: &str,
) -> Result<(), Error> {
    const ENROL: &str = "
        INSERT INTO farwater.nodes
        SELECT $1, $2, $3, clock_timestamp() + make_interval(secs => $4), false FROM farwater.world WHERE build = $5 AND digest = $6
        ON CONFLICT (name) DO UPDATE SET life = $2, url = $3, lease = excluded.lease, is_draining = false
        WHERE nodes.lease < clock_timestamp() RETURNING 1";
    let NodeContext { name, run_id, fingerprint, .. } = context;
    let lease = seconds(context.settings.limits.lease_s);
    let began = Instant::now();
    while database
        .query(
            ENROL,
            &[name, run_id, &url, &lease.as_secs_f64(), &fingerprint.build, &fingerprint.digest],
        )?
        .is_empty()
    {
        if began.elapsed() > lease + Duration::from_secs(1) {
            return Err(Error::input(format_args!("a node named {name} is running already")));
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

impl<'s, 'e> LeaseManager<'s, 'e> {
    pub(super) fn new(
        context: &'e NodeContext<'e>,
        scope: &'s Scope<'s, 'e>,
    ) -> Result<Self, Error> {
        let database = Database::new(&context.address)?;
        let workers = BTreeMap::new();
        Ok(Self {
            context,
            scope,
            database,
            workers,
            renewed_at: None,
            claims_from: Instant::now(),
            is_cut_off: false,
            failure: None,
        })
    }

    fn lease(&self) -> Duration {
        seconds(self.context.settings.limits.lease_s)
    }

    fn stop(&mut self) {
        if self.context.pool.deadline.set(Instant::now() + LAST_WAIT).is_ok() {
            self.renewed_at = None;
        }
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
        self.stop();
    }

    /// Joins finished threads, renews the lease and rebalances the areas. Returns whether the node should
    /// go on.
    pub(super) fn round(&mut self, should_stop: bool) -> bool {
        for (_, worker) in
            Vec::from_iter(self.workers.extract_if(.., |_, worker| worker.thread.is_finished()))
        {
            let outcome = worker
                .thread
                .join()
                .unwrap_or_else(|_| Err(Error::failure("an area's thread has panicked")));
            if let Err(error) = outcome {
                self.fail(error);
            }
        }
        if should_stop {
            self.stop();
        }
        match self.consult() {
            Ok(()) if std::mem::take(&mut self.is_cut_off) => {
                self.context.tell(Notice::Note("the database is back".to_owned()))
            }
            Ok(()) => {}
            Err(fault) if fault.is_passing => {
                self.claims_from = Instant::now() + self.lease() / 3;
                if !std::mem::replace(&mut self.is_cut_off, true) {
                    self.context
                        .tell(Notice::Warning(format!("{}; trying again", Error::from(fault))));
                }
            }
            Err(fault) => self.fail(fault.into()),
        }
        if self.context.is_stopping() {
            self.workers.values().for_each(|worker| worker.is_released.store(true, Relaxed));
        }
        !self.context.is_stopping() || !self.workers.is_empty()
    }

    fn renew(&mut self) -> Result<(), Fault> {
        const RENEW: &str = "
            UPDATE farwater.nodes SET lease = clock_timestamp() + make_interval(secs => $2), is_draining = is_draining OR $3
            WHERE life = $1 RETURNING 1";
        let lease = self.lease();
        let is_stopping = self.context.is_stopping();
        let began = Instant::now();
        if self.renewed_at.is_some_and(|at| at.elapsed() < lease / RENEWALS_PER_LEASE) {
            return Ok(());
        } else if self
            .database
            .query(RENEW, &[&self.context.run_id, &lease.as_secs_f64(), &is_stopping])?
            .is_empty()
        {
            self.fail(Error::input(
                "while this node was away, another has taken its name or the world was upgraded",
            ));
        } else if self.renewed_at.is_some_and(|at| at.elapsed() > lease) {
            self.claims_from = Instant::now() + lease / 3;
        }
        self.renewed_at = Some(began);
        Ok(())
    }

    fn consult(&mut self) -> Result<(), Fault> {
        self.renew()?;
        let mut membership = Membership::read(&mut self.database)?;
        let NodeContext { run_id, player_router, last_tick, metrics, .. } = self.context;
        let is_over = last_tick.is_some_and(|last| {
            membership.assignments.iter().all(|assignment| assignment.tick >= last)
        });
        if is_over
            || membership
                .members
                .iter()
                .any(|member| member.run_id == *run_id && member.is_draining)
        {
            self.stop();
        }
        player_router.learn(&mut membership);
        if self.context.is_stopping() {
            return Ok(());
        }
        // This also finds a claim whose answer was lost.
        for assignment in membership.assignments_of(*run_id) {
            self.start(&assignment.area, assignment.epoch);
        }
        self.claim(&membership)?;
        for assignment in membership.surplus(*run_id) {
            if let Some(worker) = self.workers.get(&assignment.area) {
                worker.is_released.store(true, Relaxed);
            }
        }
        // A node without areas runs no ticks, and is healthy all the same.
        if self.workers.is_empty() {
            metrics.expect_tick(Duration::ZERO);
        }
        Ok(())
    }

    /// Takes the node's share of the free areas. One statement takes them all, so that none starts without the others.
    fn claim(&mut self, membership: &Membership) -> Result<(), Fault> {
        const CLAIM: &str = "
            UPDATE farwater.areas SET owner = $1, epoch = areas.epoch + 1
            FROM unnest($2::text[], $3::bigint[]) AS free (area, epoch) WHERE name = area AND areas.epoch = free.epoch
            AND NOT EXISTS (SELECT FROM farwater.nodes WHERE life = owner AND lease > clock_timestamp())
            RETURNING area, areas.epoch";
        let run_id = self.context.run_id;
        let free = membership.claims(run_id).into_iter().map(|it| (&it.area, it.epoch));
        let (areas, epochs): (Vec<_>, Vec<_>) = free.unzip();
        if !areas.is_empty() && self.claims_from <= Instant::now() {
            for row in self.database.query(CLAIM, &[&run_id, &areas, &epochs])? {
                self.start(row.get(0), row.get(1));
            }
        }
        Ok(())
    }

    /// Starts a thread for the area, unless one still runs it in any epoch.
    fn start(&mut self, area: &str, epoch: i64) {
        if self.workers.contains_key(area) {
            return;
        }
        let context = self.context;
        let is_released = Arc::new(AtomicBool::new(false));
        let area_lease = AreaLease { area: area.to_owned(), run_id: context.run_id, epoch };
        let flag = is_released.clone();
        let thread =
            std::thread::Builder::new().name("farwater-area".to_owned()).stack_size(8 << 20);
        match thread.spawn_scoped(self.scope, move || area::run(context, &area_lease, &flag)) {
            Ok(thread) => _ = self.workers.insert(area.to_owned(), Worker { is_released, thread }),
            Err(error) => self.fail(Error::failure(error)),
        }
    }

    /// Removes the node from the cluster, which frees at once any area that it still owns.
    pub(super) fn leave(mut self) -> Result<(), Error> {
        const LEAVE: &str = "
            WITH gone AS (DELETE FROM farwater.heartbeats WHERE life NOT IN (SELECT life FROM farwater.nodes))
            DELETE FROM farwater.nodes WHERE life = $1";
        let left = self.database.query(LEAVE, &[&self.context.run_id]);
        self.failure.map_or(left.map(drop).map_err(Error::from), Err)
    }
}
