//! `find`.

use farwater::Error;
use farwater::format::Value;
use farwater::replay::Scenario;
use farwater::tooling::Inspect;
use serde_json::json;

use super::{Context, Exit};
use crate::expect::Condition;
use crate::progress::Progress;
use crate::tick_cursor::TickCursor;
use crate::{cli, interrupt};

/// What messages call the condition, in place of a file.
const SOURCE: &str = "the condition";

/// Reads the keys of an expectation: as an inline table, with or without its braces, or as a scenario's `[[expect]]`.
fn parse(words: &[String]) -> Result<Value, Error> {
    let text = words.join(", ");
    let text = text.trim();
    if let Some(keys) = text.strip_prefix("[[expect]]").or(text.contains('\n').then_some(text))
        && !text.starts_with('{')
    {
        return Ok(Value::Table(Scenario::parse(SOURCE, keys)?.entries().to_vec()));
    }
    let table = if text.starts_with('{') { text.parse() } else { format!("{{{text}}}").parse() };
    table.map_err(|error: Error| error.at(None, None))
}

pub(super) fn find(args: &cli::Find, context: &mut Context) -> Result<Exit, Error> {
    let table = parse(&args.condition).map_err(|error| error.in_file(SOURCE))?;
    let mut cursor =
        TickCursor::open(&args.file, &args.stretch, context.factory, &mut context.scenario)?;
    cursor.simulation().accept_any_name();
    let condition =
        Condition::read(&table, cursor.simulation()).map_err(|error| error.in_file(SOURCE))?;
    let first = cursor.simulation().tick().max(args.stretch.from.unwrap_or(0));
    let mut progress = Progress::new(cursor.last()).starting_at(first);
    let mut outcome = None;
    let mut unseen: Option<String> = table.get("entity").and_then(|name| name.decode().ok());
    let found = loop {
        interrupt::check_running()?;
        let tick = cursor.simulation().tick();
        unseen = unseen.filter(|name| cursor.simulation().find(name).is_none());
        if tick >= first && outcome.insert(condition.check(cursor.simulation())).is_ok() != args.not
        {
            break Some(tick);
        }
        if !cursor.step()? {
            break None;
        }
        progress.update(tick, &mut context.console);
    };
    let last = cursor.simulation().tick();
    let ends = || Error::input(format_args!("it ends on tick {last}")).in_file(args.file.display());
    let mismatch = outcome.ok_or_else(ends)?.err().map(|error| error.to_string());
    cursor
        .warnings(args.file.display())
        .into_iter()
        .for_each(|warning| context.console.warn(warning));
    if let Some(name) = unseen {
        let ids = cursor.simulation().ids();
        let names = ids.all_named().into_iter().filter_map(|id| ids.name(id));
        context
            .console
            .warn(format_args!("up to tick {last}: {}", Error::unknown("entity", &name, names)));
    }
    let heading = match found {
        Some(tick) => format!("tick {tick}"),
        None if args.not => format!("it holds on every tick from {first} to {last}"),
        None => format!("it holds on no tick from {first} to {last}"),
    };
    context.console.result(
        crate::differences::report(heading, mismatch.clone()),
        json!({"type": "find", "tick": found, "from": first, "to": last, "mismatch": mismatch}),
    );
    Ok(if found.is_some() && !cursor.has_diverged() { Exit::Success } else { Exit::CheckFailed })
}
