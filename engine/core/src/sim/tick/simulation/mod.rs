//! A running game.

mod resume;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;

use super::clock::TickStart;
use super::command::{MAX_PENDING, too_many_commands};
use super::handlers::HandlerWatch;
use super::mailbox::{Mail, Mailbox};
use super::public_streams::PublicStreams;
use super::schedule::Schedule;
use super::step_watch::{Step, StepWatch};
use crate::sim::entity::lifecycle::PlayHooks;
use crate::sim::entity::spawn::SpawnCounters;
use crate::sim::game::setup::NaturalLength;
use crate::sim::state::archive::WrittenKeys;
use crate::sim::state::hash::{Hasher, total};
use crate::sim::state::manifest::Manifests;
use crate::sim::state::registry::Registry;
use crate::sim::state::undeclared::UndeclaredWatch;
use crate::sim::{
    Clock, Events, Id, Ids, Notice, Order, Payload, Report, StateHash, StructuralChanges,
    catch_panic,
};
use crate::{Error, profile};

/// The step of a tick that has just run, for an observer: none yet, or the command or system with this
/// index.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Nothing,
    Command(usize),
    System(usize),
}

/// A callback that looks at the state between the stages of a tick.
type Observe<'a> = &'a mut dyn FnMut(Stage, &mut Simulation);

/// A callback that runs after every tick and restore, until it returns `false`.
type Listener = Box<dyn FnMut(&World) -> bool + Send>;

/// A world that advances one tick at a time.
///
/// It reads no clock and, unless asked to, starts no thread. Nothing outside can change it but
/// through commands, which is why a recording of the commands replays it.
pub struct Simulation {
    pub(crate) world: World,
    pub(crate) registry: Arc<Registry>,
    schedule: Schedule,
    hasher: Mutex<Hasher>,
    undeclared: UndeclaredWatch,
    /// The stages of the running tick so far, each with the change tick at which it began.
    stage_starts: Vec<(Stage, Tick)>,
    pub(crate) manifests: Mutex<Manifests>,
    mail: Arc<Mail>,
    pending: Vec<Order>,
    applied: Vec<Order>,
    /// For each command in `applied`, why it was refused, if it was.
    refusals: Vec<Option<String>>,
    listeners: Vec<Listener>,
    failure: Option<Error>,
    natural_length: NaturalLength,
    /// What the clock is given again after a load, as a save does not hold it.
    streams: PublicStreams,
}

impl Simulation {
    pub(crate) fn start(
        mut world: World,
        registry: Arc<Registry>,
        mut schedule: Schedule,
        natural_length: NaturalLength,
    ) -> Result<Self, Error> {
        let failure = |cause| Error::failure(format_args!("tick 0: {cause}"));
        schedule.runner.refreshers.retain(|it| world.contains_resource_by_id(it.resource));
        schedule.runner.run_list(&mut schedule.on_start, &mut world, &registry).map_err(failure)?;
        world.resource_mut::<PlayHooks>().has_started = true;
        Ok(Self {
            hasher: Mutex::new(Hasher::new(&mut world, &registry)),
            manifests: Mutex::new(Manifests::new(&mut world)),
            undeclared: UndeclaredWatch::new(&mut world, &registry).map_err(failure)?,
            stage_starts: Vec::new(),
            streams: world.resource::<Clock>().streams.clone(),
            world,
            registry,
            schedule,
            mail: Arc::default(),
            pending: Vec::new(),
            applied: Vec::new(),
            refusals: Vec::new(),
            listeners: Vec::new(),
            failure: None,
            natural_length,
        })
    }

    /// The world, to read.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The tick, its length and the seed.
    pub fn clock(&self) -> &Clock {
        self.world.resource()
    }

    /// The number of ticks that have run.
    pub fn tick(&self) -> u64 {
        self.clock().tick()
    }

    /// The entities by id and name.
    pub fn ids(&self) -> &Ids {
        self.world.resource()
    }

    /// One component of one entity.
    pub fn get<T: Component>(&self, id: Id) -> Option<&T> {
        crate::sim::get(&self.world, id)
    }

