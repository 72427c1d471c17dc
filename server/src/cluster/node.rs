//! One process of a cluster.

use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::replay::Scenario;
use farwater::sim::{Builder, Notice};
use farwater::sync::Session;
use farwater::sync::handover::Partition;

use super::Address;
use super::database::Database;
use super::lobby::Lobby;
use super::roll::Roll;
use super::warden::{Warden, enrol};
use super::world::{Edition, World};
use crate::gate::Gate;
use crate::house::House;
use crate::link::{Entrance, Visitor};
use crate::metrics::Metrics;
use crate::server::without_end;
use crate::{Closed, Settings};

/// What a node's threads share.
pub(super) struct Common<'a> {
    pub(super) name: String,
    pub(super) life: i64,
    pub(super) address: Address,
    pub(super) scenario: Scenario,
    pub(super) builder: &'a (dyn Fn() -> Builder + Sync),
    pub(super) settings: Settings,
    pub(super) edition: Edition,
    pub(super) home: String,
    pub(super) area_count: usize,
    pub(super) last_tick: Option<u64>,
    pub(super) metrics: Arc<Metrics>,
    pub(super) lobby: Lobby,
    /// Once the node is stopping: when it stops waiting for the database.
    pub(super) deadline: OnceLock<Instant>,
    notices: Sender<Notice>,
}

impl Common<'_> {
    pub(super) fn tell(&self, notice: Notice) {
        _ = self.notices.send(notice);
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
    common: Common<'a>,
    gate: Gate,
    visitors: Receiver<Visitor>,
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
        settings: Settings,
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
        House::check_game(&simulation)?;
        let (metrics, (entrance, visitors)) = (Arc::new(Metrics::new(true)), channel());
        let gate = Gate::open(&settings, metrics.clone(), Entrance::Lobby(entrance))?;
        let url = settings.advertise.clone().unwrap_or_else(|| format!("ws://{}", gate.address));

        let (edition, mut connection) = (
            Edition::of(&scenario, &simulation, &settings.build),
            Database::new(database)?.patient(),
        );
        World::create(
            &mut connection,
            &edition,
            &simulation,
            &Partition::stamps(&simulation)?,
            &[],
        )?;
        let (world, (tell, notices)) = (World::expect(&mut connection)?, channel());
        edition.check_is(&world.edition)?;
        World::migrate(&mut connection)?;
        if settings.secret.is_none() {
            gate.set_key(World::key(&mut connection)?);
        }
        let life = getrandom::u64().map_err(Error::failure)?.cast_signed();
        let common = Common {
            name: name.to_owned(),
            life,
            address: database.clone(),
            home: world.home,
            area_count: Roll::read(&mut connection)?.posts.len(),
            last_tick: None,
            lobby: Lobby::new(life, url.clone()),
            deadline: OnceLock::new(),
            notices: tell,
            scenario,
            builder,
            settings,
            edition,
            metrics,
        };
        enrol(&mut connection, &common, &url)?;
        Ok(Self { common, gate, visitors, notices })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.gate.address
    }

    /// What gives the operator's right, the page and the metrics on a node without a secret. All such
    /// nodes of a cluster have the same.
    pub fn key(&self) -> Option<&str> {
        self.gate.key()
    }

    /// Has its areas go no further than `tick`, and the node stop once all the world's are there.
    pub fn stop_after(&mut self, tick: u64) {
        self.common.last_tick = Some(tick);
    }

    /// Runs until `should_stop` says so or the node is [drained](super::Cluster::drain), and then
    /// hands its areas on. It outlasts any outage of the database, but not a tick that fails.
    pub fn run(
        self,
        should_stop: impl Fn() -> bool,
        mut tell: impl FnMut(Notice),
    ) -> Result<(), Error> {
        let Self { common, mut gate, visitors, notices } = self;
        let (common, for_lobby) = (&common, Database::new(&common.address)?);
        let outcome = std::thread::scope(|scope| {
            scope.spawn(move || common.lobby.run(for_lobby, &common.home, &visitors));
            let outcome = Warden::new(common, scope).and_then(|mut warden| {
                while warden.round(should_stop()) {
                    notices.try_iter().for_each(&mut tell);
                    std::thread::sleep(Duration::from_millis(100));
                }
                warden.leave()
            });
            gate.shut(Closed::stopping());
            outcome
        });
        notices.try_iter().for_each(tell);
        outcome
    }
}
