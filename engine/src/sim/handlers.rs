//! Carrying out commands: their rights, their handlers, and the commands that those give.

use std::any::Any;

use bevy_ecs::change_detection::CheckChangeTicks;
use bevy_ecs::prelude::*;
use bevy_ecs::system::{BoxedSystem, RunSystemError};
use serde::Deserialize;

use super::command::Given;
use super::registry::{Boxed, CommandType, Registry};
use super::schedule::{contain, outcome};
use super::{Echoes, Events, Id, Layout, Order, Orders, Payload, Refusal, Refused, Reserved, Sent};
use crate::format::Value;
use crate::format::decode::Decoder;
use crate::{Error, profile};

/// How many times handlers may answer commands with more commands after one system.
const MAX_ROUNDS: usize = 64;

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
    pub(super) fn apply_given(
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
                    Given::Named(order) => self.handle_by_name(&order, None, world, registry)?,
                    Given::Typed(command, name) => {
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

fn refuse(world: &mut World, command: &str, refusal: &Refusal) {
    let event = Refused { command: command.to_owned(), reason: refusal.to_string() };
    world.resource_mut::<Events<Refused>>().emit(event);
}
