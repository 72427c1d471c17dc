//! One world on several machines, which share nothing but a PostgreSQL database.
//!
//! Each area is a simulation of its own, with one owner at a time. `docs/cluster.md` has the rules.

mod address;
mod area;
mod area_backend;
mod area_log;
mod database;
mod lease_manager;
mod membership;
mod node;
mod player_router;
mod pruning;
mod status;
mod tls;
mod world;

use std::io::Write;
use std::num::NonZeroU32;
use std::path::Path;

use farwater::Error;
use farwater::host::{InitialSplit, RecordingAssembler};
use farwater::replay::Scenario;
use farwater::sim::Builder;
use farwater::store::Store;

pub use self::address::Address;
use self::database::Database;
use self::membership::Membership;
pub use self::node::Node;
pub use self::status::{AreaStatus, NodeStatus, Status};
use self::world::{BuildFingerprint, WorldRow};
use crate::server::without_end;
use crate::sessions::Sessions;

/// The ticks of a log that are read at a time.
const BATCH: i64 = 256;

/// An operator's handle to a cluster's database, to inspect, drain, import, upgrade and prune. Its calls
/// block, as those of a [`Node`] do.
pub struct Cluster(Address);

impl Cluster {
    /// A handle to the cluster at `address`. Each call opens a connection of its own.
    pub fn at(address: Address) -> Self {
        Self(address)
    }

    fn connect(&self) -> Result<Database, Error> {
        Ok(Database::new(&self.0)?.patient())
    }

    fn open(&self) -> Result<Database, Error> {
        let mut database = self.connect()?;
        WorldRow::expect(&mut database).map(|_| database)
    }

    /// The cluster's nodes and areas.
    pub fn status(&self) -> Result<Status, Error> {
        Ok(Status::read(&mut self.open()?)?)
    }

    /// Has a node hand its areas on and stop. It returns at once.
    pub fn drain(&self, node: &str) -> Result<(), Error> {
        let mut database = self.open()?;
        let members = Membership::read(&mut database)?.members;
        let unknown = || Error::unknown("node", node, members.iter().map(|member| &*member.name));
        let run_id = members.iter().find(|member| member.name == node).ok_or_else(unknown)?.run_id;
        database
            .query("UPDATE farwater.nodes SET is_draining = true WHERE life = $1", &[&run_id])?;
        Ok(())
    }

    /// Moves the world of an SQLite store into a database that has none, and returns its tick. The
    /// store keeps it too. `build` is that of the nodes' [settings](crate::Settings::build).
    pub fn import(
        &self,
        store: &Path,
        scenario: &Scenario,
        builder: Builder,
        build: &str,
    ) -> Result<u64, Error> {
        let scenario = without_end(scenario)?;
        let mut simulation = scenario.start(builder)?.into_simulation();
        Sessions::check_game(&simulation)?;
        let fingerprint = BuildFingerprint::of(&scenario, &simulation, build);
        let stamps = InitialSplit::compatibility_keys(&simulation)?;
        if !store.metadata().is_ok_and(|file| file.len() > 0) {
            return Err(Error::input("there is no such store").in_file(store.display()));
        }
        let locked = Store::open(store, &mut simulation)?;
        let refusals = crate::refusal_notes::read(&locked)?;
        match WorldRow::create(&mut self.connect()?, &fingerprint, &simulation, &stamps, &refusals)?
        {
            true => Ok(simulation.tick()),
            false => Err(Error::input("this database holds a world already")),
        }
    }

    /// Makes this build and scenario the world's, once all its nodes have stopped in good order.
    /// It changes nothing unless every area's save loads.
    pub fn upgrade(&self, scenario: &Scenario, builder: Builder, build: &str) -> Result<(), Error> {
        let scenario = without_end(scenario)?;
        let mut simulation = scenario.start(builder)?.into_simulation();
        WorldRow::upgrade(
            &mut self.connect()?,
            &BuildFingerprint::of(&scenario, &simulation, build),
            &mut simulation,
        )
    }

