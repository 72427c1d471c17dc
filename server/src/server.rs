//! One world, on one machine.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::replay::{Ending, Playback, Scenario};
use farwater::sim::{Builder, Simulation};
use farwater::store::Store;

use crate::key::Key;
use crate::limits::seconds;
use crate::link::SessionRouter;
use crate::metrics::Metrics;
use crate::net::Listener;
use crate::pacer::Pacer;
use crate::segments::Segments;
use crate::sessions::{Sessions, Verdict};
use crate::{Closed, Page, Settings, refusal_notes};

/// A world that clients can join. The caller's thread runs its ticks, and another the network.
pub struct Server {
    playback: Playback,
    sessions: Sessions,
    store: Option<Store>,
    commit_every: Duration,
    committed_at: Instant,
    segments: Option<Segments>,
    pacer: Pacer,
    page: Option<Arc<dyn Page>>,
    metrics: Arc<Metrics>,
    listener: Listener,
    failure: Option<Error>,
}

/// A server runs on past the end of its scenario, which therefore needs none.
pub(crate) fn without_end(scenario: &Scenario) -> Result<Scenario, Error> {
    let mut scenario = scenario.clone();
    if scenario.get("ticks").is_none() {
        scenario.set(&format!("ticks={}", Scenario::MAX_TICKS))?;
    }
    Ok(scenario)
}

impl Server {
    /// Builds the world or takes it from the store, and listens. `builder` brings the game, the
    /// threads and the files. The scenario's own commands come on their ticks.
    pub fn start(scenario: &Scenario, builder: Builder, settings: Settings) -> Result<Self, Error> {
        settings.check()?;
        if settings.advertise.is_some() {
            return Err(Error::input("only a node of a cluster advertises an address"));
        }
        let (scenario, limits) = (without_end(scenario)?, &settings.limits);
        let mut playback = scenario.start(builder)?;
        let simulation = playback.simulation_mut();
        Sessions::check_game(simulation)?;
        let (metrics, (sender, events)) =
            (Arc::new(Metrics::new(false)), std::sync::mpsc::channel());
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
            Segments::start(
                path,
                &scenario,
                simulation,
                &settings.build,
                pacer.ticks_in(limits.segment_s),
            )
        });
        let segments = segments.transpose()?;
        let mut sessions = Sessions::new(simulation, events, limits, metrics.clone())?;
        if let Some(store) = &store {
            for (player, number, reason) in refusal_notes::read(store)? {
                sessions.refusals.restore(&player, number, &reason);
            }
        }
        Ok(Self {
            segments,
            sessions,
            playback,
            store,
            commit_every: seconds(limits.commit_s),
            committed_at: Instant::now(),
            pacer,
            page: settings.page,
            metrics,
            listener,
            failure: None,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// What gives the operator's right, the page and the metrics on a server without a secret. It is
    /// random, and new at each start.
    pub fn key(&self) -> Option<&str> {
        self.listener.key()
    }

    /// The world as it is.
    pub fn simulation(&self) -> &Simulation {
        self.playback.simulation()
    }

    /// The same, to hash, save or send the host's commands to. Only `step` may move it in time.
    pub fn simulation_mut(&mut self) -> &mut Simulation {
        self.playback.simulation_mut()
    }

    /// How long to wait before the next [`step`](Self::step), to keep to real time.
    pub fn until_next_tick(&self) -> Duration {
        self.pacer.until_due()
    }

    /// Runs a tick with what clients have sent, and tells them of it once it is durable.
    ///
    /// If it fails, the server has stopped. The recording ends with that tick's commands, and the
    /// store holds none of them.
    pub fn step(&mut self) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.run_tick().inspect_err(|error| self.fail(error))
    }

    fn run_tick(&mut self) -> Result<(), Error> {
        let (began, Self { playback, sessions, store, segments, metrics, .. }) =
            (Instant::now(), &mut *self);
        metrics.time("step", || {
            playback.send_next()?;
            let simulation = playback.simulation_mut();
            sessions.gather();
            sessions.before_tick(simulation, |_| Verdict::Here)?;
            match segments {
                Some(segments) => segments.step(simulation)?,
                None => simulation.step()?,
            }
            sessions.after_tick(simulation);
            let refusals = sessions.refusals.take_changes();
            let Some(store) = store else { return Ok(()) };
            refusal_notes::write(store, refusals);
            store.log(simulation)
        })?;
        let is_told = self.pacer.is_told(self.simulation().tick());
        if is_told {
            self.publish()?;
        }
        self.metrics.tick_seconds.observe(began.elapsed().as_secs_f64());

        let Self { playback, store, segments, metrics, .. } = self;
        let simulation = playback.simulation_mut();
        if let Some(segments) = segments.as_mut().filter(|_| is_told) {
            metrics.time("record", || segments.flush(simulation))?;
        }
        if let Some(store) =
            store.as_mut().filter(|_| is_told && self.committed_at.elapsed() >= self.commit_every)
        {
            metrics.time("commit", || store.commit(simulation))?;
            self.committed_at = Instant::now();
        }
        self.page.iter().for_each(|page| metrics.time("page", || page.observe(simulation)));
        self.pacer.end_tick(simulation, self.sessions.players());
        Ok(())
    }

    fn publish(&mut self) -> Result<(), Error> {
        let Self { playback, sessions, store, metrics, .. } = self;
        store.as_mut().map_or(Ok(()), |store| metrics.time("flush", || store.flush()))?;
        metrics.time("publish", || sessions.publish(playback.simulation()));
        Ok(())
    }

    fn fail(&mut self, error: &Error) {
        self.failure = Some(error.clone());
        if let Some(segments) = self.segments.take() {
            _ = segments.finish(self.playback.simulation(), &Ending::Failed(error.to_string()));
        }
        self.listener.shut(Closed::failed());
    }

    /// Commits, ends the recording, and tells the clients. Players stay in the stored world, and
    /// have the usual time to come back when it is served again.
    pub fn stop(mut self) -> Result<Simulation, Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let simulation = self.playback.simulation_mut();
        let committed = self.store.as_mut().map_or(Ok(()), |store| store.commit(simulation));
        let recorded =
            self.segments.take().map_or(Ok(()), |it| it.finish(simulation, &Ending::Finished));
        committed.and_then(|()| self.publish()).and(recorded)?;
        Ok(self.playback.into_simulation())
    }
}
