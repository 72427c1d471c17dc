//! Ctrl-C, SIGTERM and SIGHUP.

use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use farwater::Error;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The shell's exit codes for SIGINT and SIGHUP.
const INTERRUPTED: u8 = 130;
const HUNG_UP: u8 = 129;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static HAS_HUNG_UP: AtomicBool = AtomicBool::new(false);

/// Makes these signals end the run after the current tick. A second Ctrl-C or SIGTERM ends a tick that
/// never does.
///
/// `signal_hook` calls a handler that the game has set, and then ours.
pub(crate) fn catch_interrupts() {
    for signal in [SIGINT, SIGTERM] {
        // Where this fails, the signal ends the process at once, as it would any other.
        _ = flag::register_conditional_shutdown(signal, c_int::from(INTERRUPTED), &IS_INTERRUPTED);
        _ = flag::register(signal, &IS_INTERRUPTED);
    }
    // `nohup` has the signal ignored, and a game may use it to reload its settings.
    #[cfg(unix)]
    if has_default_action(libc::SIGHUP) {
        _ = flag::register(libc::SIGHUP, &HAS_HUNG_UP);
    }
}

/// Whether the signal is neither ignored nor handled.
#[cfg(unix)]
#[allow(unsafe_code, reason = "neither std nor signal-hook can read a signal's action")]
fn has_default_action(signal: c_int) -> bool {
    let mut action = std::mem::MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: With a null new action, `sigaction` changes nothing and only writes to `action`, which is
    // valid for writes. Zeros are a valid value of that struct, so it is initialised either way.
    unsafe {
        libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr()) == 0
            && action.assume_init().sa_sigaction == libc::SIG_DFL
    }
}

/// The exit code, if a signal has cut the command short.
pub(crate) fn exit_code() -> Option<u8> {
    if HAS_HUNG_UP.load(Relaxed) {
        Some(HUNG_UP)
    } else {
        IS_INTERRUPTED.load(Relaxed).then_some(INTERRUPTED)
    }
}

pub(crate) fn is_interrupted() -> bool {
    exit_code().is_some()
}

/// Clears a Ctrl-C or SIGTERM, so that a command which normally ends that way exits with its own code. A
/// hang-up is not a deliberate stop, so it still sets the exit code.
#[cfg(feature = "server")]
pub(crate) fn accept_interrupt() {
    IS_INTERRUPTED.store(false, Relaxed);
}

pub(crate) fn check_running() -> Result<(), Error> {
    if is_interrupted() { Err(Error::failure("interrupted")) } else { Ok(()) }
}
