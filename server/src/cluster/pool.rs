//! The connections that a node's threads share, and how long they go on trying.

use std::sync::mpsc::Sender;
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::sim::Notice;
use tokio_postgres::Row;

use super::Address;
use super::database::{Database, Fault, Parameters};

/// How many connections a node has for all but its commits, its barrier, its heartbeat and its lease.
const CONNECTIONS: usize = 4;
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// Why a node cannot go on running an area.
#[derive(Clone)]
pub(super) enum Stop {
    /// The database has another owner or another tick, or cannot be reached in time.
    Lost,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        if fault.is_passing { Self::Lost } else { Self::Failed(fault.into()) }
    }
}

/// A bounded pool of connections, each of which opens when it is first used.
pub(super) struct Pool {
    idle: Mutex<Vec<Database>>,
    has_idle: Condvar,
    /// Once the node is stopping: when it stops waiting for the database.
    pub(super) deadline: OnceLock<Instant>,
    pub(super) notices: Sender<Notice>,
}

impl Pool {
    pub(super) fn new(address: &Address, notices: Sender<Notice>) -> Result<Self, Error> {
        let idle = (0..CONNECTIONS).map(|_| Database::new(address)).collect::<Result<_, _>>()?;
        Ok(Self {
            idle: Mutex::new(idle),
            has_idle: Condvar::new(),
            deadline: OnceLock::new(),
            notices,
        })
    }

    /// A pool that tries nothing twice, for an operator's command.
    pub(super) fn without_retries(address: &Address) -> Result<Self, Error> {
        let pool = Self::new(address, std::sync::mpsc::channel().0)?;
        Ok(Self { deadline: Instant::now().into(), ..pool })
    }

    /// Runs `work` on a connection, once one is idle.
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Database) -> T) -> T {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut database = loop {
            match idle.pop() {
                Some(database) => break database,
                None => idle = self.has_idle.wait(idle).unwrap_or_else(PoisonError::into_inner),
            }
        };
        drop(idle);
        let result = work(&mut database);
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(database);
        self.has_idle.notify_one();
        result
    }

    /// Runs a statement, and [insists](Self::insist).
    pub(super) fn query(
        &self,
        sql: &'static str,
        parameters: Parameters,
    ) -> Result<Vec<Row>, Fault> {
        self.insist(|| self.with(|database| database.query(sql, parameters)))
    }

    /// Tries `work` again after each transient fault, until the deadline. It must be idempotent.
    pub(super) fn insist<T>(&self, mut work: impl FnMut() -> Result<T, Fault>) -> Result<T, Fault> {
        let is_out_of_time = || self.deadline.get().is_some_and(|at| *at <= Instant::now());
        let mut tries = 0_u32;
        loop {
            tries = tries.saturating_add(1);
            match work() {
                Err(fault) if fault.is_passing && !is_out_of_time() => {
                    if tries >= 8 && tries.is_power_of_two() {
                        let warning = format!("an area waits for the database: {}", fault.cause);
                        _ = self.notices.send(Notice::Warning(warning));
                    }
                    std::thread::sleep(RETRY_PAUSE);
                }
                outcome => return outcome,
            }
        }
    }
}
