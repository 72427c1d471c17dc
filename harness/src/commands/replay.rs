//! `replay`.

use std::path::Path;

use farwater::Error;
use farwater::replay::Ending;
use farwater::sim::{Difference, Simulation};
use serde_json::json;

use super::diff::in_parts;
use super::report::Reporter;
use super::{Context, Exit};
use crate::build_id::{build_id, note_other_build};
use crate::console::Console;
use crate::game_factory::GameFactory;
use crate::input::{Input, Recording};
use crate::quiet::QuietPanics;
use crate::{cli, differences, interrupt};

pub(super) fn replay(args: &cli::Replay, context: &mut Context) -> Result<Exit, Error> {
    let cli::Replay { file, area, from, to, rerun } = args;
    #[cfg(feature = "server")]
    if let Some(url) = crate::input::database_url(file) {
        let log = super::cluster::log_as_file(url, area.as_deref())?;
        return replay(&cli::Replay { file: log.path().to_owned(), area: None, ..*args }, context);
    }
    if area.is_some() {
        return Err(Error::input("`--area` is for the database of a cluster"));
    }
    if from.zip(*to).is_some_and(|(from, to)| from > to) {
        return Err(Error::input("`--from` is after `--to`"));
    }
    let stretch = Stretch { file, from: *from, to: *to, rerun: *rerun, is_inspection: false };
    let Played { mut simulation, reporter, diverged } = stretch.play(context)?;
    if !diverged || *rerun {
        reporter.finish(&mut simulation, None, &mut context.console);
    }
    Ok(if diverged { Exit::CheckFailed } else { Exit::Success })
}

/// Which ticks of a recording to replay, and how. `replay` and `inspect` both use it.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a> {
    pub(super) file: &'a Path,
    pub(super) from: Option<u64>,
    pub(super) to: Option<u64>,
    /// Go on after the state has diverged from the recording.
    pub(super) rerun: bool,
    /// Print no events, and get past a broken invariant.
    pub(super) is_inspection: bool,
}

/// The result of replaying a [`Stretch`]: the simulation where it stopped, and whether it diverged.
pub(super) struct Played {
    pub(super) simulation: Simulation,
    reporter: Reporter,
    /// Whether a difference has been reported.
    pub(super) diverged: bool,
}

impl Stretch<'_> {
    pub(super) fn play(self, context: &mut Context) -> Result<Played, Error> {
        let file = self.file;
        let Context { factory, console, .. } = context;
        let mut recording = Input::recording(file)?;
        // Another build's keyframes are used only when asked for, and the tick `to` always runs.
        let is_foreign = note_other_build(&recording, console);
        let from = self.from.or(self.to.filter(|_| !is_foreign).map(|to| to.saturating_sub(1)));
        let played = self.play_from(from, &mut recording, *factory, console);
        played.map_err(|error| error.in_file(file.display()))
    }

    fn play_from(
        self,
        from: Option<u64>,
        recording: &mut Recording,
        factory: GameFactory,
        console: &mut Console,
    ) -> Result<Played, Error> {
        let first = recording.tick();
        if let Some(to) = self.to.filter(|to| *to < first) {
            return Err(Error::input(format_args!(
                "the recording starts on tick {first}, after tick {to}"
            )));
        }
        let simulation = match from {
            Some(tick) => recording.seek(factory.builder(), tick)?,
            None => recording.start_unchecked(factory.builder())?,
        };
        let start = simulation.tick();
        if start > first {
            console.note(format_args!("starting from the recorded state of tick {start}"));
        }
        if let parts @ [_, ..] = recording.migrated_parts() {
            let parts = parts.join("`, `");
            console.note(format_args!(
                "the game has changed `{parts}` since, which is therefore compared only at keyframes"
            ));
        }
        let mut reporter = Reporter::new(&simulation, self.to.or(recording.planned_ticks()));
        if !self.is_inspection {
            reporter = reporter.with_events(&simulation, console);
        }
        let mut played = Played { simulation, reporter, diverged: false };
        loop {
            let Played { simulation, reporter, diverged } = &mut played;
            reporter.tick(simulation, console)?;
            if !*diverged && let Some(parts) = recording.differing(simulation) {
                // A game with state that saves miss may still replay from its start.
                if start > first && self.from.is_none() {
                    console
                        .warn("the run does not go on alike from a keyframe; replaying all of it");
                    return self.play_from(
                        None,
                        &mut *Input::recording(self.file)?,
                        factory,
                        console,
                    );
                }
                *diverged = true;
                if !self.is_inspection || recording.build() == build_id() {
                    report_divergence(self.file, simulation, &parts, factory, console)?;
                } else if self.rerun {
                    let tick = simulation.tick();
                    console.warn(format_args!(
                        "this build parts from the recording on tick {tick}; what follows is its \
                         own run from tick {start}"
                    ));
                } else {
                    // The last keyframe is nearer to what was recorded than this build's run is.
                    let from = Some(self.to.unwrap_or(u64::MAX));
                    let recording = &mut *Input::recording(self.file)?;
                    let keyframes = recording.keyframes()?.into_iter();
                    let from = keyframes.take_while(|tick| Some(*tick) <= from).last().or(Some(0));
                    return Self { from, rerun: true, ..self }
                        .play_from(from, recording, factory, console);
                }
                if !self.rerun {
                    return Ok(played);
                }
            }
            if simulation.tick() > start {
                reporter.check_invariants(simulation, self.rerun || self.is_inspection, console)?;
            }
            if interrupt::is_interrupted() {
                console.warn(format_args!("interrupted after tick {}", simulation.tick()));
                return Ok(played);
            }
            if self.to.is_some_and(|to| simulation.tick() >= to) {
                return Ok(played);
            }
            if !recording.step_unchecked(simulation)? {
                return self.end(recording, &mut played, console).map(|()| played);
            }
        }
    }

    fn end(
        self,
        recording: &mut Recording,
        played: &mut Played,
        console: &mut Console,
    ) -> Result<(), Error> {
        let Played { simulation, reporter, .. } = played;
        let last = simulation.tick();
        let next = simulation.tick() + 1;
        let is_unfinished =
            recording.unfinished_tick().is_some() || recording.ending() == Some(&Ending::CutShort);
        match (recording.ending(), self.to.or(self.from.filter(|from| *from > last))) {
            (_, Some(to)) if is_unfinished && to == next => {
                console.warn(format_args!("tick {next} never finished, so it has no hash to check"));
                recording.step_unfinished(simulation)?;
                reporter.tick(simulation, console)?;
            }
            (_, Some(to)) => {
                return Err(Error::input(format_args!(
                    "the recording ends on tick {last}, before tick {to}"
                )));
            }
            (Some(Ending::Failed(cause)), None) if !is_unfinished => {
                console.warn(format_args!("the recorded run failed there ({cause})"));
            }
            (Some(Ending::Failed(cause)), None) => console.warn(format_args!(
                "the recorded run failed after tick {last} ({cause}); `--to {next}` runs the next tick"
            )),
            (Some(Ending::Interrupted), None) => {
                console.warn(format_args!("the recorded run was interrupted after tick {last}"));
            }
            (Some(Ending::CutShort), None) => {
                console.warn(format_args!("the recording is cut short after tick {last}"));
            }
            _ => {}
        }
        Ok(())
    }
}

