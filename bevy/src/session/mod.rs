//! The app's side of the running world.

mod answer;
mod driver;
mod local;
#[cfg(feature = "recording")]
mod recorder;
#[cfg(feature = "client")]
mod remote;
#[cfg(feature = "recording")]
mod replayed;
mod runner;

use std::any::type_name;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use bevy_app::{App, AppExit, Last, PreUpdate};
use bevy_ecs::prelude::*;
use farwater::Error;
use farwater::sim::{Id, Payload, Refused, Simulation};

pub use self::answer::Answer;
use self::driver::{Driver, Job, Shared, Status};
#[cfg(feature = "client")]
pub(crate) use self::remote::Remote;
pub(crate) use self::runner::Runner;
use crate::mirror::EventQueues;
use crate::{MirrorSystems, Source};

const SPEEDS: [f64; 2] = [1e-3, 1e6];

/// How far a [`Session`] has got.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionState {
    /// There is no [`Source`] yet, or the session has been [stopped](Session::stop).
    #[default]
    Idle,
    /// It is building the world, or connecting.
    Starting,
    /// There is a world, paused or not.
    Running,
    /// A connection has been lost, and is being tried again. Requests wait for that.
    Reconnecting,
    /// A recording is at its end, or the server has removed the player.
    Ended,
    /// It has stopped. The mirrored entities stay as they were.
    Failed(Error),
}

/// Tells one simulation from another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SimulationNumber {
    pub(crate) source: u64,
    /// A recording gets a new simulation when it seeks back.
    of_source: u64,
}

/// The running thread, and the ways to it.
struct Thread {
    handle: JoinHandle<Result<(), Error>>,
    jobs: Sender<Job>,
    shared: Shared,
}

impl Thread {
    fn is_stopping(&self) -> bool {
        self.shared.is_stopping.load(Ordering::Relaxed)
    }

    fn begin_to_stop(&self) {
        self.shared.is_stopping.store(true, Ordering::Relaxed);
        // The job only wakes the thread.
        _ = self.jobs.send(Box::new(|_| {}));
    }
}

/// The resource that controls the world. What it reports is as of the start of the frame.
///
/// Requests go to the simulation's thread, which takes them in order between ticks. None of them waits, but for
/// [`wait`](Self::wait) and [`stop`](Self::stop).
#[derive(Resource, Default)]
pub struct Session {
    thread: Option<Thread>,
    status: Status,
    /// How many sources have been started.
    sources: u64,
    is_paused: bool,
    speed: Option<f64>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Session {
    /// How far it has got.
    pub fn state(&self) -> &SessionState {
        &self.status.state
    }

    /// The latest tick.
    pub fn tick(&self) -> u64 {
        self.status.tick
    }

    /// The last tick of a recording. Other sources have none.
    pub fn last_tick(&self) -> Option<u64> {
        self.status.last_tick
    }

    /// The player's entity: the connection's, that of [`Source::as_player`], or a recording's first.
    pub fn player(&self) -> Option<Id> {
        self.status.player
    }

    /// Sends a command for the next tick, from the player if there is one. If it is refused, here or in the world,
    /// an [`Emitted<Refused>`](crate::Emitted) says why.
    pub fn send<C: Payload>(&self, command: C) {
        self.run(move |driver| {
            let order = driver.runner.simulation().order(&command);
            let name = order.as_ref().map_or(type_name::<C>(), |order| &order.name).to_owned();
            if let Err(error) = order.and_then(|order| driver.runner.send(order)) {
                driver.refuse(Refused::new(name, error));
            }
        });
    }

    /// Reads the simulation between two ticks, as for a ray cast. The next tick waits for `read`.
    pub fn read<R: Send + 'static>(
        &self,
        read: impl FnOnce(&Simulation) -> R + Send + 'static,
    ) -> Answer<R> {
        self.ask(|runner| read(runner.simulation()))
    }

