//! Feeds the parser that `PARSER` names. `tools/fuzz/run` builds it with coverage.

#![no_main]

mod seeds;

use std::io::Cursor;
use std::sync::LazyLock;

use farwater::format::Value;
use farwater::prelude::*;
use farwater::replay::{Replay, Scenario};
use farwater::sim::{Builder, Memory, differences};
use farwater::store::Store;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("PARSER is set"));

libfuzzer_sys::fuzz_target!(init: seeds::write(&PARSER), |bytes: &[u8]| match PARSER.as_str() {
    "numbers" => numbers(&String::from_utf8_lossy(bytes)),
    "scenarios" => _ = scenario(bytes),
    "tracks" => _ = tracks(bytes),
    "recordings" => _ = recording(bytes),
    "saves" => _ = save(bytes),
    "commands" => _ = commands(bytes),
    "stores" => _ = store(bytes),
    "wire" => farwater_server::fuzz(bytes, decode_command, place_players, predict),
    other => panic!("there is no parser {other}"),
});

type Outcome = Result<(), farwater::Error>;

/// Takes each state as an update of its own, and predicts beyond it.
fn predict(messages: &[farwater::sync::Message]) {
    let mut states =
        messages.chunks(1).filter(|it| matches!(it, [farwater::sync::Message::State(_)]));
    let new =
        |first| farwater::predict::Predictor::new(farwater::standard, Id::of("@ada"), first).ok();
    let Some(mut predictor) = states.next().and_then(new) else { return };
    for state in states {
        let ahead = predictor.tick().saturating_add(2);
        if predictor.receive(state, 0).and_then(|()| predictor.advance(ahead, u64::MAX)).is_err() {
            return;
        }
    }
}

fn builder() -> Builder {
    let files = Memory::default()
        .with("ferry.csv", include_bytes!("../../../engine/tests/golden/ferry.csv"));
    Simulation::builder(|game| _ = game.add(farwater::standard).add(farwater::kit)).content(files)
}

/// What is read must print as text that reads as the same.
fn numbers(text: &str) {
    if let Ok(number) = text.parse::<Fixed>() {
        assert_eq!(number.to_string().parse(), Ok(number));
    }
    if let Ok(period) = text.parse::<Period>() {
        assert_eq!(period.to_string().parse().ok(), Some(period));
    }
    if let Ok(value) = text.parse::<Value>() {
        _ = (
            value.decode::<Position>(),
            value.decode::<Velocity>(),
            value.decode::<Rotation>(),
            value.decode::<Angle>(),
        );
        _ = (
            value.decode::<f32>(),
            value.decode::<u128>(),
            value.decode::<Speed>(),
            value.decode::<Heading>(),
        );
        value.to_string().parse::<Value>().unwrap();
    }
}

fn scenario(bytes: &[u8]) -> Outcome {
    let mut playback = Scenario::parse("a.toml", bytes)?.start(builder())?;
    (0..3).try_for_each(|_| playback.step())
}

fn tracks(bytes: &[u8]) -> Outcome {
    let builder = Simulation::builder(farwater::replay::tracks::feature)
        .content(Memory::default().with("t", bytes));
    let mut playback = Scenario::parse("a.toml", "tracks = [{ file = 't' }]")?.start(builder)?;
    (0..3).try_for_each(|_| playback.step())
}

/// A game that has changed since the seeds were made, so that all of them are migrated.
fn changed_game() -> Builder {
    Simulation::builder(|game| {
        game.add(farwater::standard).removed("gone").renamed("place", "position");
        game.version::<Velocity>(2, |_, old| Ok(old.without("none")));
        game.version::<Walk>(2, |_, old| Ok(old.renamed("goal", "to")));
    })
}

