//! One tick of a served world, for a single server and for an area of a cluster alike.

use std::sync::Arc;
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::profile::{Work, zone};
use farwater::replay::Playback;
use farwater::sim::Simulation;
use farwater::sync::Feed;

use crate::limits::seconds;
use crate::metrics::Metrics;
use crate::pacer::Pacer;
use crate::sessions::Sessions;
use crate::{Page, Settings};

/// Supplies a served world's commands and persists its ticks: to local files on a single server, and to the
/// database in a cluster. A tick calls the methods in order.
pub(crate) trait Backend {
    /// Why a tick can fail.
    type Error: From<Error>;

    /// Queues the commands of the next tick: the scenario's, and then the clients'.
    fn queue_commands(
        &mut self,
        playback: &mut Playback,
        sessions: &mut Sessions,
    ) -> Result<(), Self::Error>;

    /// Runs the tick.
    fn step(
        &mut self,
        simulation: &mut Simulation,
        sessions: &mut Sessions,
    ) -> Result<(), Self::Error>;

    /// Whether clients must get an update after this tick, though none is due.
    fn needs_update(&self, _simulation: &Simulation) -> bool {
        false
    }

    /// Logs the tick. If clients are about to get an update, every tick so far must then be durable, or the
    /// gate of `sessions` must hold messages until it is.
    fn log(
        &mut self,
        simulation: &mut Simulation,
        sessions: &mut Sessions,
        has_update: bool,
    ) -> Result<(), Self::Error>;

    /// Does what can wait until the clients have their update.
    fn end_tick(
        &mut self,
        simulation: &mut Simulation,
        sessions: &mut Sessions,
        has_update: bool,
    ) -> Result<(), Self::Error>;

    /// Stores the whole world, so that a restart has few ticks to run again.
    fn save(&mut self, simulation: &mut Simulation) -> Result<(), Self::Error>;

    /// Whether the live page shows this world.
    fn is_on_page(&self) -> bool {
        true
    }
}

/// A simulation that runs in real time, with its players.
pub(crate) struct LiveWorld {
    pub(crate) playback: Playback,
    pub(crate) sessions: Sessions,
    pub(crate) pacer: Pacer,
    metrics: Arc<Metrics>,
    page: Option<Arc<dyn Page>>,
    save_every: Duration,
    saved_at: Instant,
}

impl LiveWorld {
    pub(crate) fn new(
        playback: Playback,
        sessions: Sessions,
        pacer: Pacer,
        settings: &Settings,
        metrics: Arc<Metrics>,
    ) -> Self {
        Self {
            playback,
            sessions,
            pacer,
            metrics,
            page: settings.page.clone(),
            save_every: seconds(settings.limits.commit_s),
            saved_at: Instant::now(),
        }
    }

    /// Runs a tick with what clients have sent, and tells them of it once it is durable.
    pub(crate) fn tick<B: Backend>(&mut self, backend: &mut B) -> Result<(), B::Error> {
        let began = Instant::now();
        let Self { playback, sessions, metrics, .. } = self;
        {
            let _zone = zone(Work::Engine, "take commands");
            backend.queue_commands(playback, sessions)?;
        }
        let simulation = playback.simulation_mut();
        let has_update = serve_queued(simulation, sessions, backend, metrics, began)?;
        if has_update && self.saved_at.elapsed() >= self.save_every {
            backend.save(simulation)?;
            self.saved_at = Instant::now();
        }
        if let Some(page) = self.page.as_ref().filter(|_| backend.is_on_page()) {
            let _zone = zone(Work::Engine, "live page");
            metrics.time("page", || page.observe(simulation));
        }
        self.pacer.end_tick(simulation, sessions.players());
        Ok(())
    }
}

/// Runs a tick whose commands are queued, logs it, and tells the clients of it if an update is due. Returns
/// whether one was. The tick counts as having begun at `began`.
pub(crate) fn serve_queued<B: Backend>(
    simulation: &mut Simulation,
    sessions: &mut Sessions,
    backend: &mut B,
    metrics: &Metrics,
    began: Instant,
) -> Result<bool, B::Error> {
    backend.step(simulation, sessions)?;
    sessions.after_tick(simulation);
    metrics.add_time("step", began.elapsed());
    let has_update = Feed::is_due(simulation.clock()) || backend.needs_update(simulation);
    backend.log(simulation, sessions, has_update)?;
    if has_update {
        metrics.time("publish", || sessions.publish(simulation));
    }
    metrics.tick_seconds.observe(began.elapsed().as_secs_f64());
    backend.end_tick(simulation, sessions, has_update)?;
    Ok(has_update)
}
