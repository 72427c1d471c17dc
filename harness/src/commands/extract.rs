//! `extract`.

use farwater::Error;
use farwater::sim::Files;
use serde_json::json;

use super::shrink::well_formed;
use super::{Context, Exit};
use crate::build_id::note_other_build;
use crate::input::Input;
use crate::minimise::{ScenarioFile, with_entry};
use crate::quiet::QuietPanics;
use crate::{atomic_file, cli, interrupt};

pub(super) fn extract(args: &cli::Extract, context: &mut Context) -> Result<Exit, Error> {
    atomic_file::check_is_not(&args.output, [args.file.clone()])?;
    let in_file = |error: Error| error.in_file(args.file.display());
    let Context { engine, console, .. } = context;
    let script = Input::recording(&args.file)?.into_script().map_err(in_file)?;
    let (last, to) = (script.ticks(), args.to.unwrap_or(script.ticks()));
    if to > last || args.from >= to {
        let cause =
            format!("`--from` must be before `--to`, and the recording ends on tick {last}");
        return Err(in_file(Error::input(cause)));
    }

    let mut recording = Input::recording(&args.file)?;
    note_other_build(&recording, console);
    let mut simulation = recording.seek(engine.builder(), args.from).map_err(in_file)?;
    let (mut from, mut save) = (simulation.tick(), simulation.save()?);
    let _quiet = QuietPanics::new();
    // Only a state that this code reaches just as it was recorded can stand for the recorded one.
    while simulation.tick() < args.from && recording.step(&mut simulation).unwrap_or(false) {
        interrupt::check_running()?;
    }
    if simulation.tick() == args.from
        && simulation.save().is_ok()
        && recording.differing(&mut simulation).is_none()
    {
        (from, save) = (args.from, simulation.save()?);
    } else if from < args.from {
        let (parted, wanted) = (simulation.tick(), args.from);
        console.warn(format_args!(
            "this code parts from the recording on tick {parted}, so the scenario starts from the \
             recorded state of tick {from}, not {wanted}"
        ));
    }

    let mut commands = script.commands().to_vec();
    commands.retain(|(tick, _)| *tick > from);
    let stretch = with_entry(&script.with_commands(commands, to), "expect", None)?;
    // Names are checked against the saved world, and the ticks show which files they read.
    let stretch = stretch.starting_from(&save);
    let stretch = well_formed(&stretch, *engine, console)?;
    let mut playback = stretch.start(engine.builder())?;
    _ = crate::source::play(&mut playback);
    interrupt::check_running()?;
    let later_files = playback.simulation().world().resource::<Files>().paths();
    let name = args.file.file_name().unwrap_or_default().display();
    let comment = format!("Ticks {} to {to} of {name}.", from + 1);
    ScenarioFile { script: &stretch, save: Some(save), comment, later_files }
        .write(&args.output, *engine)?;

    let (file, commands) = (args.output.display().to_string(), stretch.commands().len());
    console.result(
        format_args!(
            "wrote {file}: the state of tick {from}, and {commands} commands to tick {to}"
        ),
        json!({"type": "extracted", "file": file, "from": from, "to": to, "commands": commands}),
    );
    Ok(Exit::Success)
}