/// The tick of the first keyframe at or after the simulation's tick, with two saves of it: the recorded one,
/// and the one that this build reaches from `simulation`.
fn states_at_keyframe(
    file: &Path,
    simulation: &Simulation,
    factory: GameFactory,
) -> Result<Option<(u64, [Vec<u8>; 2])>, Error> {
    let mut recording = Input::recording(file)?;
    let tick = simulation.tick();
    let _quiet = QuietPanics::new();
    let Some(seen) = recording.keyframes()?.into_iter().find(|keyframe| *keyframe >= tick) else {
        return Ok(None);
    };
    let mut recorded = recording.keyframe(seen)?.unwrap_or_default();
    let mut ahead = recording.seek(factory.builder(), tick)?;
    if !recording.migrated_parts().is_empty() {
        ahead.load(&recorded)?;
        recorded = ahead.save()?;
    }
    while recording.tick() < tick && recording.skip()?.is_some() {}
    ahead.load(&simulation.save()?)?;
    while ahead.tick() < seen && recording.step_unchecked(&mut ahead)? {
        interrupt::check_running()?;
    }
    Ok(Some((seen, [recorded, ahead.save()?])))
}

const TRACKS_WERE_MISREAD: &str = "its tracks are now read differently, as the release that recorded \
    it misread them; run its scenario to record it again";

/// Whether the two saves place some entities differently, and none of those follows a track.
fn only_untracked_differ(saves: [&[u8]; 2], simulation: &Simulation) -> Result<bool, Error> {
    const MOST_LOOKED_AT: usize = 100_000;
    let is_wanted = |part: &str| matches!(part, "position" | "track");
    let found = farwater::sim::differences(saves, is_wanted, MOST_LOOKED_AT)?;
    let has_track = |id| simulation.read(id, "track").is_ok_and(|track| track.is_some());
    let is_tracked = |one: &Difference| one.part == "track" || one.entity.is_some_and(has_track);
    Ok(!found.is_empty() && !found.iter().any(is_tracked))
}

fn report_divergence(
    file: &Path,
    simulation: &Simulation,
    parts: &[String],
    factory: GameFactory,
    console: &mut Console,
) -> Result<(), Error> {
    let tick = simulation.tick();
    let mut json = json!({"type": "diverged", "tick": tick, "parts": parts});
    let mut lines = Vec::new();
    let mut is_of_tracks = Input::recording(file)?.may_have_misread_tracks(parts);
    match states_at_keyframe(file, simulation, factory) {
        Ok(Some((seen, [recorded, here]))) => {
            let found = in_parts([&recorded, &here], parts)?;
            is_of_tracks = is_of_tracks && !only_untracked_differ([&recorded, &here], simulation)?;
            let again = if found.is_empty() { " they agree again" } else { ":" };
            if seen > tick {
                lines.push(format!("at tick {seen}, the next keyframe{again}"));
            }
            lines.extend(differences::lines(&found, ["in the recording", "here"]));
            json["seen_at"] = seen.into();
            json["differences"] = differences::json(&found);
        }
        Ok(None) => lines.push("no later keyframe shows the recorded values".to_owned()),
        Err(error) => lines.push(format!("the next keyframe cannot be reached: {error}")),
    }
    if is_of_tracks {
        lines.push(TRACKS_WERE_MISREAD.to_owned());
        json["cause"] = "tracks".into();
    }
    let place: String = parts.iter().map(|part| format!(", in `{part}`")).collect();
    console.result(differences::report(format!("diverged at tick {tick}{place}"), lines), json);
    Ok(())
}
