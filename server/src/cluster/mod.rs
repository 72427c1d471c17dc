//! One world on several machines, which share nothing but a PostgreSQL database.
//!
//! Each area is a simulation of its own, with one owner at a time. `docs/cluster.md` has the rules.

mod address;
mod area;
mod area_backend;
mod area_log;
mod barrier;
mod blobs;
mod committer;
mod database;
mod file_check;
mod fingerprint;
mod heartbeat;
mod lease_manager;
mod log_export;
mod membership;
mod node;
mod player_router;
mod pool;
mod pruning;
mod status;
mod tls;
mod world;

use std::io::Write;
use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;

use farwater::Error;
use farwater::host::InitialSplit;
use farwater::replay::Scenario;
use farwater::sim::Builder;
use farwater::store::Store;

pub use self::address::Address;
use self::database::Database;
use self::fingerprint::BuildFingerprint;
use self::log_export::LogEnd;
use self::membership::Membership;
pub use self::node::Node;
use self::pool::Pool;
pub use self::status::{AreaStatus, NodeStatus, Status};
use self::world::WorldRow;
use crate::sessions::Sessions;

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
        let scenario = scenario.without_end()?;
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
        let scenario = scenario.without_end()?;
        let mut simulation = scenario.start(builder)?.into_simulation();
        WorldRow::upgrade(
            &mut self.connect()?,
            &Arc::new(Pool::without_retries(&self.0)?),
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
        let end = if until_failure { LogEnd::Failure } else { LogEnd::Latest };
        log_export::write(&mut self.open()?, area, end, out)
    }

    /// Like [`write_log`](Self::write_log), up to `tick`. The recording is of the build and scenario that ran that
    /// tick, so it can be from before an upgrade.
    pub fn write_log_to(&self, area: &str, tick: u64, out: impl Write) -> Result<(), Error> {
        log_export::write(&mut self.open()?, area, LogEnd::Tick(tick), out)
    }
}
