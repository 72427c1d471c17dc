//! What a recording holds of the archive, and lists of very many commands.

use std::io::Cursor;

use farwater::format::Value;
use farwater::prelude::*;
use farwater::replay::{Ending, Recorder, RecorderSettings, Replay, Scenario};
use farwater::sim::{Archive, Builder, Memory, Order, differences};
use farwater::terrain::{TerrainView, Tile};
use farwater::tooling::CommandList;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{order, run, start, start_with};

#[derive(Clone, Serialize, Deserialize)]
struct Put {
    key: u32,
    bytes: usize,
}

#[derive(Clone, Serialize, Deserialize)]
struct Fetch(u32);

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Fetched(usize);

fn builder() -> Builder {
    Simulation::builder(|game| {
        // Random letters, which do not compress to under half.
        game.command("put", |In(put): In<Sent<Put>>, clock: Res<Clock>, mut archive: Archive| {
            let mut rng = clock.random("letters", Id::nth(put.key.into()));
            let text =
                String::from_iter((0..put.bytes).map(|_| char::from(32 + rng.below(64) as u8)));
            match put.bytes {
                0 => _ = archive.remove(&put.key.to_string())?,
                _ => archive.put(&put.key.to_string(), &text)?,
            }
            Ok(())
        });
        game.resource::<Fetched>("fetched");
        game.command(
            "fetch",
            |In(key): In<Sent<Fetch>>, archive: Archive, mut sum: ResMut<Fetched>| {
                sum.0 += archive.get::<String>(&key.0.to_string())?.map_or(0, |text| text.len());
                Ok(())
            },
        );
    })
}

/// Records `ticks` ticks, with a keyframe on every tenth.
fn record(simulation: &mut Simulation, ticks: u32, send: impl Fn(&mut Simulation, u32)) -> Vec<u8> {
    let mut settings = RecorderSettings::default();
    settings.keyframe_interval = 10;
    let mut recorder =
        Recorder::new(Vec::new(), &Scenario::default(), simulation, &settings).unwrap();
    for tick in 0..ticks {
        send(simulation, tick);
        recorder.step(simulation).unwrap();
    }
    recorder.finish(simulation, &Ending::Finished).unwrap()
}

/// From the start and from each keyframe.
fn assert_replays_to(recording: &[u8], end: &mut Simulation) {
    let open = || Replay::open(Cursor::new(recording)).unwrap();
    for tick in [0].into_iter().chain(open().keyframes().unwrap()) {
        let mut replay = open();
        let mut simulation = replay.seek(builder(), tick).unwrap();
        while replay.step(&mut simulation).unwrap() {}
        assert_eq!(simulation.hash(), end.hash(), "from tick {tick}");
    }
}

#[test]
fn keyframes_hold_each_blob_once() {
    let mut simulation = builder().build().unwrap();
    let recording = record(&mut simulation, 200, |simulation, tick| {
        simulation.send(&Put { key: tick, bytes: 2000 }).unwrap();
        simulation.send(&Fetch(tick / 2)).unwrap();
        // Now and then an early one goes.
        if tick % 30 == 29 {
            simulation.send(&Put { key: tick / 2 + 1, bytes: 0 }).unwrap();
        }
    });
    assert!(recording.len() < 200 * 2000, "{}", recording.len());
    assert_replays_to(&recording, &mut simulation);
    let last = Replay::open(Cursor::new(&recording)).unwrap().keyframe(200).unwrap().unwrap();
    let mut loaded = builder().build().unwrap();
    loaded.load(&last).unwrap();
    assert!(loaded.save() == simulation.save());
}

#[test]
fn a_recording_from_the_middle_holds_only_the_blobs_that_its_run_touches() {
    let mut simulation = builder().build().unwrap();
    (0..100).for_each(|key| simulation.send(&Put { key, bytes: 10_000 }).unwrap());
    simulation.step().unwrap();
    let before = simulation.save().unwrap();
    let recording = record(&mut simulation, 30, |simulation, tick| match tick {
        3 | 14 | 25 => simulation.send(&Fetch(7)).unwrap(),
        5 => simulation.send(&Put { key: 8, bytes: 0 }).unwrap(),
        6 => simulation.send(&Put { key: 9, bytes: 5 }).unwrap(),
        _ => [8, 9, 500]
            .into_iter()
            .filter(|_| tick > 6)
            .for_each(|key| simulation.send(&Fetch(key)).unwrap()),
    });
    assert_eq!(simulation.world().resource::<Fetched>().0, 3 * 10_000 + 21 * 5);
    assert!(recording.len() < 3 * 10_000, "{}", recording.len());
    assert_replays_to(&recording, &mut simulation);

    // A keyframe has only a part of the archive, and still compares with a whole save.
    let last = Replay::open(Cursor::new(&recording)).unwrap().keyframe(31).unwrap().unwrap();
    assert_eq!(differences([&last, &simulation.save().unwrap()], |_| true, 9), Ok(Vec::new()));
    let changed = differences([&last, &before], |part| part == "archive", 9).unwrap();
    assert_eq!(Vec::from_iter(changed.iter().map(|it| &it.field)), ["[\"8\"]", "[\"9\"]"]);
    let error = builder().build().unwrap().load(&last).unwrap_err();
    assert!(error.message().contains("only a part of its archive"), "{error}");
}