    /// Whether it has been paused.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Stops or starts the ticks. A server's go on.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
        self.run(move |driver| driver.set_paused(is_paused));
    }

    /// How many times as fast as real time it runs.
    pub fn speed(&self) -> f64 {
        self.speed.unwrap_or(1.0)
    }

    /// Sets the speed, from 0.001 to 1,000,000. A server keeps its own.
    pub fn set_speed(&mut self, speed: f64) {
        let speed = if speed > SPEEDS[0] { speed.min(SPEEDS[1]) } else { SPEEDS[0] };
        self.speed = Some(speed);
        self.run(move |driver| driver.set_speed(speed));
    }

    /// Runs this many ticks at once, paused or not. A server keeps its own time.
    pub fn step(&self, ticks: u64) {
        self.run(move |driver| driver.step_by(ticks));
    }

    /// Takes a recording to `tick`, or to its nearer end. The ticks between give no events. A seek that has not
    /// begun is dropped when another is asked for.
    pub fn seek(&self, tick: u64) {
        if let Some(thread) = &self.thread {
            let number = thread.shared.seeks.fetch_add(1, Ordering::Relaxed) + 1;
            self.run(move |driver| driver.seek(tick, number));
        }
    }

    /// Blocks until the thread has done all that it has been asked, for a test or a screenshot.
    pub fn wait(&self) {
        let (sender, done) = mpsc::channel::<()>();
        self.run(move |_| drop(sender));
        _ = done.recv();
        // A thread that is ending drops its jobs a moment before it is done.
        while self.thread.as_ref().is_some_and(|it| it.is_stopping() && !it.handle.is_finished()) {
            std::thread::yield_now();
        }
    }

    /// Ends the world, and blocks until its recording is whole or its player has left. The plugin does so when the
    /// app exits.
    pub fn stop(&mut self) {
        let Some(thread) = self.thread.take() else { return };
        thread.begin_to_stop();
        let Thread { handle, shared, .. } = thread;
        let panicked = |_| Err(Error::failure("the simulation's thread has panicked"));
        let result = handle.join().unwrap_or_else(panicked);
        self.status = lock(&shared.status).clone();
        self.status.state = result.map_or_else(SessionState::Failed, |()| SessionState::Idle);
    }

    fn start(&mut self, source: Source, events: EventQueues) -> Result<(), Error> {
        self.sources += 1;
        self.is_paused = source.is_paused;
        self.speed = None;
        self.status = Status { state: SessionState::Starting, ..Status::default() };
        let shared = Shared::default();
        *lock(&shared.status) = self.status.clone();
        let (jobs, receiver) = mpsc::channel();
        let theirs = shared.clone();
        let handle = std::thread::Builder::new()
            .name("farwater".to_owned())
            // As much as a program's main thread has on Linux, where a game's tests run.
            .stack_size(8 << 20)
            .spawn(move || driver::run(&source, events, &theirs, &receiver))
            .map_err(|error| Error::io("start a thread", &error))?;
        self.thread = Some(Thread { handle, jobs, shared });
        Ok(())
    }

    fn run(&self, job: impl FnOnce(&mut Driver) + Send + 'static) {
        // A thread that has ended takes no job. The next frame reports why.
        _ = self.thread.as_ref().map(|thread| thread.jobs.send(Box::new(job)));
    }

    pub(crate) fn ask<R: Send + 'static>(
        &self,
        ask: impl FnOnce(&mut dyn Runner) -> R + Send + 'static,
    ) -> Answer<R> {
        let (answer, give) = Answer::new();
        self.run(move |driver| give(ask(&mut *driver.runner)));
        answer
    }

    /// Tells one source from another.
    pub(crate) fn source_number(&self) -> u64 {
        self.sources
    }

    /// It is `None` while there is no simulation to ask.
    pub(crate) fn simulation_number(&self) -> Option<SimulationNumber> {
        let is_there = self.thread.is_some() && self.status.simulations > 0;
        is_there.then_some(SimulationNumber {
            source: self.sources,
            of_source: self.status.simulations,
        })
    }

    /// Whether ticks are coming by themselves.
    pub(crate) fn is_ticking(&self) -> bool {
        self.status.state == SessionState::Running && self.status.pace.is_some() && !self.is_paused
    }

    /// How far to interpolate a view whose latest tick is `tick`.
    pub(crate) fn fraction(&self, tick: u64) -> f64 {
        match self.status.pace {
            // The view has a tick that ended after the status was read.
            Some(_) if tick > self.status.tick => 0.0,
            Some((done, interval)) => done.elapsed().div_duration_f64(interval).min(1.0),
            None => 1.0,
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.stop();
    }
}

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<Session>();
    app.add_systems(PreUpdate, follow_thread.in_set(MirrorSystems::Session));
    app.add_systems(Last, stop_on_exit);
}

fn follow_thread(
    mut session: ResMut<Session>,
    source: Option<Res<Source>>,
    events: Res<EventQueues>,
    mut commands: Commands,
) {
    // The old world ends in the background, and the new one starts after it, as it may need the same file.
    if let Some(thread) = session.thread.as_ref().filter(|_| source.is_some()) {
        thread.begin_to_stop();
    }
    if session.thread.as_ref().is_some_and(|thread| thread.handle.is_finished()) {
        session.stop();
        // The app gets a frame in which to see the failure.
        if matches!(session.state(), SessionState::Failed(_)) {
            return;
        }
    }
    if let Some(source) = source.filter(|_| session.thread.is_none()) {
        events.clear();
        commands.remove_resource::<Source>();
        if let Err(error) = session.start(source.clone(), events.clone()) {
            session.status.state = SessionState::Failed(error);
        }
    } else if let Some(status) = session.thread.as_ref().map(|it| lock(&it.shared.status).clone()) {
        session.status = status;
    }
}

pub(crate) fn stop_on_exit(mut exits: MessageReader<AppExit>, mut session: ResMut<Session>) {
    if exits.read().count() > 0 {
        session.stop();
    }
}

pub(crate) fn exit_on_failure(
    session: Res<Session>,
    mut exits: MessageWriter<AppExit>,
    mut reported: Local<u64>,
) {
    if let SessionState::Failed(error) = session.state()
        && std::mem::replace(&mut *reported, session.sources) != session.sources
    {
        eprintln!("error: {error}");
        exits.write(AppExit::error());
    }
}
