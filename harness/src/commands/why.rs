//! `why`.

use std::collections::VecDeque;

use farwater::format::Value;
use farwater::replay::Ending;
use farwater::tooling::{Author, Field, FieldChange, FieldWatch, Inspect};
use farwater::{Error, ErrorKind};
use serde_json::json;

use super::{Context, Exit};
use crate::console::to_json;
use crate::differences::{shown, shown_change};
use crate::input::Input;
use crate::progress::Progress;
use crate::tick_cursor::TickCursor;
use crate::{cli, interrupt};

/// Without `--last`, the most changes that are listed.
const USUAL_CHANGES: usize = 10;
/// Without `--last`, the search ends once it is this many ticks before the latest change.
const USUAL_TICKS: u64 = 2000;

/// What one stretch of ticks has shown.
struct Searched {
    /// The tick whose state it began with, and the one that it ended on.
    ticks: [u64; 2],
    /// The latest changes, oldest first.
    changes: VecDeque<FieldChange>,
    /// Whether there were more than those.
    has_more: bool,
    values: [Option<Value>; 2],
    /// The error for the entity's name, if no entity had it on any tick.
    absence: Option<Error>,
    /// The error for a field that the value at the end could not have.
    misfit: Option<Error>,
    has_diverged: bool,
    /// Whether this build fails to reach the first tick's state from the keyframe before.
    is_cut_off: bool,
}

/// Runs the ticks after the keyframe `after`, or from the start, up to `to`, and keeps the latest `most` changes.
fn search(
    args: &cli::Why,
    [after, to]: [Option<u64>; 2],
    most: usize,
    context: &mut Context,
) -> Result<Searched, Error> {
    let stretch = cli::Stretch { from: after.map(|tick| tick + 1), to, set: args.set.clone() };
    let mut cursor =
        TickCursor::open(&args.file, &stretch, context.factory, &mut context.scenario)?;
    let field = Field::parse(args.entity.as_deref(), &args.field, cursor.simulation())?;
    let first = cursor.simulation().tick();
    let first_value = field.read(cursor.simulation())?;
    let mut watch = FieldWatch::start(&field, cursor.simulation());
    let mut progress = Progress::new(cursor.last()).starting_at(first);
    let mut changes = VecDeque::new();
    let mut has_more = false;
    let mut is_running = true;
    let mut has_failed = false;
    let mut absent = args.entity.as_deref();
    while is_running {
        interrupt::check_running()?;
        absent = absent.filter(|name| cursor.simulation().find(name).is_none());
        is_running = match step(&mut cursor, to) {
            // The changes up to a failure are what explains it.
            Err(error) if error.kind() == ErrorKind::Failure => {
                has_failed = true;
                context.console.warn(error);
                false
            }
            stepped => stepped?,
        };
        changes.extend(watch.take_changes());
        has_more |= changes.drain(..changes.len().saturating_sub(most)).count() > 0;
        progress.update(cursor.simulation().tick(), &mut context.console);
    }
    cursor
        .warnings(args.file.display())
        .into_iter()
        .for_each(|warning| context.console.warn(warning));
    // A recording that has not come to its end did not fail on this tick.
    let is_new_failure =
        has_failed && cursor.recording().is_some_and(|(it, _)| it.ending().is_none());
    let has_diverged = cursor.has_diverged() || is_new_failure;
    let simulation = cursor.simulation();
    let absent = absent.filter(|name| simulation.find(name).is_none());
    let absence = absent.map(|name| {
        let gone =
            || Error::input(format_args!("{name} does not exist up to tick {}", simulation.tick()));
        simulation.check_name(name).err().unwrap_or_else(gone)
    });
    let values = [first_value, field.read(simulation)?];
    Ok(Searched {
        ticks: [first, simulation.tick()],
        changes,
        has_more,
        values,
        absence,
        misfit: field.check_fits(simulation).err(),
        has_diverged,
        is_cut_off: false,
    })
}

/// Runs the next tick. That may be the one on which a recorded run failed, or, if `to` asks for it, was killed.
fn step(cursor: &mut TickCursor, to: Option<u64>) -> Result<bool, Error> {
    if cursor.step()? {
        return Ok(true);
    }
    if let Some((recording, simulation)) = cursor.recording()
        && recording.unfinished_tick().is_some()
        && to.map_or(matches!(recording.ending(), Some(Ending::Failed(_))), |to| {
            to == simulation.tick() + 1
        })
    {
        recording.step_unfinished(simulation)?;
    }
    Ok(false)
}

/// The ticks of the keyframes from which the ticks up to `--tick` can be reached, in order.
fn keyframes(args: &cli::Why) -> Result<Vec<u64>, Error> {
    let Input::Recording(mut recording) = Input::open(&args.file, &args.set)? else {
        return Ok(Vec::new());
    };
    let mut ticks = recording.keyframes().map_err(|error| error.in_file(args.file.display()))?;
    match args.tick {
        Some(tick) => ticks.retain(|keyframe| *keyframe < tick),
        // The last keyframe is usually that of the last tick, and no tick follows it.
        None => _ = ticks.pop(),
    }
    ticks.retain(|keyframe| *keyframe > recording.tick());
    Ok(ticks)
}

