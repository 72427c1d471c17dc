//! Ctrl-C and SIGTERM.

use std::sync::atomic::{AtomicBool, Ordering};

use farwater::Error;

pub(crate) const INTERRUPTED: u8 = 130;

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
