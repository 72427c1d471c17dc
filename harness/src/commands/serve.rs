//! `serve` and `token`.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::replay::Scenario;
use farwater::sim::{Builder, Folder};
use farwater_server::{Secret, Server, Settings};
use serde_json::json;

use super::report::Reporter;
use super::{Context, Exit};
use crate::build_id::build_id;
use crate::cli::network;
use crate::console::Console;
use crate::input::{Input, database_url};
use crate::interrupt;
use crate::output::{self, Kind, Output};
use crate::profile::{Figures, Histogram, Profiler};
use crate::view::Live;

/// The longest sleep between ticks, so that a signal is noticed within this time however long they are.
const MAX_SLEEP: Duration = Duration::from_millis(50);

pub(super) fn read_secret(path: &Path, audience: Option<&str>) -> Result<Secret, Error> {
    let secret = Secret::read(path)?;
    Ok(match audience {
        Some(audience) => secret.with_audience(audience),
        None => secret,
    })
}

/// The server's settings, and the live page that is among them.
pub(super) fn settings(args: &network::Serve) -> Result<(Settings, Arc<Live>), Error> {
    let mut settings = Settings::default();
    args.limit.iter().try_for_each(|limit| settings.limits.set(limit))?;
    settings.listen = args.listen;
    settings.speed = args.speed;
    settings.store = args.store.clone().filter(|store| database_url(store).is_none());
    settings.record = args.record.clone();
    settings.rerun_log = args.rerun_log;
    settings.advertise.clone_from(&args.advertise);
    if let Some(path) = &args.secret {
        settings.secret = Some(read_secret(path, args.audience.as_deref())?);
    }
    settings.origins = args.origin.clone();
    settings.build = build_id().to_owned();
    let name = args.world.file.file_name().unwrap_or_default().display().to_string();
    let page = Arc::new(Live::new(name));
    settings.page = Some(page.clone());
    Ok((settings, page))
}

/// Opens the scenario, and returns it with a function that makes builders which can read its files.
pub(super) fn open<'a>(
    world: &network::World,
    context: &mut Context<'a>,
) -> Result<(Scenario, impl Fn() -> Builder + Sync + use<'a>), Error> {
    let Input::Scenario(scenario, folder) = Input::open(&world.file, &world.set)? else {
        let cause = "a recording cannot be served; `extract` makes a scenario of it";
        return Err(Error::input(cause).in_file(world.file.display()));
    };
    let scenario = context.scenario.insert(scenario).clone();
    let factory = context.factory;
    Ok((scenario, move || factory.builder().content(Folder::new(&folder))))
}

pub(super) fn announce(address: SocketAddr, key: Option<&str>, console: &mut Console) {
    console.result(
        format_args!("listening on {address}"),
        json!({"type": "listening", "address": address}),
    );
    if let Some(key) = key {
        let link = format!("http://{address}/?key={key}");
        console.result(
            format_args!("operators open {link}"),
            json!({"type": "key", "key": key, "link": link}),
        );
    }
    console.flush();
}

pub(super) fn serve(args: &network::Serve, context: &mut Context) -> Result<Exit, Error> {
    if let Some(url) = args.store.as_deref().and_then(database_url) {
        return super::cluster::serve_node(args, url, context);
    } else if args.node.is_some() {
        return Err(Error::input("`--node` needs `--store postgres://…`"));
    }
    let flags = [("--record", &args.record), ("--store", &args.store), ("--secret", &args.secret)];
    output::check_distinct(&flags.map(|(flag, path)| (flag, path.as_ref())))?;
    let scenario_file = std::slice::from_ref(&args.world.file);
    if let Some(path) = &args.store {
        output::check_store(path, scenario_file)?;
    }
    if let Some(path) = &args.record {
        Output::claim(path, Kind::Recording, scenario_file)?;
    }
    let (scenario, builder) = open(&args.world, context)?;
    let (settings, page) = settings(args)?;
    let server = Server::start(&scenario, builder(), settings)?;
    announce(server.address(), server.key(), &mut context.console);
    page.draw_during(&scenario, &builder, || run_until_stopped(server, args, context))?;
    interrupt::accept_interrupt();
    Ok(Exit::Success)
}

fn run_until_stopped(
    mut server: Server,
    args: &network::Serve,
    context: &mut Context,
) -> Result<(), Error> {
    let console = &mut context.console;
    let first = server.simulation().tick();
    if args.store.is_some() && first > 0 {
        console.note(format_args!("the store is at tick {first}"));
    }
    let reporter = Reporter::new(server.simulation(), None);
    let mut times = Histogram::default();
    let mut profiler =
        args.profile.then(|| Profiler::start(server.simulation_mut())).transpose()?;
    while args.ticks.is_none_or(|last| server.simulation().tick() < last)
        && !interrupt::is_interrupted()
    {
        server.simulation_mut().take_notices().iter().for_each(|notice| console.notice(notice));
        let wait = server.until_next_tick();
        if !wait.is_zero() {
            std::thread::sleep(wait.min(MAX_SLEEP));
            continue;
        }
        let began = Instant::now();
        server.step()?;
        let time = began.elapsed();
        times.add(time, server.simulation().tick());
        if let Some(profiler) = &mut profiler {
            profiler.note(server.simulation(), time)?;
        }
    }
    if let Some(profiler) = profiler.filter(|_| times.count() > 0) {
        let profile =
            profiler.finish(server.simulation_mut().hash().to_string(), context.factory.threads);
        console.result(profile.to_text(None), profile.to_json()?);
    }
    let Figures { mean_us, p99_us, worst_us, .. } = times.over(times.count());
    let [mean, p99, worst] = [mean_us, p99_us, worst_us].map(|time| time / 1e3);
    console.result(
        format_args!("tick time {mean:.2} ms mean, {p99:.2} ms p99, {worst:.2} ms at worst"),
        json!({"type": "tick_time", "mean_ms": mean, "p99_ms": p99, "worst_ms": worst}),
    );
    reporter.finish(&mut server.stop()?, None, console);
    Ok(())
}

pub(super) fn token(args: &network::Token, context: &mut Context) -> Result<Exit, Error> {
    farwater::sync::Session::check_name(&args.player)?;
    if !args.secret.exists() {
        Secret::create(&args.secret)?;
        context.console.note(format_args!("wrote a new secret to {}", args.secret.display()));
    }
    let secret = read_secret(&args.secret, args.audience.as_deref())?;
    let lifetime =
        Duration::try_from_secs_f64(args.lifetime.as_secs_f64()).unwrap_or(Duration::MAX);
    let token = secret.token(&args.player, args.operator, lifetime)?;
    context.console.result(&token, json!({"type": "token", "token": token}));
    Ok(Exit::Success)
}