    /// The events of one type from the latest tick.
    pub fn events<E: Payload>(&self) -> &[E] {
        Events::of(&self.world)
    }

    /// Queues a command from the host for the next tick.
    pub fn send<C: Payload>(&mut self, command: &C) -> Result<(), Error> {
        self.send_order(self.order(command)?)
    }

    /// Queues a command from `sender` for the next tick.
    pub fn send_from<C: Payload>(&mut self, sender: Id, command: &C) -> Result<(), Error> {
        self.send_order(self.order(command)?.sent_by(sender))
    }

    /// A command as an [`Order`] from the host.
    pub fn order<C: Payload>(&self, command: &C) -> Result<Order, Error> {
        self.registry.order(command)
    }

    /// Queues a command by name for the next tick, which takes up to a million. Anything wrong
    /// but its name shows on that tick, as a [`Refused`](crate::sim::Refused) event.
    pub fn send_order(&mut self, order: Order) -> Result<(), Error> {
        self.registry.command(&order.name)?;
        if self.pending.len() == MAX_PENDING {
            return Err(too_many_commands());
        }
        self.pending.push(order);
        Ok(())
    }

    /// A way to send commands from other threads.
    pub fn mailbox(&self) -> Mailbox {
        Mailbox { mail: Arc::downgrade(&self.mail), registry: self.registry.clone() }
    }

    /// Queues what has come to the mailbox. What does not fit this tick waits for the next.
    pub(crate) fn collect_mail(&mut self) {
        let mut mail = self.mail.lock().unwrap_or_else(PoisonError::into_inner);
        let count = mail.len().min(MAX_PENDING - self.pending.len());
        self.pending.extend(mail.drain(..count));
    }

    /// The commands that the next tick will apply, before any from the mailbox.
    pub fn pending_orders(&self) -> &[Order] {
        &self.pending
    }

    pub(crate) fn take_pending(&mut self) -> Vec<Order> {
        self.collect_mail();
        std::mem::take(&mut self.pending)
    }

    /// The commands from outside that the latest tick applied.
    pub fn applied_orders(&self) -> &[Order] {
        &self.applied
    }

    /// Why the command with this index among the [applied](Self::applied_orders) was refused.
    pub fn refusal(&self, index: usize) -> Option<&str> {
        self.refusals.get(index)?.as_deref()
    }

    /// Whether the state is still what the builder made.
    #[cfg(feature = "recording")]
    pub(crate) fn is_as_built(&self) -> bool {
        self.tick() == 0 && self.world.resource::<super::clock::Restores>().0 == 0
    }

    /// Runs one tick: the queued commands in order, then each [`Phase`](crate::sim::Phase).
    ///
    /// If a system fails or panics, the error names the tick and the system. The state is then
    /// half-way through a tick, so every later call fails too, until a restore.
    pub fn step(&mut self) -> Result<(), Error> {
        self.check_not_poisoned()?;
        self.collect_mail();
        self.step_queued()
    }

    /// Whether the next tick can run without waiting for a worker thread.
    pub fn is_ready(&self) -> bool {
        !self.registry.waits.iter().any(|is_late| is_late(&self.world))
    }

    /// Runs one tick if it [is ready](Self::is_ready), and says whether it did. Otherwise it
    /// changes nothing.
    pub fn try_step(&mut self) -> Result<bool, Error> {
        self.check_not_poisoned()?;
        if self.is_ready() { self.step().map(|()| true) } else { Ok(false) }
    }

    /// A step that leaves the mailbox alone.
    pub(crate) fn step_queued(&mut self) -> Result<(), Error> {
        self.step_observed(None)
    }

    /// Calls `observe` before the tick, and after each command and system.
    pub(crate) fn step_observed(&mut self, observe: Option<Observe>) -> Result<(), Error> {
        self.check_not_poisoned()?;
        let tick = self.tick().saturating_add(1);
        if let Err(cause) = self.run_tick(tick, observe) {
            self.failure = Some(Error::failure(format_args!("tick {tick}: {cause}")));
            return self.check_not_poisoned();
        }
        self.tell_listeners();
        Ok(())
    }

