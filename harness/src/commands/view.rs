//! `view`.

use farwater::Error;
use farwater::sim::differences;
use serde_json::json;

use super::{Context, Exit};
use crate::cli;
use crate::differences::{self as report, MOST_LISTED};
use crate::interrupt;
use crate::output::{Kind, Output};
use crate::pace::Pace;
use crate::reel::Reel;
use crate::view::Film;

/// What differs between two runs that stand on one tick, if anything does.
fn difference(reels: &mut [Reel], names: &[String]) -> Result<Option<Vec<String>>, Error> {
    let [a, b] = reels else { return Ok(None) };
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
    let reels = paths
        .iter()
        .map(|path| Reel::open(path, &args.stretch, context.engine, &mut context.scenario));
    let mut reels = reels.collect::<Result<Vec<_>, _>>()?;
    let inputs = |reels: &[Reel]| Vec::from_iter(reels.iter().flat_map(Reel::inputs));
    let output = Output::claim(&args.output, Kind::Page, &inputs(&reels))?;
    // A page goes to other people, so it names no folders.
    let mut names = Vec::from_iter(
        paths.iter().map(|path| path.file_name().unwrap_or_default().display().to_string()),
    );
    if let [first, second] = &mut names[..]
        && first == second
    {
        second.push_str(" (other)");
    }
    let first = reels
        .iter_mut()
        .map(|reel| reel.simulation().tick())
        .chain(args.stretch.from)
        .max()
        .unwrap_or(0);
    let last = reels.iter().filter_map(Reel::last).max();
    let mut film = Film::new(&names, first, last, args.max_mb as usize * 1_000_000);
    let (mut pace, mut failure) = (Pace::new(last).starting_at(first), None);
    let mut is_running = vec![true; reels.len()];
    for tick in first.. {
        for (side, reel) in reels.iter_mut().enumerate() {
            while is_running[side] && reel.simulation().tick() < tick {
                let stepped = reel.step().inspect_err(|error| {
                    film.note(format!("{} failed: {}", names[side], error.message()))
                });
                is_running[side] = stepped == Ok(true);
                failure = failure.or(stepped.err());
                reel.simulation()
                    .take_notices()
                    .iter()
                    .for_each(|notice| context.console.notice(notice));
            }
        }
        if !film.has_difference() && !is_running.contains(&false) {
            difference(&mut reels, &names)?.into_iter().for_each(|lines| film.differ(tick, lines));
        }
        let simulations = Vec::from_iter(reels.iter_mut().map(|reel| &*reel.simulation()));
        film.shoot(&simulations, !is_running.contains(&true) || interrupt::is_interrupted())?;
        if !is_running.contains(&true) || interrupt::is_interrupted() {
            break;
        }
        pace.beat(tick, &mut context.console);
    }
    let end = reels.iter_mut().map(|reel| reel.simulation().tick()).max();
    for (reel, name) in reels.iter_mut().zip(&names) {
        let last = reel.simulation().tick();
        if last < first {
            return Err(Error::input(format_args!(
                "{name} ends on tick {last}, before the other starts"
            )));
        }
        let ended = (Some(last) < end).then(|| format!("{name} ends on tick {last}."));
        reel.warnings(name).into_iter().chain(ended).for_each(|note| film.note(note));
    }
    let page = film.into_page()?;
    output.write(&inputs(&reels), page.html.as_bytes())?;
    page.notes.iter().for_each(|note| context.console.note(note));
    let (file, bytes) = (args.output.display().to_string(), page.html.len());
    let json = json!({"type": "view", "file": file, "bytes": bytes, "frames": page.frames, "notes": page.notes});
    context.console.result(
        format_args!("wrote {file}: {} frames in {:.2} MB", page.frames, bytes as f64 / 1e6),
        json,
    );
    failure.map_or(Ok(Exit::Success), Err)
}
