//! Feeds the parser that `PARSER` names. `fuzz/run` builds it with coverage.

#![no_main]

mod seeds;

use std::io::Cursor;
use std::sync::LazyLock;

use farwater::format::Value;
use farwater::prelude::*;
use farwater::replay::{Replay, Scenario};
use farwater::sim::{Builder, Memory, differences};

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("PARSER is set"));

libfuzzer_sys::fuzz_target!(init: seeds::write(&PARSER), |bytes: &[u8]| match PARSER.as_str() {
    "numbers" => numbers(&String::from_utf8_lossy(bytes)),
    "scenarios" => _ = scenario(bytes),
    "tracks" => _ = tracks(bytes),
    "recordings" => _ = recording(bytes),
    "saves" => _ = save(bytes),
    "wire" => farwater_server::fuzz(bytes),
    other => panic!("there is no parser {other}"),
});

type Outcome = Result<(), farwater::Error>;

fn builder() -> Builder {
    let files =
        Memory::default().with("ferry.csv", include_bytes!("../../engine/tests/golden/ferry.csv"));
    Simulation::builder(farwater::standard).content(files)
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

/// Checksums would stop nearly every change, so the input is frames, and then a keyframe.
fn recording(bytes: &[u8]) -> Outcome {
    _ = Replay::open(bytes);
    let (mut file, parts) = (b"FWREC\r\n\x1a\x01\0\0\0".to_vec(), seeds::split(bytes));
    for (number, content) in (0..).zip(parts) {
        let fields = [
            content.len() as u32,
            content.len() as u32,
            crc32fast::hash(content),
            number,
            number + 1,
        ];
        let head = [fields.map(u32::to_le_bytes).as_flattened(), &9_u64.to_le_bytes()].concat();
        file.extend([&head, &crc32fast::hash(&head).to_le_bytes()[..], content].concat());
    }
    _ = Replay::open(Cursor::new(&file))?.keyframe(9);
    let mut replay = Replay::open(&file[..])?;
    let mut simulation = replay.start_unchecked(builder())?;
    while simulation.tick() < 20 && replay.step_unchecked(&mut simulation)? {
        replay.differing(&mut simulation);
    }
    Ok(())
}

fn save(bytes: &[u8]) -> Outcome {
    let save = [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat();
    Simulation::tick_of_save(&save)?;
    differences([&save, &save], |_| true, 9)?;
    let mut simulation =
        Scenario::parse("a.toml", seeds::WORLD)?.start(builder())?.into_simulation();
    simulation.load(&save)?;
    (0..3).try_for_each(|_| simulation.step())?;
    simulation.hash();
    simulation.save().map(drop)
}