    /// Leaves the simulation unusable until a restore.
    pub(crate) fn fail(&mut self, error: Error) {
        self.failure = Some(error);
    }

    /// Fails if the state is half-way through a tick.
    pub(crate) fn check_not_poisoned(&self) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn run_tick(&mut self, tick: u64, observe: Option<Observe>) -> Result<(), String> {
        let is_observed = observe.is_some();
        let mut ignore = |_, _: &mut Self| {};
        let observe: Observe = match observe {
            Some(observe) => observe,
            None => &mut ignore,
        };
        profile::begin_frame();
        let _zone = profile::zone(profile::Work::Engine, "step");
        self.forget_tick();
        self.world.resource_mut::<Clock>().tick = tick;
        std::mem::swap(&mut self.pending, &mut self.applied);
        self.schedule.runner.step_watch.tell(Step::TickStart, &self.world);
        observe(Stage::Nothing, self);
        let began = self.world.increment_change_tick();
        self.world.resource_mut::<TickStart>().0 = began;
        for index in 0..self.applied.len() {
            self.begin_stage(Stage::Command(index));
            let Self { schedule, applied, world, registry, refusals, .. } = self;
            refusals.push(schedule.runner.apply(&applied[index], world, registry)?);
            if is_observed || index + 1 == applied.len() {
                schedule.runner.end_batch(world, registry)?;
            }
            observe(Stage::Command(index), self);
        }
        for index in 0..self.schedule.each_tick.systems.len() {
            self.begin_stage(Stage::System(index));
            let Schedule { runner, each_tick, .. } = &mut self.schedule;
            runner.run_in_tick(each_tick, index, &mut self.world, &self.registry)?;
            observe(Stage::System(index), self);
        }
        self.schedule.runner.refresh_all(&mut self.world)?;
        self.check_declared(began)?;
        self.end_tick();
        Ok(())
    }

    /// Drops the records of this tick's changes.
    fn end_tick(&mut self) {
        self.world.clear_trackers();
        self.world.resource_mut::<StructuralChanges>().end_tick();
        if let Some(check) = self.world.check_change_ticks() {
            self.schedule.check_change_ticks(check);
            self.world.resource_mut::<StructuralChanges>().expire();
            self.hasher().forget();
        }
    }

    fn begin_stage(&mut self, stage: Stage) {
        self.stage_starts.push((stage, self.world.increment_change_tick()));
    }

    /// Fails if the tick that `began` has changed what is neither state nor a cache.
    fn check_declared(&mut self, began: Tick) -> Result<(), String> {
        let Some(change) = self.undeclared.find_change(began, &self.world, &self.registry) else {
            return Ok(());
        };
        let now = self.world.change_tick();
        let came_before = |start: Tick| change.at.is_some_and(|at| at.is_newer_than(start, now));
        let culprit = match self.stage_starts.iter().rfind(|(_, start)| came_before(*start)) {
            Some((Stage::Command(index), _)) => {
                format!("the command `{}`", self.applied[*index].name)
            }
            Some((Stage::System(index), _)) => {
                format!("the system `{}`", self.schedule.each_tick.systems[*index].name)
            }
            _ => "a system or a command".to_owned(),
        };
        Err(format!("{culprit} {}", change.text))
    }

    /// Sets or removes the callback that looks at the world around each command's handler.
    pub(crate) fn watch_handlers(&mut self, watch: Option<HandlerWatch>) {
        self.schedule.runner.watch = watch;
    }

    /// Replaces the callback that looks at the world after each system and handler.
    pub(crate) fn watch_steps(&mut self, watch: StepWatch) {
        self.schedule.runner.step_watch = watch;
    }

    /// The command that runs after `stage`, if one does.
    pub(crate) fn order_after(&mut self, stage: Stage) -> Option<&mut Order> {
        match stage {
            Stage::Nothing => self.applied.first_mut(),
            Stage::Command(index) => self.applied.get_mut(index + 1),
            Stage::System(_) => None,
        }
    }

