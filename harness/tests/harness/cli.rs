//! The `farwater` command, run as a user runs it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use farwater::replay::{Ending, Recorder, RecorderSettings, Scenario};
use farwater::sim::Simulation;
use tempfile::TempDir;

const BOAT: &str = r#"ticks = 4
[[spawn]]
name = "boat"
vessel = { angle = 1024 }
origin = { threshold = 5 }
[[at]]
tick = 1
steer = { vessel = "boat", speed = 2 }
"#;

struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl Ran {
    #[track_caller]
    fn expect(self, code: i32, text: &str) -> Self {
        let all = format!("{}{}", self.out, self.err);
        assert!(self.code == code && all.contains(text), "exit {}:\n{all}", self.code);
        self
    }

    fn hash(&self) -> String {
        let hash = self.out.lines().last().unwrap().strip_prefix("hash ").unwrap();
        assert!(hash.len() == 32 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()));
        hash.to_owned()
    }

    fn json(&self) -> Vec<serde_json::Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn command(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_farwater"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

fn farwater(folder: &TempDir, arguments: &str) -> Ran {
    let output = command(folder, arguments).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), out, err }
}

fn expecting(expectation: &str) -> Ran {
    farwater(&folder(&[("a.toml", &format!("{BOAT}[[expect]]\n{expectation}"))]), "run a.toml")
}

#[test]
fn a_recording_that_names_no_build_is_said_to() {
    let here = folder(&[("a.toml", BOAT)]);
    let scenario = Scenario::parse("a.toml", BOAT).unwrap();
    let playback = scenario.start(Simulation::builder(farwater::standard)).unwrap();
    let mut simulation = playback.into_simulation();
    let settings = RecorderSettings::default();
    let file = fs::File::create(here.path().join("unnamed.rec")).unwrap();
    let recorder = Recorder::new(file, &scenario, &mut simulation, &settings).unwrap();
    recorder.finish(&simulation, &Ending::Finished).unwrap();
    farwater(&here, "replay unnamed.rec")
        .expect(0, "another build: an unnamed one; this is farwater");
    farwater(&here, "run a.toml --record a.rec").expect(0, "");
    farwater(&here, "diff unnamed.rec a.rec").expect(1, "made them: an unnamed one, and farwater");
}

#[test]
fn a_recording_replays_without_its_files_on_any_thread_count() {
    let here = folder(&[("log.csv", "id,time,x,y\na,0,0,0\na,600,90000,0\n")]);
    let ran = farwater(&here, "run log.csv --record a.rec --set chunks.size=256");
    let ran = ran.expect(0, "ticks 1000\n").expect(0, "rebases 17\n");
    fs::remove_file(here.path().join("log.csv")).unwrap();
    for threads in [1, 2] {
        let replayed = farwater(&here, &format!("replay a.rec --threads {threads}"));
        assert_eq!(replayed.expect(0, "").hash(), ran.hash());
    }
    farwater(&here, "replay a.rec --to 7").expect(0, "ticks 7\n");
    farwater(&here, "replay a.rec --to 1001").expect(2, "ends on tick 1000");
    farwater(&here, "inspect a.rec --tick 10 --entity a").expect(0, "position = [900, 0, 0]");
    farwater(&here, "inspect a.rec --entity b").expect(2, "unknown entity");
}

#[test]
fn an_expectation_of_what_is_not_turned_on_is_refused() {
    expecting("chunk = [0, 0]\nstate = 'unloaded'").expect(2, "`[chunks]`");
    expecting("near = { position = [0, 0], radius = 1 }\nentities = []").expect(2, "`[space]`");
    expecting("voxel_surface = [0, 0]\nhit = true").expect(2, "`[voxels]`");
}

#[test]
fn expectations_that_hold_pass() {
    for expectation in [
        "entity = 'boat'\nposition = [0, 8]",
        "tick = 0\nentity = 'boat'\nrotation = { axis = [0, 0, 1], degrees = 180 }",
        "tick = 1\nentity = 'boat'\nposition = [0.1, 2.1, 0]\nwithin = 0.1",
        "always = true\nentity = 'boat'\nposition = [0, { at_least = 0, at_most = 8 }]",
        "event = 'rebased'\nwhere = { entity = 'boat' }\nticks = [3]",
        "event = 'rebased'\nwhere = { entity = '#1' }\ncount = 1",
        "event = 'refused'\ncount = 0",
        "event = 'refused'\nticks = []",
        "entity = 'boat'\nstationary = false",
    ] {
        expecting(expectation).expect(0, "expectations 1 passed, 0 failed");
    }
}

