//! Where a single server keeps its ticks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::math::Period;
use farwater::profile::{Work, zone};
use farwater::replay::Playback;
use farwater::sim::Simulation;
use farwater::store::BackgroundStore;

use crate::host_notes::ServerNote;
use crate::live_world::Backend;
use crate::metrics::Metrics;
use crate::refusal_notes;
use crate::segments::Segments;
use crate::sessions::{Placement, Sessions};

/// How often the recording is written out, in the world's time. Each flush takes a block of its own.
const FLUSH_EVERY: Period = Period::from_millis(50);

/// The backend of a single server: its SQLite store and its recording, each of which is optional.
pub(crate) struct LocalFiles {
    pub(crate) store: Option<BackgroundStore>,
    pub(crate) segments: Option<Segments>,
    pub(crate) metrics: Arc<Metrics>,
    /// The real time between two ticks, which the recording notes.
    pub(crate) interval: Duration,
}

/// Starts to time a stage that another thread ends, by calling the result.
fn start_timer(metrics: &Arc<Metrics>, stage: &'static str) -> impl FnOnce() + Send + 'static {
    let metrics = metrics.clone();
    let began = Instant::now();
    move || metrics.add_time(stage, began.elapsed())
}

impl Backend for LocalFiles {
    type Error = Error;

    fn queue_commands(
        &mut self,
        playback: &mut Playback,
        sessions: &mut Sessions,
    ) -> Result<(), Error> {
        playback.send_next()?;
        sessions.gather();
        sessions.before_tick(playback.simulation_mut(), |_| Placement::Here)?;
        let Some(segments) = &mut self.segments else { return Ok(()) };
        let server = ServerNote { store: self.store.is_some(), interval: self.interval };
        segments.note_host(server, || sessions.connections())
    }

    fn step(&mut self, simulation: &mut Simulation, _: &mut Sessions) -> Result<(), Error> {
        match &mut self.segments {
            Some(segments) => segments.step(simulation),
            None => simulation.step(),
        }
    }

    fn log(
        &mut self,
        simulation: &mut Simulation,
        sessions: &mut Sessions,
        has_update: bool,
    ) -> Result<(), Error> {
        let refusals = sessions.refusals.take_changes();
        let Some(store) = &mut self.store else { return Ok(()) };
        let _zone = zone(Work::Engine, "store log");
        refusal_notes::write(store, refusals);
        store.log(simulation)?;
        if !has_update || !store.has_unflushed() {
            return Ok(());
        }
        let gate = sessions.gate.clone();
        let end_timer = start_timer(&self.metrics, "flush");
        gate.begin_write();
        store.flush(move || {
            gate.end_write();
            end_timer();
        })
    }

    fn end_tick(
        &mut self,
        simulation: &mut Simulation,
        _: &mut Sessions,
        _: bool,
    ) -> Result<(), Error> {
        let is_due = simulation.tick().is_multiple_of(simulation.clock().ticks_in(FLUSH_EVERY));
        match &mut self.segments {
            Some(segments) if is_due => {
                let _zone = zone(Work::Engine, "record");
                self.metrics.time("record", || segments.flush(simulation))
            }
            _ => Ok(()),
        }
    }

    fn save(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        let Some(store) = &mut self.store else { return Ok(()) };
        let _zone = zone(Work::Engine, "store save");
        store.commit(simulation, start_timer(&self.metrics, "commit")).map(drop)
    }
}
