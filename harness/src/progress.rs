//! The progress of a run.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use crate::console::Console;

const BEAT: Duration = Duration::from_millis(200);
/// Beats between the lines of progress in a log.
const BEATS_PER_LOG_LINE: u64 = 10;

pub(crate) struct Progress {
    began: Instant,
    last_beat: Instant,
    beats: u64,
    planned: Option<u64>,
    first: u64,
    unit: &'static str,
}

impl Progress {
    pub(crate) fn new(planned: Option<u64>) -> Self {
        Self {
            began: Instant::now(),
            last_beat: Instant::now(),
            beats: 0,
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
        if self.last_beat.elapsed() < BEAT {
            return false;
        }
        self.last_beat = Instant::now();
        self.beats += 1;
        let unit = self.unit;
        if std::io::stderr().is_terminal() || self.beats.is_multiple_of(BEATS_PER_LOG_LINE) {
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
