//! Running systems and command handlers in a fixed order, and naming the one that fails.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bevy_ecs::change_detection::CheckChangeTicks;
use bevy_ecs::prelude::*;
use bevy_ecs::system::{BoxedSystem, RunSystemError};
use serde::Deserialize;

use super::command::Given;
use super::registry::{Boxed, CommandType, Registry};
use super::{Echoes, Events, Id, Layout, Order, Orders, Payload, Refusal, Refused, Reserved, Sent};
use crate::format::Value;
use crate::format::decode::Decoder;
use crate::{Error, profile};

/// How many times handlers may answer commands with more commands after one system.
const MAX_ROUNDS: usize = 64;

/// The parts of a tick, in the order in which they run after the tick's commands.
///
/// The systems of a phase run one after another in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Phase {
    /// The game's decisions, before anything moves.
    Logic,
    /// Vessels turn and pick their move.
    Helm,
    /// Positions change.
    Motion,
    /// Places are worked out from the new positions.
    Poses,
    /// The game's reactions to where things are now.
    AfterMotion,
    /// Origins follow their entities.
    Origins,
    /// Chunks load and unload.
    Streaming,
}

/// Lets the engine's own systems come before and after those of a game.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Slot {
    Opening,
    Main,
    Closing,
}

/// Runs user code and turns its panic into text.
pub(super) fn contain<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        format!("panicked: {}", text.unwrap_or("(no message)"))
    })
}

/// `None` is a system that skipped itself.
fn outcome<T>(run: Result<Result<T, RunSystemError>, String>) -> Result<Option<T>, String> {
    match run? {
        Ok(output) => Ok(Some(output)),
        Err(RunSystemError::Skipped(_)) => Ok(None),
        Err(RunSystemError::Failed(error)) => {
            let text = error.to_string();
            Err(format!("failed: {}", text.lines().next().unwrap_or_default()))
        }
    }
}

pub(super) struct NamedSystem {
    name: String,
    system: BoxedSystem,
    slot: Slot,
}

impl NamedSystem {
    pub(super) fn new<M>(slot: Slot, system: impl IntoSystem<(), (), M>) -> Self {
        let system = IntoSystem::into_system(system);
        Self { name: system.name().shortname().to_string(), system: Box::new(system), slot }
    }

    /// The name with its modules.
    pub(super) fn path(&self) -> String {
        self.system.name().to_string()
    }
}

pub(super) trait Handler: Send {
    fn initialize(&mut self, world: &mut World);
    fn check_change_tick(&mut self, check: CheckChangeTicks);
    fn apply_deferred(&mut self, world: &mut World);
    fn handle(
        &mut self,
        command: Boxed,
        sender: Option<Id>,
        world: &mut World,
    ) -> Result<Result<(), Refusal>, RunSystemError>;
}

impl<C: Payload> Handler for BoxedSystem<In<Sent<C>>, Result<(), Refusal>> {
    fn initialize(&mut self, world: &mut World) {
        self.as_mut().initialize(world);
    }

    fn check_change_tick(&mut self, check: CheckChangeTicks) {
        self.as_mut().check_change_tick(check);
    }

    fn apply_deferred(&mut self, world: &mut World) {
        self.as_mut().apply_deferred(world);
    }

    fn handle(
        &mut self,
        command: Boxed,
        sender: Option<Id>,
        world: &mut World,
    ) -> Result<Result<(), Refusal>, RunSystemError> {
        let command = *command.downcast::<C>().expect("handlers are looked up by type");
        self.run(Sent { command, sender }, world)
    }
}

/// The handlers of [`Registry::commands`], in the same order.
#[derive(Default)]
pub(super) struct Handlers(pub(super) Vec<Box<dyn Handler>>);

impl Handlers {
    fn handle(
        &mut self,
        index: usize,
        command: Boxed,
        sender: Option<Id>,
        world: &mut World,
        registry: &Registry,
    ) -> Result<(), String> {
        let CommandType { name, echo, .. } = registry.commands[index];
        let is_heard =
            |_: &_| world.resource::<Echoes>().0.is_some() && sender != Some(Echoes::SENDER);
        let echo = echo.filter(is_heard).and_then(|describe| describe(&*command));
        let _zone = profile::zone(profile::Work::Command, name);
        let run = contain(|| match registry.validate(&*command as &dyn Any, world) {
            Ok(()) => self.0[index].handle(command, sender, world),
            Err(error) => Ok(Err(error.into())),
        });
        match outcome(run).map_err(|cause| format!("the command `{name}` {cause}"))? {
            Some(Ok(())) if let Some(value) = echo => {
                world
                    .resource_mut::<Echoes>()
                    .0
                    .get_or_insert_default()
                    .push(Order::new(name, value));
            }
            Some(Ok(())) => {}
            Some(Err(refusal)) => refuse(world, name, &refusal),
            None => refuse(world, name, &"what it acts on is not there".into()),
        }
        Layout::audit(world, registry).map_err(|cause| format!("the command `{name}`: {cause}"))
    }

    /// Applies a command from outside, then those that it gave. Returns why it was refused.
    pub(super) fn apply(
        &mut self,
        order: &Order,
        world: &mut World,
        registry: &Registry,
    ) -> Result<Option<String>, String> {
        let earlier = Events::<Refused>::of(world).len();
        self.handle_by_name(order, registry.is_restricted, world, registry)?;
        let refusal = Events::<Refused>::of(world).get(earlier).map(|it| it.reason.clone());
        self.apply_given(world, registry).map(|()| refusal)
    }

