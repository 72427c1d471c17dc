//! `extract`.

use farwater::Error;
use farwater::sim::Simulation;
use farwater::tooling::Script;
use serde_json::json;

use super::shrink::well_formed;
use super::{Context, Exit};
use crate::build_id::note_other_build;
use crate::console::Console;
use crate::game_factory::GameFactory;
use crate::input::Input;
use crate::output::{Kind, Output};
use crate::quiet::QuietPanics;
use crate::shrink::{MAX_INLINE_COMMANDS, ScenarioFile};
use crate::{cli, interrupt};

pub(super) fn extract(args: &cli::Extract, context: &mut Context) -> Result<Exit, Error> {
    let output = Output::claim(&args.output, Kind::Scenario, std::slice::from_ref(&args.file))?;
    let in_file = |error: Error| error.in_file(args.file.display());
    let Context { factory, console, .. } = context;
    let _quiet = QuietPanics::new();
    if args.to.is_some_and(|to| args.from >= to) {
        return Err(Error::input("`--from` must be before `--to`"));
    }
    let (from, save) = starting_state(args, *factory, console).map_err(in_file)?;
    let ticks = from + 1..=args.to.unwrap_or(u64::MAX);
    let script = Input::recording(&args.file)?.into_script(&factory.builder(), ticks);
    let script = script.map_err(in_file)?.with_entry("expect", None).starting_from(save);
    let to = script.ticks();
    if to < args.to.unwrap_or(args.from.max(from).saturating_add(1)) {
        let cause = format!("`--from` must be before `--to`, and the recording ends on tick {to}");
        return Err(in_file(Error::input(cause)));
    } else if to <= from {
        return Err(in_file(Error::input(format_args!("the recording starts on tick {from}"))));
    }

    let (script, played) = tidied(script, *factory, console).map_err(in_file)?;
    let name = args.file.file_name().unwrap_or_default().display();
    let comment = format!("Ticks {} to {to} of {name}.", from + 1);
    ScenarioFile { script: &script, played, comment }.write(&output, *factory)?;

    let file = args.output.display().to_string();
    let commands = script.commands().len();
    console.result(
        format_args!(
            "wrote {file}: the state of tick {from}, and {commands} commands to tick {to}"
        ),
        json!({"type": "extracted", "file": file, "from": from, "to": to, "commands": commands}),
    );
    Ok(Exit::Success)
}

/// The tick `--from` with its recorded state, or else the keyframe before it.
fn starting_state(
    args: &cli::Extract,
    factory: GameFactory,
    console: &mut Console,
) -> Result<(u64, Vec<u8>), Error> {
    let mut recording = Input::recording(&args.file)?;
    note_other_build(&recording, console);
    let mut simulation = recording.seek(factory.builder(), args.from)?;
    let keyframe = simulation.tick();
    let save = simulation.save()?;
    // Only a state that this code reaches just as it was recorded can stand for the recorded one.
    while simulation.tick() < args.from {
        interrupt::check_running()?;
        match recording.step(&mut simulation) {
            Ok(true) => {}
            Ok(false) => break,
            Err(_) => {
                let parted = simulation.tick();
                let wanted = args.from;
                console.warn(format_args!(
                    "this code parts from the recording on tick {parted}, so the scenario starts \
                     from the recorded state of tick {keyframe}, not {wanted}"
                ));
                return Ok((keyframe, save));
            }
        }
    }
    if simulation.tick() == keyframe {
        return Ok((keyframe, save));
    }
    Ok((simulation.tick(), simulation.save()?))
}

/// How a script has run.
#[derive(PartialEq)]
struct Outcome {
    /// The sum of the hashes of all its ticks.
    hashes: u128,
    failure: Option<Error>,
}

/// The script's world after its last tick or its failure, and how it got there.
fn play(script: &Script, factory: GameFactory) -> Result<(Simulation, Outcome), Error> {
    let mut playback = script.start(factory.builder())?;
    let mut outcome = Outcome { hashes: 0, failure: None };
    while playback.simulation().tick() < playback.ticks() && outcome.failure.is_none() {
        interrupt::check_running()?;
        let stepped = playback.step().and_then(|()| playback.simulation().check_invariants());
        outcome.hashes = outcome.hashes.wrapping_add(playback.simulation_mut().hash().to_bits());
        outcome.failure = stepped.err();
    }
    Ok((playback.into_simulation(), outcome))
}

/// Plays the script, and drops its malformed commands if every tick is the same without them. One malformed
/// command would keep all the others from being written as text.
fn tidied(
    script: Script,
    factory: GameFactory,
    console: &mut Console,
) -> Result<(Script, Simulation), Error> {
    let (played, outcome) = play(&script, factory)?;
    if script.commands().len() > MAX_INLINE_COMMANDS {
        return Ok((script, played));
    }
    let tidy = well_formed(&script, factory)?;
    if let dropped @ 1.. = script.commands().len() - tidy.commands().len()
        && let (other, other_outcome) = play(&tidy, factory)?
        && other_outcome == outcome
    {
        console.note(format_args!("left out {dropped} malformed commands, which change nothing"));
        return Ok((tidy, other));
    }
    Ok((script, played))
}
