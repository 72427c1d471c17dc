use farwater::prelude::*;
use farwater::replay::{Ending, Recorder, RecorderSettings, Replay, Scenario};
use farwater::sim::{Files, Memory, StateHash};
use farwater::{Error, ErrorKind};

const SCENARIO: &str = "ticks = 6
spawn = [{ name = 'boat', vessel = {} }]
tracks = [{ file = 'ferry.csv' }]
at = [{ tick = 4, steer = { vessel = 'boat', speed = 2 } }]";

/// The recording, with a block for each tick, and the hash of each tick.
fn record(game: fn(&mut Game)) -> (Vec<u8>, Vec<StateHash>) {
    let files = Memory::default().with("ferry.csv", "time,x,y\n0,0,0\n3,9,9").with("x", "7");
    let scenario = Scenario::parse("a.toml", SCENARIO).unwrap();
    let mut world = scenario.start(Simulation::builder(game).content(files)).unwrap();
    let mut recorder =
        Recorder::new(Vec::new(), &scenario, world.simulation_mut(), &Default::default()).unwrap();
    let mut hashes = vec![world.simulation_mut().hash()];
    for _ in 0..world.ticks() {
        world.send_next().unwrap();
        if let Err(error) = recorder.step(world.simulation_mut()) {
            return (
                recorder.finish(world.simulation(), &Ending::Failed(error.to_string())).unwrap(),
                hashes,
            );
        }
        recorder.flush().unwrap();
        hashes.push(world.simulation_mut().hash());
    }
    (recorder.finish(world.simulation(), &Ending::Finished).unwrap(), hashes)
}

fn replay(game: fn(&mut Game), bytes: &[u8]) -> Result<(Replay<&[u8]>, Simulation), Error> {
    let mut replay = Replay::open(bytes)?;
    let mut simulation = replay.start(Simulation::builder(game))?;
    while replay.step(&mut simulation)? {}
    Ok((replay, simulation))
}

#[test]
fn a_hosts_notes_hold_from_their_tick_even_after_a_seek() {
    let scenario = Scenario::parse("a.toml", "ticks = 200").unwrap();
    let builder = || Simulation::builder(farwater::standard);
    let mut simulation = scenario.start(builder()).unwrap().into_simulation();
    let mut recorder =
        Recorder::new(Vec::new(), &scenario, &mut simulation, &Default::default()).unwrap();
    for tick in 0..200 {
        match tick {
            3 => recorder.set_note("ada", Some("here")).unwrap(),
            150 => recorder.set_note("ada", None).unwrap(),
            _ => {}
        }
        recorder.step(&mut simulation).unwrap();
    }
    let bytes = recorder.finish(&simulation, &Ending::Finished).unwrap();
    for (tick, note) in [(2, None), (140, Some("here")), (160, None)] {
        let mut replay = Replay::open(std::io::Cursor::new(&bytes)).unwrap();
        let mut simulation = replay.seek(builder(), tick).unwrap();
        while simulation.tick() < tick {
            replay.step(&mut simulation).unwrap();
        }
        assert_eq!(replay.notes().get("ada").map(String::as_str), note, "tick {tick}");
    }
}

#[test]
fn a_recording_cut_anywhere_replays_as_far_as_it_goes() {
    let (bytes, hashes) = record(farwater::standard);
    let mut reached = Vec::new();
    for length in 0..=bytes.len() {
        match replay(farwater::standard, &bytes[..length]) {
            Ok((replay, mut simulation)) => {
                assert_eq!(simulation.hash(), hashes[simulation.tick() as usize]);
                let ending =
                    if length == bytes.len() { Ending::Finished } else { Ending::CutShort };
                assert_eq!(replay.ending(), Some(&ending));
                reached.push(simulation.tick());
            }
            Err(error) => assert!(reached.is_empty() && error.kind() == ErrorKind::Input),
        }
    }
    reached.dedup();
    assert_eq!(reached, [0, 1, 2, 3, 4, 5, 6]);
}

#[test]
fn damage_anywhere_is_bad_input() {
    let (bytes, _) = record(farwater::standard);
    for index in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[index] ^= 4;
        let error = replay(farwater::standard, &damaged).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Input, "byte {index}: {error}");
    }
}

