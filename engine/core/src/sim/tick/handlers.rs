//! Carrying out commands: their rights, their handlers, and the commands that those give.

use std::any::Any;

use bevy_ecs::change_detection::CheckChangeTicks;
use bevy_ecs::prelude::*;
use bevy_ecs::system::{BoxedSystem, RunSystemError};
use serde::Deserialize;

use super::command::{Boxed, QueuedCommand};
use super::schedule::outcome;
use crate::format::Value;
use crate::format::decode::Decoder;
use crate::sim::state::registry::Registry;
use crate::sim::{
    Events, Id, Order, Orders, Payload, Refusal, Refused, Reserved, Sent, catch_panic,
};
use crate::{Error, profile};

/// How many times handlers may answer commands with more commands after one system.
const MAX_ROUNDS: usize = 64;

/// A command's handler, with the command's type erased.
pub(crate) trait Handler: Send {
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
pub(crate) struct Handlers(pub(crate) Vec<Box<dyn Handler>>);

impl Handlers {
    /// Runs one handler. Returns why the command was refused.
    fn handle(
        &mut self,
        index: usize,
        command: Boxed,
        sender: Option<Id>,
        world: &mut World,
        registry: &Registry,
    ) -> Result<Option<String>, String> {
        let name = registry.commands[index].name;
        let _zone = profile::zone(profile::Work::Command, name);
        let run = catch_panic(|| match registry.validate(&*command as &dyn Any, world) {
            Ok(()) => self.0[index].handle(command, sender, world),
            Err(error) => Ok(Err(error.into())),
        });
        let refusal = match outcome(run).map_err(|cause| format!("the command `{name}` {cause}"))? {
            Some(Ok(())) => None,
            Some(Err(refusal)) => Some(refuse(world, name, refusal)),
            None => Some(refuse(world, name, "what it acts on is not there")),
        };
        registry.audit(world).map_err(|cause| format!("the command `{name}`: {cause}"))?;
        Ok(refusal)
    }

    /// Applies a command from outside, then those that it gave. Returns why it was refused.
    pub(crate) fn apply(
        &mut self,
        order: &Order,
        world: &mut World,
        registry: &Registry,
    ) -> Result<Option<String>, String> {
        let refusal = self.handle_by_name(order, registry.is_restricted, world, registry)?;
        self.apply_given(world, registry).map(|()| refusal)
    }

    fn handle_by_name(
        &mut self,
        order: &Order,
        is_restricted: Option<fn(Id, &World) -> bool>,
        world: &mut World,
        registry: &Registry,
    ) -> Result<Option<String>, String> {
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
            Ok((index, command, sender)) => self.handle(index, command, sender, world, registry),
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
                        self.handle_by_name(&order, None, world, registry)?;
                    }
                    QueuedCommand::Typed(command, name) => {
                        let index = registry.command_of((*command).type_id());
                        let index = index
                            .ok_or_else(|| format!("`{name}` is not registered as a command"))?;
                        self.handle(index, command, Some(sender), world, registry)?;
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
