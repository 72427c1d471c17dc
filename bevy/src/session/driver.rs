//! The session's thread: it keeps time, and runs the app's jobs between ticks.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::sim::{Id, Refused};

use super::local::Local;
use super::runner::{Runner, Step};
use super::{SessionState, lock};
use crate::mirror::EventQueues;
use crate::source::{Kind, Source};

/// A world that is further behind than this gives up the ticks that it owes, and goes on more slowly.
const MAX_DEBT: Duration = Duration::from_millis(250);
/// The most jobs between two ticks that are both due, so that jobs cannot starve the world.
const MAX_JOBS: usize = 1024;

pub(super) type Job = Box<dyn FnOnce(&mut Driver) + Send>;

/// What the app knows of the thread.
#[derive(Clone, Default)]
pub(super) struct Status {
    pub(super) state: SessionState,
    pub(super) tick: u64,
    /// When that tick was done, and the time to the next. It is `None` if there is nothing to interpolate.
    pub(super) pace: Option<(Instant, Duration)>,
    pub(super) last_tick: Option<u64>,
    pub(super) player: Option<Id>,
    /// How many simulations it has made. Each needs views of its own.
    pub(super) simulations: u64,
}

/// What the app and the thread both hold.
#[derive(Clone, Default)]
pub(super) struct Shared {
    pub(super) status: Arc<Mutex<Status>>,
    pub(super) is_stopping: Arc<AtomicBool>,
    /// How many seeks have been asked for. Only the latest is made, so that dragging a slider queues no work.
    pub(super) seeks: Arc<AtomicU64>,
}

pub(crate) struct Driver {
    pub(crate) runner: Box<dyn Runner>,
    shared: Shared,
    events: EventQueues,
    is_paused: bool,
    speed: f64,
    due: Instant,
    has_ended: bool,
    failure: Option<Error>,
}

/// It is `None` if the session has stopped meanwhile.
#[cfg_attr(not(feature = "client"), expect(unused_variables))]
fn open(source: &Source, shared: &Shared) -> Result<Option<Box<dyn Runner>>, Error> {
    #[cfg(feature = "recording")]
    if source.record.is_some() && !matches!(source.kind, Kind::Scenario(_) | Kind::ScenarioFile(_))
    {
        return Err(Error::input(
            "only a local simulation is recorded here; a server records its own",
        ));
    }
    Ok(Some(match &source.kind {
        Kind::Scenario(scenario) => {
            Box::new(Local::new(source, scenario, source.builder(|builder| builder))?)
        }
        Kind::ScenarioFile(path) => Box::new(Local::of_file(source, path)?),
        #[cfg(feature = "recording")]
        Kind::Recording(path) => Box::new(super::replayed::Replayed::new(source, path)?),
        #[cfg(feature = "client")]
        Kind::Server(url, login) => {
            match super::Remote::connect(source, url, login.clone(), shared.is_stopping.clone())? {
                Some(remote) => Box::new(remote),
                None => return Ok(None),
            }
        }
    }))
}

/// Runs a world until it fails or the session stops.
pub(super) fn run(
    source: &Source,
    events: EventQueues,
    shared: &Shared,
    jobs: &Receiver<Job>,
) -> Result<(), Error> {
    let Some(runner) = open(source, shared)? else { return Ok(()) };
    let mut driver = Driver {
        runner,
        shared: shared.clone(),
        events,
        is_paused: source.is_paused,
        speed: 1.0,
        due: Instant::now(),
        has_ended: false,
        failure: None,
    };
    let simulation = driver.runner.simulation();
    driver.failure = driver.events.check(simulation).err();
    driver.events.collect(simulation);
    driver.publish(false, true);
    while driver.is_alive() {
        driver.run_jobs_until_due(jobs);
        if driver.is_alive() && driver.until_due() == Some(Duration::ZERO) {
            let now = Instant::now();
            driver.due = if now > driver.due + MAX_DEBT { now } else { driver.due };
            let interval = driver.interval();
            driver.due += interval;
            driver.step();
        }
    }
    let finished = driver.runner.finish(driver.failure.as_ref());
    driver.failure.map_or(finished, Err)
}

