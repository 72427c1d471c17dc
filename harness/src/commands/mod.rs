//! The four commands.

mod inspect;
mod junit;
mod replay;
mod report;
mod run;
mod test;

use std::process::ExitCode;

use farwater::replay::Scenario;
use farwater::sim::Game;
use farwater::{Error, ErrorKind};

use crate::cli::{Cli, Command};
use crate::console::Console;
use crate::pace;
use crate::run::Engine;

/// How a command ends, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Success = 0,
    CheckFailed = 1,
    BadInput = 2,
}

struct Context<'a> {
    engine: Engine<'a>,
    console: Console,
    /// The scenario that errors are quoted from.
    scenario: Option<Scenario>,
}

pub(crate) fn execute(game: &dyn Fn(&mut Game), cli: Cli) -> ExitCode {
    pace::catch_interrupts();
    let engine = Engine { game, threads: cli.threads() };
    let mut context = Context { engine, console: Console::new(cli.json), scenario: None };
    let exit = dispatch(&cli, &mut context).and_then(|exit| context.console.close().map(|()| exit));
    let exit = exit.unwrap_or_else(|error| {
        context.console.error(&error, context.scenario.as_ref());
        if error.kind() == ErrorKind::Input { Exit::BadInput } else { Exit::CheckFailed }
    });
    ExitCode::from(if pace::is_interrupted() { pace::INTERRUPTED } else { exit as u8 })
}

fn dispatch(cli: &Cli, context: &mut Context) -> Result<Exit, Error> {
    if cli.tracy {
        pace::wait_for_tracy(&mut context.console)?;
    }
    match &cli.command {
        Command::Run(args) => run::run(args, context),
        Command::Replay(args) => replay::replay(args, context),
        Command::Test(args) => test::test(args, context),
        Command::Inspect(args) => inspect::inspect(args, context),
    }
}
