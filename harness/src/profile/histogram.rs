//! How a time varies from tick to tick, in memory that does not grow with the run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::micros;

/// A bucket keeps this many bits after a time's highest one, so it is accurate to within 3%.
const BITS: u32 = 5;

/// Statistics of a time per tick, in microseconds. Ticks without a sample count as zero.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Figures {
    pub(crate) total_us: f64,
    pub(crate) mean_us: f64,
    pub(crate) p99_us: f64,
    pub(crate) worst_us: f64,
    pub(crate) worst_tick: u64,
}

/// A histogram of times per tick, with logarithmic buckets. It also keeps the total and the worst tick.
#[derive(Default)]
pub(crate) struct Histogram {
    buckets: Vec<u64>,
    count: u64,
    total: Duration,
    worst: (Duration, u64),
}

impl Histogram {
    pub(crate) fn add(&mut self, time: Duration, tick: u64) {
        let nanos = time.as_nanos() as u64;
        let dropped = (nanos | 1).ilog2().saturating_sub(BITS);
        let bucket = ((u64::from(dropped) << BITS) + (nanos >> dropped)) as usize;
        self.buckets.resize(self.buckets.len().max(bucket + 1), 0);
        self.buckets[bucket] += 1;
        self.count += 1;
        self.total += time;
        self.worst = self.worst.max((time, tick));
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// The statistics for a run of `ticks` ticks.
    pub(crate) fn over(&self, ticks: u64) -> Figures {
        let mut slower = 0;
        let bucket = self.buckets.iter().rposition(|count| {
            slower += count;
            slower > ticks / 100
        });
        let top = bucket.map_or(0, |bucket| {
            let dropped = (bucket as u64 >> BITS).saturating_sub(1);
            (bucket as u64 + 1 - (dropped << BITS)) << dropped
        });
        Figures {
            total_us: micros(self.total),
            mean_us: micros(self.total) / ticks.max(1) as f64,
            p99_us: micros(Duration::from_nanos(top).min(self.worst.0)),
            worst_us: micros(self.worst.0),
            worst_tick: self.worst.1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_99th_percentile_counts_idle_ticks_and_is_at_most_3_percent_high() {
        let mut histogram = Histogram::default();
        (1..=1000).for_each(|tick| histogram.add(Duration::from_micros(tick), tick));
        for (ticks, exact) in [(1000, 990.0), (50_000, 500.0), (200_000, 0.0)] {
            let figures = histogram.over(ticks);
            assert!((exact..=exact * 1.032).contains(&figures.p99_us), "{}", figures.p99_us);
            assert_eq!((figures.mean_us, figures.worst_tick), (500_500.0 / ticks as f64, 1000));
        }
    }
}
