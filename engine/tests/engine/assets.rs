//! Areas load their files on other threads, free them when they unload, and record each once.

use std::collections::BTreeMap;
use std::io::{Cursor, Seek};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, Weak};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use farwater::math::Rng;
use farwater::prelude::*;
use farwater::replay::{BackgroundOutput, Ending, Recorder, RecorderSettings, Replay, Scenario};
use farwater::sim::{Builder, Content, Files, NO_SUCH_FILE, Report};
use farwater::space::Teleport;
use farwater::stream::{Areas, LoadState};
use serde::{Deserialize, Serialize};

const ISLANDS: &str = r#"
    ticks = 100
    world.tick = "1s"
    streaming.load_ticks = 2
    area = [
        { name = "west", scene = "west.toml" },
        { name = "east", position = [10000, 0], assets = ["east.bin", "copy.bin"] },
    ]
    spawn = [{ name = "me", observer = {} }]"#;
/// Over two blocks of a recording.
const ASSET_BYTES: usize = (2 << 20) + 5;

fn noise(key: u128) -> Vec<u8> {
    let mut rng = Rng::from_key(key);
    let words = (0..ASSET_BYTES.div_ceil(8)).flat_map(|_| rng.next_u64().to_le_bytes());
    words.take(ASSET_BYTES).collect()
}

/// Files that can change, and that note each read.
#[derive(Clone, Default)]
struct Disk {
    files: Arc<Mutex<BTreeMap<&'static str, Vec<u8>>>>,
    reads: Arc<Mutex<Vec<(String, ThreadId, Weak<[u8]>)>>>,
    /// While this is set, each read waits for a message.
    gate: Arc<Mutex<Option<Receiver<()>>>>,
}

impl Disk {
    fn islands() -> Self {
        let disk = Self::default();
        disk.write("west.toml", b"assets = ['west.bin']\nspawn = [{ name = 'crab' }]".to_vec());
        disk.write("west.bin", noise(1));
        disk.write("east.bin", noise(2));
        disk.write("copy.bin", noise(2));
        disk
    }

    fn write(&self, path: &'static str, bytes: Vec<u8>) {
        self.files.lock().unwrap().insert(path, bytes);
    }

    fn in_memory(&self) -> Vec<String> {
        let reads = self.reads.lock().unwrap();
        reads.iter().filter(|read| read.2.strong_count() > 0).map(|read| read.0.clone()).collect()
    }
}

impl Content for Disk {
    fn read(&self, path: &str, _: u64) -> Result<Arc<[u8]>, String> {
        if let Some(gate) = &*self.gate.lock().unwrap() {
            _ = gate.recv();
        }
        let bytes: Arc<[u8]> = self.files.lock().unwrap().get(path).ok_or(NO_SUCH_FILE)?[..].into();
        let read = (path.to_owned(), std::thread::current().id(), Arc::downgrade(&bytes));
        self.reads.lock().unwrap().push(read);
        Ok(bytes)
    }
}

/// The last byte of each asset of the loaded areas, so that the hash depends on their bytes.
#[derive(Resource, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct LastBytes(Vec<u8>);

fn read_assets(areas: Res<Areas>, files: Res<Files>, mut last: ResMut<LastBytes>) -> Result {
    last.0.clear();
    for contents in areas.iter().filter_map(|area| areas.contents(&area.name)) {
        for path in &contents.assets {
            last.0.push(files.read_confined(path, u64::MAX)?[ASSET_BYTES - 1]);
        }
    }
    Ok(())
}

fn game() -> Builder {
    Simulation::builder(|game| {
        game.add(farwater::stream::feature).resource::<LastBytes>("last_bytes");
        game.system(Phase::Logic, read_assets);
    })
}

fn start(disk: &Disk) -> (Scenario, Simulation) {
    let scenario = Scenario::parse("islands.toml", ISLANDS).unwrap();
    let simulation = scenario.start(game().content(disk.clone())).unwrap().into_simulation();
    (scenario, simulation)
}

