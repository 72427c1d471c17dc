//! Reaching a late tick of a long recording by a keyframe, against replaying to it.

use std::io::Cursor;

use farwater::Error;
use farwater::prelude::*;
use farwater::replay::{Ending, Recorder, RecorderSettings, Replay, Scenario};
use farwater::sim::StateHash;

use crate::{Comparison, in_turns};

const SCENARIO: &str = "ticks = 500000\nchunks = {}\n\
    spawn = [{ count = 8, vessel = { speed = 1, angle = 700 }, observer = {}, origin = {}, \
    scatter = { radius = 50000, flat = true } }]";

fn record() -> Result<Vec<u8>, Error> {
    let scenario = Scenario::parse("seek", SCENARIO)?;
    let mut playback = scenario.start(Simulation::builder(farwater::standard))?;
    let ticks = playback.ticks();
    let simulation = playback.simulation_mut();
    let mut recorder =
        Recorder::new(Vec::new(), &scenario, simulation, &RecorderSettings::default())?;
    (0..ticks).try_for_each(|_| recorder.step(simulation))?;
    recorder.finish(simulation, &Ending::Finished)
}

fn reach(recording: &[u8], tick: u64, by_keyframe: bool) -> Result<(u64, StateHash), Error> {
    let mut replay = Replay::open(Cursor::new(recording))?;
    let builder = Simulation::builder(farwater::standard);
    let mut simulation =
        if by_keyframe { replay.seek(builder, tick)? } else { replay.start(builder)? };
    while simulation.tick() < tick && replay.step(&mut simulation)? {}
    Ok((simulation.tick(), simulation.hash()))
}

pub(crate) fn compare() -> Result<Comparison, String> {
    let recording = record().map_err(|error| error.to_string())?;
    // The worst case: the tick before a keyframe.
    let interval = RecorderSettings::default().keyframe_interval;
    let tick = 500_000 / interval * interval - 1;
    let mut sought = None;
    let mut replayed = None;
    let [seek_time, replay_time] = in_turns(
        3,
        [&mut || sought = reach(&recording, tick, true).ok(), &mut || {
            replayed = reach(&recording, tick, false).ok()
        }],
    );
    if sought != replayed || sought.is_none_or(|(reached, _)| reached != tick) {
        return Err(format!("seeking gave {sought:?} and replaying {replayed:?}"));
    }
    Ok(Comparison {
        ratio: replay_time.millis() / seek_time.millis(),
        detail: format!("to tick {tick}: seeking {seek_time}, replaying {replay_time}"),
    })
}
