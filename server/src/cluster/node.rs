//! One process of a cluster.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, channel};
use std::thread::Scope;
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::host::InitialSplit;
use farwater::replay::Scenario;
use farwater::sim::{Builder, Clock, Notice};
use farwater::sync::Session;

use super::barrier::{Barrier, BarrierReader};
use super::committer::Committer;
use super::database::Database;
use super::file_check::FileCheck;
use super::fingerprint::BuildFingerprint;
use super::lease_manager::{LeaseManager, enrol};
use super::membership::Membership;
use super::player_router::PlayerRouter;
use super::pool::Pool;
use super::world::WorldRow;
use super::{Address, heartbeat, pruning};
use crate::link::{PendingClient, SessionRouter};
use crate::metrics::Metrics;
use crate::net::Listener;
use crate::sessions::Sessions;
use crate::{Closed, Settings};

/// How much longer than its lag the others wait before an area that is catching up holds them back.
const CATCH_UP_GRACE: Duration = Duration::from_millis(500);

/// The settings and state that all threads of a node share.
pub(super) struct NodeContext<'a> {
    pub(super) name: String,
    pub(super) run_id: i64,
    pub(super) address: Address,
    pub(super) scenario: Scenario,
    pub(super) builder: &'a (dyn Fn() -> Builder + Sync),
    pub(super) settings: Settings,
    pub(super) fingerprint: BuildFingerprint,
    /// What the `edition` columns hold for this build, scenario and files.
    pub(super) edition: String,
    /// The world's clock as it starts, for the length of a tick.
    pub(super) clock: Clock,
    pub(super) home: String,
    pub(super) area_count: usize,
    pub(super) last_tick: Option<u64>,
    pub(super) metrics: Arc<Metrics>,
    pub(super) player_router: PlayerRouter,
    pub(super) pool: Arc<Pool>,
    pub(super) committer: Committer,
    pub(super) barrier: Barrier,
}

impl NodeContext<'_> {
    pub(super) fn tell(&self, notice: Notice) {
        _ = self.pool.notices.send(notice);
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.pool.deadline.get().is_some()
    }
}

/// One of the servers that share a world through PostgreSQL. It takes its share of the areas, and
/// runs each on a thread.
///
/// Its calls block, so none may be made within an async runtime.
pub struct Node<'a> {
    context: NodeContext<'a>,
    listener: Listener,
    pending_clients: Receiver<PendingClient>,
    notices: Receiver<Notice>,
    barrier_reader: BarrierReader,
    file_check: FileCheck,
}

/// Gives a database that holds no world the scenario's. Only this builds the whole world.
fn create_world(
    database: &mut Database,
    scenario: &Scenario,
    builder: Builder,
    build: &str,
) -> Result<(), Error> {
    let simulation = scenario.start(builder)?.into_simulation();
    let fingerprint = BuildFingerprint::of(scenario, &simulation, build);
    let stamps = InitialSplit::compatibility_keys(&simulation)?;
    WorldRow::create(database, &fingerprint, &simulation, &stamps, &[]).map(drop)
}