#[test]
fn a_failed_expectation_says_where_and_what_was_found() {
    for (expectation, message) in [
        (
            "tick = 1\nentity = 'boat'\nvessel = { speed = 3 }",
            "a.toml:12:20: expect.vessel.speed: tick 1, boat: expected 3, found 2",
        ),
        ("entity = 'boat'\nposition = [0, 8.2]\nwithin = 0.1", "found [0, 8, 0]"),
        ("entity = 'boat'\nposition = [0, 8, 0.000000001]", "found [0, 8, 0]"),
        ("always = true\nentity = 'boat'\nposition = [0, { at_most = 5 }]", "tick 3, boat"),
        ("entity = 'boat'\nobserver = {}", "found nothing"),
        ("entity = 'boat'\nexists = false", "boat exists"),
        ("chunks_active = { at_least = 1 }", "found 0"),
        ("event = 'rebased'\nticks = [2]", "expected on ticks [2], found on [3]"),
        ("event = 'rebased'\ncount = 2", "expected 2, found 1"),
        ("event = 'rebased'\ntick = 2", "found 0"),
    ] {
        expecting(expectation).expect(1, message).expect(1, "0 passed, 1 failed");
    }
}

#[test]
fn an_expectation_that_cannot_be_meant_is_bad_input() {
    for (expectation, message) in [
        ("tick = 5\nchunks_active = 0", "never comes"),
        ("tick = 1", "expects nothing"),
        ("event = 'rebased'\nticks = [2, 1]", "in order"),
        ("event = 'refused'\nwhere = { command = 'stear' }", "did you mean \"steer\""),
        ("entity = 'bot'\nexists = true", "did you mean \"boat\""),
        ("entity = 'boat'\nvessel = { sped = 1 }", "did you mean \"speed\""),
        ("entity = 'boat'\nvessel = { speed = { at_least = 'x' } }", "expected a number"),
        ("entity = 'boat'\nposition = [0, 0]\nwithin = -1", "from 0"),
        ("position = [0, 0]", "needs an `entity`"),
        ("tik = 1\nchunks_active = 0", "did you mean \"tick\""),
        ("event = 'rebase'", "did you mean \"rebased\""),
        ("event = 'chunk'\nwhere = { state = 'activ' }\ncount = 0", "did you mean \"active\""),
    ] {
        let ran = expecting(expectation).expect(2, message);
        assert!(ran.err.starts_with("error: a.toml:") && ran.out.is_empty(), "{}", ran.err);
    }
}

#[test]
fn a_shorter_run_counts_what_it_did_not_reach() {
    let here = folder(&[("a.toml", &format!("{BOAT}[[expect]]\nchunks_active = 9"))]);
    farwater(&here, "run a.toml --ticks 2").expect(0, "0 passed, 0 failed, 1 not reached");
}

#[test]
fn json_output_is_one_object_per_line() {
    let here = folder(&[("a.toml", BOAT), ("bad.toml", "\nticks = -1")]);
    let lines = farwater(&here, "run a.toml --json").json();
    assert_eq!((&lines[0]["event"], &lines[0]["tick"]), (&"rebased".into(), &3.into()));
    assert_eq!(lines[1]["hash"], farwater(&here, "run a.toml").hash());
    let lines = farwater(&here, "inspect a.toml --entity boat --json").json();
    assert_eq!(lines[1]["values"]["vessel"]["angle"], 1024);
    assert_eq!(farwater(&here, "run bad.toml --json").json()[0]["line"], 2);
}

#[test]
fn the_wrong_file_is_named() {
    let here = folder(&[("a.toml", BOAT), ("a.rec", "junk"), ("a.csv", "a,b\n1,2")]);
    farwater(&here, "run b.toml").expect(2, "b.toml: cannot read it");
    farwater(&here, "replay a.toml").expect(2, "a.toml: this is not a recording");
    farwater(&here, "replay a.rec").expect(2, "a.rec: this is not a recording");
    farwater(&here, "run a.csv").expect(2, "a.csv:1: no column holds");
    farwater(&here, "run a.toml --record no/a.rec").expect(2, "no/a.rec: cannot write it");
}

