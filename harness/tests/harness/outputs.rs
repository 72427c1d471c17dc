//! A slip on the command line loses nothing, and never passes for success.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use crate::place::Place;

const WORLD: &str = r#"ticks = 5
files = { "ferry.csv" = "t.csv" }
tracks = [{ file = "ferry.csv" }]
area = [{ name = "a", position = [9e6, 0], scene = "scene.toml", assets = ["logo.png", "empty"] }]
spawn = [{ observer = {} }]
voxels = { load_radius = 1, region_radius = 0 }
[chunks]
"#;

impl Place {
    fn with_inputs() -> Self {
        let place = Self(TempDir::new().unwrap());
        let files: [(&str, &[u8]); 7] = [
            ("s.toml", WORLD.as_bytes()),
            (
                "bad.toml",
                b"ticks = 1\nexpect = [{ entity = 'a', exists = false }]\nspawn = [{ name = 'a' }]",
            ),
            ("t.csv", b"time,x,y\n0,0,0\n10,100,0\n"),
            ("scene.toml", b"[[spawn]]\nname = 'crane'\n"),
            ("logo.png", b"\x89PNG\r\n\x1a\nlogo"),
            ("empty", b""),
            ("index.html", b"<!doctype html><title>Mine</title>"),
        ];
        files.iter().for_each(|(name, bytes)| fs::write(place.path(name), bytes).unwrap());
        fs::create_dir(place.path("tests")).unwrap();
        fs::write(place.path("tests/a.toml"), "ticks = 1").unwrap();
        place
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    #[track_caller]
    fn refuses(&self, arguments: &str, cause: &str) {
        let text = self.run(arguments, 2);
        assert!(text.contains(cause), "{arguments}\n{text}");
    }

    fn contents(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let paths = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().path());
        let mut files =
            Vec::from_iter(paths.map(|path| (path.clone(), fs::read(path).unwrap_or_default())));
        files.sort();
        files
    }

    /// The exit status of a run whose reader has left before its first line.
    fn status_into_closed_pipe(&self, arguments: &str) -> Option<i32> {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        self.command(arguments).stdout(writer).stderr(Stdio::null()).status().unwrap().code()
    }
}

/// Each command that writes a file, with an earlier output of its own.
const WRITERS: [(&str, &str); 8] = [
    ("run s.toml --save", "old.save"),
    ("run s.toml --record", "old.rec"),
    ("view s.toml -o", "old.html"),
    ("map s.toml --pixels 256 -o", "old.png"),
    ("export s.toml -o", "old.glb"),
    ("extract old.rec -o", "old.toml"),
    ("shrink bad.toml -o", "old.toml"),
    ("test tests --accept --junit", "old.xml"),
];

#[test]
fn an_output_replaces_an_older_one_of_its_kind_and_nothing_else() {
    let place = Place::with_inputs();
    place.run("run s.toml --store w.db", 0);
    for _ in 0..2 {
        WRITERS.iter().for_each(|(command, own)| _ = place.run(&format!("{command} {own}"), 0));
    }
    let before = place.contents();
    let others = ["w.db", "w.db-wal", "s.toml", "t.csv", "scene.toml", "index.html", "tests"];
    for (command, own) in WRITERS {
        let earlier = WRITERS.iter().map(|(_, file)| *file).filter(|file| *file != own);
        for victim in earlier.chain(others) {
            place.refuses(&format!("{command} {victim}"), &format!("{victim}: "));
        }
    }
    // These are of the output's kind, or empty, and the scenario's area will read them.
    place.refuses("map s.toml -o logo.png", "would overwrite an input");
    place.refuses("run s.toml --record empty", "would overwrite an input");
    place.refuses("run s.toml --store empty", "is an input");
    place.refuses("run s.toml --set save=old.save --save ./old.save", "would overwrite an input");
    assert!(place.contents() == before);
}

