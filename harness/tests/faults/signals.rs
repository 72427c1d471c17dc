//! A game with signal handlers of its own.

use std::ffi::c_int;
use std::io::{BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::Folder;

pub(crate) const GAME: &str = "own signal handlers";

/// One bit for each signal.
static HANDLED: AtomicU32 = AtomicU32::new(0);

extern "C" fn handle(signal: c_int) {
    HANDLED.fetch_or(1 << signal, Relaxed);
}

#[allow(unsafe_code, reason = "a handler that is set through signal-hook would prove nothing")]
pub(crate) fn main() -> ExitCode {
    for signal in [libc::SIGHUP, libc::SIGTERM] {
        // SAFETY: The handler only writes an atomic, which is allowed in one.
        unsafe { libc::signal(signal, handle as extern "C" fn(c_int) as libc::sighandler_t) };
    }
    let code = farwater_harness::main(farwater::standard);
    println!("handled {:#x}", HANDLED.load(Relaxed));
    code
}

pub(crate) fn a_games_own_signal_handlers_still_run() {
    let here = Folder::with(&[("a.toml", "world.tick = '10ms'")]);
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.current_dir(&here.0).env("GAME", GAME).stdout(Stdio::piped());
    let mut server = command.args(["serve", "a.toml", "--listen", "127.0.0.1:0"]).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.next().unwrap();
    let kill = format!("kill -HUP {0} && kill -TERM {0}", server.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    // SIGHUP is signal 1 and SIGTERM 15. The code would be 129 if the harness had taken the first.
    assert_eq!(lines.last().unwrap(), "handled 0x8002");
    assert_eq!(server.wait().unwrap().code(), Some(0));
}