#[test]
fn a_run_that_cannot_start_overwrites_nothing() {
    let here = folder(&[("a.toml", BOAT), ("a.rec", "precious")]);
    farwater(&here, "run a.toml --record a.rec --set ticks=0").expect(2, "from 1 to");
    farwater(&here, "run a.toml --record ./a.toml").expect(2, "overwrite an input");
    let read = |name| fs::read_to_string(here.path().join(name)).unwrap();
    assert_eq!([read("a.rec"), read("a.toml")], ["precious", BOAT]);
}

#[test]
fn snapshots_are_missing_then_accepted_then_compared() {
    let here = folder(&[("scenarios/sea/a.toml", BOAT), ("scenarios/data/b.toml", "not one")]);
    farwater(&here, "test").expect(1, "no snapshot yet");
    farwater(&here, "test --accept").expect(0, "accepted sea__a");
    let snapshot = here.path().join("snapshots/sea__a.snap");
    fs::write(&snapshot, fs::read_to_string(&snapshot).unwrap().replace('\n', "\r\n")).unwrap();
    farwater(&here, "run scenarios/sea/a.toml --record scenarios/a.rec").expect(0, "");
    farwater(&here, "test scenarios").expect(0, "2 passed, 0 failed");
    farwater(&here, "test --filter sea/a").expect(0, "1 passed, 0 failed");
    farwater(&here, "test --filter land").expect(1, "no test's name contains");

    let scenario = here.path().join("scenarios/sea/a.toml");
    fs::write(&scenario, BOAT.replace("threshold = 5", "threshold = 7")).unwrap();
    farwater(&here, "test --junit r.xml").expect(1, "-tick 3").expect(1, "+tick 4");
    let report = fs::read_to_string(here.path().join("r.xml")).unwrap();
    assert!(report.contains(r#"tests="2" failures="1""#) && report.contains("&quot;boat&quot;"));

    fs::File::create(&snapshot).unwrap().set_len(257 << 20).unwrap();
    farwater(&here, "test").expect(2, "larger than the limit of 256 MiB");

    fs::remove_file(scenario).unwrap();
    farwater(&here, "test").expect(1, "no scenario has this snapshot's name");
    farwater(&folder(&[]), "test").expect(1, "no scenarios");
}

#[test]
fn a_failed_expectation_is_never_accepted() {
    let here = folder(&[("a.toml", &format!("{BOAT}[[expect]]\nchunks_active = 9"))]);
    farwater(&here, "test --accept").expect(1, "expected 9");
    assert!(!here.path().join("snapshots").exists());
}

#[test]
fn the_scenarios_in_the_manual_pass() {
    let pages = [include_str!("../../../README.md"), include_str!("../../../docs/scenarios.md")];
    for page in pages {
        let (scenario, _) = page.split("```toml").nth(1).unwrap().split_once("```").unwrap();
        farwater(&folder(&[("a.toml", scenario)]), "run a.toml").expect(0, "passed, 0 failed");
    }
}

#[test]
#[ignore = "slow: `just slow` and CI run it"]
fn every_bundled_scenario_passes_every_check() {
    let here = folder(&[]);
    let mut check = command(&here, "check");
    let output = check.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../scenarios")).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && report.contains("voyage.toml"), "{report}");
    let skipped = report.lines().filter(|line| line.contains("skipped"));
    assert!(
        skipped
            .into_iter()
            .all(|line| line.ends_with("the end of the range") || line.contains("too near")),
        "{report}"
    );
}

#[test]
fn exploring_the_engine_breaks_no_invariant() {
    let scenario = format!("{BOAT}[[spawn]]\nobserver = {{}}\n[chunks]\nsize = 16\nload_ticks = 3");
    farwater(&folder(&[("a.toml", &scenario)]), "explore a.toml --runs 40")
        .expect(0, "no failure in 40 runs");
}

#[test]
fn diff_tells_commands_from_state() {
    let here = folder(&[("a.toml", BOAT)]);
    for (name, set) in [
        ("a", "ticks=4"),
        ("b", "at.0.steer.speed=3"),
        ("c", "spawn.0.position=[1,0]"),
        ("d", "ticks=5"),
    ] {
        farwater(&here, &format!("run a.toml --record {name}.rec --set {set}")).expect(0, "");
    }
    farwater(&here, "diff a.rec a.rec").expect(0, "the same, to tick 4");
    let commands =
        farwater(&here, "diff a.rec b.rec").expect(1, "commands differ first, at tick 1");
    commands.expect(1, "position: [0, 2, 0] in a.rec, [0, 3, 0] in b.rec");
    farwater(&here, "diff a.rec c.rec").expect(1, "state differs first, at tick 0, in `position`");
    farwater(&here, "diff a.rec d.rec").expect(1, "d.rec goes on");
    farwater(&here, "diff a.rec a.toml").expect(2, "not a recording");
}

#[test]
fn a_reader_that_leaves_is_no_error() {
    let here = folder(&[("a.toml", BOAT)]);
    let mut child = command(&here, "run a.toml --json --ticks 20000");
    let mut child = child.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"));
}

#[test]
fn a_recording_replays_after_ctrl_c_or_a_kill() {
    // On Windows only a console can send Ctrl-C.
    for is_kill in [true, false].into_iter().filter(|is_kill| *is_kill || cfg!(unix)) {
        let here = folder(&[("a.toml", BOAT)]);
        let mut child = command(&here, "run a.toml --ticks 1000000000 --record a.rec");
        let mut child = child.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let size = || fs::metadata(here.path().join("a.rec")).map_or(0, |file| file.len());
        while size() < 20_000 && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(5));
        }
        // A recording can be read while it is being written.
        farwater(&here, "replay a.rec --to 10").expect(0, "");
        if is_kill {
            child.kill().and_then(|()| child.wait()).unwrap();
        } else {
            let interrupt = format!("kill -INT {}", child.id());
            assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
            assert_eq!(child.wait().unwrap().code(), Some(130));
        }
        let warning = if is_kill { "cut short" } else { "interrupted" };
        let replayed = farwater(&here, "replay a.rec --json").expect(0, warning).json();
        let ticks = replayed.last().unwrap()["ticks"].as_u64().unwrap();
        let again = farwater(&here, &format!("run a.toml --ticks {ticks}"));
        assert!(ticks > 100 && replayed.last().unwrap()["hash"] == again.hash());
    }
}

