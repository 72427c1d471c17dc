//! Keeps a node's lease, and takes and gives up areas.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::sim::Notice;

use super::area;
use super::database::{Database, Fault};
use super::ledger::Tenure;
use super::node::Common;
use super::roll::{Post, Roll};
use crate::limits::seconds;

const RENEWALS_PER_LEASE: u32 = 6;
/// How long a node that is stopping waits for the database.
const LAST_WAIT: Duration = Duration::from_secs(10);

struct Worker<'s> {
    is_released: Arc<AtomicBool>,
    thread: ScopedJoinHandle<'s, Result<(), Error>>,
}

pub(super) struct Warden<'s, 'e> {
    common: &'e Common<'e>,
    scope: &'s Scope<'s, 'e>,
    database: Database,
    workers: BTreeMap<String, Worker<'s>>,
    renewed_at: Option<Instant>,
    /// After an outage all leases have run out, and the others need time to renew theirs.
    claims_from: Instant,
    is_cut_off: bool,
    failure: Option<Error>,
}

/// The name's last run may have been killed, so its lease gets the time to run out.
pub(super) fn enrol(database: &mut Database, common: &Common, url: &str) -> Result<(), Error> {
    const ENROL: &str = "
        INSERT INTO farwater.nodes
        SELECT $1, $2, $3, clock_timestamp() + make_interval(secs => $4), false FROM farwater.world WHERE build = $5 AND digest = $6
        ON CONFLICT (name) DO UPDATE SET life = $2, url = $3, lease = excluded.lease, is_draining = false
        WHERE nodes.lease < clock_timestamp() RETURNING 1";
    let (Common { name, life, edition, .. }, lease) =
        (common, seconds(common.settings.limits.lease_s));
    let began = Instant::now();
    while database
        .query(ENROL, &[name, life, &url, &lease.as_secs_f64(), &edition.build, &edition.digest])?
        .is_empty()
    {
        if began.elapsed() > lease + Duration::from_secs(1) {
            return Err(Error::input(format_args!("a node named {name} is running already")));
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

impl<'s, 'e> Warden<'s, 'e> {
    pub(super) fn new(common: &'e Common<'e>, scope: &'s Scope<'s, 'e>) -> Result<Self, Error> {
        let (database, workers) = (Database::new(&common.address)?, BTreeMap::new());
        Ok(Self {
            common,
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
        seconds(self.common.settings.limits.lease_s)
    }

    fn is_stopping(&self) -> bool {
        self.common.deadline.get().is_some()
    }

    fn stop(&mut self) {
        if self.common.deadline.set(Instant::now() + LAST_WAIT).is_ok() {
            self.renewed_at = None;
        }
    }

    fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
        self.stop();
    }

    /// Returns whether there is more to do.
    pub(super) fn round(&mut self, should_stop: bool) -> bool {
        for (_, worker) in
            Vec::from_iter(self.workers.extract_if(.., |_, worker| worker.thread.is_finished()))
        {
            let outcome = worker
                .thread
                .join()
                .unwrap_or_else(|_| Err(Error::failure("an area's thread has panicked")));
            outcome.unwrap_or_else(|error| self.fail(error));
        }
        should_stop.then(|| self.stop());
        match self.consult() {
            Ok(()) if std::mem::take(&mut self.is_cut_off) => {
                self.common.tell(Notice::Note("the database is back".to_owned()))
            }
            Ok(()) => {}
            Err(fault) if fault.is_passing => {
                self.claims_from = Instant::now() + self.lease() / 3;
                if !std::mem::replace(&mut self.is_cut_off, true) {
                    self.common
                        .tell(Notice::Warning(format!("{}; trying again", Error::from(fault))));
                }
            }
            Err(fault) => self.fail(fault.into()),
        }
        if self.is_stopping() {
            self.workers.values().for_each(|worker| worker.is_released.store(true, Relaxed));
        }
        !self.is_stopping() || !self.workers.is_empty()
    }

    fn renew(&mut self) -> Result<(), Fault> {
        const RENEW: &str = "
            UPDATE farwater.nodes SET lease = clock_timestamp() + make_interval(secs => $2), is_draining = is_draining OR $3
            WHERE life = $1 RETURNING 1";
        let (lease, is_stopping, began) = (self.lease(), self.is_stopping(), Instant::now());
        if self.renewed_at.is_some_and(|at| at.elapsed() < lease / RENEWALS_PER_LEASE) {
            return Ok(());
        } else if self
            .database
            .query(RENEW, &[&self.common.life, &lease.as_secs_f64(), &is_stopping])?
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
        const CLAIM: &str = "
            UPDATE farwater.areas SET owner = $3, epoch = epoch + 1 WHERE name = $1 AND epoch = $2
            AND NOT EXISTS (SELECT FROM farwater.nodes WHERE life = owner AND lease > clock_timestamp()) RETURNING 1";
        self.renew()?;
        let (roll, Common { life, lobby, last_tick, metrics, .. }) =
            (Roll::read(&mut self.database)?, self.common);
        let is_over = last_tick.is_some_and(|last| roll.posts.iter().all(|post| post.tick >= last));
        if is_over || roll.members.iter().any(|member| member.life == *life && member.is_draining) {
            self.stop();
        }
        lobby.learn(roll.clone());
        if self.is_stopping() {
            return Ok(());
        }
        // This also finds a claim whose answer was lost.
        roll.posts_of(*life).for_each(|post| self.start(post, post.epoch));
        for post in roll.claims(*life) {
            if self.claims_from <= Instant::now()
                && !self.database.query(CLAIM, &[&post.area, &post.epoch, life])?.is_empty()
            {
                self.start(post, post.epoch + 1);
            }
        }
        let surplus =
            roll.surplus(*life).into_iter().filter_map(|post| self.workers.get(&post.area));
        surplus.for_each(|worker| worker.is_released.store(true, Relaxed));
        self.workers.is_empty().then(|| metrics.expect_tick(Duration::ZERO));
        Ok(())
    }

    /// Unless a thread has it still, in any epoch.
    fn start(&mut self, post: &Post, epoch: i64) {
        if self.workers.contains_key(&post.area) {
            return;
        }
        let (common, is_released) = (self.common, Arc::new(AtomicBool::new(false)));
        let (tenure, flag) =
            (Tenure { area: post.area.clone(), life: common.life, epoch }, is_released.clone());
        let thread =
            std::thread::Builder::new().name("farwater-area".to_owned()).stack_size(8 << 20);
        match thread.spawn_scoped(self.scope, move || area::run(common, &tenure, &flag)) {
            Ok(thread) => {
                _ = self.workers.insert(post.area.clone(), Worker { is_released, thread })
            }
            Err(error) => self.fail(Error::failure(error)),
        }
    }

    /// Whatever it still owns is then free at once.
    pub(super) fn leave(mut self) -> Result<(), Error> {
        let left =
            self.database.query("DELETE FROM farwater.nodes WHERE life = $1", &[&self.common.life]);
        self.failure.map_or(left.map(drop).map_err(Error::from), Err)
    }
}