fn wait_until(is_true: impl Fn() -> bool) {
    let began = Instant::now();
    while !is_true() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never became true");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Goes to `x`, and runs the four ticks after which a system has seen the area there.
fn visit(simulation: &mut Simulation, x: i64, mut step: impl FnMut(&mut Simulation)) {
    simulation.send(&Teleport::new(Id::nth(1), Position::new(x, 0, 0))).unwrap();
    for _ in 0..4 {
        wait_until(|| simulation.is_ready());
        step(simulation);
    }
}

fn step(simulation: &mut Simulation) {
    simulation.step().unwrap();
}

fn last_bytes(simulation: &Simulation) -> &[u8] {
    &simulation.world().resource::<LastBytes>().0
}

fn stalls(simulation: &Simulation) -> u64 {
    let figures = simulation.world().resource::<Report>().figures();
    figures.iter().find(|(name, _)| *name == "stalls").map_or(0, |(_, count)| *count)
}

#[test]
fn files_are_read_once_on_another_thread_and_freed_with_their_area() {
    let disk = Disk::islands();
    let (scenario, mut simulation) = start(&disk);
    let settings = RecorderSettings::default();
    let mut recorder = Recorder::new(Vec::new(), &scenario, &mut simulation, &settings).unwrap();
    let mut step = |simulation: &mut Simulation| recorder.step(simulation).unwrap();
    visit(&mut simulation, 0, &mut step);
    assert_eq!(disk.in_memory(), ["west.toml", "west.bin"]);
    visit(&mut simulation, 10_000, &mut step);
    wait_until(|| disk.in_memory() == ["east.bin", "copy.bin"]);
    visit(&mut simulation, 5_000, &mut step);
    wait_until(|| disk.in_memory().is_empty());
    let reads = disk.reads.lock().unwrap();
    assert_eq!(reads.len(), 4);
    assert!(reads.iter().all(|read| read.1 != std::thread::current().id()));
    assert_eq!(stalls(&simulation), 0);
}

#[test]
fn ticks_go_on_while_a_file_is_slow_and_the_wait_for_it_is_a_stall() {
    let disk = Disk::islands();
    let (release, gate) = channel();
    *disk.gate.lock().unwrap() = Some(gate);
    let (_, mut simulation) = start(&disk);
    for _ in 0..2 {
        assert!(simulation.try_step().unwrap());
    }
    assert!(!simulation.try_step().unwrap());
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(500));
        drop(release);
    });
    step(&mut simulation);
    assert_eq!(simulation.world().resource::<Areas>().state("west"), LoadState::Active);
    assert_eq!(stalls(&simulation), 1);
}

#[test]
fn a_rollback_reads_nothing_again_that_is_still_held() {
    let disk = Disk::islands();
    let (_, mut simulation) = start(&disk);
    step(&mut simulation);
    let loading = simulation.checkpoint().unwrap();
    visit(&mut simulation, 0, step);
    let hash = simulation.hash();
    let loaded = simulation.checkpoint().unwrap();
    simulation.restore(&loading).unwrap();
    visit(&mut simulation, 0, step);
    assert_eq!((simulation.hash(), disk.reads.lock().unwrap().len()), (hash, 2));

    visit(&mut simulation, 10_000, step);
    simulation.restore(&loaded).unwrap();
    step(&mut simulation);
    assert_eq!(last_bytes(&simulation), &noise(1)[ASSET_BYTES - 1..]);
    visit(&mut simulation, 5_000, step);
    wait_until(|| disk.in_memory().is_empty());
}

/// Records visits to the west, the east and the west. `between` runs before the last.
fn record_round_trip(disk: &Disk, in_background: bool, between: impl FnOnce()) -> (Vec<u8>, u8) {
    let (scenario, mut simulation) = start(disk);
    let mut settings = RecorderSettings::default();
    settings.keyframe_interval = 4;
    let recorder = if in_background {
        let out = BackgroundOutput::new(Vec::new(), &simulation).unwrap();
        Recorder::with_output(out, &scenario, &mut simulation, &settings)
    } else {
        Recorder::new(Vec::new(), &scenario, &mut simulation, &settings)
    };
    let mut recorder = recorder.unwrap();
    let mut step = |simulation: &mut Simulation| recorder.step(simulation).unwrap();
    visit(&mut simulation, 0, &mut step);
    visit(&mut simulation, 10_000, &mut step);
    wait_until(|| disk.in_memory() == ["east.bin", "copy.bin"]);
    between();
    visit(&mut simulation, 0, &mut step);
    let [last] = *last_bytes(&simulation) else { panic!("the west has one asset") };
    (recorder.finish(&simulation, &Ending::Finished).unwrap(), last)
}

fn replay_to_end<R: std::io::Read>(mut replay: Replay<R>, mut simulation: Simulation) -> u64 {
    while replay.step(&mut simulation).unwrap() {}
    simulation.tick()
}