#[test]
fn a_map_shows_every_tile_and_biome_at_any_distance_and_an_edit_where_it_is() {
    let edit = "at = [{ tick = 1, set_tile = { position = [-2040, 2040], kind = 'water', elevation = 0 } }]";
    let here = folder(&[("a.toml", &format!("ticks = 1\nchunks = {{}}\n{edit}"))]);
    for arguments in ["--at 0,0", "--at -1e27,1e27", "--layer biomes", "--layer biomes --at 1e27,0"]
    {
        let ran = farwater(&here, &format!("map a.toml -o a.png --json {arguments}")).expect(0, "");
        let shares = ran.json()[0]["shares"].as_object().unwrap().clone();
        assert!(
            shares.values().all(|share| (0.05..0.6).contains(&share.as_f64().unwrap())),
            "{shares:?}"
        );
    }
    farwater(
        &here,
        "map a.toml -o a.png --pixels 256 --tick 1 --set terrain.tile_thresholds=[-2,2,2]",
    )
    .expect(0, "grass 100%");
    let mut png =
        png::Decoder::new(BufReader::new(fs::File::open(here.path().join("a.png")).unwrap()))
            .read_info()
            .unwrap();
    let top = png.next_row().unwrap().unwrap();
    assert!(top.data()[..3] == [52, 110, 180] && top.data()[4] > top.data()[5]);
}

/// The size and the bytes of a PNG.
fn read_png(here: &TempDir, name: &str) -> ([u32; 2], Vec<u8>) {
    let file = BufReader::new(fs::File::open(here.path().join(name)).unwrap());
    let mut png = png::Decoder::new(file).read_info().unwrap();
    let mut bytes = vec![0; png.output_buffer_size().unwrap()];
    let frame = png.next_frame(&mut bytes).unwrap();
    ([frame.width, frame.height], bytes)
}

#[test]
fn a_planet_is_drawn_in_every_layer_and_its_heights_as_grey() {
    let here = folder(&[("a.toml", "ticks = 1\nplanet.resolution = 64")]);
    let draw =
        |arguments: &str| farwater(&here, &format!("map a.toml -o a.png --pixels 256 {arguments}"));
    let ocean = draw("--json").expect(0, "").json()[0]["shares"]["ocean"].as_f64().unwrap();
    assert!((0.4..0.7).contains(&ocean), "{ocean}");
    let layers = ["plates", "height", "temperature", "moisture", "biomes"].map(|layer| {
        draw(&format!("--layer {layer}")).expect(0, "wrote a.png");
        read_png(&here, "a.png").1[..256 * 128 * 3].to_vec()
    });
    assert_eq!(std::collections::HashSet::from(layers).len(), 5);

    draw("--layer height --grey --at 1000,2000 --width 256").expect(0, "");
    let (size, bytes) = read_png(&here, "a.png");
    let height = i32::from(u16::from_be_bytes([bytes[0], bytes[1]])) - 32_768;
    let expectation = format!("expect=[{{planet=[872,2127],height={height},within=0.5}}]");
    farwater(&here, &format!("run a.toml --set {expectation}")).expect(0, "1 passed");
    assert_eq!(size, [256, 256]);
    draw("--layer voxels").expect(2, "no voxels that show are loaded");
    farwater(&here, "map a.toml -o a.png --pixels 100000").expect(2, "256..=4096");
}

