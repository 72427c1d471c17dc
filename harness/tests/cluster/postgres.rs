//! Throwaway databases on loopback. `POSTGRES_BIN` names their programs' folder, if it is not Debian's.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub(crate) const PASSWORD: &str = "hunter-two";
const NOBODY: u32 = 65534;

pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub(crate) fn signal(child: &Child, name: &str) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{name} {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
}

pub(crate) struct Postgres {
    pub(crate) folder: TempDir,
    pub(crate) port: u16,
    server: Option<Child>,
    is_frozen: bool,
}

fn program(name: &str) -> PathBuf {
    let newest = || {
        let versions =
            fs::read_dir("/usr/lib/postgresql").expect("install PostgreSQL, or set POSTGRES_BIN");
        versions.map(|version| version.unwrap().path().join("bin")).max().unwrap()
    };
    std::env::var_os("POSTGRES_BIN").map_or_else(newest, PathBuf::from).join(name)
}

impl Postgres {
    fn empty() -> Self {
        let folder = TempDir::new().unwrap();
        // PostgreSQL refuses to run as root.
        if folder.path().metadata().unwrap().uid() == 0 {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        Self { folder, port, server: None, is_frozen: false }
    }

    fn command(&self, name: &str, arguments: &str) -> Command {
        let mut command = Command::new(program(name));
        let owner = self.folder.path().metadata().unwrap();
        command
            .args(arguments.split(' '))
            .current_dir(&self.folder)
            .uid(owner.uid())
            .gid(owner.gid());
        command
            .env("PGHOST", "127.0.0.1")
            .env("PGPORT", self.port.to_string())
            .env("PGDATABASE", "postgres");
        command
            .env("PGUSER", "farwater")
            .env("PGPASSWORD", PASSWORD)
            .env("HOME", self.folder.path());
        command
    }

    #[track_caller]
    fn run(mut command: Command) -> String {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub(crate) fn new() -> Self {
        let mut postgres = Self::empty();
        postgres.give("password", PASSWORD.as_bytes());
        Self::run(postgres.command(
            "initdb",
            "-D data -U farwater -A scram-sha-256 --pwfile password -E UTF8 --locale C --no-sync",
        ));
        postgres.start();
        postgres
    }

    /// Writes a file that only the server can read.
    pub(crate) fn give(&self, name: &str, bytes: &[u8]) {
        let path = self.folder.path().join(name);
        let owner = self.folder.path().metadata().unwrap();
        fs::write(&path, bytes)
            .and(fs::set_permissions(&path, fs::Permissions::from_mode(0o600)))
            .unwrap();
        chown(&path, Some(owner.uid()), Some(owner.gid())).unwrap();
    }

    /// One without which this one commits nothing.
    pub(crate) fn synchronous_standby(&self) -> Self {
        self.sql("ALTER SYSTEM SET synchronous_standby_names = '*'");
        self.sql("SELECT pg_reload_conf()");
        let mut standby = Self::empty();
        Self::run(
            standby.command(
                "pg_basebackup",
                &format!("-D data -R -c fast --no-sync -p {}", self.port),
            ),
        );
        standby.start();
        wait_until("the standby", || {
            self.sql("SELECT sync_state FROM pg_stat_replication") == "sync"
        });
        standby
    }

    pub(crate) fn start(&mut self) {
        let settings = "-D data -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c wal_retrieve_retry_interval=200ms -c wal_keep_size=256MB";
        self.server =
            Some(self.command("postgres", settings).stderr(Stdio::null()).spawn().unwrap());
        wait_until("the database", || self.command("pg_isready", "-q").status().unwrap().success());
    }

    /// Every process quits where it is, without a checkpoint.
    pub(crate) fn crash(&mut self) {
        if self.is_frozen {
            self.signal_all("QUIT");
            self.signal_all("CONT");
            self.is_frozen = false;
        }
        if let Some(mut server) = self.server.take() {
            signal(&server, "QUIT");
            server.wait().unwrap();
        }
    }

    /// Every process stands still, so connections stay open and get no answer.
    pub(crate) fn freeze(&mut self) {
        self.is_frozen = true;
        self.signal_all("STOP");
    }

    fn signal_all(&self, name: &str) {
        let server = self.server.as_ref().unwrap();
        let signal_children = || {
            let children =
                fs::read_to_string(format!("/proc/{0}/task/{0}/children", server.id())).unwrap();
            // One of them may have ended since.
            _ = Command::new("sh").args(["-c", &format!("kill -{name} {children}")]).output();
        };
        // The server starts and ends its children, so it stands still while they are listed.
        if name == "STOP" {
            signal(server, name);
        }
        signal_children();
        signal(server, name);
    }

    #[track_caller]
    pub(crate) fn sql(&self, statement: &str) -> String {
        let mut psql = self.command("psql", "-XAtc");
        psql.arg(statement);
        Self::run(psql)
    }

    pub(crate) fn url(&self) -> String {
        format!("postgres://farwater:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
