//! The commands.

#[cfg(feature = "server")]
mod bots;
mod check;
#[cfg(feature = "server")]
mod cluster;
mod diff;
mod explore;
mod extract;
mod find;
mod inspect;
mod junit;
#[cfg(feature = "pictures")]
mod map;
mod new;
mod predict;
mod profile;
mod replay;
mod report;
mod run;
mod schema;
#[cfg(feature = "server")]
mod serve;
mod shrink;
mod test;
mod view;
mod why;

use std::process::ExitCode;

use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};
use farwater::replay::Scenario;
use farwater::sim::Game;
use farwater::{Error, ErrorKind};

#[cfg(feature = "server")]
use crate::cli::network::Network;
use crate::cli::{Cli, Command};
use crate::console::Console;
use crate::game_factory::GameFactory;
use crate::{interrupt, tracy};

/// A command's exit code, ordered from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Success = 0,
    CheckFailed = 1,
    BadInput = 2,
}

impl Exit {
    fn of(error: &Error) -> Self {
        if error.kind() == ErrorKind::Input { Self::BadInput } else { Self::CheckFailed }
    }
}

/// What every command is given: the game, and the console to print on.
struct Context<'a> {
    factory: GameFactory<'a>,
    console: Console,
    /// The scenario that errors are quoted from.
    scenario: Option<Scenario>,
}

pub(crate) fn execute(game: &(dyn Fn(&mut Game) + Sync), mut cli: Cli) -> ExitCode {
    interrupt::catch_interrupts();
    if tracy::is_being_captured() {
        cli.tracy = true;
    } else if let Some(path) = &cli.capture {
        let mut console = Console::new(cli.json);
        return tracy::capture(path, &mut console).unwrap_or_else(|error| {
            console.error(&error, None);
            ExitCode::from(Exit::of(&error) as u8)
        });
    }
    let factory = GameFactory { game, threads: cli.threads() };
    // `check` tries many threads in child processes, and everything else on one.
    size_global_pools(if matches!(cli.command, Command::Check(_)) { 1 } else { factory.threads });
    let mut context = Context { factory, console: Console::new(cli.json), scenario: None };
    let exit = dispatch(&cli, &mut context).and_then(|exit| context.console.close().map(|()| exit));
    let exit = exit.unwrap_or_else(|error| {
        context.console.error(&error, context.scenario.as_ref());
        Exit::of(&error)
    });
    if cli.tracy && farwater::profile::HAS_TRACY {
        tracy::linger_for_tracy();
    }
    ExitCode::from(interrupt::exit_code().unwrap_or(exit as u8))
}

/// Sizes the pools behind a game's own `par_iter`. That can be done once in a process, so a game
/// that has done it keeps its choice.
fn size_global_pools(threads: usize) {
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(threads).build());
    _ = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
}

fn dispatch(cli: &Cli, context: &mut Context) -> Result<Exit, Error> {
    // `profile` waits for Tracy itself, once it has reached `--from`.
    if cli.tracy && !matches!(cli.command, Command::Profile(_)) {
        tracy::wait_for_tracy(&mut context.console)?;
    }
    match &cli.command {
        Command::New(args) => new::new(args, context),
        Command::Schema => Ok(schema::schema(context)),
        Command::Completions { shell } => Ok(schema::completions(*shell, context)),
        Command::Run(args) => run::run(args, context),
        Command::Replay(args) => replay::replay(args, context),
        Command::Test(args) => test::test(args, context),
        Command::Inspect(args) => inspect::inspect(args, context),
        Command::Why(args) => why::why(args, context),
        Command::Find(args) => find::find(args, context),
        Command::Check(args) => check::check(args, context),
        Command::Predict(args) => predict::predict(args, context),
        Command::Diff(args) => diff::diff(args, context),
        Command::Extract(args) => extract::extract(args, context),
        Command::Explore(args) => explore::explore(args, context),
        Command::Shrink(args) => shrink::shrink(args, context),
        #[cfg(feature = "pictures")]
        Command::Map(args) => map::map(args, context),
        #[cfg(feature = "pictures")]
        Command::Export(args) => map::export(args, context),
        Command::View(args) => view::view(args, context),
        Command::Profile(args) => profile::profile(args, cli.tracy, context),
        #[cfg(feature = "server")]
        Command::Network(command) => match command {
            Network::Serve(args) => serve::serve(args, context),
            Network::Token(args) => serve::token(args, context),
            Network::Cluster(args) => cluster::cluster(args, context),
            Network::Bots(args) => bots::bots(args, context),
        },
        Command::Twin { file } => {
            crate::check::serve(file, context.factory).map(|()| Exit::Success)
        }
    }
}
