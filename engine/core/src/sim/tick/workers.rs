//! The thread pool. Nothing that it does may show in a result.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use bevy_ecs::prelude::*;
use rayon::prelude::*;

use crate::math::Rng;
use crate::{Error, profile};

pub(crate) const MAX_THREADS: usize = 256;
/// How many jobs can read files at once.
const FILE_THREADS: usize = 4;

/// A resource with the simulation's thread pool.
///
/// Give it only work whose result does not depend on timing, and take the result on a tick that the
/// state decides. [`DueJobs`](crate::stream::DueJobs) keeps jobs until then.
#[derive(Resource, Clone)]
pub struct Workers {
    /// With one thread there is no pool, and all work is done by the caller.
    pool: Option<Arc<rayon::ThreadPool>>,
    /// The pool of [`start_io`](Self::start_io). It starts with its first job, and is `None` on a platform
    /// without threads.
    io_pool: Arc<OnceLock<Option<rayon::ThreadPool>>>,
    /// Draws a random delay for each job, once [`inject_delays`](Self::inject_delays) has been called.
    delays: Option<Arc<Mutex<Rng>>>,
}

impl Workers {
    pub(crate) fn new(threads: usize) -> Result<Self, Error> {
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::input(format_args!(
                "threads must be 1 to {MAX_THREADS}, not {threads}"
            )));
        }
        let pool = (threads > 1).then(|| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
            let name = |index| format!("farwater worker {index}");
            let pool = pool.start_handler(move |index| profile::name_thread(&name(index)));
            pool.thread_name(name).build().map(Arc::new)
        });
        let cannot_start =
            |error| Error::input(format_args!("cannot start {threads} threads: {error}"));
        let pool = pool.transpose().map_err(cannot_start)?;
        Ok(Self { pool, io_pool: Arc::default(), delays: None })
    }

    /// Delays jobs at random and runs pieces in reverse order, to expose results that depend on timing.
    pub(crate) fn inject_delays(&mut self, seed: u64) {
        self.delays = Some(Arc::new(Mutex::new(Rng::from_key(seed.into()))));
    }

    /// Does `work` on every piece, in any order. The pieces cover `rows` rows between them.
    pub fn for_each<T: Send>(
        &self,
        rows: usize,
        pieces: impl Iterator<Item = T>,
        work: impl Fn(T) + Send + Sync,
    ) {
        /// Below this, waking the pool costs more than it saves.
        const LEAST_ROWS: usize = 32_768;
        match &self.pool {
            _ if self.delays.is_some() => Vec::from_iter(pieces).into_iter().rev().for_each(work),
            Some(pool) if rows >= LEAST_ROWS => {
                let pieces: Vec<T> = pieces.collect();
                pool.install(|| pieces.into_par_iter().for_each(work));
            }
            _ => pieces.for_each(work),
        }
    }

    /// Like [`for_each`](Self::for_each), but returns the result for each piece, in order.
    pub fn map<T: Send, R: Send>(
        &self,
        rows: usize,
        pieces: impl ExactSizeIterator<Item = T>,
        work: impl Fn(T) -> R + Send + Sync,
    ) -> Vec<R> {
        let mut results = Vec::from_iter((0..pieces.len()).map(|_| None));
        self.for_each(rows, pieces.zip(&mut results), |(piece, result)| {
            *result = Some(work(piece))
        });
        results.into_iter().flatten().collect()
    }

    /// Starts `work` in the background.
    pub fn start<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Job<T> {
        self.start_on(self.pool.as_deref(), work)
    }

    /// Like [`start`](Self::start), for work that may wait long for a disk. It runs on threads of its own,
    /// even in a simulation with one thread, so it never holds up the work that a tick shares out.
    pub fn start_io<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Job<T> {
        self.start_on(self.io_pool(), work)
    }

    /// Does `work` on a thread of [`start_io`](Self::start_io). Nothing waits for it.
    pub(crate) fn detach_io(&self, work: impl FnOnce() + Send + 'static) {
        match self.io_pool() {
            Some(pool) => pool.spawn(work),
            None => work(),
        }
    }

    fn io_pool(&self) -> Option<&rayon::ThreadPool> {
        let start = || {
            let name = |index| format!("farwater files {index}");
            let pool = rayon::ThreadPoolBuilder::new().num_threads(FILE_THREADS).thread_name(name);
            pool.start_handler(move |index| profile::name_thread(&name(index))).build().ok()
        };
        self.io_pool.get_or_init(start).as_ref()
    }

    fn start_on<T: Send + 'static>(
        &self,
        pool: Option<&rayon::ThreadPool>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Job<T> {
        let slot = Arc::new(Mutex::new(JobState { work: Some(Box::new(work)), result: None }));
        let is_late = Arc::new(AtomicBool::new(pool.is_some()));
        if let Some(pool) = pool {
            // A job that has been dropped is not worth doing.
            let slot = Arc::downgrade(&slot);
            let is_late = is_late.clone();
            let delay = self.delays.as_ref().and_then(|rng| Some(rng.lock().ok()?.below(400)));
            pool.spawn(move || {
                if let Some(micros) = delay {
                    std::thread::sleep(Duration::from_micros(micros));
                }
                if let Some(slot) = slot.upgrade()
                    && let Ok(mut slot) = slot.try_lock()
                    && let Some(work) = slot.work.take()
                {
                    slot.result = Some(catch_unwind(AssertUnwindSafe(work)));
                    is_late.store(false, Ordering::Relaxed);
                }
            });
        }
        Job { slot, is_late }
    }
}

/// The work of a job until it is taken, and then its result.
struct JobState<T> {
    work: Option<Box<dyn FnOnce() -> T + Send>>,
    result: Option<std::thread::Result<T>>,
}

/// A handle to background work from [`Workers::start`]. Dropping it cancels the work, unless a worker has
/// begun.
pub struct Job<T> {
    /// The worker holds the lock for as long as it works.
    slot: Arc<Mutex<JobState<T>>>,
    /// Kept outside `slot`, because a worker that finds the lock taken skips the job.
    is_late: Arc<AtomicBool>,
}

impl<T> Job<T> {
    /// Whether `finish` would have to wait for, or stand in for, a worker.
    pub fn is_late(&self) -> bool {
        self.is_late.load(Ordering::Relaxed)
    }

    /// The result. Work that no worker has begun is done here, and a worker's panic goes on here.
    pub fn finish(self) -> T {
        let waiting =
            self.is_late().then(|| profile::zone(profile::Work::Engine, "wait for workers"));
        let mut slot = self.slot.lock().unwrap_or_else(PoisonError::into_inner);
        drop(waiting);
        match (slot.work.take(), slot.result.take()) {
            (Some(work), _) => work(),
            (None, Some(result)) => result.unwrap_or_else(|panic| resume_unwind(panic)),
            (None, None) => unreachable!("a worker leaves a result before it lets go of the lock"),
        }
    }
}
