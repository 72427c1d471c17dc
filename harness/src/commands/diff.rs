//! `diff`.

use std::io::Read;
use std::path::Path;

use farwater::Error;
use farwater::replay::Ending;
use farwater::sim::{Difference, Order, Simulation, differences};
use serde_json::json;

use super::{Context, Exit};
use crate::build_id::build_of;
use crate::console::Console;
use crate::differences::MOST_LISTED;
use crate::game_factory::GameFactory;
use crate::input::Input;
use crate::quiet::QuietPanics;
use crate::tick_cursor::TickCursor;
use crate::{cli, differences as report, interrupt};

/// The bytes of a file if it is a save.
fn read_save(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    let read = || {
        let mut file = std::fs::File::open(path)?;
        let mut bytes = Vec::new();
        file.by_ref().take(8).read_to_end(&mut bytes)?;
        if !Simulation::is_save(&bytes) {
            return Ok(None);
        }
        file.take(Simulation::MAX_SAVE_BYTES).read_to_end(&mut bytes).map(|_| Some(bytes))
    };
    read().map_err(|error| crate::input::cannot_read(error).in_file(path.display()))
}

/// The recorded state of `tick`: a keyframe, or what this code reaches with every hash right.
fn state_at(path: &Path, tick: u64, factory: GameFactory) -> Result<Option<Vec<u8>>, Error> {
    let mut recording = Input::recording(path)?;
    if let Some(save) = recording.keyframe(tick).map_err(|error| error.in_file(path.display()))? {
        return Ok(Some(save));
    }
    let Ok(mut simulation) = recording.seek(factory.builder(), tick) else { return Ok(None) };
    while simulation.tick() < tick && recording.step(&mut simulation).unwrap_or(false) {
        interrupt::check_running()?;
    }
    let is_as_recorded =
        simulation.tick() == tick && recording.differing(&mut simulation).is_none();
    Ok(simulation.save().ok().filter(|_| is_as_recorded))
}

/// The differences in `parts`, or in the whole state if those parts agree again.
pub(super) fn in_parts(saves: [&[u8]; 2], parts: &[String]) -> Result<Vec<Difference>, Error> {
    let found =
        differences(saves, |part| parts.iter().any(|named| named == part), MOST_LISTED + 1)?;
    if found.is_empty() { differences(saves, |_| true, MOST_LISTED + 1) } else { Ok(found) }
}

pub(super) fn diff(args: &cli::Diff, context: &mut Context) -> Result<Exit, Error> {
    let paths = [&*args.a, &*args.b];
    let _quiet = QuietPanics::new();
    let sides = paths.map(|path| format!("in {}", path.display()));
    let sides = [&*sides[0], &*sides[1]];
    let Context { factory, console, .. } = context;
    let mut saves = [read_save(paths[0])?, read_save(paths[1])?];
    let Some(known) = saves.iter().position(Option::is_some) else {
        return diff_recordings(paths, sides, *factory, console);
    };
    let tick = Simulation::tick_of_save(saves[known].as_deref().unwrap_or_default());
    let tick = tick.map_err(|error| error.in_file(paths[known].display()))?;
    let mut state = |side: usize| match saves[side].take() {
        Some(save) => Simulation::tick_of_save(&save).map(|_| save),
        None => state_at(paths[side], tick, *factory)?.ok_or_else(|| {
            Error::input(format_args!(
                "it has no keyframe of tick {tick}, and does not replay to it"
            ))
        }),
    };
    let [a, b] =
        [0, 1].map(|side| state(side).map_err(|error| error.in_file(paths[side].display())));
    let found = in_parts([&a?, &b?], &[])?;
    let heading = if found.is_empty() { "the states are the same" } else { "the states differ" };
    console.result(
        report::report(heading.to_owned(), report::lines(&found, sides)),
        json!({"type": "diff", "same": found.is_empty(), "differences": report::json(&found)}),
    );
    Ok(if found.is_empty() { Exit::Success } else { Exit::CheckFailed })
}

fn written(order: Option<&Order>) -> String {
    order.map_or("nothing".to_owned(), Order::to_string)
}

/// A command that came after `tick`, with the names that its entities had then, if this code replays that far.
fn with_names(order: Option<&Order>, path: &Path, tick: u64, factory: GameFactory) -> String {
    let named = || {
        let order = order?;
        let stretch = cli::Stretch { from: Some(tick + 1), to: None, set: Vec::new() };
        let mut cursor = TickCursor::open(path, &stretch, factory, &mut None).ok()?;
        let simulation = cursor.simulation();
        let value = simulation.with_names(order.value.clone());
        Some(Order::new(&order.name, value).sent_by(simulation.with_names(order.sender.clone())))
    };
    written(named().as_ref().or(order))
}

