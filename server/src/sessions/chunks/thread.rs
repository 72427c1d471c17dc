//! The thread that makes chunks and sends them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use farwater::Error;

use crate::link::Link;
use crate::wire::Reply;

/// Work for the chunk thread, such as generating a chunk and sending it.
type Job = Box<dyn FnOnce() + Send>;

/// A handle to the one thread that runs the jobs. It runs them in order, so no change overtakes its chunk.
pub(super) struct ChunkThread {
    jobs: Sender<Job>,
    /// How many of the unfinished jobs send changes.
    changing: Arc<AtomicUsize>,
    is_stopping: Arc<AtomicBool>,
    handle: Option<JoinHandle<()>>,
}

/// Runs a recipe, and turns a panic into an error, as a generator is the game's own code.
pub(super) fn make<T>(recipe: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    let made = catch_unwind(AssertUnwindSafe(recipe));
    made.unwrap_or_else(|_| Err(Error::failure("its generator has failed")))
}

impl ChunkThread {
    pub(super) fn start() -> Result<Self, Error> {
        let (jobs, queue) = channel::<Job>();
        let is_stopping = Arc::new(AtomicBool::new(false));
        let stop = is_stopping.clone();
        let work =
            move || queue.into_iter().take_while(|_| !stop.load(Relaxed)).for_each(|job| job());
        let thread = std::thread::Builder::new().name("farwater-chunks".to_owned());
        let handle = Some(thread.spawn(work).map_err(Error::failure)?);
        Ok(Self { jobs, changing: Arc::default(), is_stopping, handle })
    }

    pub(super) fn run(&self, job: impl FnOnce() + Send + 'static) {
        _ = self.jobs.send(Box::new(job));
    }

    /// Sends a message after those of the jobs so far.
    pub(super) fn send(&self, link: &Arc<Link>, reply: Reply) {
        let link = link.clone();
        self.run(move || link.send(&reply));
    }

    /// Runs a job that sends changes.
    pub(super) fn run_change(&self, job: impl FnOnce() + Send + 'static) {
        let changing = self.changing.clone();
        changing.fetch_add(1, Relaxed);
        self.run(move || {
            job();
            changing.fetch_sub(1, Relaxed);
        });
    }

    /// Whether some changes have yet to be sent.
    pub(super) fn is_behind(&self) -> bool {
        self.changing.load(Relaxed) > 0
    }
}

impl Drop for ChunkThread {
    /// Waits for the current job and drops the others, as their snapshots would keep the store open.
    fn drop(&mut self) {
        self.is_stopping.store(true, Relaxed);
        // An empty job wakes an idle thread.
        self.run(|| {});
        if let Some(handle) = self.handle.take() {
            _ = handle.join();
        }
    }
}
