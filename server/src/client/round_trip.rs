//! Measuring a connection's round trip.

use std::time::{Duration, Instant};

/// A message whose answer is timed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Awaited {
    Timing,
    /// The command with this number.
    Command(u64),
}

/// Times one message at a time.
#[derive(Default)]
pub(super) struct RoundTrip {
    awaited: Option<(Awaited, Instant)>,
    measured: Option<Duration>,
}

impl RoundTrip {
    pub(super) fn start(&mut self, message: Awaited) {
        self.awaited.get_or_insert_with(|| (message, Instant::now()));
    }

    pub(super) fn finish(&mut self, is_answered: impl Fn(Awaited) -> bool) {
        if let Some((_, sent)) = self.awaited.take_if(|(message, _)| is_answered(*message)) {
            self.measured = Some(sent.elapsed());
        }
    }

    /// Forgets a message whose connection has ended.
    pub(super) fn abandon(&mut self) {
        self.awaited = None;
    }

    /// The latest measurement, or the wait so far if that is longer.
    pub(super) fn latest(&self) -> Option<Duration> {
        let waited = self.awaited.map_or(Duration::ZERO, |(_, sent)| sent.elapsed());
        self.measured.map(|measured| measured.max(waited))
    }
}