fn ending(goes_on: bool, ending: Option<&Ending>) -> String {
    match ending.filter(|_| !goes_on) {
        None => "goes on".to_owned(),
        Some(Ending::Failed(cause)) => format!("failed: {cause}"),
        Some(Ending::Interrupted) => "was interrupted".to_owned(),
        Some(Ending::CutShort) => "is cut short".to_owned(),
        Some(_) => "ends there".to_owned(),
    }
}

fn diff_recordings(
    paths: [&Path; 2],
    sides: [&str; 2],
    factory: GameFactory,
    console: &mut Console,
) -> Result<Exit, Error> {
    let mut both = [Input::recording(paths[0])?, Input::recording(paths[1])?];
    if both[0].build() != both[1].build() {
        console.note(format_args!(
            "two builds made them: {}, and {}",
            build_of(&both[0]),
            build_of(&both[1])
        ));
    }
    let skip = |both: &mut [Box<crate::input::Recording>; 2], side: usize| {
        both[side].skip().map_err(|error| error.in_file(paths[side].display()))
    };
    while both[0].tick() != both[1].tick() {
        let behind = usize::from(both[1].tick() < both[0].tick());
        skip(&mut both, behind)?.ok_or_else(|| Error::input("the recordings share no tick"))?;
    }
    let mut lines = Vec::new();
    let mut json = json!({"type": "diff", "same": false});
    let mut heading = None;
    let parts = loop {
        interrupt::check_running()?;
        let tick = both[0].tick();
        if let Some(parts) = both[0].differing_from(&both[1]) {
            break Some(parts);
        }
        let next = [skip(&mut both, 0)?, skip(&mut both, 1)?];
        let begun = |side: usize| next[side].as_deref().or(both[side].unfinished_tick());
        if let [Some(a), Some(b)] = [0, 1].map(begun) {
            let mut pairs = (0..a.len().max(b.len())).map(|i| [a.get(i), b.get(i)]);
            if heading.is_none()
                && let Some(pair) = pairs.find(|[a, b]| written(*a) != written(*b))
            {
                let [a, b] = [0, 1].map(|side| with_names(pair[side], paths[side], tick, factory));
                heading = Some(format!("the commands differ first, at tick {}", tick + 1));
                lines.extend([format!("{a} {}", sides[0]), format!("{b} {}", sides[1])]);
                json["first"] = "commands".into();
                json["tick"] = (tick + 1).into();
            }
        }
        if next.iter().any(Option::is_none) {
            let endings = [0, 1].map(|side| ending(next[side].is_some(), both[side].ending()));
            let is_same = heading.is_none() && endings[0] == endings[1];
            let verdict = if is_same { "the recordings are the same," } else { "they agree" };
            heading.get_or_insert(format!("{verdict} to tick {tick}"));
            if !is_same || both[0].ending() != Some(&Ending::Finished) {
                lines.extend(
                    [0, 1].map(|side| format!("{} {}", paths[side].display(), endings[side])),
                );
            }
            json["same"] = is_same.into();
            break None;
        }
    };
    if let Some(parts) = parts {
        let tick = both[0].tick();
        let place = parts.iter().map(|part| format!(", in `{part}`")).collect::<String>();
        match heading {
            Some(_) => lines.push(format!("the state differs from tick {tick}{place}")),
            None => {
                heading = Some(format!("the state differs first, at tick {tick}{place}"));
                json["first"] = "state".into();
                json["tick"] = tick.into();
            }
        }
        let keyframes = [both[0].keyframes()?, both[1].keyframes()?];
        let later = keyframes.map(|ticks| ticks.into_iter().find(|keyframe| *keyframe > tick));
        let mut ticks: Vec<u64> = later.into_iter().flatten().chain([tick]).collect();
        ticks.sort_unstable();
        match first_states(paths, &ticks, factory)? {
            Some((seen, [a, b])) => {
                let found = in_parts([&a, &b], &parts)?;
                if seen > tick {
                    lines.push(format!("at tick {seen}, the first that both can show:"));
                }
                lines.extend(report::lines(&found, sides));
                json["seen_at"] = seen.into();
                json["differences"] = report::json(&found);
            }
            None => lines
                .push("no later keyframe, nor a replay by this code, gives both states".to_owned()),
        }
        json["parts"] = parts.into();
    }
    let is_same = json["same"] == true;
    console.result(report::report(heading.unwrap_or_default(), lines), json);
    Ok(if is_same { Exit::Success } else { Exit::CheckFailed })
}

/// The states of both recordings on the first of `ticks` for which both are available.
fn first_states(
    paths: [&Path; 2],
    ticks: &[u64],
    factory: GameFactory,
) -> Result<Option<(u64, [Vec<u8>; 2])>, Error> {
    for &tick in ticks {
        if let (Some(a), Some(b)) =
            (state_at(paths[0], tick, factory)?, state_at(paths[1], tick, factory)?)
        {
            return Ok(Some((tick, [a, b])));
        }
    }
    Ok(None)
}
