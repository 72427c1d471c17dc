//! A store keeps every edit and entity exactly once, whatever happens to the process or the disk.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use farwater::format::Value;
use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater::sim::{ArchiveView, Despawn, Folder, Order};
use farwater::space::Teleport;
use farwater::store::{BackgroundStore, Store};
use farwater::terrain::{Prop, SetTile, TerrainView, Tile};
use tempfile::TempDir;

const WORLD: &str = r#"
ticks = 40
world.tick = "1s"
chunks = { load_radius = 0, unload_radius = 0, props = true }
terrain = { tile_thresholds = [-2, 2, 2] }
area = [{ name = "camp", scene = "camp.toml" }]
spawn = [{ name = "me", observer = {} }]
"#;
const STORY: &str = r#"at = [
    { tick = 3, despawn = { entity = "goat-1" } },
    { tick = 3, set_tile = { position = [1, 1], kind = "stone", elevation = 0.7431 } },
    { tick = 3, set_tile = { position = [600, 1], kind = "dirt" } },
    { tick = 3, teleport = { entity = "me", position = [9000, 0] } },
    { tick = 10, teleport = { entity = "me", position = [0, 0] } },
    { tick = 12, set_tile = { position = [20, 1], kind = "water" } },
    { tick = 12, despawn = { entity = "goat-2" } },
    { tick = 14, teleport = { entity = "me", position = [600, 0] } },
    { tick = 16, teleport = { entity = "me", position = [9000, 0] } },
    { tick = 30, teleport = { entity = "me", position = [0, 0] } },
]
expect = [
    { tile = [1, 1], kind = "stone" }, { tile = [20, 1], kind = "water" }, { tile = [600, 1], kind = "dirt" },
    { entity = "goat-2", exists = false }, { entity = "goat-3", exists = true },
]"#;

struct Place(TempDir);

impl Place {
    fn new() -> Self {
        let place = Self(TempDir::new().unwrap());
        fs::write(place.path("a.toml"), format!("{WORLD}{STORY}")).unwrap();
        fs::write(place.path("camp.toml"), "spawn = [{ name = 'goat', count = 3 }]").unwrap();
        place
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Its standard output and then its errors.
    #[track_caller]
    fn run(&self, arguments: &str, code: i32) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_farwater"));
        text(command.current_dir(&self.0).args(arguments.split(' ')).output().unwrap(), code)
    }

    #[track_caller]
    fn hash(&self, arguments: &str) -> String {
        self.run(arguments, 0).lines().find(|line| line.starts_with("hash ")).unwrap().to_owned()
    }

    fn patch(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.path(name)).unwrap();
        change(&mut bytes);
        fs::write(self.path(name), bytes).unwrap();
    }
}

