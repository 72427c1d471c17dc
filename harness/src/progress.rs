//! The progress of a run.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use crate::console::Console;

/// The least time between two updates.
const UPDATE_INTERVAL: Duration = Duration::from_millis(200);
/// Updates per line of progress when stderr is not a terminal.
const UPDATES_PER_LOG_LINE: u64 = 10;

/// Shows on stderr how far a run has got and, if its length is known, the time left.
pub(crate) struct Progress {
    began: Instant,
    last_update: Instant,
    updates: u64,
    planned: Option<u64>,
    first: u64,
    unit: &'static str,
}

impl Progress {
    pub(crate) fn new(planned: Option<u64>) -> Self {
        Self {
            began: Instant::now(),
            last_update: Instant::now(),
            updates: 0,
            planned,
            first: 0,
            unit: "tick",
        }
    }

    pub(crate) fn starting_at(self, first: u64) -> Self {
        Self { first, ..self }
    }

    pub(crate) fn counting(self, unit: &'static str) -> Self {
        Self { unit, ..self }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    /// Shows progress when it is due. Returns `true` about five times a second.
    pub(crate) fn update(&mut self, tick: u64, console: &mut Console) -> bool {
        if self.last_update.elapsed() < UPDATE_INTERVAL {
            return false;
        }
        self.last_update = Instant::now();
        self.updates += 1;
        let unit = self.unit;
        if std::io::stderr().is_terminal() || self.updates.is_multiple_of(UPDATES_PER_LOG_LINE) {
            match self.planned.filter(|planned| (self.first + 1..=*planned).contains(&tick)) {
                Some(planned) => {
                    let done = (tick - self.first) as f64 / (planned - self.first) as f64;
                    let left = self.elapsed().as_secs_f64() * (1.0 - done) / done;
                    let percent = done * 100.0;
                    console.progress(format_args!(
                        "{unit} {tick} of {planned} ({percent:.0}%), {left:.0} s left"
                    ));
                }
                None => console.progress(format_args!("{unit} {tick}")),
            }
        }
        true
    }
}
