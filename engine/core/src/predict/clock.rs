//! Clock synchronisation: which tick a client should predict, and which it should show of others.

use std::collections::VecDeque;
use std::time::Duration;

/// An offset changes by at most this share of the time that passes, so that ticks stay evenly spaced.
const MAX_SLEW: f64 = 0.05;
/// An offset that is out by more than this jumps.
const MAX_ERROR: Duration = Duration::from_millis(100);
/// What is allowed for jitter beyond the samples, unless a tick is shorter.
const MARGIN: Duration = Duration::from_millis(20);
const REQUEST_EVERY: Duration = Duration::from_millis(100);

/// An estimate of the server's tick less the client's time, in ticks.
#[derive(Clone, Debug)]
struct Offset {
    samples: VecDeque<f64>,
    most_samples: usize,
    /// The percentile of the samples that it tends to. Those beyond it are taken for stalls.
    percentile: usize,
    current: Option<f64>,
}

impl Offset {
    fn new(most_samples: usize, percentile: usize) -> Self {
        Self { samples: VecDeque::new(), most_samples, percentile, current: None }
    }

    fn add(&mut self, sample: f64) {
        self.samples.truncate(self.most_samples - 1);
        self.samples.push_front(sample);
    }

    /// Moves by at most `slew` towards the samples and the `margin`, or all the way if it is `jump` from there.
    fn follow(&mut self, margin: f64, slew: f64, jump: f64) -> Option<f64> {
        let mut samples = Vec::from(self.samples.clone());
        let rank = (samples.len() * self.percentile / 100).min(samples.len().checked_sub(1)?);
        let target = *samples.select_nth_unstable_by(rank, f64::total_cmp).1 + margin;
        let current = self.current.filter(|current| (target - current).abs() <= jump);
        self.current = Some(current.map_or(target, |it| it + (target - it).clamp(-slew, slew)));
        self.current
    }
}

/// A client's estimate of its server's ticks. Every time is by the client's own clock, from any start.
///
/// A *timing request* is a message that the server answers with the tick that it arrived for. That gives the tick which a
/// command sent now will be in time for, whatever the two ways take. The arrival of updates gives the latest tick
/// that there is nearly always an update for.
#[derive(Clone, Debug)]
pub struct ServerClock {
    /// The real time between two of the server's ticks.
    interval: Duration,
    ahead: Offset,
    behind: Offset,
    /// When the latest timing request was sent, and whether it has been answered.
    request: Option<(Duration, bool)>,
    round_trip: Option<Duration>,
    as_of: Duration,
}

impl ServerClock {
    /// For a server that runs a tick in each `interval` of real time.
    pub fn new(interval: Duration) -> Self {
        Self {
            interval: interval.max(Duration::from_nanos(1)),
            ahead: Offset::new(16, 85),
            behind: Offset::new(256, 25),
            request: None,
            round_trip: None,
            as_of: Duration::ZERO,
        }
    }

    /// The real time between two ticks.
    pub fn interval(&self) -> Duration {
        self.interval
    }

    fn in_ticks(&self, time: Duration) -> f64 {
        time.div_duration_f64(self.interval)
    }

    /// Whether to send a timing request now. It then counts as sent. Only one is ever under way, so that a stall spoils
    /// only one sample.
    pub fn start_request(&mut self, now: Duration) -> bool {
        let is_due = self
            .request
            .is_none_or(|(sent, is_answered)| is_answered && now >= sent + REQUEST_EVERY);
        if is_due {
            self.request = Some((now, false));
        }
        is_due
    }

    /// Forgets a timing request whose connection has ended.
    pub fn abandon_request(&mut self) {
        self.request = None;
    }

    /// Takes the answer to the request: it arrived in time for `tick`.
    pub fn note_answer(&mut self, tick: u64, now: Duration) {
        if let Some((sent, false)) = self.request {
            self.request = Some((sent, true));
            self.round_trip = Some(now.saturating_sub(sent));
            self.ahead.add(tick as f64 - self.in_ticks(sent));
        }
    }

    /// Notes that the update for `tick` has arrived.
    pub fn note_update(&mut self, tick: u64, now: Duration) {
        self.behind.add(tick as f64 - self.in_ticks(now));
    }

    /// How long the latest timing request took. That includes its wait for a tick.
    pub fn round_trip(&self) -> Option<Duration> {
        self.round_trip
    }

    /// The tick to have predicted by `now`, and the tick to show of other entities, each with how far it is to the
    /// next. `None` until a timing request and an update have come.
    pub fn ticks(&mut self, now: Duration) -> Option<(f64, f64)> {
        let passed = now.saturating_sub(std::mem::replace(&mut self.as_of, now));
        let slew = MAX_SLEW * self.in_ticks(passed);
        let jump = self.in_ticks(MAX_ERROR).max(2.0);
        let margin = self.in_ticks(MARGIN).min(1.0);
        let ahead = self.ahead.follow(margin, slew, jump);
        let behind = self.behind.follow(-margin, slew, jump);
        Some((self.in_ticks(now) + ahead?, self.in_ticks(now) + behind?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_millis(10);

    /// A server is on tick 1,000 at the client's time zero, and a message takes seven ticks each way. The first
    /// timing request after two seconds stalls for one.
    #[test]
    fn it_leads_by_the_way_there_and_trails_by_the_way_back_despite_a_stall() {
        let mut clock = ServerClock::new(TICK);
        let mut answer = None;
        let mut has_stalled = false;
        for step in 0..500 {
            let now = TICK * step;
            clock.note_update(1000 + u64::from(step) - 7, now);
            if let Some((tick, _)) = answer.take_if(|(_, due)| *due == step) {
                clock.note_answer(tick, now);
            }
            if clock.start_request(now) {
                let stall =
                    if step > 200 && !std::mem::replace(&mut has_stalled, true) { 100 } else { 0 };
                answer = Some((1007 + u64::from(step + stall), step + stall + 14));
            }
            if step >= 14 {
                let (ahead, behind) = clock.ticks(now).unwrap();
                let server = f64::from(1000 + step);
                assert_eq!(
                    [ahead - server, behind - server].map(f64::round),
                    [8.0, -8.0],
                    "at {now:?}"
                );
            }
        }
    }
}