#[track_caller]
fn text(output: Output, code: i32) -> String {
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

fn world(folder: &Path, game: fn(&mut Game)) -> Simulation {
    let builder = Simulation::builder(game).content(Folder::new(folder));
    Scenario::parse("a.toml", WORLD).unwrap().start(builder).unwrap().into_simulation()
}

#[test]
fn a_run_that_quits_on_any_tick_goes_on_as_if_it_had_not() {
    let place = Place::new();
    let whole = place.hash("run a.toml --save whole.save");
    // On tick 3 it edits, jumps away and quits.
    for stops in [vec![3], vec![4, 12, 20], Vec::from_iter(1..20)] {
        _ = fs::remove_file(place.path("w.db"));
        stops
            .iter()
            .for_each(|tick| _ = place.run(&format!("run a.toml --store w.db --ticks {tick}"), 0));
        let last = place.run("run a.toml --store w.db --save stored.save", 0);
        assert!(last.contains(&whole) && last.contains("5 passed, 0 failed"), "{last}");
        assert_eq!(
            fs::read(place.path("stored.save")).unwrap(),
            fs::read(place.path("whole.save")).unwrap()
        );
    }
}

#[test]
fn a_run_that_began_from_a_store_replays_without_it() {
    let place = Place::new();
    let empty = Place(TempDir::new().unwrap());
    place.run("run a.toml --store w.db --ticks 8", 0);
    let hash = place.hash("run a.toml --store w.db --record a.rec");
    assert_eq!(hash, place.hash("run a.toml"));
    fs::copy(place.path("a.rec"), empty.path("a.rec")).unwrap();
    assert_eq!(empty.hash("replay a.rec"), hash);
    assert_eq!(empty.hash("replay a.rec --from 39"), hash);
    empty.run("check a.rec", 0);
    empty.run("extract a.rec --from 9 -o part.toml", 0);
    assert_eq!(empty.hash("run part.toml"), hash);
}

#[test]
fn a_commit_after_a_rollback_undoes_what_the_store_had() {
    let place = Place::new();
    let edit = |simulation: &mut Simulation, x: i32, kind| {
        simulation.send(&SetTile::new(Position::new(x, 0, 0), kind)).unwrap();
        simulation.step().unwrap();
    };
    let kinds = |simulation: &Simulation| {
        let terrain = TerrainView::of(simulation.world()).unwrap();
        [0, 9000].map(|x| terrain.ground(Position::new(x, 0, 0)).unwrap().kind)
    };
    let mut simulation = world(place.0.path(), farwater::standard);
    let mut store = Store::open(place.path("w.db"), &mut simulation).unwrap();
    edit(&mut simulation, 0, Tile::Dirt);
    store.commit(&mut simulation).unwrap();
    let checkpoint = simulation.checkpoint().unwrap();
    let hash = simulation.hash();
    for (x, kind) in [(0, Tile::Stone), (9000, Tile::Stone), (0, Tile::Water), (0, Tile::Stone)] {
        edit(&mut simulation, x, kind);
        store.commit(&mut simulation).unwrap();
    }
    simulation.restore(&checkpoint).unwrap();
    assert_eq!(kinds(&simulation), [Tile::Dirt, Tile::Grass]);
    store.commit(&mut simulation).unwrap();
    drop((store, simulation, checkpoint));

    let mut simulation = world(place.0.path(), farwater::standard);
    Store::open(place.path("w.db"), &mut simulation).unwrap();
    assert_eq!((kinds(&simulation), simulation.hash()), ([Tile::Dirt, Tile::Grass], hash));
}

/// On every tick it edits a tile, and now and then fells a tree or jumps to another chunk.
fn restless(game: &mut Game) {
    game.add(farwater::standard).system(
        Phase::Logic,
        |clock: Res<Clock>, props: ById<&Prop>, mut orders: ResMut<Orders>| {
            let me = Id::nth(1);
            let mut rng = clock.random("whim", Id::nth(1));
            let mut place = || Position::new(rng.range(-2000..=2000), rng.range(0..=900), 0);
            orders.give(me, SetTile::new(place(), Tile::Stone));
            match (clock.tick() % 4, props.iter().next()) {
                (0, _) => orders.give(me, Teleport::new(me, place())),
                (1, Some((prop, _))) if clock.tick() % 100 == 1 => {
                    orders.give(me, Despawn::new(prop))
                }
                (_, Some((prop, _))) => {
                    let kind = Value::table([("kind", clock.tick().to_string().as_str().into())]);
                    orders.give_order(
                        me,
                        Order::new(
                            "set",
                            Value::table([("entity", Value::of(&prop).unwrap()), ("prop", kind)]),
                        ),
                    );
                }
                _ => {}
            }
        },
    );
}

/// `FARWATER_KILLS` says how many times. The test is its own victim, in another process.
#[test]
fn a_killed_writer_leaves_a_whole_tick() {
    if let Some(folder) = std::env::var_os("FARWATER_VICTIM").map(PathBuf::from) {
        let mut simulation = world(&folder, restless);
        let mut store = Store::open(folder.join("w.db"), &mut simulation).unwrap();
        for _ in 0..100_000 {
            simulation.step().unwrap();
            store.commit(&mut simulation).unwrap();
            fs::write(folder.join("new"), simulation.tick().to_string()).unwrap();
            // Windows may refuse to replace a file while the other process reads it.
            while fs::rename(folder.join("new"), folder.join("committed")).is_err() {}
        }
        return;
    }
    let place = Place::new();
    let kills = std::env::var("FARWATER_KILLS").map_or(8, |n| n.parse().unwrap());
    let mut undisturbed = world(place.0.path(), restless);
    let mut rng = Clock::default().random("kills", Id::default());
    let committed =
        || fs::read_to_string(place.path("committed")).map_or(0, |tick| tick.parse().unwrap());
    for kill in 0..kills {
        let mut victim = Command::new(std::env::current_exe().unwrap());
        victim
            .args(["--exact", "store::a_killed_writer_leaves_a_whole_tick"])
            .env("FARWATER_VICTIM", place.0.path());
        let mut victim = victim.stdout(Stdio::null()).spawn().unwrap();
        let before = committed();
        // One kill in four may come while it starts or recovers.
        while kill % 4 != 0 && committed() == before && victim.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(Duration::from_micros(rng.below(if kill % 4 == 0 {
            20_000
        } else {
            150_000
        })));
        assert!(victim.try_wait().unwrap().is_none(), "the writer stopped by itself");
        victim.kill().and_then(|()| victim.wait()).unwrap();

        let mut reopened = world(place.0.path(), restless);
        Store::open(place.path("w.db"), &mut reopened).unwrap();
        assert!(reopened.tick() >= committed());
        (undisturbed.tick()..reopened.tick()).for_each(|_| undisturbed.step().unwrap());
        assert_eq!(reopened.hash(), undisturbed.hash(), "kill {kill}");
        // The hash takes the stored blobs on trust, and a save reads them all.
        assert!(reopened.save() == undisturbed.save(), "kill {kill}");
    }
    assert!(undisturbed.tick() > 0);
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_reported_and_the_store_goes_on_afterwards() {
    let place = Place::new();
    let edits = (0..3000).map(|n| {
        format!("{{ tick = 9, set_tile = {{ position = [{}, 0], kind = 'dirt' }} }},", n * 512)
    });
    fs::write(place.path("a.toml"), format!("{WORLD}at = [{}]", String::from_iter(edits))).unwrap();
    place.run("run a.toml --store w.db --ticks 5", 0);
    let mut limited = Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 128; exec \"$0\" run a.toml --store w.db",
        env!("CARGO_BIN_EXE_farwater"),
    ]);
    let output = text(limited.current_dir(&place.0).output().unwrap(), 2);
    assert!(
        output.contains("w.db: the disk") && output.contains("keeps its last commit"),
        "{output}"
    );
    assert_eq!(place.hash("run a.toml --store w.db"), place.hash("run a.toml"));
}

