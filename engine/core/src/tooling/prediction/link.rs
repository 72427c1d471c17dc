//! One way of a simulated network.

use std::collections::VecDeque;
use std::time::Duration;

use crate::math::Rng;

/// Delays messages, and keeps their order as TCP does.
pub(super) struct Link<T> {
    least: Duration,
    spread: Duration,
    rng: Rng,
    /// Each with when it arrives.
    under_way: VecDeque<(Duration, T)>,
}

impl<T> Link<T> {
    /// Each message takes `delay`, and evenly up to `jitter` more or less.
    pub(super) fn new(delay: Duration, jitter: Duration, rng: Rng) -> Self {
        let jitter = jitter.min(delay);
        Self { least: delay - jitter, spread: 2 * jitter, rng, under_way: VecDeque::new() }
    }

    pub(super) fn send(&mut self, message: T, now: Duration) {
        let extra = Duration::from_nanos(self.rng.below(self.spread.as_nanos() as u64 + 1));
        self.under_way.push_back((now + self.least + extra, message));
    }

    /// The next message that has arrived by `now`, with when it did.
    pub(super) fn receive(&mut self, now: Duration) -> Option<(Duration, T)> {
        self.under_way.pop_front_if(|(arrival, _)| *arrival <= now)
    }
}