pub(super) fn why(args: &cli::Why, context: &mut Context) -> Result<Exit, Error> {
    let most = args.last.map_or(USUAL_CHANGES, |last| last as usize);
    let mut keyframes = keyframes(args)?;
    let mut after = keyframes.pop();
    let mut found = search(args, [after, args.tick], most, context)?;
    let last = found.ticks[1];
    if let Some(tick) = args.tick.filter(|tick| *tick > last) {
        let cause = format!("it ends on tick {last}, before tick {tick}");
        return Err(Error::input(cause).in_file(args.file.display()));
    }
    while let Some(reached) = after.filter(|_| found.changes.len() < most) {
        let is_far = |latest: &FieldChange| latest.tick - reached >= USUAL_TICKS;
        if args.last.is_none() && found.changes.back().is_some_and(is_far) {
            break;
        }
        let before = keyframes.pop();
        let earlier = search(args, [before, Some(reached)], most - found.changes.len(), context)?;
        // The changes of a stretch that ends otherwise than recorded did not lead to the later ones.
        if earlier.ticks[1] < reached
            || (earlier.has_diverged && earlier.values[1] != found.values[0])
        {
            found.is_cut_off = true;
            found.has_diverged = true;
            break;
        }
        after = before;
        found.prepend(earlier);
    }
    let reaches_start = after.is_none() && !found.has_more;
    if let Some(error) =
        found.absence.take().or(found.misfit.take()).filter(|_| found.changes.is_empty())
    {
        return Err(error);
    }
    context.console.result(found.to_text(args, reaches_start), found.to_json(args, reaches_start));
    Ok(if found.has_diverged { Exit::CheckFailed } else { Exit::Success })
}

fn describe(author: &Author) -> String {
    match author {
        Author::System { name, source } => {
            format!("system {name} ({}:{})", source.file(), source.line())
        }
        Author::Command { name, source, sender, given_by } => {
            let sender = sender.as_deref().unwrap_or("the host");
            let giver = given_by.as_ref().map(|giver| format!(", given by {}", describe(giver)));
            let place = format!("{}:{}", source.file(), source.line());
            format!("command {name} ({place}) from {sender}{}", giver.unwrap_or_default())
        }
        Author::Engine(what) => (*what).to_owned(),
    }
}

fn author_json(author: &Author) -> serde_json::Value {
    match author {
        Author::System { name, source } => {
            json!({"kind": "system", "name": name, "file": source.file(), "line": source.line()})
        }
        Author::Command { name, source, sender, given_by } => json!({
            "kind": "command",
            "name": name,
            "file": source.file(),
            "line": source.line(),
            "sender": sender,
            "given_by": given_by.as_deref().map(author_json),
        }),
        Author::Engine(what) => json!({"kind": "engine", "name": what}),
    }
}

impl Searched {
    /// Joins the stretch that comes just before this one.
    fn prepend(&mut self, mut earlier: Self) {
        earlier.changes.append(&mut self.changes);
        self.changes = earlier.changes;
        self.ticks[0] = earlier.ticks[0];
        self.values[0] = earlier.values[0].take();
        self.has_more = earlier.has_more;
        self.has_diverged |= earlier.has_diverged;
        self.absence = self.absence.take().filter(|_| earlier.absence.is_some());
    }

    fn to_text(&self, args: &cli::Why, reaches_start: bool) -> String {
        let [first, last] = self.ticks;
        let [at_first, now] = self.values.each_ref().map(|value| shown(value.as_ref()));
        let owner = args.entity.as_deref().unwrap_or("world");
        let mut lines = vec![format!("{owner} {} is {now} on tick {last}", args.field)];
        for FieldChange { tick, before, after, author, .. } in self.changes.iter().rev() {
            let change = shown_change(before.as_ref(), after.as_ref());
            lines.push(format!("  tick {tick}: {change}, by {}", describe(author)));
        }
        lines.push(match reaches_start {
            true => format!("  tick {first}: it starts as {at_first}"),
            false if self.is_cut_off => format!("  this build does not do what was recorded up to tick {first}, so the search ends there"),
            false if self.has_more => {
                "  there are earlier changes; `--last N` lists more".to_owned()
            }
            false => format!("  ticks up to {first} were not searched; `--last N` goes on"),
        });
        lines.join("\n")
    }

    fn to_json(&self, args: &cli::Why, reaches_start: bool) -> serde_json::Value {
        let change = |FieldChange { tick, before, after, author, .. }: &FieldChange| {
            let [before, after] = [before, after].map(|value| value.as_ref().map(to_json));
            json!({"tick": tick, "before": before, "after": after, "by": author_json(author)})
        };
        json!({
            "type": "why",
            "entity": args.entity,
            "field": args.field,
            "tick": self.ticks[1],
            "value": self.values[1].as_ref().map(to_json),
            "changes": Vec::from_iter(self.changes.iter().rev().map(change)),
            "searched_from": self.ticks[0],
            "complete": reaches_start,
        })
    }
}