impl Driver {
    fn is_alive(&self) -> bool {
        self.failure.is_none() && !self.shared.is_stopping.load(Ordering::Relaxed)
    }

    fn keeps_own_time(&self) -> bool {
        self.runner.own_interval().is_some()
    }

    fn interval(&mut self) -> Duration {
        let seconds = self.runner.simulation().clock().tick_length().as_secs_f64() / self.speed;
        // An `Instant` cannot be arbitrarily far ahead.
        self.runner.own_interval().unwrap_or(Duration::from_secs_f64(seconds.min(1e9)))
    }

    /// The time to the next tick, if one is to come.
    fn until_due(&self) -> Option<Duration> {
        if self.has_ended {
            None
        } else if self.keeps_own_time() {
            Some(Duration::ZERO)
        } else {
            (!self.is_paused).then(|| self.due.saturating_duration_since(Instant::now()))
        }
    }

    fn run_jobs_until_due(&mut self, jobs: &Receiver<Job>) {
        for _ in 0..MAX_JOBS {
            match jobs.recv_timeout(self.until_due().unwrap_or(Duration::MAX)) {
                Ok(job) if self.is_alive() => job(self),
                Err(RecvTimeoutError::Timeout) => return,
                _ => return self.shared.is_stopping.store(true, Ordering::Relaxed),
            }
            if !self.is_alive() {
                return;
            }
        }
    }

    fn step(&mut self) {
        let stepped = self.runner.step();
        for refused in self.runner.take_refusals() {
            self.refuse(refused);
        }
        match stepped {
            Ok(Step::Ticked) => {
                self.events.collect(self.runner.simulation());
                self.publish(!self.is_paused || self.keeps_own_time(), false);
            }
            Ok(Step::Waited) => {}
            Ok(Step::Lost) => lock(&self.shared.status).state = SessionState::Reconnecting,
            Ok(Step::Ended) => {
                self.has_ended = true;
                lock(&self.shared.status).state = SessionState::Ended;
            }
            Err(error) => self.failure = Some(error),
        }
    }

    fn publish(&mut self, is_paced: bool, is_new_simulation: bool) {
        let status = Status {
            state: SessionState::Running,
            tick: self.runner.simulation().tick(),
            pace: is_paced.then(|| (Instant::now(), self.interval())),
            last_tick: self.runner.last_tick(),
            player: self.runner.player(),
            simulations: lock(&self.shared.status).simulations + u64::from(is_new_simulation),
        };
        *lock(&self.shared.status) = status;
    }

    pub(super) fn refuse(&mut self, refused: Refused) {
        self.events.add(self.runner.simulation().tick(), refused);
    }

    pub(super) fn set_paused(&mut self, is_paused: bool) {
        if std::mem::replace(&mut self.is_paused, is_paused) && !is_paused {
            self.due = Instant::now();
        }
    }

    pub(super) fn set_speed(&mut self, speed: f64) {
        let left = self.due.saturating_duration_since(Instant::now());
        self.due = Instant::now() + left.mul_f64(self.speed / speed);
        self.speed = speed;
    }

    pub(super) fn step_by(&mut self, ticks: u64) {
        for _ in 0..ticks {
            if !self.is_alive() || self.has_ended || self.keeps_own_time() {
                break;
            }
            self.step();
            self.due = Instant::now() + self.interval();
        }
    }

    pub(super) fn seek(&mut self, tick: u64, number: u64) {
        let is_latest = self.shared.seeks.load(Ordering::Relaxed) == number;
        if let Some(last) = self.runner.last_tick().filter(|_| is_latest) {
            self.failure = self.go_to(tick.min(last)).err();
        }
    }

    /// The ticks on the way give no events.
    fn go_to(&mut self, tick: u64) -> Result<(), Error> {
        let is_new_simulation = self.runner.rewind_to(tick)?;
        while self.runner.simulation().tick() < tick
            && self.is_alive()
            && self.runner.step()? == Step::Ticked
        {}
        self.has_ended = false;
        self.due = Instant::now() + self.interval();
        self.publish(false, is_new_simulation);
        Ok(())
    }
}