#[test]
fn outputs_cannot_share_a_file_under_two_names() {
    let place = Place::with_inputs();
    let before = place.contents();
    for flags in
        ["--record x --save ./x", "--save tests/../x --store x", "--store x --record x-wal"]
    {
        place.refuses(&format!("run s.toml {flags}"), "each need a file of their own");
    }
    #[cfg(feature = "server")]
    place.refuses(
        "serve s.toml --listen 127.0.0.1:0 --ticks 1 --store x --record ./x",
        "of their own",
    );
    assert!(place.contents() == before);
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and(self.0.wait());
    }
}

#[test]
fn a_recording_that_is_being_written_is_not_replaced_until_its_writer_has_gone() {
    let mut writers = vec!["run tests/a.toml --ticks 1000000000 --record"];
    writers.extend(
        cfg!(feature = "server").then_some("serve tests/a.toml --listen 127.0.0.1:0 --record"),
    );
    for live in &writers {
        let place = Place::with_inputs();
        let mut command = place.command(&format!("{live} a.rec"));
        let writer = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        while fs::metadata(place.path("a.rec")).map_or(0, |file| file.len()) < 100 {
            std::thread::sleep(Duration::from_millis(5));
        }
        for second in &writers {
            place.refuses(&format!("{second} a.rec"), "a.rec: another program is writing it");
        }
        drop(writer);
        place.run("run s.toml --record a.rec", 0);
    }
}

#[test]
fn a_closed_pipe_changes_neither_a_file_nor_the_exit_status() {
    let place = Place::with_inputs();
    fs::write(
        place.path("a.toml"),
        "ticks = 3000\n[chunks]\n[[spawn]]\nvelocity = [100, 0]\nobserver = {}",
    )
    .unwrap();
    place.run("run a.toml --save whole.save --record a.rec", 0);
    assert_eq!(place.status_into_closed_pipe("run a.toml --json --save piped.save"), Some(0));
    assert!(
        fs::read(place.path("piped.save")).unwrap() == fs::read(place.path("whole.save")).unwrap()
    );

    let mut recording = fs::read(place.path("a.rec")).unwrap();
    *recording.last_mut().unwrap() ^= 1;
    fs::write(place.path("a.rec"), recording).unwrap();
    assert_eq!(place.status_into_closed_pipe("replay a.rec --json"), Some(2));
}

#[test]
fn a_missing_file_or_folder_is_called_that() {
    let place = Place::with_inputs();
    for arguments in [
        "run gone.toml",
        "replay gone.rec",
        "diff gone.save s.toml",
        "test gone",
        "run s.toml --save gone/a.save",
        "run s.toml --record gone/a.rec",
        "run s.toml --store gone/a.db",
        "profile s.toml --baseline gone.json",
    ] {
        place.refuses(arguments, ": there is no such file or folder");
    }
}

#[test]
fn what_is_read_only_or_no_store_is_left_alone() {
    let place = Place::with_inputs();
    place.run("run s.toml --save kept.save", 0);
    let mut permissions = fs::metadata(place.path("kept.save")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(place.path("kept.save"), permissions).unwrap();
    fs::write(place.path("byte"), "x").unwrap();
    let before = place.contents();
    place.refuses("run s.toml --ticks 1 --save kept.save", "it is read-only");
    place.refuses("run s.toml --store byte", "not a Farwater store");
    place.refuses("run s.toml --store tests", "not a Farwater store");
    assert!(place.contents() == before);
}

#[test]
fn a_save_with_a_part_of_its_world_replaces_no_other() {
    let place = Place::with_inputs();
    let edit =
        "at = [{ tick = 1, fill_box = { from = [0, 0, 0], to = [1, 1, 1], cell = '#ff8800' } }]";
    fs::write(place.path("a.toml"), format!("ticks = 2\n{edit}\n[voxels]")).unwrap();
    fs::write(place.path("b.toml"), "ticks = 5\nsave = 'whole.save'\n[voxels]").unwrap();
    place.run("run a.toml --save whole.save", 0);
    place.run("run b.toml --record b.rec", 0);
    place.run("extract b.rec --from 3 -o c.toml", 0);
    let before = place.contents();
    place.refuses("run c.toml --save whole.save", "name a new file");
    place.refuses("run c.toml --store c.db", "only a part");
    assert!(place.contents() == before);
    assert!(place.run("run c.toml --save new.save", 0).contains("opens only with this scenario"));
}
