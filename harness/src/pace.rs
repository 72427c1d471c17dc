//! Wall-clock matters of a run: progress, Ctrl-C and waiting for Tracy.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use farwater::Error;

use crate::console::Console;

pub(crate) const INTERRUPTED: u8 = 130;
const BEAT: Duration = Duration::from_millis(200);
/// Beats between the lines of progress in a log.
const BEATS_PER_LOG_LINE: u64 = 10;
const TRACY_WAIT: Duration = Duration::from_secs(60);

static STOP: AtomicBool = AtomicBool::new(false);

/// Makes Ctrl-C end the run after the current tick. A second one ends a tick that never does.
pub(crate) fn catch_interrupts() {
    // This fails if the game has its own handler, which then stays in charge.
    _ = ctrlc::set_handler(|| {
        if STOP.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED.into());
        }
    });
}

pub(crate) fn is_interrupted() -> bool {
    STOP.load(Ordering::Relaxed)
}

/// For a command whose usual end is a signal, so that it exits with its own code.
#[cfg(feature = "server")]
pub(crate) fn accept_interrupt() {
    STOP.store(false, Ordering::Relaxed);
}

pub(crate) fn check_running() -> Result<(), Error> {
    if is_interrupted() { Err(Error::failure("interrupted")) } else { Ok(()) }
}

pub(crate) fn wait_for_tracy(console: &mut Console) -> Result<(), Error> {
    if !farwater::profile::HAS_TRACY {
        return Err(Error::input("this build has no Tracy; build it with `--features tracy`"));
    }
    let port = std::env::var("TRACY_PORT").unwrap_or_else(|_| "8086".to_owned());
    let hint = format!(
        "connect Tracy 0.15 to 127.0.0.1, or run `tracy-capture -a 127.0.0.1 -p {port} -o out.tracy`"
    );
    console.note(format_args!("waiting for Tracy: {hint}"));
    let began = Instant::now();
    while !farwater::profile::is_tracy_attached() && !is_interrupted() {
        if began.elapsed() > TRACY_WAIT {
            return Err(Error::input(format_args!(
                "Tracy did not connect in {TRACY_WAIT:?}; {hint}"
            )));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// Tracy's client is not shut down when a program ends, so this gives it time to send the rest.
pub(crate) fn linger_for_tracy() {
    std::thread::sleep(Duration::from_millis(500));
}

pub(crate) struct Pace {
    began: Instant,
    last_beat: Instant,
    beats: u64,
    planned: Option<u64>,
    first: u64,
    unit: &'static str,
}

impl Pace {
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
    pub(crate) fn beat(&mut self, tick: u64, console: &mut Console) -> bool {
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
