//! Timing rivals so that the machine's moods fall on all alike.

use std::time::{Duration, Instant};

/// Untimed rounds, which fill caches and grow buffers.
pub(crate) const WARM_UP: usize = 3;

pub(crate) struct Timing {
    /// The median, unless it is [`by_mean`](Self::by_mean).
    pub(crate) typical: Duration,
    mean: Duration,
    pub(crate) worst: Duration,
}

impl Timing {
    pub(crate) fn of(mut times: Vec<Duration>) -> Self {
        times.sort_unstable();
        let mean = times.iter().sum::<Duration>() / times.len() as u32;
        Self { typical: times[times.len() / 2], mean, worst: times[times.len() - 1] }
    }

    /// For work whose spikes are part of its cost.
    pub(crate) fn by_mean(self) -> Self {
        Self { typical: self.mean, ..self }
    }

    pub(crate) fn millis(&self) -> f64 {
        self.typical.as_secs_f64() * 1e3
    }
}

impl std::fmt::Display for Timing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.1} ms (worst {:.1})", self.millis(), self.worst.as_secs_f64() * 1e3)
    }
}

/// Gives each rival one turn a round.
pub(crate) fn in_turns<const N: usize>(
    rounds: usize,
    mut rivals: [&mut dyn FnMut(); N],
) -> [Timing; N] {
    let mut times = [(); N].map(|()| Vec::new());
    for round in 0..WARM_UP + rounds {
        for (rival, times) in rivals.iter_mut().zip(&mut times) {
            let began = Instant::now();
            rival();
            if round >= WARM_UP {
                times.push(began.elapsed());
            }
        }
    }
    times.map(Timing::of)
}
