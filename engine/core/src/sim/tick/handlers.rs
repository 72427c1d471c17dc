//! Carrying out commands: their rights, their handlers, and the commands that those give.

use std::any::Any;
use std::panic::Location;

use bevy_ecs::change_detection::CheckChangeTicks;
use bevy_ecs::prelude::*;
use bevy_ecs::system::{BoxedSystem, RunSystemError};
use serde::Deserialize;

use super::command::{Boxed, Dispatch, QueuedCommand};
use super::router::{Destination, RemoteSender, Source};
use super::runner::{Runner, refresh_for};
use super::schedule::{Access, outcome};
use super::step_watch::Step;
use crate::format::Value;
use crate::format::decode::Decoder;
use crate::sim::state::registry::{CommandType, Registry};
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

/// A decoded command on its way to its handler.
struct Call {
    /// Its place in [`Registry::commands`].
    index: usize,
    command: Boxed,
    sender: Option<Id>,
    source: Source,
}

/// What has become of a command.
enum Outcome {
    Done,
    Forwarded,
    Refused(Refusal),
}

impl Call {
    /// Decodes a command that has been given by name. It has a `remote` sender if another area has forwarded it.
    fn read(
        order: &Order,
        is_given: bool,
        remote: Option<&RemoteSender>,
        world: &World,
        registry: &Registry,
    ) -> Result<Self, Error> {
        let index = registry.command(&order.name)?;
        let resolve_sender = |name: &str| Reserved::resolve_here(world, name);
        let sender = match (remote, &order.sender) {
            (Some(remote), _) => remote.entity,
            (None, Value::Null) => None,
            (None, sender) => Some(Id::deserialize(Decoder::new(sender, &resolve_sender))?),
        };
        let is_player = || sender.zip(registry.is_restricted).is_some_and(|(id, is)| is(id, world));
        let source = match remote {
            Some(_) => Source::OtherArea,
            None if is_given => Source::System,
            None if is_player() => Source::Player,
            None => Source::Unrestricted,
        };
        if source == Source::Player {
            registry.commands[index].right()?;
        }
        let resolve = |name: &str| Reserved::resolve(world, name);
        let command = (registry.commands[index].decode)(&order.value, &resolve)?;
        Ok(Self { index, command, sender, source })
    }

    fn check_right(&self, kind: &CommandType, player: Id, world: &World) -> Result<(), Refusal> {
        kind.right()?(&*self.command, player, world)
    }
}

impl Runner {
    /// Runs one handler. Returns why the command was refused.
    fn handle(
        &mut self,
        Call { index, command, sender, source }: Call,
        world: &mut World,
        registry: &Registry,
    ) -> Result<Option<Refusal>, String> {
        let is_given = source == Source::System;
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
        registry.audit(world).map_err(|cause| format!("the command `{name}`: {cause}"))?;
        Ok(refusal)
    }

    /// Checks the sender's right, and then runs the command or forwards it to the area where it belongs.
    fn dispatch(
        &mut self,
        call: Call,
        remote: Option<&RemoteSender>,
        world: &mut World,
        registry: &Registry,
    ) -> Result<Outcome, String> {
        let kind = &registry.commands[call.index];
        let Call { sender, source, .. } = call;
        let router = self.router;
        let prepare = || {
            let check = |player: Id, world: &World| call.check_right(kind, player, world);
            if let Some((router, remote)) = router.zip(remote) {
                return (router.check_right(remote, &check, world), None);
            }
            if let (Some(router), Some(sender), Source::Unrestricted | Source::Player) =
                (router, sender, source)
                && let absent @ Err(_) = router.check_sender(sender, world)
            {
                return (absent, None);
            }
            let player = sender.filter(|_| source == Source::Player);
            let right = player.map_or(Ok(()), |player| check(player, world));
            // A command from the host is sent to every area that it may concern.
            let router = router.filter(|_| sender.is_some());
            (right, router.and_then(|router| router.route(kind, &*call.command, world)))
        };
        let (right, route) = catch_panic(prepare)
            .map_err(|cause| format!("reading the command `{}` {cause}", kind.name))?;
        let refusal = match (right, route.as_ref().map(|route| route.destination)) {
            (Ok(()), Some(Destination::Area(_))) => None,
            (Err(refusal), Some(Destination::Area(_))) => return Ok(Outcome::Refused(refusal)),
            (Err(refusal), _) => Some(refusal),
            (Ok(()), _) => match self.handle(call, world, registry)? {
                None => return Ok(Outcome::Done),
                refusal => refusal,
            },
        };
        let (Some(router), Some(route), Some(sender)) = (router, route, sender) else {
            return Ok(refusal.map_or(Outcome::Done, Outcome::Refused));
        };
        let forwarded = router.forward(route, sender, source, world);
        Ok(forwarded.map_or_else(Outcome::Refused, |()| Outcome::Forwarded))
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
        let is_remote = !is_given && self.router.is_some() && order.sender.fields().is_ok();
        let resolve = |name: &str| Reserved::resolve(world, name);
        let remote = is_remote.then(|| Decoder::new(&order.sender, &resolve));
        let remote = match remote.map(RemoteSender::deserialize).transpose() {
            Ok(remote) => remote,
            Err(error) => return Ok(Some(refuse(world, &order.name, error.message()).reason)),
        };
        let call = catch_panic(|| Call::read(order, is_given, remote.as_ref(), world, registry))
            .map_err(|cause| format!("reading the command `{}` {cause}", order.name))?;
        let outcome = match call {
            Ok(call) => self.dispatch_and_hold(call, remote.as_ref(), world, registry)?,
            Err(error) => Outcome::Refused(error.message().into()),
        };
        let Outcome::Refused(refusal) = outcome else { return Ok(None) };
        let refused = refuse(world, &order.name, refusal);
        if let Some((router, remote)) = self.router.zip(remote) {
            router.report(&remote, refused.clone(), world);
        }
        Ok(Some(refused.reason))
    }

    /// A forwarded command is not held here, as it would then be repeated without a check of its right.
    fn dispatch_and_hold(
        &mut self,
        call: Call,
        remote: Option<&RemoteSender>,
        world: &mut World,
        registry: &Registry,
    ) -> Result<Outcome, String> {
        let sender = call.sender;
        let hold = registry.commands[call.index].hold.filter(|_| call.source != Source::System);
        let hold = hold.map(|hold| hold(&*call.command));
        let outcome = self.dispatch(call, remote, world, registry)?;
        if let (Some(hold), Some(sender), Outcome::Done) = (hold, sender, &outcome)
            && let Some(holder) = world.resource::<Ids>().entity(sender)
        {
            hold(&mut world.entity_mut(holder));
            self.step_watch.tell(Step::Engine("the holding of a command"), world);
        }
        Ok(outcome)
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
                        let call =
                            Call { index, command, sender: Some(sender), source: Source::System };
                        if let Outcome::Refused(why) = self.dispatch(call, None, world, registry)? {
                            refuse(world, registry.commands[index].name, why);
                        }
                    }
                }
            }
        }
        Err(format!("commands were still giving commands after {MAX_ROUNDS} rounds"))
    }
}

/// Emits the event, and returns it.
fn refuse(world: &mut World, command: &str, reason: impl std::fmt::Display) -> Refused {
    let event = Refused::new(command, reason);
    world.resource_mut::<Events<Refused>>().emit(event.clone());
    event
}