#[test]
fn loaded_voxels_are_drawn_with_east_on_the_right_and_exported_with_y_up() {
    let scenario = "ticks = 2\nvoxels.size = [128, 128, 128]\nspawn = [{ observer = {} }]\n\
                    at = [{ tick = 1, fill_box = { from = [40, -9, 0], to = [60, 9, 29], cell = '#ff0000' } }]";
    let here = folder(&[("a.toml", scenario)]);
    let coloured = |arguments: &str, is_wanted: fn(&[u8; 3]) -> bool| {
        farwater(&here, &format!("map a.toml -o a.png --pixels 256 {arguments}"))
            .expect(0, "quads");
        let (_, bytes) = read_png(&here, "a.png");
        Vec::from_iter(
            (0..).zip(bytes.as_chunks().0).filter(|it| is_wanted(it.1)).map(|it| it.0 % 256),
        )
    };
    let is_red = |[red, green, _]: &[u8; 3]| *red > 100 && *green == 0;
    let [from_south, from_north] = ["--bearing 180", "--bearing 0"].map(|it| coloured(it, is_red));
    assert!(from_south.len() > 1000 && from_south.iter().all(|x| *x > 190));
    assert!(from_north.len() > 1000 && from_north.iter().all(|x| *x < 66));
    let is_outline = |[red, green, _]: &[u8; 3]| *red > 160 && (30..100).contains(green);
    assert!(
        coloured("--outlines", is_outline).len()
            > coloured("--bearing 210", is_outline).len() + 500
    );

    farwater(&here, "export a.toml -o a.glb --at 0,0").expect(0, "measured from [0, 0, 0]");
    let bytes = fs::read(here.path().join("a.glb")).unwrap();
    let length = u32::from_le_bytes(bytes[12..16].try_into().unwrap()) as usize;
    let document: serde_json::Value = serde_json::from_slice(&bytes[20..20 + length]).unwrap();
    let nodes = document["nodes"].as_array().unwrap();
    let node = nodes.iter().find(|node| node["name"] == "voxel chunk [0, -1, 0]").unwrap();
    let primitive = &document["meshes"][node["mesh"].as_u64().unwrap() as usize]["primitives"][0];
    let points =
        &document["accessors"][primitive["attributes"]["POSITION"].as_u64().unwrap() as usize];
    assert_eq!(node["translation"], serde_json::json!([0.0, 0.0, 64.0]));
    assert_eq!(points["max"], serde_json::json!([61.0, 30.0, -55.0]));
}

#[test]
fn json_has_the_numbers_of_far_chunks_as_strings() {
    let far = "ticks = 1\nchunks = { size = 1, tile = 1, load_radius = 0 }\n\
               spawn = [{ position = [1e27, 0], observer = {} }]";
    let lines = farwater(&folder(&[("a.toml", far)]), "run a.toml --json").expect(0, "").json();
    assert_eq!(lines[0]["value"]["at"], serde_json::json!(["1000000000000000000000000000", 0]));
}

/// Its file has a column `id` that numbers the rows, which was taken for the id.
#[test]
fn an_old_recording_of_a_misread_track_file_opens_and_says_so() {
    let here = folder(&[]);
    fs::write(here.path().join("a.rec"), include_bytes!("../golden/misread-tracks-1.rec")).unwrap();
    farwater(&here, "replay a.rec").expect(1, "its tracks are now read differently");
    farwater(&here, "inspect a.rec --tick 10").expect(0, "track = { index = 3 }");
}

#[test]
fn an_old_recording_of_utf16_without_a_mark_replays() {
    let here = folder(&[]);
    fs::write(here.path().join("a.rec"), include_bytes!("../golden/unmarked-utf16-1.rec")).unwrap();
    farwater(&here, "replay a.rec").expect(0, "hash 62ea5b7a681f5ae421ef036cd9540215");
}
