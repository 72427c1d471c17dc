//! Waiting for the Tracy profiler, and taking a capture.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use farwater::Error;

use crate::console::Console;
use crate::interrupt::is_interrupted;
use crate::output::{Kind, Output};

const TRACY_WAIT: Duration = Duration::from_secs(60);

/// The names of Tracy's capture program: its own, and that in the Python package `iree-base-runtime`.
const CAPTURE_PROGRAMS: [&str; 2] = ["tracy-capture", "iree-tracy-capture"];
/// The environment variable that is set for the process which is being captured.
const IS_CAPTURED: &str = "FARWATER_IS_CAPTURED";

fn check_has_tracy() -> Result<(), Error> {
    if !farwater::profile::HAS_TRACY {
        return Err(Error::input("this build has no Tracy; build it with `--features tracy`"));
    }
    Ok(())
}

pub(crate) fn wait_for_tracy(console: &mut Console) -> Result<(), Error> {
    check_has_tracy()?;
    let port = std::env::var("TRACY_PORT").unwrap_or_else(|_| "8086".to_owned());
    let hint = format!(
        "connect Tracy 0.15 to 127.0.0.1, or run `tracy-capture -a 127.0.0.1 -p {port} -o out.tracy`"
    );
    if !is_being_captured() {
        console.note(format_args!("waiting for Tracy: {hint}"));
    }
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

pub(crate) fn is_being_captured() -> bool {
    std::env::var_os(IS_CAPTURED).is_some()
}

fn start_capture(port: &str, file: &Path) -> Result<Child, Error> {
    for program in CAPTURE_PROGRAMS {
        let mut command = Command::new(program);
        command.args(["-a", "127.0.0.1", "-p", port, "-f", "-o"]).arg(file).stdout(Stdio::null());
        match command.spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            started => return started.map_err(|error| Error::io("start Tracy's capture", &error)),
        }
    }
    Err(Error::input(
        "`tracy-capture` 0.15 is not on the path; `pip install iree-base-runtime==3.14.0` has a copy",
    ))
}

/// Runs this command again in a child process, beside Tracy's capture program. That writes its file only once
/// the program that it captures has ended, so this process cannot be the one.
pub(crate) fn capture(path: &Path, console: &mut Console) -> Result<ExitCode, Error> {
    check_has_tracy()?;
    let output = Output::claim(path, Kind::Capture, &[])?;
    let failed = |error| Error::io("take a capture", &error);
    let folder = tempfile::tempdir().map_err(failed)?;
    let draft = folder.path().join("capture.tracy");
    // A port of its own keeps the capture from attaching to another program.
    let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.local_addr());
    let port = free.map_err(failed)?.port().to_string();
    let mut command = Command::new(std::env::current_exe().map_err(failed)?);
    command.args(std::env::args_os().skip(1)).env(IS_CAPTURED, "1").env("TRACY_PORT", &port);
    let mut capture = start_capture(&port, &draft)?;
    let code = command.status().map(|status| status.code().map_or(1, |code| code as u8));
    // After bad input there has been no run, and the capture may still be waiting for one.
    if matches!(code, Err(_) | Ok(2)) {
        _ = capture.kill();
    }
    capture.wait().map_err(failed)?;
    let code = code.map_err(failed)?;
    if code != 2 {
        let mut written =
            std::fs::File::open(&draft).map_err(|_| Error::input("Tracy wrote no capture"))?;
        output.write_with(&[], |out| std::io::copy(&mut written, out).map(drop).map_err(failed))?;
        console.note(format_args!("wrote {}", path.display()));
    }
    Ok(ExitCode::from(code))
}
