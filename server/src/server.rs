//! One world, on one machine.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use farwater::Error;
use farwater::replay::{Ending, Scenario};
use farwater::sim::{Builder, Simulation};
use farwater::store::{BackgroundStore, Store};

use crate::key::Key;
use crate::link::SessionRouter;
use crate::live_world::LiveWorld;
use crate::local_files::LocalFiles;
use crate::metrics::Metrics;
use crate::net::Listener;
use crate::pacer::{Pacer, interval, ticks_in};
use crate::segments::Segments;
use crate::sessions::Sessions;
use crate::{Closed, Settings, refusal_notes};

/// A world that clients can join. The caller's thread runs its ticks, and another the network.
pub struct Server {
    world: LiveWorld,
    files: LocalFiles,
    listener: Listener,
    failure: Option<Error>,
}

impl Server {
    /// Builds the world or takes it from the store, and listens. `builder` brings the game, the
    /// threads and the files. The scenario's own commands come on their ticks.
    pub fn start(
        scenario: &Scenario,
        builder: Builder,
        mut settings: Settings,
    ) -> Result<Self, Error> {
        settings.check()?;
        if settings.advertise.is_some() {
            return Err(Error::input("only a node of a cluster advertises an address"));
        }
        let scenario = scenario.without_end()?;
        let mut playback = scenario.start(builder)?;
        let simulation = playback.simulation_mut();
        Sessions::check_game(simulation)?;
        let interval = interval(simulation.clock(), settings.speed);
        settings.limits.interval = interval;
        let limits = &settings.limits;
        let metrics = Arc::new(Metrics::new(false));
        let (sender, events) = std::sync::mpsc::channel();
        // A server that cannot have its port leaves the files as they are.
        let listener = Listener::open(&settings, metrics.clone(), SessionRouter::Direct(sender))?;
        if settings.secret.is_none() {
            listener.set_key(Key::random()?);
        }
        let store = settings.store.as_ref().map(|path| match settings.rerun_log {
            true => Store::open_rerunning_log(path, simulation),
            false => Store::open(path, simulation),
        });
        let store = store.transpose()?;
        let pacer = Pacer::new(simulation.clock(), settings.speed, metrics.of_area(None));
        let segments = settings.record.as_ref().map(|path| {
            let ticks = ticks_in(simulation.clock(), limits.segment_s);
            Segments::start(path, &scenario, simulation, &settings.build, ticks)
        });
        let segments = segments.transpose()?;
        let mut sessions = Sessions::new(simulation, events, limits, metrics.clone())?;
        if let Some(store) = &store {
            for (player, number, reason) in refusal_notes::read(store)? {
                sessions.refusals.restore(&player, number, &reason);
            }
        }
        let store = store.map(BackgroundStore::new).transpose()?;
        Ok(Self {
            world: LiveWorld::new(playback, sessions, pacer, &settings, metrics.clone()),
            files: LocalFiles { store, segments, metrics, interval },
            listener,
            failure: None,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// The key that gives the operator's right, the page and the metrics on a server without a secret. It
    /// is random, and new at each start.
    pub fn key(&self) -> Option<&str> {
        self.listener.key()
    }

    /// The world as it is.
    pub fn simulation(&self) -> &Simulation {
        self.world.playback.simulation()
    }

    /// The simulation, to hash, save or send the host's commands to. Only `step` may move it in time.
    pub fn simulation_mut(&mut self) -> &mut Simulation {
        self.world.playback.simulation_mut()
    }

    /// How long to wait before the next [`step`](Self::step), to keep to real time.
    pub fn until_next_tick(&self) -> Duration {
        self.world.pacer.until_due()
    }

    /// Runs a tick with what clients have sent. It does not wait for the store: another thread writes that,
    /// and clients hear of the tick once it is durable.
    ///
    /// If it fails, the server has stopped. The recording ends with that tick's commands, and the
    /// store holds none of them. A write that has failed fails the next tick.
    pub fn step(&mut self) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.world.tick(&mut self.files).inspect_err(|error| self.fail(error))
    }

    fn fail(&mut self, error: &Error) {
        self.failure = Some(error.clone());
        if let Some(segments) = self.files.segments.take() {
            _ = segments.finish(self.simulation(), &Ending::Failed(error.to_string()));
        }
        // Dropping the store waits for its writes, so clients still hear of the earlier ticks.
        self.files.store = None;
        self.world.sessions.gate.abandon_writes();
        self.listener.shut(Closed::failed());
    }

    /// Commits, ends the recording, and tells the clients. Players stay in the stored world, and
    /// have the usual time to come back when it is served again.
    pub fn stop(mut self) -> Result<Simulation, Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let LiveWorld { playback, sessions, .. } = &mut self.world;
        let simulation = playback.simulation_mut();
        let commit = |store: BackgroundStore| store.finish(simulation)?.commit(simulation);
        let committed = self.files.store.take().map_or(Ok(()), commit);
        let segments = self.files.segments.take();
        let recorded = segments.map_or(Ok(()), |it| it.finish(simulation, &Ending::Finished));
        committed.inspect_err(|_| sessions.gate.abandon_writes())?;
        sessions.publish(simulation);
        recorded?;
        Ok(self.world.playback.into_simulation())
    }
}
