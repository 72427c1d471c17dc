//! One run of a comparison in a child process, which is this program started with `twin`.
//!
//! Requests go to its standard input and answers come on its standard output, a line of JSON each.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use farwater::Error;
use farwater::tooling::{Setting, TickTrace, VariantRun, Variation};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::platform;
use super::summary::Summary;
use crate::game_factory::GameFactory;
use crate::interrupt::check_running;
use crate::quiet::QuietPanics;
use crate::source;

/// Sets an answer apart from whatever the game prints.
const MARK: &str = "\u{1}farwater ";

/// A message from the parent to the child. Each stands for a call to the child's [`VariantRun`].
#[derive(Serialize, Deserialize)]
enum Request {
    Start(Option<Vec<u8>>, Setting),
    Step { is_quick: bool },
    Summarise { ticks: u64 },
    Dump(Vec<usize>),
}

/// The parent's handle to a [`VariantRun`] in a child process. Dropping it kills the child.
pub(super) struct Remote {
    child: Child,
    answers: BufReader<ChildStdout>,
}

fn lost(cause: impl std::fmt::Display) -> Error {
    Error::failure(format_args!("the check's child process failed: {cause}"))
}

impl Remote {
    /// The inner error is why the variation does not apply.
    pub(super) fn start(
        file: &Path,
        threads: usize,
        save: Option<&[u8]>,
        setting: Setting,
    ) -> Result<Result<Self, String>, Error> {
        let threads = threads.to_string();
        let mut child = Command::new(std::env::current_exe().map_err(lost)?)
            .args(["twin", "--threads", &threads, "--"])
            .arg(file)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(lost)?;
        let answers = BufReader::new(child.stdout.take().ok_or_else(|| lost("it has no output"))?);
        let mut remote = Self { child, answers };
        let started: Result<(), String> =
            remote.ask(&Request::Start(save.map(<[u8]>::to_vec), setting))?;
        Ok(started.map(|()| remote))
    }

    pub(super) fn step(&mut self, is_quick: bool) -> Result<TickTrace, Error> {
        self.ask(&Request::Step { is_quick })
    }

    pub(super) fn summarise(&mut self, ticks: u64) -> Result<Summary, Error> {
        /// The parent notices a signal only between requests.
        const TICKS_AT_A_TIME: u64 = 250;
        let mut summary = Summary::default();
        for done in (0..ticks).step_by(TICKS_AT_A_TIME as usize) {
            check_running()?;
            let ticks = TICKS_AT_A_TIME.min(ticks - done);
            if !summary.extend(self.ask(&Request::Summarise { ticks })?) {
                break;
            }
        }
        Ok(summary)
    }

    pub(super) fn dump(&mut self, outputs: &[usize]) -> Result<Vec<u8>, Error> {
        self.ask(&Request::Dump(outputs.to_vec()))
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T, Error> {
        let line = serde_json::to_string(request).map_err(lost)? + "\n";
        let requests = self.child.stdin.as_mut().ok_or_else(|| lost("it has no input"))?;
        requests.write_all(line.as_bytes()).map_err(lost)?;
        loop {
            let mut line = Vec::new();
            if self.answers.read_until(b'\n', &mut line).map_err(lost)? == 0 {
                return Err(lost(self.child.wait().map_err(lost)?));
            }
            if let Some((_, answer)) = String::from_utf8_lossy(&line).split_once(MARK) {
                return serde_json::from_str(answer).map_err(lost);
            }
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn answer(value: &impl Serialize) -> Result<(), Error> {
    let line = format!("{MARK}{}\n", serde_json::to_string(value).map_err(lost)?);
    std::io::stdout().write_all(line.as_bytes()).map_err(lost)
}

/// The child's main loop: answers requests until its standard input closes.
pub(crate) fn serve(file: &Path, factory: GameFactory) -> Result<(), Error> {
    let script = source::open(file, factory)?;
    let _quiet = QuietPanics::new();
    let start = || script.start(factory.builder());
    let mut run = None;
    for line in std::io::stdin().lines() {
        match (serde_json::from_str(&line.map_err(lost)?).map_err(lost)?, &mut run) {
            (Request::Start(save, setting), _) => {
                let started = match setting.variation {
                    Variation::OtherPlatform => platform::nudge_results(),
                    _ => Ok(()),
                };
                run = Some(VariantRun::new(&start, save.as_deref(), setting)?.map_err(lost)?);
                answer(&started)?;
            }
            (Request::Step { is_quick: true }, Some(run)) => answer(&run.step_quickly())?,
            (Request::Step { is_quick: false }, Some(run)) => answer(&run.step())?,
            (Request::Summarise { ticks }, Some(run)) => answer(&Summary::of([run], ticks)?[0])?,
            (Request::Dump(outputs), Some(run)) => answer(&run.dump(&outputs)?)?,
            (_, None) => return Err(lost("it was asked before it was started")),
        }
    }
    Ok(())
}
