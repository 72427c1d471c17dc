//! A store after a kill, as a copy and as a backup.

use std::fs;
use std::path::{Path, PathBuf};

use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater::sim::Order;
use farwater::store::Store;
use rusqlite::Connection;
use tempfile::TempDir;

const OPEN: &str = "..........";
const BLOCKED: &str = "..#.......";

fn scenario(row: &str) -> String {
    format!(
        "ticks = 99\nmap = [{{ rows = ['{row}'] }}]\nspawn = [{{ name = 'ada', actor = {{}} }}]"
    )
}

fn world(row: &str) -> Simulation {
    let scenario = Scenario::parse("a.toml", scenario(row)).unwrap();
    scenario.start(Simulation::builder(farwater::standard)).unwrap().into_simulation()
}

fn x_of_ada(simulation: &Simulation) -> Fixed {
    simulation.get::<Position>(Id::nth(1)).unwrap().x
}

/// A server's store in which Ada has walked to x = 9. All of that is in its log.
struct Live {
    simulation: Simulation,
    store: Store,
    folder: TempDir,
}

impl Live {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let mut simulation = world(OPEN);
        let store = Store::open(folder.path().join("w.db"), &mut simulation).unwrap();
        let mut live = Self { simulation, store, folder };
        live.walk(9);
        (0..10).for_each(|_| live.step());
        live.walk(9);
        live
    }

    fn step(&mut self) {
        self.simulation.step().unwrap();
        self.store.log(&self.simulation).and_then(|()| self.store.flush()).unwrap();
    }

    fn walk(&mut self, x: u8) {
        let walk = format!("{{ actor = 'ada', to = [{x}, 0] }}").parse().unwrap();
        self.simulation.send_order(Order::new("walk", walk)).unwrap();
        self.step();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The main file alone, as a kill would leave it. On Unix another process copies it, since closing the
    /// file in this one would drop SQLite's locks.
    fn copy(&self) -> PathBuf {
        if cfg!(windows) {
            fs::copy(self.path("w.db"), self.path("copy.db")).unwrap();
        } else {
            let mut copy = std::process::Command::new("cp");
            assert!(
                copy.args([self.path("w.db"), self.path("copy.db")]).status().unwrap().success()
            );
        }
        self.path("copy.db")
    }
}

fn opened(path: &Path, row: &str) -> Result<Simulation, farwater::Error> {
    let mut simulation = world(row);
    Store::open(path, &mut simulation).map(|_| simulation)
}

#[test]
fn the_main_file_alone_has_every_command_that_was_flushed() {
    let mut live = Live::new();
    let mut copied = opened(&live.copy(), OPEN).unwrap();
    assert_eq!((copied.tick(), x_of_ada(&copied)), (12, Fixed::from_int(9)));
    assert_eq!(copied.hash(), live.simulation.hash());
}

#[test]
fn a_log_that_gives_another_state_is_refused_until_its_own_world_has_opened_it() {
    let live = Live::new();
    let copy = live.copy();
    let before = fs::read(&copy).unwrap();
    let error = opened(&copy, BLOCKED).err().unwrap().to_string();
    assert!(
        error.contains("its log gives another state") && error.contains("--rerun-log"),
        "{error}"
    );
    assert!(fs::read(&copy).unwrap() == before);

    drop(opened(&copy, OPEN).unwrap());
    assert_eq!(x_of_ada(&opened(&copy, BLOCKED).unwrap()), Fixed::from_int(9));
}

#[test]
fn such_a_log_is_run_again_when_that_is_asked_for() {
    let live = Live::new();
    live.copy();
    fs::write(
        live.path("b.toml"),
        scenario(BLOCKED) + "\nexpect = [{ entity = 'ada', position = [1, 0] }]",
    )
    .unwrap();
    let status = |flags: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_farwater"));
        command.current_dir(&live.folder).args(["run", "b.toml", "--store", "copy.db"]).args(flags);
        command.output().unwrap().status.code()
    };
    assert_eq!([status(&[]), status(&["--rerun-log"]), status(&[])], [Some(2), Some(0), Some(0)]);
}

#[test]
fn sqlites_backups_work_while_the_store_is_written_and_never_hold_it_up() {
    let mut live = Live::new();
    let reader = Connection::open(live.path("w.db")).unwrap();
    reader.execute("VACUUM INTO ?1", [live.path("vacuumed.db").to_str()]).unwrap();
    reader.backup(rusqlite::MAIN_DB, live.path("backed.db"), None::<fn(_)>).unwrap();
    for name in ["vacuumed.db", "backed.db"] {
        assert_eq!(opened(&live.path(name), OPEN).unwrap().hash(), live.simulation.hash());
    }

    // A backup that takes long is a reader that stays.
    reader.execute_batch("BEGIN; SELECT count(*) FROM head").unwrap();
    live.walk(3);
    live.store.commit(&mut live.simulation).unwrap();
    drop(reader);
    live.walk(2);
    assert_eq!(opened(&live.copy(), OPEN).unwrap().hash(), live.simulation.hash());
}

