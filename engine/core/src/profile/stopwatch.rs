//! Timing every system, command and job, with no other program.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// The most names of each kind. Any more count as one.
const MAX_NAMES: usize = 1024;

/// The kind of work that a profiling zone measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Work {
    /// A system.
    System,
    /// The handler of a command.
    Command,
    /// A piece of work for the pool, whichever thread does it.
    Job,
    /// The hash, waiting for workers, and the like.
    Engine,
    /// A [`zone!`](crate::zone).
    Zone,
    /// Writing to a disk on a thread of its own, which no tick waits for.
    Io,
}

/// The calls and the time of one named piece of work, such as a system, since [`Stopwatch::take`] last
/// ran.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lap {
    /// The kind of work.
    pub work: Work,
    /// The name of the system, command, job or zone.
    pub name: Arc<str>,
    /// How many times the work has run to its end.
    pub calls: u64,
    /// Its self time: the total, less that of the zones nested in it on the same thread.
    pub time: Duration,
}

/// Every [`Lap`] of the process, with an index by name.
#[derive(Default)]
struct Laps {
    all: Vec<Lap>,
    /// For each kind of [`Work`], the index in `all` of each name.
    numbers: [HashMap<Arc<str>, usize>; 6],
}

static IS_RUNNING: AtomicBool = AtomicBool::new(false);
static LAPS: Mutex<Option<Laps>> = Mutex::new(None);

thread_local! {
    /// The time of the work that has ended within this thread's innermost timer.
    static INNER: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

fn laps() -> MutexGuard<'static, Option<Laps>> {
    LAPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Times the work of every simulation in the process until it is dropped. Without one, the engine
/// reads no clock.
pub struct Stopwatch(());

impl Stopwatch {
    /// `None` if one is running already.
    pub fn start() -> Option<Self> {
        (!IS_RUNNING.swap(true, Ordering::Relaxed)).then(|| {
            laps().get_or_insert_default().all.iter_mut().for_each(Lap::reset);
            Self(())
        })
    }

    /// Visits and resets the work that has ended since the last call. Each lap comes with a stable index.
    pub fn take(&mut self, mut visit: impl FnMut(usize, &Lap)) {
        for (number, lap) in laps().iter_mut().flat_map(|laps| laps.all.iter_mut().enumerate()) {
            if lap.calls > 0 {
                visit(number, lap);
                lap.reset();
            }
        }
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        IS_RUNNING.store(false, Ordering::Relaxed);
    }
}

impl Lap {
    fn reset(&mut self) {
        self.calls = 0;
        self.time = Duration::ZERO;
    }
}

/// Times one run of a zone, and adds its self time to the zone's [`Lap`] when dropped.
pub(super) struct Timer {
    number: usize,
    began: Instant,
    /// What `INNER` was for the timer around this one.
    outer: Duration,
}

impl Timer {
    #[inline]
    pub(super) fn start(work: Work, name: &str) -> Option<Self> {
        IS_RUNNING.load(Ordering::Relaxed).then(|| Self::start_now(work, name))
    }

    #[cold]
    fn start_now(work: Work, name: &str) -> Self {
        let mut laps = laps();
        let Laps { all, numbers } = laps.get_or_insert_default();
        let numbers = &mut numbers[work as usize];
        let name =
            if numbers.len() < MAX_NAMES || numbers.contains_key(name) { name } else { "others" };
        let number = numbers.get(name).copied().unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            numbers.insert(name.clone(), all.len());
            all.push(Lap { work, name, calls: 0, time: Duration::ZERO });
            all.len() - 1
        });
        drop(laps);
        Self { number, outer: INNER.take(), began: Instant::now() }
    }
}

impl Drop for Timer {
    #[cold]
    fn drop(&mut self) {
        let whole = self.began.elapsed();
        let own = whole.saturating_sub(INNER.replace(self.outer + whole));
        if let Some(lap) = laps().as_mut().and_then(|laps| laps.all.get_mut(self.number)) {
            lap.calls += 1;
            lap.time += own;
        }
    }
}