fn with_checksum(bytes: &[u8]) -> Vec<u8> {
    [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat()
}

/// Checksums would stop nearly every change, so the input is a version and then the blocks' contents.
fn recording(bytes: &[u8]) -> Outcome {
    _ = Replay::open(bytes);
    let Some((version, blocks)) = bytes.split_first() else { return Ok(()) };
    let mut file = [&b"FWREC\r\n\x1a"[..], &[*version, 0, 0, 0]].concat();
    for (number, (holds, content)) in (0..).zip(seeds::split(blocks)) {
        let length = content.len() as u32;
        let fields = [length, length, crc32fast::hash(content), number, holds];
        let head = [fields.map(u32::to_le_bytes).as_flattened(), &10_u64.to_le_bytes()].concat();
        file.extend([&with_checksum(&head), content].concat());
    }
    _ = Replay::open(Cursor::new(&file))?.keyframe(10);
    let builder = if bytes.len().is_multiple_of(2) { builder } else { changed_game };
    _ = Replay::open(Cursor::new(&file))?.seek(builder(), 10);
    _ = Replay::open(&file[..])?.into_script(&builder(), 0..=20).and_then(|it| it.start_save());
    let mut replay = Replay::open(&file[..])?;
    let mut simulation = replay.start_unchecked(builder())?;
    while simulation.tick() < 20 && replay.step_unchecked(&mut simulation)? {
        replay.differing(&mut simulation);
    }
    Ok(())
}

fn world(builder: Builder) -> Result<Simulation, farwater::Error> {
    Ok(Scenario::parse("a.toml", seeds::WORLD)?.start(builder)?.into_simulation())
}

fn save(bytes: &[u8]) -> Outcome {
    let save = with_checksum(bytes);
    Simulation::tick_of_save(&save)?;
    _ = differences([&save, &save], |_| true, 9);
    let mut simulation =
        world(if bytes.len().is_multiple_of(2) { builder() } else { changed_game() })?;
    simulation.load(&save)?;
    (0..3).try_for_each(|_| simulation.step())?;
    simulation.hash();
    simulation.save().map(drop)
}

/// The input is the file without its checksum, and again the content of a file's one block.
fn commands(bytes: &[u8]) -> Outcome {
    let stored = [
        &[1][..],
        &(bytes.len() as u16).to_le_bytes(),
        &(!(bytes.len() as u16)).to_le_bytes(),
        bytes,
    ]
    .concat();
    let length =
        [stored.len() as u8 | 0x80, (stored.len() >> 7) as u8 | 0x80, (stored.len() >> 14) as u8];
    let wrapped = [seeds::COMMANDS_START, &length, &stored].concat();
    for file in [bytes, &wrapped] {
        let builder = changed_game().content(Memory::default().with("c", with_checksum(file)));
        let scenario = "ticks = 5\nspawn = [{ name = 'cook', actor = {} }]\nat = [{ file = 'c' }]";
        if let Ok(mut playback) = Scenario::parse("a.toml", scenario)?.start(builder) {
            (0..5).try_for_each(|_| playback.step())?;
        }
    }
    Ok(())
}

/// SQLite reads the file, so the input is what the engine reads from its rows: the game's versions,
/// and an entry of the log.
fn store(bytes: &[u8]) -> Outcome {
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    let path = folder.path().join("w.db");
    std::fs::write(&path, seeds::STORE).unwrap();
    let mut rows = seeds::split(bytes).into_iter().map(|(_, content)| content);
    let versions = rows.next();
    let entry = rows.next().unwrap_or_default();
    let checksum = xxh3_64_with_seed(entry, xxh3_64(b"7")).cast_signed();
    let database = rusqlite::Connection::open(&path).unwrap();
    database.execute("UPDATE head SET versions = ?1", [versions]).unwrap();
    database.execute("REPLACE INTO log VALUES (7, ?1, ?2)", (entry, checksum)).unwrap();
    drop(database);
    Store::open(&path, &mut world(changed_game())?).map(drop)
}

fn decode_command(value: &farwater::format::Value) {
    _ = value.decode::<farwater::sailing::Steer>();
    _ = value.decode::<farwater::sailing::Walk>();
}

fn place_players(scene: &farwater::sync::Scene) {
    for player in scene.worlds.values().flat_map(|world| world.players.values()) {
        _ = farwater::space::LocalFrame::default().transform_of(player.id, scene);
    }
}