#[test]
fn a_damaged_chunk_fails_alone_and_keeps_its_bytes() {
    let place = Place::new();
    place.run("run a.toml --store w.db --ticks 8", 0);
    // The first edit: its place in its block, stone, and its elevation.
    let elevation = (0.7431 * f64::from(farwater::terrain::Noise::ONE)).round() as i16;
    let edit = [[0, 0, 3].as_slice(), &elevation.to_le_bytes()].concat();
    let damaged = [[0, 0, 2].as_slice(), &elevation.to_le_bytes()].concat();
    let swap = |bytes: &mut Vec<u8>, from: &[u8], to: &[u8]| {
        let at = bytes.windows(5).position(|window| window == from).unwrap();
        bytes[at..at + 5].copy_from_slice(to);
    };
    place.patch("w.db", |bytes| swap(bytes, &edit, &damaged));
    let output = place.run("run a.toml --store w.db --ticks 20 --json --record a.rec", 0);
    for expected in [
        "the chunk [0, 0] failed: cannot read \"farwater/tiles/0,0\" in the store: it is damaged",
        r#""at":[0,0],"state":"failed""#,
        "the chunk [0, 0] has failed",
        r#""at":[1,0],"state":"active""#,
    ] {
        assert!(output.contains(expected), "{expected} in {output}");
    }
    place.run("replay a.rec", 0);
    place.patch("w.db", |bytes| swap(bytes, &damaged, &edit));
    assert!(place.run("run a.toml --store w.db", 1).contains("4 passed, 1 failed"));
}

#[test]
fn damage_to_any_copy_of_a_key_never_loses_an_edit_silently() {
    let place = Place::new();
    place.run("run a.toml --store w.db --ticks 20", 0);
    let whole = fs::read(place.path("w.db")).unwrap();
    let key = b"farwater/tiles/1,0";
    let copies = Vec::from_iter((0..whole.len()).filter(|at| whole[*at..].starts_with(key)));
    assert!(copies.len() >= 2, "the row and its index each have one");
    for at in copies {
        fs::write(place.path("w.db"), &whole).unwrap();
        place.patch("w.db", |bytes| bytes[at + 9] ^= 1);
        assert!(place.run("run a.toml --store w.db", 0).contains("5 passed, 0 failed"));
    }
}