#[test]
fn a_state_or_a_blob_of_many_blocks_is_recorded_whole() {
    let crowded = || {
        builder().populate(|setup| {
            let mut rng = setup.clock().random("names", Id::default());
            (0..40_000)
                .for_each(|_| _ = setup.spawn(Name::new(format!("{:064x}", rng.next_u64()))));
            Ok(())
        })
    };
    let mut simulation = crowded().build().unwrap();
    simulation.send(&Put { key: 1, bytes: 3 << 20 }).and_then(|()| simulation.step()).unwrap();
    let recording = record(&mut simulation, 10, |simulation, tick| match tick {
        0 => simulation.send(&Fetch(1)).unwrap(),
        1 => simulation.send(&Put { key: 2, bytes: 3 << 20 }).unwrap(),
        9 => simulation.send(&Fetch(2)).unwrap(),
        _ => {}
    });
    assert_replays_to(&recording, &mut simulation);
    // A kill in the middle of the last keyframe leaves the one before.
    let mut cut = Replay::open(Cursor::new(&recording[..recording.len() - 200])).unwrap();
    assert_eq!(cut.keyframes().unwrap(), [10]);
}

#[test]
fn a_blob_that_only_an_invariant_reads_is_there_when_it_does() {
    let game = |game: &mut Game| {
        game.add(farwater::standard).invariant("the far tile is stone", |world| {
            let kind = TerrainView::of(world)?.ground(Position::new(90_000, 0, 0))?.kind;
            if kind == Tile::Stone { Ok(()) } else { Err("it is not".into()) }
        });
    };
    let text = "ticks = 3\nterrain.tile_thresholds = [-2, 2, 2]\n[chunks]";
    let mut simulation = start_with(Simulation::builder(game), text).unwrap().into_simulation();
    order(&mut simulation, "set_tile", "{ position = [90000, 0], kind = 'stone' }");
    let scenario = Scenario::parse("a.toml", text).unwrap();
    let mut recorder =
        Recorder::new(Vec::new(), &scenario, &mut simulation, &Default::default()).unwrap();
    recorder.step(&mut simulation).and_then(|()| simulation.check_invariants()).unwrap();
    let recording = recorder.finish(&simulation, &Ending::Finished).unwrap();

    let mut replay = Replay::open(&recording[..]).unwrap();
    let mut replayed = replay.start(Simulation::builder(game)).unwrap();
    assert!(replay.step(&mut replayed).unwrap());
    replayed.check_invariants().unwrap();
}

/// A teleport of `a` to x = its number, three to a tick.
fn teleports(count: u64) -> Vec<(u64, Order)> {
    let teleport = |n| {
        Value::table([
            ("entity", "a".into()),
            ("position", Value::List(vec![Value::from(n), 0.into()])),
        ])
    };
    (0..count).map(|n| (n / 3 + 1, Order::new("teleport", teleport(n)))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(16))]

    #[test]
    fn parts_of_a_list_of_commands_are_those_of_a_vector(a in 0..9000_usize, b in 0..9000_usize) {
        let mut plain = teleports(9000);
        let run = a.min(b)..a.max(b);
        let list = CommandList::from_iter(plain.clone());
        let ticks = run.start as u64 / 3..=run.end as u64 / 3;
        prop_assert!(list.within(ticks.clone()).iter().eq(plain.iter().filter(|it| ticks.contains(&it.0)).cloned()));
        plain.drain(run.clone());
        prop_assert_eq!(list.without(run.clone()).len(), plain.len());
        prop_assert!(list.without(run).iter().eq(plain));
    }
}

#[test]
fn a_scenario_takes_commands_from_a_file_before_its_own() {
    let file = CommandList::from_iter(teleports(9000)).to_bytes(start("ticks = 1").simulation());
    let started = |file: &[u8], ticks: u64| {
        let scenario = format!(
            "ticks = {ticks}\nspawn = [{{ name = 'a' }}]
            at = [{{ tick = 1366, teleport = {{ entity = 'a', position = [-1, 0] }} }}, {{ file = 'c' }}]"
        );
        start_with(
            Simulation::builder(farwater::standard).content(Memory::default().with("c", file)),
            &scenario,
        )
    };
    // Tick 1,366 has commands in two blocks.
    for (ticks, x) in [(1366, -1), (1367, 4100), (5000, 8999)] {
        let mut playback = started(&file, ticks).unwrap();
        assert_eq!(run(&mut playback).get(Id::nth(1)), Some(&Position::new(x, 0, 0)));
    }
    let error = started(&file[..file.len() - 1], 2000).err().unwrap().to_string();
    assert!(
        error.starts_with("test.toml:3:") && error.ends_with("damaged or cut short"),
        "{error}"
    );
}
