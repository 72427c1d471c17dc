//! Carrying out commands: their rights, their handlers, and the commands that those give.

use std::any::Any;
use std::panic::Location;

use bevy_ecs::change_detection::CheckChangeTicks;
use bevy_ecs::prelude::*;
use bevy_ecs::system::{BoxedSystem, RunSystemError};
use serde::Deserialize;

use super::command::{Boxed, Dispatch, QueuedCommand};
use super::runner::{Runner, refresh_for};
use super::schedule::{Access, outcome};
use super::step_watch::Step;
use crate::format::Value;
use crate::format::decode::Decoder;
use crate::sim::state::registry::Registry;
use crate::sim::{
    Clock, Events, Id, Ids, Order, Orders, Payload, Refusal, Refused, Reserved, Sent, catch_panic,
};
use crate::{Error, profile};

/// How many times handlers may answer commands with more commands after one system.
const MAX_ROUNDS: usize = 64;

/// A command's handler, with the command's type erased.
pub(crate) struct Handler {
    pub(crate) system: Box<dyn HandlerSystem>,
    pub(crate) access: Access,
    /// The line that registered it.
    pub(crate) source: &'static Location<'static>,
}

/// The system of a [`Handler`].
pub(crate) trait HandlerSystem: Send {
    fn initialize(&mut self, world: &mut World) -> Access;
    fn check_change_tick(&mut self, check: CheckChangeTicks);
    fn apply_deferred(&mut self, world: &mut World);
    fn handle(
        &mut self,
        command: Boxed,
        dispatch: Dispatch,
        world: &mut World,
    ) -> Result<Result<(), Refusal>, RunSystemError>;
}

impl<C: Payload> HandlerSystem for BoxedSystem<In<Sent<C>>, Result<(), Refusal>> {
    fn initialize(&mut self, world: &mut World) -> Access {
        Access::of(&self.as_mut().initialize(world))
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
        dispatch: Dispatch,
        world: &mut World,
    ) -> Result<Result<(), Refusal>, RunSystemError> {
        let command = *command.downcast::<C>().expect("handlers are looked up by type");
        self.run(Sent { command, dispatch }, world)
    }
}

/// What a [`HandlerWatch`] hears of.
pub(crate) enum Handling {
    /// A handler is about to run.
    Begins,
    /// It has refused the command with this name. The event `refused` is not emitted yet.
    Refused(&'static str),
}

/// A callback with which a check looks at the world before a handler, and after one that refuses.
pub(crate) type HandlerWatch = Box<dyn FnMut(Handling, &World) + Send>;

impl Runner {
    /// Runs one handler. Returns why the command was refused.
    fn handle(
        &mut self,
        index: usize,
        command: Boxed,
        sender: Option<Id>,
        is_given: bool,
        world: &mut World,
        registry: &Registry,
    ) -> Result<Option<String>, String> {
        let name = registry.commands[index].name;
        let handler = &mut self.handlers[index];
        refresh_for(&mut self.refreshers, &handler.access, world, &mut self.step_watch)?;
        let _zone = profile::zone_at(profile::Work::Command, name, handler.source);
        let handled = self.handled.entry((sender, index)).or_default();
        let clock = world.resource::<Clock>().clone();
        let dispatch = Dispatch { sender, name, ordinal: *handled, clock };
        *handled += 1;
        if let Some(watch) = &mut self.watch {
            watch(Handling::Begins, world);
        }
        let run = catch_panic(|| match registry.validate(&*command as &dyn Any, world) {
            Ok(()) => handler.system.handle(command, dispatch, world),
            Err(error) => Ok(Err(error.into())),
        });
        self.step_watch
            .tell(Step::Command { name, source: handler.source, sender, is_given }, world);
        let run = outcome(run).map_err(|cause| format!("the command `{name}` {cause}"))?;
        let refusal = run.unwrap_or_else(|| Err("what it acts on is not there".into())).err();
        if let Some(watch) = self.watch.as_mut().filter(|_| refusal.is_some()) {
            watch(Handling::Refused(name), world);
        }
        let reason = refusal.map(|refusal| refuse(world, name, refusal));
        registry.audit(world).map_err(|cause| format!("the command `{name}`: {cause}"))?;
        Ok(reason)
    }

