//! A rate limit.

use std::time::Instant;

/// A rate limiter. It refills at `per_second`, and holds up to `most` for a burst.
pub(crate) struct TokenBucket {
    per_second: f64,
    most: f64,
    left: f64,
    as_of: Instant,
}

impl TokenBucket {
    pub(crate) fn new(per_second: f64, most: f64) -> Self {
        Self { per_second, most, left: most, as_of: Instant::now() }
    }

    /// Takes `amount` if it is there.
    pub(crate) fn take(&mut self, amount: usize) -> bool {
        let now = Instant::now();
        let passed = now - std::mem::replace(&mut self.as_of, now);
        self.left = self.most.min(self.left + passed.as_secs_f64() * self.per_second);
        let is_there = self.left >= amount as f64;
        self.left -= if is_there { amount as f64 } else { 0.0 };
        is_there
    }
}
