//! One process of a cluster.

use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::host::InitialSplit;
use farwater::replay::Scenario;
use farwater::sim::{Builder, Clock, Notice};
use farwater::sync::Session;

use super::database::Database;
use super::lease_manager::{LeaseManager, enrol};
use super::membership::Membership;
use super::player_router::PlayerRouter;
use super::world::{BuildFingerprint, WorldRow};
use super::{Address, pruning};
use crate::link::{PendingClient, SessionRouter};
use crate::metrics::Metrics;
use crate::net::Listener;
use crate::server::without_end;
use crate::sessions::Sessions;
use crate::{Closed, Settings};

/// The settings and state that all threads of a node share.
pub(super) struct NodeContext<'a> {
    pub(super) name: String,
    pub(super) run_id: i64,
    pub(super) address: Address,
    pub(super) scenario: Scenario,
    pub(super) builder: &'a (dyn Fn() -> Builder + Sync),
    pub(super) settings: Settings,
    pub(super) fingerprint: BuildFingerprint,
    /// The world's clock as it starts, for the length of a tick.
    pub(super) clock: Clock,
    pub(super) home: String,
    pub(super) area_count: usize,
    pub(super) last_tick: Option<u64>,
    pub(super) metrics: Arc<Metrics>,
    pub(super) player_router: PlayerRouter,
    /// Once the node is stopping: when it stops waiting for the database.
    pub(super) deadline: OnceLock<Instant>,
    notices: Sender<Notice>,
}

impl NodeContext<'_> {
    pub(super) fn tell(&self, notice: Notice) {
        _ = self.notices.send(notice);
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.deadline.get().is_some()
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        self.deadline.get().is_some_and(|deadline| *deadline <= Instant::now())
    }
}

/// One of the servers that share a world through PostgreSQL. It takes its share of the areas, and
/// runs each on a thread with a connection of its own.
///
/// Its calls block, so none may be made within an async runtime.
pub struct Node<'a> {
    context: NodeContext<'a>,
    listener: Listener,
    pending_clients: Receiver<PendingClient>,
    notices: Receiver<Notice>,
}

impl<'a> Node<'a> {
    /// Listens, and joins the cluster as `name`. A database that holds no world gets the scenario's.
    /// `builder` brings the game, the threads and the files of each area.
    ///
    /// It is refused if the world has another build or scenario, or a running node of that name.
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
        let scenario = without_end(scenario)?;
        let simulation = scenario.start(builder())?.into_simulation();
        Sessions::check_game(&simulation)?;
        settings.limits.interval = crate::pacer::interval(simulation.clock(), settings.speed);
        let metrics = Arc::new(Metrics::new(true));
        let (router, pending_clients) = channel();
        let listener = Listener::open(&settings, metrics.clone(), SessionRouter::Cluster(router))?;
        let url =
            settings.advertise.clone().unwrap_or_else(|| format!("ws://{}", listener.address));

        let fingerprint = BuildFingerprint::of(&scenario, &simulation, &settings.build);
        let mut connection = Database::new(database)?.patient();
        WorldRow::create(
            &mut connection,
            &fingerprint,
            &simulation,
            &InitialSplit::compatibility_keys(&simulation)?,
            &[],
        )?;
        let world = WorldRow::expect(&mut connection)?;
        let (tell, notices) = channel();
        fingerprint.check_is(&world.fingerprint)?;
        WorldRow::migrate(&mut connection)?;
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
            deadline: OnceLock::new(),
            notices: tell,
            scenario,
            builder,
            settings,
            fingerprint,
            metrics,
        };
        enrol(&mut connection, &context, &url)?;
        Ok(Self { context, listener, pending_clients, notices })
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
        let Self { context, mut listener, pending_clients, notices } = self;
        let context = &context;
        let router_database = Database::new(&context.address)?;
        let pruning_database = Database::new(&context.address)?;
        let outcome = std::thread::scope(|scope| {
            scope.spawn(move || pruning::run(context, pruning_database));
            scope.spawn(move || {
                context.player_router.run(router_database, &context.home, &pending_clients)
            });
            let outcome = LeaseManager::new(context, scope).and_then(|mut lease_manager| {
                while lease_manager.round(should_stop()) {
                    notices.try_iter().for_each(&mut tell);
                    std::thread::sleep(Duration::from_millis(100));
                }
                lease_manager.leave()
            });
            // The lease manager has set no deadline if it failed to start.
            _ = context.deadline.set(Instant::now());
            listener.shut(Closed::stopping());
            outcome
        });
        notices.try_iter().for_each(tell);
        outcome
    }
}