    /// Applies a command from outside, then those that it gave. Returns why it was refused.
    pub(crate) fn apply(
        &mut self,
        order: &Order,
        world: &mut World,
        registry: &Registry,
    ) -> Result<Option<String>, String> {
        let refusal = self.handle_by_name(order, false, world, registry)?;
        self.apply_given(world, registry)?;
        self.collect_messages(world, registry);
        self.step_watch.tell(Step::Engine("the messages of a command"), world);
        Ok(refusal)
    }

    fn handle_by_name(
        &mut self,
        order: &Order,
        is_given: bool,
        world: &mut World,
        registry: &Registry,
    ) -> Result<Option<String>, String> {
        let is_restricted = registry.is_restricted.filter(|_| !is_given);
        let resolve = |name: &str| Reserved::resolve(world, name);
        let read = || -> Result<_, Error> {
            let index = registry.command(&order.name)?;
            let command_type = &registry.commands[index];
            let decode = command_type.decode;
            let sender = match &order.sender {
                Value::Null => None,
                sender => Some(Id::deserialize(Decoder::new(sender, &resolve))?),
            };
            let Some(player) = sender.filter(|id| is_restricted.is_some_and(|is| is(*id, world)))
            else {
                return Ok((index, decode(&order.value, &resolve)?, sender));
            };
            let right = command_type.right()?;
            let command = decode(&order.value, &resolve)?;
            right(&*command, player, world).map_err(Error::input)?;
            Ok((index, command, sender))
        };
        match catch_panic(read)
            .map_err(|cause| format!("reading the command `{}` {cause}", order.name))?
        {
            Ok((index, command, sender)) => {
                let hold = registry.commands[index].hold.filter(|_| !is_given);
                let hold = hold.map(|hold| hold(&*command));
                let refusal = self.handle(index, command, sender, is_given, world, registry)?;
                if let (Some(hold), Some(sender), None) = (hold, sender, &refusal)
                    && let Some(holder) = world.resource::<Ids>().entity(sender)
                {
                    hold(&mut world.entity_mut(holder));
                    self.step_watch.tell(Step::Engine("the holding of a command"), world);
                }
                Ok(refusal)
            }
            Err(error) => Ok(Some(refuse(world, &order.name, error.message()))),
        }
    }

    /// Applies the commands in [`Orders`].
    pub(crate) fn apply_given(
        &mut self,
        world: &mut World,
        registry: &Registry,
    ) -> Result<(), String> {
        for round in 0..=MAX_ROUNDS {
            if world.resource::<Orders>().given.is_empty() {
                return Ok(());
            } else if round == MAX_ROUNDS {
                break;
            }
            let mut given = std::mem::take(&mut world.resource_mut::<Orders>().given);
            given.sort_by_key(|(sender, _)| *sender);
            for (sender, given) in given {
                match given {
                    QueuedCommand::Named(order) => {
                        self.handle_by_name(&order, true, world, registry)?;
                    }
                    QueuedCommand::Typed(command, name) => {
                        let index = registry.command_of((*command).type_id());
                        let index = index
                            .ok_or_else(|| format!("`{name}` is not registered as a command"))?;
                        self.handle(index, command, Some(sender), true, world, registry)?;
                    }
                }
            }
        }
        Err(format!("commands were still giving commands after {MAX_ROUNDS} rounds"))
    }
}

/// Emits the event, and returns the reason.
fn refuse(world: &mut World, command: &str, reason: impl std::fmt::Display) -> String {
    let event = Refused::new(command, reason);
    let reason = event.reason.clone();
    world.resource_mut::<Events<Refused>>().emit(event);
    reason
}
