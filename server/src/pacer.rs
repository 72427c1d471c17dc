//! When ticks are due.

use std::time::{Duration, Instant};

use farwater::math::Period;
use farwater::sim::{Clock, Simulation};

use crate::metrics::AreaMetrics;

/// A server that is further behind than this skips the lost time, and does not try to catch up.
const MAX_DEBT: Duration = Duration::from_secs(2);

/// How many ticks it takes for this much of the world's time to pass. It is at least one.
pub(crate) fn ticks_in(clock: &Clock, seconds: u32) -> u64 {
    Period::from_ratio(seconds.into(), 1).map_or(1, |period| clock.ticks_in(period))
}

/// The real time between two ticks of a world that runs at `speed`.
pub(crate) fn interval(clock: &Clock, speed: f64) -> Duration {
    Duration::from_secs_f64((clock.tick_length().as_secs_f64() / speed).min(1e9))
}

/// Works out when each tick is due, to keep a simulation to real time.
pub(crate) struct Pacer {
    /// The real time between two ticks.
    interval: Duration,
    due: Instant,
    metrics: AreaMetrics,
}

impl Pacer {
    pub(crate) fn new(clock: &Clock, speed: f64, metrics: AreaMetrics) -> Self {
        let interval = interval(clock, speed);
        metrics.set(clock.tick(), 0, 0);
        metrics.all.expect_tick(interval);
        Self { interval, due: Instant::now() + interval, metrics }
    }

    /// Makes the first tick due at once, for an area that the others may be waiting for.
    pub(crate) fn overdue(self) -> Self {
        Self { due: Instant::now(), ..self }
    }

    pub(crate) fn until_due(&self) -> Duration {
        self.due.saturating_duration_since(Instant::now())
    }

    pub(crate) fn end_tick(&mut self, simulation: &Simulation, players: usize) {
        let now = Instant::now();
        let metrics = &self.metrics.all;
        self.due = self.due.min(now) + self.interval;
        metrics.late_ticks.inc_by((self.due < now).into());
        if self.due + MAX_DEBT < now {
            self.due = now;
        }
        self.metrics.set(simulation.tick(), simulation.ids().count(), players);
        metrics.expect_tick(self.interval);
    }
}
