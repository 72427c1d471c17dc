//! Waiting for the Tracy profiler.

use std::time::{Duration, Instant};

use farwater::Error;

use crate::console::Console;
use crate::interrupt::is_interrupted;

const TRACY_WAIT: Duration = Duration::from_secs(60);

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