#[test]
fn a_changed_game_is_caught_on_its_tick_and_part() {
    fn nudged(game: &mut Game) {
        let nudge = |mut boats: Query<&mut Position, With<Vessel>>, clock: Res<Clock>| {
            if clock.tick() == 3 {
                boats.iter_mut().for_each(|mut position| position.z = Fixed::STEP);
            }
        };
        game.add(farwater::standard).system(Phase::Logic, nudge);
    }
    let error = replay(nudged, &record(farwater::standard).0).err().unwrap();
    assert_eq!(error.to_string(), "tick 3: the state differs from the recording in `position`");
    assert_eq!(error.kind(), ErrorKind::Failure);
}

#[test]
fn the_recording_of_a_panic_holds_its_cause() {
    fn fragile(game: &mut Game) {
        let check =
            |vessels: Query<&Vessel>| assert!(vessels.iter().all(|v| v.speed() == Speed::STOP));
        game.add(farwater::standard).system(Phase::AfterMotion, check);
    }
    let (bytes, _) = record(fragile);
    let (mut replay, mut simulation) = replay(fragile, &bytes).unwrap();
    assert_eq!(simulation.tick(), 3);
    let error = replay.step_unfinished(&mut simulation).unwrap_err();
    assert_eq!(replay.ending(), Some(&Ending::Failed(error.to_string())));
}

#[test]
fn files_read_during_a_tick_are_recorded_and_so_are_failed_reads() {
    fn reading(game: &mut Game) {
        let read = |files: Res<Files>, mut boats: Query<&mut Position, With<Vessel>>| {
            let z = files.read("x", 9).unwrap()[0];
            let x = files.read("missing", 9).unwrap_err().to_string().len() as i64;
            boats.iter_mut().for_each(|mut position| *position = Position::new(x, 0, i64::from(z)));
        };
        game.add(farwater::standard).system(Phase::Logic, read);
    }
    let (bytes, hashes) = record(reading);
    assert_eq!(replay(reading, &bytes).unwrap().1.hash(), hashes[6]);
}

#[test]
fn replaying_twice_and_seeking_give_the_recorded_hashes() {
    let scenario = Scenario::parse("a.toml", SCENARIO.replace("ticks = 6", "ticks = 40")).unwrap();
    let files = Memory::default().with("ferry.csv", "time,x,y\n0,0,0\n30,9,9");
    let builder = || Simulation::builder(farwater::standard);
    let mut world = scenario.start(builder().content(files)).unwrap();
    let mut settings = RecorderSettings::default();
    settings.keyframe_interval = 15;
    let mut recorder =
        Recorder::new(Vec::new(), &scenario, world.simulation_mut(), &settings).unwrap();
    let mut hashes = vec![world.simulation_mut().hash()];
    for _ in 0..40 {
        world.send_next().and_then(|()| recorder.step(world.simulation_mut())).unwrap();
        hashes.push(world.simulation_mut().hash());
    }
    let bytes = recorder.finish(world.simulation(), &Ending::Finished).unwrap();

    for (tick, keyframe) in [(0, 0), (0, 0), (14, 0), (15, 15), (29, 16), (39, 30), (99, 40)] {
        let mut replay = Replay::open(std::io::Cursor::new(&bytes)).unwrap();
        assert_eq!(replay.keyframes().unwrap(), [15, 16, 30, 40]);
        let mut simulation = replay.seek(builder(), tick).unwrap();
        let mut found = vec![simulation.hash()];
        while replay.step(&mut simulation).unwrap() {
            found.push(simulation.hash());
        }
        assert_eq!(found, hashes[keyframe..]);
    }
}

#[test]
fn a_missing_block_is_damage_and_not_a_difference() {
    let (mut bytes, _) = record(farwater::standard);
    let length =
        |at: usize| 32 + u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
    let second = 12 + length(12);
    bytes.drain(second..second + length(second));
    let error = replay(farwater::standard, &bytes).err().unwrap();
    assert!(error.kind() == ErrorKind::Input && error.to_string().contains("missing"), "{error}");
}