#[test]
fn a_second_writer_is_refused_under_any_name() {
    let mut live = Live::new();
    fs::write(live.path("a.toml"), scenario(OPEN)).unwrap();
    fs::hard_link(live.path("w.db"), live.path("linked.db")).unwrap();
    let error = opened(&live.path("w.db"), OPEN).err().unwrap();
    assert!(error.message().starts_with("another writer has this store open"), "{error}");
    for (name, cause) in [("linked.db", "another writer"), ("w.db-wal", "belongs to the store")] {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_farwater"));
        command.current_dir(&live.folder).args(["run", "a.toml", "--store", name]);
        let errors = String::from_utf8(command.output().unwrap().stderr).unwrap();
        assert!(errors.contains(cause), "{name}: {errors}");
    }
    live.walk(2);
    assert_eq!(opened(&live.copy(), OPEN).unwrap().hash(), live.simulation.hash());
}

#[test]
fn closing_waits_for_a_backup_so_that_the_main_file_is_whole() {
    let mut live = Live::new();
    let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
    let reader = Connection::open_with_flags(live.path("w.db"), flags).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM head").unwrap();
    live.walk(3);
    let backup = std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(300));
        drop(reader);
    });
    let hash = live.simulation.hash();
    let copy = live.path("copy.db");
    let Live { simulation, store, folder } = live;
    drop((simulation, store));
    backup.join().unwrap();
    fs::copy(folder.path().join("w.db"), &copy).unwrap();
    assert_eq!(opened(&copy, OPEN).unwrap().hash(), hash);
}

#[test]
fn a_closed_store_is_one_file() {
    let Live { simulation, store, folder } = Live::new();
    drop((simulation, store));
    let names = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(Vec::from_iter(names), ["w.db"]);
}

/// Version 1 left this after a kill: a first page that says only that there is a write-ahead log.
#[test]
fn a_file_whose_world_is_in_a_lost_write_ahead_log_is_not_taken_for_a_new_store() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("w.db");
    Connection::open(&path).unwrap().execute_batch("PRAGMA journal_mode = WAL").unwrap();
    assert!(opened(&path, OPEN).err().unwrap().message().contains("is in its `-wal` file"));
}

#[test]
fn a_state_of_many_pieces_is_stored_whole_and_a_lost_piece_is_noticed() {
    let crowd = |count: u32| {
        let text = format!(
            "ticks = 1\nspawn = [{{ count = {count}, scatter = {{ radius = 1e9, speed = 9 }} }}]"
        );
        let scenario = Scenario::parse("a.toml", text).unwrap();
        scenario.start(Simulation::builder(farwater::standard)).unwrap().into_simulation()
    };
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("w.db");
    let hash_after_opening =
        |mut simulation: Simulation| Store::open(&path, &mut simulation).map(|_| simulation.hash());
    assert_eq!(hash_after_opening(crowd(100_000)).unwrap(), hash_after_opening(crowd(1)).unwrap());
    let lost = Connection::open(&path).unwrap().execute("DELETE FROM pieces WHERE number = 2", ());
    assert_eq!(lost, Ok(1));
    assert!(hash_after_opening(crowd(1)).unwrap_err().message().contains("damaged"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_store_is_called_that() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    let live = Live::new();
    let copy = live.copy();
    let program = live.path("farwater");
    fs::write(live.path("a.toml"), scenario(OPEN)).unwrap();
    // Root may write anything, so it hands over to a user who may not reach the build folder.
    assert!(
        std::process::Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_farwater"))
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    for (file, folder) in [(0o444, 0o777), (0o666, 0o555)] {
        fs::set_permissions(&copy, fs::Permissions::from_mode(file)).unwrap();
        fs::set_permissions(&live.folder, fs::Permissions::from_mode(folder)).unwrap();
        let mut command = std::process::Command::new(&program);
        if copy.metadata().unwrap().uid() == 0 {
            command.uid(65534);
        }
        let output = command
            .current_dir(&live.folder)
            .args(["run", "a.toml", "--store", "copy.db"])
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stderr),
            "error: copy.db: the store or its folder is read-only\n"
        );
    }
    fs::set_permissions(&live.folder, fs::Permissions::from_mode(0o700)).unwrap();
}
