//! When ticks are due.

use std::time::{Duration, Instant};

use farwater::sim::{Clock, Simulation};

use crate::metrics::AreaMetrics;

/// Clients are told of the world no more often than this, in simulated seconds.
const UPDATE_S: f64 = 0.05;
/// A server that is further behind than this lets the time go, and does not race to make it up.
const MAX_DEBT: Duration = Duration::from_secs(2);

pub(crate) struct Pacer {
    tick_s: f64,
    /// In real time.
    interval: Duration,
    due: Instant,
    metrics: AreaMetrics,
}

impl Pacer {
    pub(crate) fn new(clock: &Clock, speed: f64, metrics: AreaMetrics) -> Self {
        let tick_s = clock.tick_length().as_secs_f64();
        let interval = Duration::from_secs_f64((tick_s / speed).min(1e9));
        metrics.set(clock.tick(), 0, 0);
        metrics.all.expect_tick(interval);
        Self { tick_s, interval, due: Instant::now() + interval, metrics }
    }

    /// For an area that others have been waiting for.
    pub(crate) fn overdue(self) -> Self {
        Self { due: Instant::now(), ..self }
    }

    fn ticks_to_cover(&self, seconds: f64) -> u64 {
        // The division is inexact: three ticks of 1/60 s must count as 50 ms.
        ((seconds / self.tick_s - 1e-6).ceil() as u64).max(1)
    }

    pub(crate) fn ticks_in(&self, simulated_seconds: u32) -> u64 {
        self.ticks_to_cover(simulated_seconds.into())
    }

    /// Whether clients get an update after this tick.
    pub(crate) fn is_told(&self, tick: u64) -> bool {
        tick.is_multiple_of(self.ticks_to_cover(UPDATE_S))
    }

    pub(crate) fn until_due(&self) -> Duration {
        self.due.saturating_duration_since(Instant::now())
    }

    pub(crate) fn end_tick(&mut self, simulation: &Simulation, players: usize) {
        let (now, metrics) = (Instant::now(), &self.metrics.all);
        self.due = self.due.min(now) + self.interval;
        metrics.late_ticks.inc_by((self.due < now).into());
        if self.due + MAX_DEBT < now {
            self.due = now;
        }
        self.metrics.set(simulation.tick(), simulation.ids().count(), players);
        metrics.expect_tick(self.interval);
    }
}