#[test]
fn a_store_refuses_what_would_spoil_it_by_name() {
    let place = Place::new();
    place.run("run a.toml --store w.db --ticks 8", 0);
    let before = fs::read(place.path("w.db")).unwrap();
    let refuses = |arguments: &str, cause: &str| {
        let output = place.run(&format!("run a.toml {arguments}"), 2);
        assert!(output.contains(cause), "{output}");
    };
    refuses("--store w.db --set world.seed=9", "another seed");
    refuses("--store w.db --set terrain.octaves=2", "the store's `terrain.octaves` is 4, not 2");
    refuses("--store w.db --set chunks.size=256", "`chunks.size`");
    refuses("--store w.db --record ./w.db", "w.db");
    refuses("--store camp.toml", "not a Farwater store");
    assert!(fs::read(place.path("w.db")).unwrap() == before);

    let mut simulation = world(place.0.path(), farwater::standard);
    let store = Store::open(place.path("w.db"), &mut simulation).unwrap();
    refuses("--store w.db", "w.db: another writer has this store open");
    drop((store, simulation));

    let older = "UPDATE stamps SET value = 'standard 0' WHERE value = 'standard 1'";
    assert_eq!(rusqlite::Connection::open(place.path("w.db")).unwrap().execute(older, ()), Ok(1));
    refuses("--store w.db", "the store's tile generator is standard 0, not standard 1");
    // SQLite's `user_version`.
    place.patch("w.db", |bytes| bytes[63] = 3);
    refuses("--store w.db", "version 3");
}

/// It was committed on tick 10, and has the later commands in its log.
#[test]
fn store_1_opens() {
    let place = Place::new();
    fs::write(place.path("w.db"), include_bytes!("../golden/store-1.db")).unwrap();
    let output = place.run("run a.toml --store w.db", 0);
    assert!(
        output.contains("the store is at tick 16") && output.contains(&place.hash("run a.toml")),
        "{output}"
    );
}

/// It was committed on tick 6, and has the later commands in its log.
#[test]
fn store_2_opens() {
    let place = Place::new();
    fs::write(place.path("w.db"), include_bytes!("../golden/store-2.db")).unwrap();
    fs::write(place.path("a.toml"), include_str!("../../../engine/tests/golden/world-1.toml"))
        .unwrap();
    let output = place.run("run a.toml --store w.db", 0);
    let hash = include_str!("../../../engine/tests/golden/world-1.txt").trim();
    assert!(output.contains("the store is at tick 9") && output.contains(hash), "{output}");
}

#[cfg(unix)]
#[test]
fn a_link_that_leads_out_of_the_content_is_refused_in_a_replay_too() {
    let place = Place::new();
    let outside = Place::new();
    std::os::unix::fs::symlink(outside.0.path(), place.path("out")).unwrap();
    std::os::unix::fs::symlink("camp.toml", place.path("in")).unwrap();
    fs::write(place.path("camp.toml"), "assets = ['in', 'out/a.toml']").unwrap();
    fs::write(
        place.path("a.toml"),
        format!("{WORLD}expect = [{{ area = 'camp', assets = 1, refused_assets = 1 }}]"),
    )
    .unwrap();
    assert!(
        place
            .run("run a.toml --record a.rec", 0)
            .contains("a link leads out of the content folder")
    );
    outside.run(&format!("replay {}", place.path("a.rec").display()), 0);
    outside.run(&format!("check {} --only repeat", place.path("a.rec").display()), 0);
}

#[test]
fn a_flight_round_a_planet_finds_its_edits_again_after_a_restart() {
    let place = Place::new();
    fs::write(place.path("a.toml"), include_str!("../../../scenarios/voxels-flight.toml")).unwrap();
    place.run("run a.toml --store w.db --ticks 33", 0);
    let rest = place.run("run a.toml --store w.db --record a.rec", 0);
    assert!(rest.contains("3 passed, 0 failed"), "{rest}");
    assert!(rest.contains(&place.hash("run a.toml")) && rest.contains(&place.hash("replay a.rec")));
    assert!(place.run("run a.toml --store w.db --set planet.plates=9", 2).contains("`[planet]`"));
}

/// A tower in the first chunk, and after a restart a ball on top of it.
const TOWER: &str = r##"
ticks = 9
voxels = { load_radius = 1, region_radius = 0 }
spawn = [{ name = "me", observer = {} }]
at = [
    { tick = 1, fill_box = { from = [5, 5, 0], to = [5, 5, 9], cell = "#123456" } },
    { tick = 4, fill_sphere = { position = [5.5, 5.5], on_surface = true, radius = 1, cell = "snow" } },
    { tick = 4, teleport = { entity = "me", position = [9000, 0] } },
    { tick = 7, teleport = { entity = "me", position = [0, 0] } },
    { tick = 9, set_voxel = { position = [70, 0, 0], cell = "sand" } },
]
expect = [{ voxel = [70, 0, 0], cell = "sand", state = "active" }]
"##;