impl<'a> Node<'a> {
    /// Listens, and joins the cluster as `name`. A database that holds no world gets the scenario's.
    /// `builder` brings the game, the threads and the files of each area.
    ///
    /// It is refused if the world has another build, scenario or asset, or a running node of that name.
    pub fn start(
        database: &Address,
        name: &str,
        scenario: &Scenario,
        builder: &'a (dyn Fn() -> Builder + Sync),
        mut settings: Settings,
    ) -> Result<Self, Error> {
        settings.check()?;
        Session::check_name(name)
            .map_err(|error| Error::input(error.message().replace("player", "node")))?;
        if settings.store.is_some() || settings.record.is_some() {
            return Err(Error::input("a node keeps no file; each area's log is its recording"));
        } else if settings.listen.ip().is_unspecified() && settings.advertise.is_none() {
            return Err(Error::input(
                "a node that listens on every address needs one to advertise",
            ));
        }
        let scenario = scenario.without_end()?;
        let simulation = scenario.start_empty(builder())?.into_simulation();
        Sessions::check_game(&simulation)?;
        settings.limits.interval = crate::pacer::interval(simulation.clock(), settings.speed);
        let metrics = Arc::new(Metrics::new(true));
        let (router, pending_clients) = channel();
        let listener = Listener::open(&settings, metrics.clone(), SessionRouter::Cluster(router))?;
        let url =
            settings.advertise.clone().unwrap_or_else(|| format!("ws://{}", listener.address));

        let fingerprint = BuildFingerprint::of(&scenario, &simulation, &settings.build);
        let mut connection = Database::new(database)?.patient();
        if WorldRow::read(&mut connection)?.is_none() {
            create_world(&mut connection, &scenario, builder(), &settings.build)?;
        }
        let world = WorldRow::expect(&mut connection)?;
        fingerprint.check_is(&world.fingerprint)?;
        WorldRow::migrate(&mut connection)?;
        let edition = world.edition(&mut connection)?;
        let file_check = FileCheck::start(&mut connection, &edition, &simulation)?;
        let (tell, notices) = channel();
        let (barrier, barrier_reader) = Barrier::new();
        if settings.secret.is_none() {
            listener.set_key(WorldRow::key(&mut connection)?);
        }
        let run_id = getrandom::u64().map_err(Error::failure)?.cast_signed();
        let context = NodeContext {
            name: name.to_owned(),
            run_id,
            address: database.clone(),
            clock: simulation.clock().clone(),
            home: world.home,
            area_count: Membership::read(&mut connection)?.assignments.len(),
            last_tick: None,
            player_router: PlayerRouter::new(run_id, url.clone()),
            pool: Arc::new(Pool::new(database, tell)?),
            committer: Committer::new(),
            barrier,
            edition,
            scenario,
            builder,
            settings,
            fingerprint,
            metrics,
        };
        enrol(&mut connection, &context, &url)?;
        Ok(Self { context, listener, pending_clients, notices, barrier_reader, file_check })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// The key that gives the operator's right, the page and the metrics on a node without a secret. All
    /// such nodes of a cluster have the same key.
    pub fn key(&self) -> Option<&str> {
        self.listener.key()
    }

    /// Has its areas go no further than `tick`, and the node stop once all the world's are there.
    pub fn stop_after(&mut self, tick: u64) {
        self.context.last_tick = Some(tick);
    }

    /// Runs until `should_stop` says so or the node is [drained](super::Cluster::drain), and then
    /// hands its areas on. It outlasts any outage of the database, but not a tick that fails.
    pub fn run(
        self,
        should_stop: impl Fn() -> bool,
        mut tell: impl FnMut(Notice),
    ) -> Result<(), Error> {
        let Self { context, mut listener, pending_clients, notices, barrier_reader, file_check } =
            self;
        let context = &context;
        let is_over = &AtomicBool::new(false);
        let outcome = std::thread::scope(|scope| {
            let run = || {
                start_exchange(context, barrier_reader, is_over, scope)?;
                scope.spawn(move || pruning::run(context));
                scope.spawn(move || {
                    context.player_router.run(&context.pool, &context.home, &pending_clients)
                });
                let mut file_check =
                    Some(scope.spawn(|| file_check.finish(|| context.is_stopping())));
                let mut lease_manager = LeaseManager::new(context, scope)?;
                while lease_manager.round(should_stop()) {
                    if let Some(check) = file_check.take_if(|check| check.is_finished())
                        && let Ok(Err(error)) = check.join()
                    {
                        lease_manager.fail(error);
                    }
                    notices.try_iter().for_each(&mut tell);
                    std::thread::sleep(Duration::from_millis(100));
                }
                lease_manager.leave()
            };
            let outcome = run();
            // The lease manager has set no deadline if it failed to start.
            _ = context.pool.deadline.set(Instant::now());
            is_over.store(true, Relaxed);
            context.committer.shut();
            context.barrier.shut();
            listener.shut(Closed::stopping());
            outcome
        });
        notices.try_iter().for_each(tell);
        outcome
    }
}

/// Starts the threads that the node's ticks depend on, each with a connection of its own.
fn start_exchange<'s>(
    context: &'s NodeContext,
    barrier_reader: BarrierReader,
    is_over: &'s AtomicBool,
    scope: &'s Scope<'s, '_>,
) -> Result<(), Error> {
    let NodeContext { address, pool, run_id, name, committer, settings, .. } = context;
    let database = Database::new(address)?.without_durability();
    scope.spawn(|| heartbeat::run(context, database, || is_over.load(Relaxed)));
    let database = Database::new(address)?.for_queues();
    scope.spawn(|| barrier_reader.run(database, pool, *run_id));
    let grace = CATCH_UP_GRACE.div_duration_f64(settings.limits.interval).ceil().min(1000.0) as i64;
    for _ in 0..Committer::THREADS {
        let database = Database::new(address)?.for_queues();
        scope.spawn(move || committer.run(database, pool, (*run_id, name), grace));
    }
    Ok(())
}
