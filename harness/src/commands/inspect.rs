//! `inspect`.

use farwater::Error;
use farwater::format::Value;
use farwater::sim::{Id, Kind, Simulation, Trace};
use farwater::tooling::Inspect;
use serde_json::json;

use super::replay::Stretch;
use super::report::Reporter;
use super::{Context, Exit};
use crate::console::{Console, to_json};
use crate::differences::is_short;
use crate::input::Input;
use crate::run::Run;
use crate::{cli, interrupt};

/// How many entities are printed as text when none is asked for.
const MOST_ENTITIES: usize = 100;

pub(super) fn inspect(args: &cli::Inspect, context: &mut Context) -> Result<Exit, Error> {
    let (scenario, folder) = match Input::open(&args.file, &args.set)? {
        Input::Scenario(scenario, folder) => (&*context.scenario.insert(scenario), folder),
        Input::Recording(mut recording) => {
            let keyframes = recording.keyframes()?;
            let is_own = recording.build() == crate::build_id::build_id();
            let from = keyframes.last().copied().filter(|_| is_own && args.tick.is_none());
            let file = &*args.file;
            let to = args.tick;
            let mut played =
                Stretch { file, from, to, rerun: false, is_inspection: true }.play(context)?;
            if played.diverged && is_own {
                return Ok(Exit::CheckFailed);
            }
            return print(&mut played.simulation, &args.entity, &mut context.console);
        }
    };
    let mut run = Run::start(context.factory, scenario, &folder)?;
    let last = run.ticks();
    let tick = args.tick.unwrap_or(run.ticks());
    let first = run.simulation().tick();
    if !(first..=last).contains(&tick) {
        let cause = format!("the scenario has ticks {first} to {last}, not {tick}");
        return Err(Error::input(cause).in_file(args.file.display()));
    }
    let mut reporter = Reporter::new(run.simulation(), Some(tick));
    reporter.tick(run.simulation(), &mut context.console)?;
    while run.simulation().tick() < tick && !interrupt::is_interrupted() {
        run.step_past_invariants(None)?;
        reporter.check_invariants(run.simulation(), true, &mut context.console)?;
        reporter.tick(run.simulation(), &mut context.console)?;
    }
    print(run.simulation(), &args.entity, &mut context.console)
}

fn print(
    simulation: &mut Simulation,
    names: &[String],
    console: &mut Console,
) -> Result<Exit, Error> {
    let tick = simulation.tick();
    let ids = find(simulation, names)?;
    console.result(format_args!("tick {tick}"), json!({"type": "tick", "tick": tick}));
    if names.is_empty() {
        let mut parts = simulation.names(Kind::Resource);
        parts.retain(|name| *name == "clock" || simulation.trace(name, None) != Trace::Never);
        parts.extend(simulation.names(Kind::WorldReading));
        let values = read(parts, |name| simulation.read_world(name).map(Some))?;
        console
            .result(block("world", &values), json!({"type": "world", "values": to_json(&values)}));
    }
    for (_, stalls) in simulation.report().figures().iter().filter(|(name, _)| *name == "stalls") {
        // The stall count varies from run to run, so it stays out of the results.
        console.note(format_args!("stalls {stalls}"));
    }
    let shown = if names.is_empty() && !console.is_json() { MOST_ENTITIES } else { usize::MAX };
    let parts = [Kind::Component, Kind::Reading].map(|kind| simulation.names(kind)).concat();
    for &id in ids.iter().take(shown) {
        let parts = parts.iter().copied().filter(|name| *name != "name");
        let values = read(parts, |name| simulation.read(id, name))?;
        let name = simulation.ids().name(id);
        let title = match name {
            Some(name) if is_short(id) => format!("{name} ({id})"),
            _ => simulation.ids().label(id),
        };
        let json = json!({"type": "entity", "id": id.to_string(), "name": name, "values": to_json(&values)});
        console.result(block(&title, &values), json);
    }
    if let Some(hidden) = ids.len().checked_sub(shown).filter(|hidden| *hidden > 0) {
        console.note(format_args!("{hidden} more entities; use `--entity` or `--json`"));
    }
    let hash = simulation.hash().to_string();
    console.result(format_args!("hash {hash}"), json!({"type": "hash", "hash": hash}));
    Ok(Exit::Success)
}

fn find(simulation: &Simulation, names: &[String]) -> Result<Vec<Id>, Error> {
    let find = |name: &String| {
        simulation.check_name(name)?;
        simulation.find(name).ok_or_else(|| {
            Error::input(format_args!("{name} does not exist on tick {}", simulation.tick()))
        })
    };
    if names.is_empty() { Ok(simulation.ids().all()) } else { names.iter().map(find).collect() }
}

fn read<'a>(
    names: impl IntoIterator<Item = &'a str>,
    read: impl Fn(&str) -> Result<Option<Value>, Error>,
) -> Result<Value, Error> {
    let fields = names.into_iter().filter_map(|name| {
        read(name).map(|value| value.map(|value| (name.to_owned(), value))).transpose()
    });
    fields.collect::<Result<_, _>>().map(Value::Table)
}

fn block(title: &str, values: &Value) -> String {
    let lines = values.fields().unwrap_or_default().iter();
    lines.fold(title.to_owned(), |text, (name, value)| format!("{text}\n  {name} = {value}"))
}