fn assert_replays(bytes: &[u8], last_tick: u64) {
    let mut file = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut file, bytes).unwrap();
    file.rewind().unwrap();
    let mut streamed = Replay::open(bytes).unwrap();
    let simulation = streamed.start(game()).unwrap();
    assert_eq!(replay_to_end(streamed, simulation), last_tick);
    for tick in [0, 4, 8] {
        let mut in_file = Replay::open_file(file.try_clone().unwrap()).unwrap();
        let simulation = in_file.seek(game(), tick).unwrap();
        assert_eq!(replay_to_end(in_file, simulation), last_tick);
    }
    let mut in_memory = Replay::open(Cursor::new(bytes)).unwrap();
    let simulation = in_memory.seek(game(), 8).unwrap();
    assert_eq!(replay_to_end(in_memory, simulation), last_tick);
}

#[test]
fn a_recording_holds_each_asset_once_and_replays_from_any_keyframe() {
    for in_background in [false, true] {
        let (bytes, _) = record_round_trip(&Disk::islands(), in_background, || {});
        assert_eq!(bytes.len() / ASSET_BYTES, 2);
        assert_replays(&bytes, 12);
        let script = Replay::open(&bytes[..]).unwrap().into_script(&game(), 0..=12).unwrap();
        let mut playback = script.start(game()).unwrap();
        assert_eq!(last_bytes(crate::run(&mut playback)), &noise(1)[ASSET_BYTES - 1..]);
    }
}

#[test]
fn an_asset_that_changes_while_it_is_unloaded_is_recorded_anew() {
    let disk = Disk::islands();
    let (bytes, last) = record_round_trip(&disk, true, || disk.write("west.bin", noise(3)));
    assert_ne!(noise(1).last(), noise(3).last());
    assert_eq!(Some(&last), noise(3).last());
    assert_replays(&bytes, 12);
    let script = |last| Replay::open(&bytes[..]).unwrap().into_script(&game(), 0..=last);
    assert!(script(12).err().unwrap().to_string().contains("\"west.bin\" changed"));
    assert!(script(8).is_ok());
}

#[test]
fn a_later_recording_has_the_assets_that_are_loaded_and_those_that_load_changed() {
    let disk = Disk::islands();
    let (scenario, mut simulation) = start(&disk);
    visit(&mut simulation, 0, step);
    visit(&mut simulation, 10_000, step);
    wait_until(|| disk.in_memory() == ["east.bin", "copy.bin"]);
    let out = BackgroundOutput::new(Vec::new(), &simulation).unwrap();
    let settings = RecorderSettings::default();
    let mut recorder = Recorder::with_output(out, &scenario, &mut simulation, &settings).unwrap();
    disk.write("west.bin", noise(3));
    visit(&mut simulation, 0, |simulation| recorder.step(simulation).unwrap());
    let bytes = recorder.finish(&simulation, &Ending::Finished).unwrap();
    assert_eq!(bytes.len() / ASSET_BYTES, 2);
    assert_replays(&bytes, 12);
    // A cache that is rebuilt after a restore can read them before the first tick.
    let replayed = Replay::open(&bytes[..]).unwrap().start(game()).unwrap();
    let east = replayed.world().resource::<Files>().read_confined("east.bin", u64::MAX);
    assert!(*east.unwrap() == noise(2));
}

#[test]
fn a_scene_that_is_mended_or_put_back_loads_on_the_next_visit() {
    let disk = Disk::islands();
    let (scenario, mut simulation) = start(&disk);
    let settings = RecorderSettings::default();
    let mut recorder = Recorder::new(Vec::new(), &scenario, &mut simulation, &settings).unwrap();
    for (scene, state) in [
        (Some("spawn = ["), LoadState::Failed),
        (Some("spawn = []"), LoadState::Active),
        (None, LoadState::Failed),
        (Some("spawn = []"), LoadState::Active),
    ] {
        match scene {
            Some(text) => disk.write("west.toml", text.into()),
            None => _ = disk.files.lock().unwrap().remove("west.toml"),
        }
        let mut step = |simulation: &mut Simulation| recorder.step(simulation).unwrap();
        visit(&mut simulation, 0, &mut step);
        assert_eq!(simulation.world().resource::<Areas>().state("west"), state, "{scene:?}");
        visit(&mut simulation, 5_000, &mut step);
        wait_until(|| disk.in_memory().is_empty());
    }
    assert_replays(&recorder.finish(&simulation, &Ending::Finished).unwrap(), 32);
}