    fn handle_by_name(
        &mut self,
        order: &Order,
        is_restricted: Option<fn(Id, &World) -> bool>,
        world: &mut World,
        registry: &Registry,
    ) -> Result<(), String> {
        let resolve = |name: &str| Reserved::resolve(world, name);
        let read = || -> Result<_, Error> {
            let index = registry.command(&order.name)?;
            let CommandType { name, decode, right, .. } = &registry.commands[index];
            let sender = match &order.sender {
                Value::Null => None,
                sender => Some(Id::deserialize(Decoder::new(sender, &resolve))?),
            };
            let Some(player) = sender.filter(|id| is_restricted.is_some_and(|is| is(*id, world)))
            else {
                return Ok((index, decode(&order.value, &resolve)?, sender));
            };
            let closed = || super::rights::closed(name);
            let (right, command) =
                (right.as_ref().ok_or_else(closed)?, decode(&order.value, &resolve)?);
            right(&*command, player, world).map_err(Error::input)?;
            Ok((index, command, sender))
        };
        match contain(read)
            .map_err(|cause| format!("reading the command `{}` {cause}", order.name))?
        {
            Ok((index, command, sender)) => {
                return self.handle(index, command, sender, world, registry);
            }
            Err(error) => refuse(world, &order.name, &error.message().into()),
        }
        Ok(())
    }

    /// Applies the commands in [`Orders`].
    fn apply_given(&mut self, world: &mut World, registry: &Registry) -> Result<(), String> {
        for _ in 0..MAX_ROUNDS {
            if world.resource::<Orders>().given.is_empty() {
                return Ok(());
            }
            let mut given = std::mem::take(&mut world.resource_mut::<Orders>().given);
            given.sort_by_key(|(sender, _)| *sender);
            for (sender, given) in given {
                match given {
                    Given::Named(order) => self.handle_by_name(&order, None, world, registry)?,
                    Given::Typed(command, name) => {
                        let mut known = registry.commands.iter();
                        let index = known.position(|known| known.type_id == (*command).type_id());
                        let index = index
                            .ok_or_else(|| format!("`{name}` is not registered as a command"))?;
                        self.handle(index, command, Some(sender), world, registry)?;
                    }
                }
            }
        }
        Err(format!("commands were still giving commands after {MAX_ROUNDS} rounds"))
    }

    /// Runs `system`, then the commands that it gave.
    pub(super) fn run_system(
        &mut self,
        NamedSystem { name, system, .. }: &mut NamedSystem,
        world: &mut World,
        registry: &Registry,
    ) -> Result<(), String> {
        let _zone = profile::zone(profile::Work::System, name);
        outcome(contain(|| system.run((), world)))
            .map_err(|cause| format!("the system `{name}` {cause}"))?;
        Layout::audit(world, registry)
            .and_then(|()| self.apply_given(world, registry))
            .map_err(|cause| format!("the system `{name}`: {cause}"))
    }
}

fn refuse(world: &mut World, command: &str, refusal: &Refusal) {
    let event = Refused { command: command.to_owned(), reason: refusal.to_string() };
    world.resource_mut::<Events<Refused>>().emit(event);
}

/// Everything of a game that runs.
#[derive(Default)]
pub(super) struct Schedule {
    pub(super) handlers: Handlers,
    pub(super) each_tick: Vec<(Phase, NamedSystem)>,
    pub(super) on_start: Vec<NamedSystem>,
    pub(super) on_restore: Vec<NamedSystem>,
}

impl Schedule {
    fn systems(&mut self) -> impl Iterator<Item = &mut NamedSystem> {
        let each_tick = self.each_tick.iter_mut().map(|(_, system)| system);
        each_tick.chain(&mut self.on_start).chain(&mut self.on_restore)
    }

    pub(super) fn initialize(&mut self, world: &mut World) -> Result<(), String> {
        self.each_tick.sort_by_key(|(phase, system)| (*phase, system.slot));
        self.on_start.sort_by_key(|system| system.slot);
        self.on_restore.sort_by_key(|system| system.slot);
        for NamedSystem { name, system, .. } in self.systems() {
            contain(|| drop(system.initialize(world)))
                .map_err(|cause| format!("the system `{name}` {cause}"))?;
        }
        contain(|| self.handlers.0.iter_mut().for_each(|handler| handler.initialize(world)))
            .map_err(|cause| format!("a command's handler {cause}"))
    }

    /// Empties the queues of a system that failed. Bevy can only do that by applying them.
    pub(super) fn drain_deferred(&mut self, world: &mut World) {
        for named in self.systems() {
            _ = contain(|| named.system.apply_deferred(world));
        }
        for handler in &mut self.handlers.0 {
            _ = contain(|| handler.apply_deferred(world));
        }
        _ = contain(|| world.flush());
    }

    pub(super) fn check_change_ticks(&mut self, check: CheckChangeTicks) {
        self.systems().for_each(|named| named.system.check_change_tick(check));
        self.handlers.0.iter_mut().for_each(|handler| handler.check_change_tick(check));
    }
}