    /// In each area, finds the latest save that is at least `keep_ticks` old, and deletes the history
    /// before it. Returns how many entries of the logs have gone. Nodes may be running.
    pub fn prune(&self, keep_ticks: u64) -> Result<u64, Error> {
        let mut database = self.open()?;
        let mut deleted = 0;
        for assignment in Membership::read(&mut database)?.assignments {
            deleted += pruning::prune_area(&mut database, &assignment, keep_ticks, || false)?;
        }
        Ok(deleted)
    }

    /// Sets how many hours of the world's time the nodes keep when they [prune](Self::prune) by themselves.
    /// With `None` they keep all. A new world keeps 72 hours. Nodes may be running.
    pub fn set_retention(&self, hours: Option<NonZeroU32>) -> Result<(), Error> {
        let mut database = self.open()?;
        if world::is_at_version_1(&mut database)? {
            return Err(Error::input(
                "this world has version 1 of the schema; run `cluster upgrade` first",
            ));
        }
        let hours = hours.map(|hours| i64::from(hours.get()));
        database.query("UPDATE farwater.world SET retention_hours = $1", &[&hours])?;
        Ok(())
    }

    /// Writes an area's log as a recording: from its oldest save of the present build and scenario
    /// to its latest tick, or with `until_failure`, to the latest tick that failed.
    pub fn write_log(&self, area: &str, until_failure: bool, out: impl Write) -> Result<(), Error> {
        const FIRST: &str = "
            SELECT tick, opening, edition FROM farwater.saves WHERE area = $1 AND edition =
            (SELECT edition FROM farwater.saves WHERE area = $1 AND tick <= $2 ORDER BY tick DESC LIMIT 1) AND tick >= coalesce((
                SELECT max(tick) FROM farwater.saves WHERE area = $1 AND tick <= $2 AND edition <>
                (SELECT edition FROM farwater.saves WHERE area = $1 AND tick <= $2 ORDER BY tick DESC LIMIT 1)
            ), 0) ORDER BY tick LIMIT 1";
        const ENTRIES: &str = "SELECT entry FROM farwater.log WHERE area = $1 AND tick > $2 AND tick <= $3 ORDER BY tick";
        let mut database = self.open()?;
        database.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = '60s'")?;
        let assignments = Membership::read(&mut database)?.assignments;
        let unknown =
            || Error::unknown("area", area, assignments.iter().map(|assignment| &*assignment.area));
        let mut last = assignments
            .iter()
            .find(|assignment| assignment.area == area)
            .ok_or_else(unknown)?
            .tick
            .cast_signed();
        let failure = database
            .query("SELECT tick, entry FROM farwater.failures WHERE area = $1", &[&area])?
            .pop();
        let failure =
            failure.filter(|failure| until_failure || failure.get::<_, i64>(0) == last + 1);
        match &failure {
            Some(failure) => last = failure.get::<_, i64>(0) - 1,
            None if until_failure => {
                return Err(Error::input(format_args!("no tick of {area} has failed")));
            }
            None => {}
        }
        let first = database.query(FIRST, &[&area, &last])?.pop();
        let first =
            first.ok_or_else(|| Error::input(format_args!("{area} has no save to start from")))?;
        let files = database.query(
            "SELECT frame FROM farwater.files WHERE edition = $1 ORDER BY path",
            &[&first.get::<_, &str>(2)],
        )?;
        let mut assembler =
            RecordingAssembler::new(out, first.get(1), files.iter().map(|file| file.get(0)))?;
        for after in (first.get::<_, i64>(0)..last).step_by(BATCH as usize) {
            let until = last.min(after + BATCH);
            let entries = database.query(ENTRIES, &[&area, &after, &until])?;
            if entries.len() as i64 != until - after {
                return Err(Error::input(format_args!(
                    "the log of {area} has a gap after tick {after}"
                )));
            }
            entries.iter().try_for_each(|entry| assembler.add(entry.get(0)))?;
        }
        assembler.finish(failure.as_ref().map(|failure| failure.get(1)))
    }
}