#[test]
fn a_recording_embeds_the_edits_of_voxels_that_were_loaded_before_it_began() {
    let place = Place::new();
    fs::write(place.path("a.toml"), TOWER).unwrap();
    place.run("run a.toml --store w.db --ticks 3", 0);
    assert_eq!(place.hash("run a.toml --store w.db --record a.rec"), place.hash("run a.toml"));
    assert_eq!(place.hash("replay a.rec"), place.hash("run a.toml"));
}

#[test]
fn a_damaged_voxel_chunk_fails_alone_and_refuses_edits() {
    let place = Place::new();
    fs::write(place.path("a.toml"), TOWER).unwrap();
    place.run("run a.toml --store w.db --ticks 3", 0);
    // The tower's block, 0x1123456, seven bits to a byte.
    place.patch("w.db", |bytes| {
        let at = bytes.windows(4).position(|window| window == [0xd6, 0xe8, 0xc8, 0x08]).unwrap();
        bytes[at] ^= 1;
    });
    let output = place.run("run a.toml --store w.db --record a.rec", 0);
    for expected in [
        "`fill_sphere` was refused",
        "the voxel chunk [0, 0, 0] failed",
        "it is damaged",
        "1 passed",
    ] {
        assert!(output.contains(expected), "{expected} in {output}");
    }
    place.run("replay a.rec", 0);
}

fn pave(simulation: &mut Simulation, x: i64, kind: Tile) {
    simulation.send(&SetTile::new(Position::new(x, 1, 0), kind)).unwrap();
    simulation.step().unwrap();
}

fn tile(simulation: &Simulation, x: i64) -> Tile {
    TerrainView::of(simulation.world()).unwrap().ground(Position::new(x, 1, 0)).unwrap().kind
}

#[test]
fn ticks_go_on_during_a_commit_in_the_background_and_lose_no_edit() {
    let place = Place::new();
    let mut simulation = world(place.0.path(), farwater::standard);
    let store = Store::open(place.path("w.db"), &mut simulation).unwrap();
    let mut store = BackgroundStore::new(store).unwrap();
    for (x, kind) in [(1, Tile::Stone), (9000, Tile::Stone)] {
        pave(&mut simulation, x, kind);
        store.log(&mut simulation).unwrap();
    }
    let snapshot = ArchiveView::of(simulation.world()).snapshot();
    let [untouched, rewritten] =
        ["no such key", "farwater/tiles/0,0"].map(|key| snapshot.read(key, |it| Ok(it.is_some())));
    // Another writer holds the commit up.
    let other = rusqlite::Connection::open(place.path("w.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let (tell, durable) = std::sync::mpsc::channel();
    let tell_of = |what: &'static str| {
        let tell = tell.clone();
        move || tell.send(what).unwrap()
    };
    assert!(store.commit(&mut simulation, tell_of("commit")).unwrap());
    for (x, kind) in [(1, Tile::Dirt), (20_000, Tile::Water)] {
        pave(&mut simulation, x, kind);
        store.log(&mut simulation).unwrap();
    }
    store.flush(tell_of("flush")).unwrap();
    assert!(!store.commit(&mut simulation, tell_of("second commit")).unwrap());
    assert!(durable.try_recv().is_err());
    drop(other);
    assert_eq!([(); 2].map(|()| durable.recv().unwrap()), ["commit", "flush"]);

    let store = store.finish(&mut simulation).unwrap();
    let archive = ArchiveView::of(simulation.world());
    assert_eq!((untouched.take(archive), rewritten.take(archive)), (Some(Ok(false)), None));
    drop(snapshot);
    let tiles = |simulation: &Simulation| [1, 9000, 20_000].map(|x| tile(simulation, x));
    assert_eq!(tiles(&simulation), [Tile::Dirt, Tile::Stone, Tile::Water]);
    let hash = simulation.hash();
    drop((store, simulation));
    let mut reopened = world(place.0.path(), farwater::standard);
    Store::open(place.path("w.db"), &mut reopened).unwrap();
    assert_eq!((reopened.hash(), tiles(&reopened)), (hash, [Tile::Dirt, Tile::Stone, Tile::Water]));
}
