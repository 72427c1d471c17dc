//! One connection, for one thread. Every statement is a constant, so no name can become SQL.

use std::collections::{BTreeMap, HashMap};
use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use farwater::Error;
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::runtime::Runtime;
use tokio::sync::Notify;
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Config, Row, Statement};

use super::Address;
use super::tls::{self, Tls};

/// PostgreSQL sets none of these limits by itself.
const SESSION: &str = "
    SET statement_timeout = '60s';
    SET lock_timeout = '2s';
    SET idle_in_transaction_session_timeout = '5s';
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// For the statements of every tick. Their tables are queues, which hold few rows and many dead ones, so statistics
/// would often lead to a scan of the whole table.
const QUEUE_SESSION: &str =
    "SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan";

/// The first timeout for an answer. It doubles each time that it expires, up to `LAST_PATIENCE`.
const FIRST_PATIENCE: Duration = Duration::from_secs(3);
const LAST_PATIENCE: Duration = Duration::from_secs(65);
/// How long one host is tried alone, before the next is tried too.
const HEAD_START: Duration = Duration::from_millis(500);

/// The values of a statement's `$1`, `$2` and so on.
pub(super) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

/// A failure to connect to the database or to run a statement, which may be transient.
pub(super) struct Fault {
    pub(super) cause: String,
    /// Whether the fault is transient, so that a retry may work. The statement may or may not have
    /// committed.
    pub(super) is_passing: bool,
}

impl Fault {
    /// Combines the faults of two tries to connect.
    fn followed_by(self, second: Self) -> Self {
        if self.cause == second.cause {
            return self;
        }
        let cause = format!("{}; and then: {}", self.cause, second.cause);
        Self { cause, is_passing: self.is_passing || second.is_passing }
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        // Lost connections, rollbacks, a lack of resources, shutdowns, locks, and a standby.
        const PASSING: [&str; 6] = ["08", "40", "53", "57", "55P03", "25006"];
        let Some(refusal) = error.as_db_error() else {
            let inner = std::error::Error::source(&error).map(|inner| format!(": {inner}"));
            return Self {
                cause: format!("{error}{}{}", inner.unwrap_or_default(), tls::advice(&error)),
                is_passing: true,
            };
        };
        let is_passing = PASSING.iter().any(|class| refusal.code().code().starts_with(class));
        Self { cause: refusal.message().to_owned(), is_passing }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::input(format_args!("the database: {}", fault.cause))
    }
}

/// An open PostgreSQL connection, with its prepared statements and the task that drives its socket.
struct Session {
    client: Client,
    statements: HashMap<&'static str, Statement>,
    task: tokio::task::AbortHandle,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// What each new connection of a [`Database`] is set up for.
#[derive(Clone, Default)]
struct Options {
    /// Statements that follow those of [`SESSION`].
    settings: Option<&'static str>,
    /// What is woken by each notification on the cluster's channel.
    listener: Option<Arc<Notify>>,
}

/// A blocking PostgreSQL client for one thread. It connects on demand, times out, and reconnects after a
/// fault.
pub(super) struct Database {
    address: Address,
    options: Options,
    session: Option<Session>,
    least_patience: Duration,
    patience: Duration,
    runtime: Runtime,
}

/// Takes the first host that lets it in and takes writes. A host that is silent for its head start is still
/// waited for, as it may be frozen or only slow. Meanwhile the others are tried again, as a standby may be promoted.
async fn connect(address: &Address, options: &Options) -> Result<Session, Fault> {
    let try_host = async |number: usize| {
        (number, connect_to(&address.hosts[number], &address.tls, options).await)
    };
    let mut untried = 0..address.hosts.len();
    let mut tries = FuturesUnordered::new();
    let mut faults = BTreeMap::new();
    loop {
        tries.extend(untried.next().map(try_host));
        match tokio::time::timeout(HEAD_START, tries.next()).await {
            Ok(Some((_, Ok(session)))) => return Ok(session),
            Ok(Some((number, Err(fault)))) => _ = faults.insert(number, fault),
            Ok(None) => break,
            Err(_) => tries.extend(std::mem::take(&mut faults).into_keys().map(try_host)),
        }
    }
    Err(faults.into_values().reduce(Fault::followed_by).expect("an address has a host"))
}

async fn connect_to(config: &Config, tls: &Tls, options: &Options) -> Result<Session, Fault> {
    let (client, mut connection) = match config.connect(tls.connector.clone()).await {
        Err(first) if let Some(mode) = tls.fallback_after(config, &first) => {
            let second = config.clone().ssl_mode(mode).connect(tls.connector.clone()).await;
            second.map_err(|second| Fault::from(first).followed_by(second.into()))?
        }
        first => first?,
    };
    let listener = options.listener.clone();
    let drive = async move {
        while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
            if let (AsyncMessage::Notification(_), Some(listener)) = (message, &listener) {
                listener.notify_one();
            }
        }
    };
    let task = tokio::spawn(drive).abort_handle();
    let session = Session { client, statements: HashMap::new(), task };
    let listen = options.listener.as_ref().map(|_| "LISTEN farwater");
    let script = Vec::from_iter([Some(SESSION), options.settings, listen].into_iter().flatten());
    session.client.batch_execute(&script.join(";")).await?;
    Ok(session)
}

