//! A store whose writes run on a thread of their own.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use super::database::{Commit, Database};
use super::{Store, log, notes};
use crate::sim::{Blobs, Extent, Simulation};
use crate::{Error, profile};

/// How many flushes may wait for the disk. The caller then waits too, so that memory stays bounded.
const MAX_WAITING: usize = 1024;

/// What the caller wants done once a write is on the disk.
type OnDurable = Box<dyn FnOnce() + Send>;

/// Log entries and notes that go to the disk in one transaction.
#[derive(Default)]
struct Flush {
    entries: Vec<log::Entry>,
    notes: notes::Changes,
    on_durable: Vec<OnDurable>,
}

/// One write, as it waits for the writing thread.
enum Task {
    Flush(Flush),
    /// A commit, with its save in pieces.
    Commit(Commit, Vec<Vec<u8>>, OnDurable),
}

/// A commit that the writing thread has been given.
struct PendingCommit {
    /// The archive that it holds.
    blobs: Blobs,
    is_done: Arc<OnceLock<()>>,
}

/// A [`Store`] for a host that must not wait for the disk. Writes happen in the order of the calls, and each
/// calls back once it is durable.
///
/// After a write has failed, no later one is made or calls back, and every method returns the error.
/// Dropping it waits for the writes that it has been given.
pub struct BackgroundStore {
    store: Store,
    writer: Writer,
    pending: Option<PendingCommit>,
    failure: Arc<OnceLock<Error>>,
}

/// The writing thread, which ends when its queue is dropped.
struct Writer(Option<(SyncSender<Task>, JoinHandle<()>)>);

impl Writer {
    fn send(&self, task: Task) {
        // The thread has gone only after a failure, which the next call reports.
        if let Some((queue, _)) = &self.0 {
            _ = queue.send(task);
        }
    }

    fn finish(&mut self) {
        if let Some((queue, thread)) = self.0.take() {
            drop(queue);
            _ = thread.join();
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.finish();
    }
}

impl BackgroundStore {
    /// Starts the thread that writes `store`.
    pub fn new(store: Store) -> Result<Self, Error> {
        store.database.open_reader()?;
        let (queue, tasks) = sync_channel(MAX_WAITING);
        let failure = Arc::new(OnceLock::new());
        let write = {
            let database = store.database.clone();
            let failure = failure.clone();
            move || {
                profile::name_thread("farwater store");
                if let Err(error) = write_all(&database, &tasks) {
                    _ = failure.set(error);
                }
            }
        };
        let thread = std::thread::Builder::new().name("farwater store".into()).spawn(write);
        let thread = thread.map_err(|error| Error::io("start the store's thread", &error))?;
        Ok(Self { store, writer: Writer(Some((queue, thread))), pending: None, failure })
    }

    fn check(&self) -> Result<(), Error> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// As [`Store::log`]. It also frees the blobs that a finished commit has put on the disk.
    pub fn log(&mut self, simulation: &mut Simulation) -> Result<(), Error> {
        self.check()?;
        self.take_finished_commit(simulation);
        self.store.log(simulation)
    }

    fn take_finished_commit(&mut self, simulation: &mut Simulation) {
        if let Some(commit) = self.pending.take_if(|commit| commit.is_done.get().is_some()) {
            let source = self.store.latest_blobs();
            simulation.world_mut().resource_mut::<Blobs>().rebase(&commit.blobs, source);
        }
    }

    /// As [`Store::set_note`].
    pub fn set_note(&mut self, key: String, text: Option<String>) {
        self.store.set_note(key, text);
    }

    /// Whether [`flush`](Self::flush) has any command or note to write.
    pub fn has_unflushed(&self) -> bool {
        !self.store.unflushed.is_empty() || !self.store.unflushed_notes.is_empty()
    }

    /// Starts a [`Store::flush`]. The writing thread calls `on_durable` when that has ended.
    pub fn flush(&mut self, on_durable: impl FnOnce() + Send + 'static) -> Result<(), Error> {
        self.writer.send(Task::Flush(Flush {
            entries: std::mem::take(&mut self.store.unflushed),
            notes: std::mem::take(&mut self.store.unflushed_notes),
            on_durable: vec![Box::new(on_durable)],
        }));
        self.check()
    }

    /// Starts a [`Store::commit`], unless the one before it is still under way. Returns whether it did.
    ///
    /// The caller's thread only encodes the live entities, which takes little longer than copying them.
    pub fn commit(
        &mut self,
        simulation: &mut Simulation,
        on_durable: impl FnOnce() + Send + 'static,
    ) -> Result<bool, Error> {
        self.check()?;
        self.take_finished_commit(simulation);
        if self.pending.is_some() {
            return Ok(false);
        }
        let commit = self.store.next_commit(simulation)?;
        let mut save = Vec::new();
        simulation.save_with(Extent::Nothing, &mut |bytes| {
            save.push(bytes.to_vec());
            Ok(())
        })?;
        self.store.begin_log(&commit, simulation);
        let is_done = Arc::new(OnceLock::new());
        self.pending =
            Some(PendingCommit { blobs: commit.blobs.clone(), is_done: is_done.clone() });
        let done = move || {
            _ = is_done.set(());
            on_durable();
        };
        self.writer.send(Task::Commit(commit, save, Box::new(done)));
        Ok(true)
    }

    /// Waits for every write that has been started, and gives the store back.
    pub fn finish(mut self, simulation: &mut Simulation) -> Result<Store, Error> {
        self.writer.finish();
        self.check()?;
        self.take_finished_commit(simulation);
        Ok(self.store)
    }
}

/// Carries out the tasks until the queue is dropped. Flushes that wait together share a transaction, so a
/// slow disk makes them later but not ever more behind.
fn write_all(database: &Database, tasks: &Receiver<Task>) -> Result<(), Error> {
    while let Ok(first) = tasks.recv() {
        let mut gathered = Flush::default();
        for task in std::iter::once(first).chain(tasks.try_iter().take(MAX_WAITING)) {
            match task {
                Task::Flush(flush) => gathered.extend(flush),
                Task::Commit(commit, save, on_durable) => {
                    std::mem::take(&mut gathered).write(database)?;
                    let _zone = profile::zone(profile::Work::Io, "commit");
                    database.commit(&commit, |sink| save.iter().try_for_each(|it| sink(it)))?;
                    database.checkpoint()?;
                    // The commit's archive holds an old generation, which the next one should prune.
                    drop(commit);
                    on_durable();
                }
            }
        }
        gathered.write(database)?;
    }
    Ok(())
}

impl Flush {
    fn extend(&mut self, later: Self) {
        self.entries.extend(later.entries);
        self.notes.extend(later.notes);
        self.on_durable.extend(later.on_durable);
    }

    fn write(self, database: &Database) -> Result<(), Error> {
        if !self.entries.is_empty() || !self.notes.is_empty() {
            let _zone = profile::zone(profile::Work::Io, "flush");
            database.append(&self.entries, &self.notes)?;
            database.checkpoint()?;
        }
        self.on_durable.into_iter().for_each(|call| call());
        Ok(())
    }
}