    pub(crate) fn describe(&self, stage: Stage) -> String {
        match stage {
            Stage::Nothing => String::new(),
            Stage::Command(index) => format!("command {}", self.applied[index].name),
            Stage::System(index) => {
                format!("system {}", self.schedule.each_tick.systems[index].path())
            }
        }
    }

    /// Drops what belongs to the latest tick alone.
    fn forget_tick(&mut self) {
        self.applied.clear();
        self.refusals.clear();
        self.stage_starts.clear();
        self.schedule.runner.handled.clear();
        self.world.resource_mut::<WrittenKeys>().0.clear();
        self.registry.events.iter().for_each(|event| (event.clear)(&mut self.world));
        self.world.resource_mut::<Ids>().forget_tick();
        self.world.resource_mut::<SpawnCounters>().clear();
        self.registry.tick_resets.iter().for_each(|reset| reset(&mut self.world));
    }

    /// The names of the systems that run on each tick.
    pub(crate) fn system_names(&self) -> impl Iterator<Item = &str> {
        self.schedule.each_tick.systems.iter().map(|system| &*system.name)
    }

    /// From now on, a system that asks for the seed fails.
    pub(crate) fn hide_seed(&mut self) {
        self.streams.is_seed_hidden = true;
        self.world.resource_mut::<Clock>().streams = self.streams.clone();
    }

    /// Calls `listener` now, and after every tick and every restore.
    pub fn listen(&mut self, mut listener: impl FnMut(&World) + Send + 'static) {
        self.listen_while(move |world| {
            listener(world);
            true
        });
    }

    /// Like [`listen`](Self::listen), but stops once `listener` returns `false`.
    pub(crate) fn listen_while(
        &mut self,
        mut listener: impl FnMut(&World) -> bool + Send + 'static,
    ) {
        if listener(&self.world) {
            self.listeners.push(Box::new(listener));
        }
    }

    fn tell_listeners(&mut self) {
        self.listeners.retain_mut(|listener| listener(&self.world));
    }

    /// The hash of all registered state. Only what has changed since the last call is read.
    pub fn hash(&mut self) -> StateHash {
        total(self.part_hashes())
    }

    /// The hash of each component and resource by name, and of the ids as `entities`.
    pub fn part_hashes(&mut self) -> &[(&'static str, StateHash)] {
        self.hasher.get_mut().unwrap_or_else(PoisonError::into_inner).update(&self.world)
    }

    pub(crate) fn hasher(&self) -> MutexGuard<'_, Hasher> {
        self.hasher.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// [`hash`](Self::hash), for a caller that has only a shared reference.
    #[cfg(feature = "sqlite")]
    pub(crate) fn shared_hash(&self) -> StateHash {
        total(self.hasher().update(&self.world))
    }

    /// Checks the game's [invariants](crate::sim::Game::invariant).
    pub fn check_invariants(&self) -> Result<(), Error> {
        self.registry.invariants.iter().try_for_each(|(name, holds)| {
            catch_panic(|| holds(&self.world).map_err(|cause| cause.to_string())).flatten().map_err(
                |cause| {
                    let tick = self.tick();
                    Error::failure(format_args!(
                        "tick {tick}: the invariant `{name}` broke: {cause}"
                    ))
                },
            )
        })
    }

    /// Counts about the run, such as rebases and loads. They are not state.
    pub fn report(&self) -> &Report {
        self.world.resource()
    }

    /// The notes and warnings since the last call.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        self.world.resource_mut::<Report>().take_notices()
    }

    /// How many ticks the scenario's sections, such as tracks, ask to run.
    pub(crate) fn natural_length(&self) -> NaturalLength {
        self.natural_length.clone()
    }

    pub(crate) fn promise_name(&mut self, name: String) {
        self.world.resource_mut::<Ids>().promise(name);
    }

    #[cfg(feature = "recording")]
    pub(crate) fn settle_file(&mut self, read: crate::sim::FileRead) {
        self.world.resource::<crate::sim::Files>().settle(read);
    }
}