impl Database {
    /// Makes a client, which connects when it is first used.
    pub(super) fn new(address: &Address) -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let address = address.clone();
        let patience = FIRST_PATIENCE;
        let runtime = runtime.map_err(Error::failure)?;
        let options = Options::default();
        Ok(Self { address, options, session: None, least_patience: patience, patience, runtime })
    }

    /// Uses the longest timeout from the start, for work that is not retried.
    pub(super) fn patient(self) -> Self {
        Self { least_patience: LAST_PATIENCE, patience: LAST_PATIENCE, ..self }
    }

    /// Has its statements use indexes, whatever the tables' statistics say.
    pub(super) fn for_queues(mut self) -> Self {
        self.options.settings = Some(QUEUE_SESSION);
        self
    }

    /// Has its commits wait for no disk and no standby, so that a crash may lose them.
    pub(super) fn without_durability(mut self) -> Self {
        self.options.settings = Some("SET synchronous_commit = off");
        self
    }

    /// Has each notification on the cluster's channel wake `listener`, during a statement or a [`wait`](Self::wait).
    pub(super) fn listening(mut self, listener: Arc<Notify>) -> Self {
        self.options.listener = Some(listener);
        self
    }

    /// Waits for `future`, and reads the connection meanwhile.
    pub(super) fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    /// Runs `work` once, within the timeout. Any fault ends the session, and with it any transaction.
    fn attempt<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut Session) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, Fault> {
        let known = self.session.take();
        let Self { address, options, .. } = &*self;
        let patience = self.patience;
        let work = async {
            let mut session =
                if let Some(known) = known { known } else { connect(address, options).await? };
            let answer = work(&mut session).await?;
            Ok::<_, Fault>((answer, session))
        };
        let Ok(outcome) =
            self.runtime.block_on(async { tokio::time::timeout(patience, work).await })
        else {
            self.patience = LAST_PATIENCE.min(2 * patience);
            return Err(Fault { cause: format!("no answer in {patience:?}"), is_passing: true });
        };
        let (answer, session) = outcome?;
        self.session = Some(session);
        self.patience = self.least_patience;
        Ok(answer)
    }

    /// Runs one statement. Outside a transaction it commits by itself, so a client that freezes holds no
    /// lock.
    pub(super) fn query(
        &mut self,
        sql: &'static str,
        parameters: Parameters,
    ) -> Result<Vec<Row>, Fault> {
        self.attempt(async |Session { client, statements, .. }| {
            if !statements.contains_key(sql) {
                statements.insert(sql, client.prepare(sql).await?);
            }
            client.query(&statements[sql], parameters).await
        })
    }

    pub(super) fn script(&mut self, sql: &'static str) -> Result<(), Fault> {
        self.attempt(async |session| session.client.batch_execute(sql).await)
    }
}
