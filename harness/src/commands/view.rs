//! `view`.

use farwater::Error;
use farwater::sim::differences;
use serde_json::json;

use super::{Context, Exit};
use crate::differences::MOST_LISTED;
use crate::output::{Kind, Output};
use crate::progress::Progress;
use crate::tick_cursor::TickCursor;
use crate::view::{FrameLog, Opening};
use crate::{cli, differences as report, interrupt};

/// What differs between two runs that are on the same tick, if anything does.
fn difference(cursors: &mut [TickCursor], names: &[String]) -> Result<Option<Vec<String>>, Error> {
    let [a, b] = cursors else { return Ok(None) };
    if a.simulation().tick() != b.simulation().tick()
        || a.simulation().hash() == b.simulation().hash()
    {
        return Ok(None);
    }
    let saves = [a.simulation().save()?, b.simulation().save()?];
    let found = differences([&saves[0], &saves[1]], |_| true, MOST_LISTED + 1)?;
    Ok(Some(report::lines(&found, [&format!("in {}", names[0]), &format!("in {}", names[1])])))
}

pub(super) fn view(args: &cli::View, context: &mut Context) -> Result<Exit, Error> {
    let paths = Vec::from_iter([&args.file].into_iter().chain(&args.against));
    let cursors = paths
        .iter()
        .map(|path| TickCursor::open(path, &args.stretch, context.factory, &mut context.scenario));
    let mut cursors = cursors.collect::<Result<Vec<_>, _>>()?;
    let inputs =
        |cursors: &[TickCursor]| Vec::from_iter(cursors.iter().flat_map(TickCursor::inputs));
    let output = Output::claim(&args.output, Kind::Page, &inputs(&cursors))?;
    // A page goes to other people, so it names no folders.
    let mut names = Vec::from_iter(
        paths.iter().map(|path| path.file_name().unwrap_or_default().display().to_string()),
    );
    if let [first, second] = &mut names[..]
        && first == second
    {
        second.push_str(" (other)");
    }
    let first = cursors
        .iter_mut()
        .map(|cursor| cursor.simulation().tick())
        .chain(args.stretch.from)
        .max()
        .unwrap_or(0);
    let last = cursors.iter().filter_map(TickCursor::last).max();
    let opening = Opening { tick: args.tick, entity: args.entity.clone() };
    let mut frame_log =
        FrameLog::new(&names, first, last, opening, args.max_mb as usize * 1_000_000);
    let mut progress = Progress::new(last).starting_at(first);
    let mut failure = None;
    let mut unseen = args.entity.as_deref();
    let mut is_running = vec![true; cursors.len()];
    for tick in first.. {
        for (side, cursor) in cursors.iter_mut().enumerate() {
            while is_running[side] && cursor.simulation().tick() < tick {
                let stepped = cursor.step().inspect_err(|error| {
                    frame_log.note(format!("{} failed: {}", names[side], error.message()))
                });
                is_running[side] = stepped == Ok(true);
                failure = failure.or(stepped.err());
                for notice in cursor.simulation().take_notices().iter() {
                    context.console.notice(notice);
                }
            }
        }
        if !frame_log.has_difference()
            && !is_running.contains(&false)
            && let Some(lines) = difference(&mut cursors, &names)?
        {
            frame_log.differ(tick, lines);
        }
        let simulations = Vec::from_iter(cursors.iter_mut().map(|cursor| &*cursor.simulation()));
        unseen = unseen.filter(|name| simulations.iter().all(|it| it.find(name).is_none()));
        frame_log
            .capture(&simulations, !is_running.contains(&true) || interrupt::is_interrupted())?;
        if !is_running.contains(&true) || interrupt::is_interrupted() {
            break;
        }
        progress.update(tick, &mut context.console);
    }
    let end = cursors.iter_mut().map(|cursor| cursor.simulation().tick()).max();
    for (cursor, name) in cursors.iter_mut().zip(&names) {
        let last = cursor.simulation().tick();
        if last < first {
            return Err(Error::input(format_args!(
                "{name} ends on tick {last}, before the other starts"
            )));
        }
        for warning in cursor.warnings(name) {
            frame_log.note(warning);
        }
        if Some(last) < end {
            frame_log.note(format!("{name} ends on tick {last}."));
        }
    }
    if let Some(tick) = args.tick.filter(|tick| *tick < first || Some(*tick) > end) {
        let cause = format!("the page has ticks {first} to {}, not {tick}", end.unwrap_or(first));
        return Err(Error::input(cause).in_file(args.file.display()));
    }
    if let Some(name) = unseen {
        context.console.warn(format_args!("no entity on this page is called {name:?}"));
    }
    let page = frame_log.into_page()?;
    output.write(&inputs(&cursors), page.html.as_bytes())?;
    page.notes.iter().for_each(|note| context.console.note(note));
    let file = args.output.display().to_string();
    let bytes = page.html.len();
    let json = json!({"type": "view", "file": file, "bytes": bytes, "frames": page.frames, "notes": page.notes});
    context.console.result(
        format_args!("wrote {file}: {} frames in {:.2} MB", page.frames, bytes as f64 / 1e6),
        json,
    );
    failure.map_or(Ok(Exit::Success), Err)
}
