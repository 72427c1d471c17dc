//! Commands: the only way in which anything outside a simulation changes it.

use std::any::{Any, type_name};
use std::fmt;
use std::ops::Deref;

use bevy_ecs::prelude::*;

use crate::Error;
use crate::format::{Value, binary};
use crate::math::Rng;
use crate::sim::{Clock, Id, Payload};

/// The most commands from outside on one tick.
pub(crate) const MAX_PENDING: usize = 1_000_000;

pub(crate) fn too_many_commands() -> Error {
    Error::input(format_args!("a tick takes at most {MAX_PENDING} commands"))
}

/// A command with its type erased.
pub(crate) type Boxed = Box<dyn Any + Send + Sync>;

/// A command by name, as a scenario or a recording holds it.
///
/// Entities in it may be given by name. Names are looked up on the tick that applies it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Order {
    /// The name under which the command is registered.
    pub name: String,
    /// The command's fields.
    pub value: Value,
    /// The id or name of the entity that sent it, or [`Value::Null`] for the host.
    pub sender: Value,
}

impl Order {
    /// A command from the host.
    pub fn new(name: impl Into<String>, value: Value) -> Self {
        Self { name: name.into(), value, sender: Value::Null }
    }

    /// The same command, from the entity with this id or name.
    pub fn sent_by(self, sender: impl Into<Value>) -> Self {
        Self { sender: sender.into(), ..self }
    }

    pub(crate) fn write<'w>(out: &'w mut binary::Writer, order: &Self) -> &'w mut binary::Writer {
        out.text(&order.name).value(&order.value).value(&order.sender)
    }

    pub(crate) fn read(from: &mut binary::Reader) -> Result<Self, Error> {
        Ok(Self::new(from.text()?, from.value()?).sent_by(from.value()?))
    }
}

/// As in `steer { speed = 2 } from "ada"`.
impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.sender {
            Value::Null => write!(f, "{} {}", self.name, self.value),
            sender => write!(f, "{} {} from {sender}", self.name, self.value),
        }
    }
}

/// Who has sent a command, and what sets it apart from every other of the run.
#[derive(Clone, Debug)]
pub(crate) struct Dispatch {
    pub(crate) sender: Option<Id>,
    pub(crate) name: &'static str,
    /// How many commands of that name from that sender came before it on this tick.
    pub(crate) ordinal: u64,
    pub(crate) clock: Clock,
}

/// What a command's handler receives. It dereferences to the command.
#[derive(Clone, Debug)]
pub struct Sent<C> {
    pub(crate) command: C,
    pub(crate) dispatch: Dispatch,
}

impl<C> Sent<C> {
    /// The entity that sent it, or `None` for the host.
    pub fn sender(&self) -> Option<Id> {
        self.dispatch.sender
    }

    /// The random numbers of one stream, for this command alone. With [`Clock::random`], two commands for
    /// one entity on one tick would draw the same.
    ///
    /// They follow from the seed, the tick, the sender, the command's name, and how many such commands that
    /// sender has had on this tick. So what others send does not move them.
    pub fn random(&self, stream: &str) -> Rng {
        let Dispatch { sender, name, ordinal, clock } = &self.dispatch;
        let sender = sender.unwrap_or_default().to_bits().to_le_bytes();
        clock
            .random(stream, Id::of([&sender[..], &ordinal.to_le_bytes(), name.as_bytes()].concat()))
    }

    /// The command itself.
    pub fn into_inner(self) -> C {
        self.command
    }
}

impl<C> Deref for Sent<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.command
    }
}

/// A queue through which a system, such as an autopilot, gives commands.
///
/// The commands are applied when the system ends, in the order of their senders' ids, so the order in
/// which a query finds the senders does not matter. They are not recorded: a replay runs the
/// system again.
#[derive(Resource, Default)]
pub struct Orders {
    pub(crate) given: Vec<(Id, QueuedCommand)>,
}

/// A command that a system has given, and that waits for the system to end.
pub(crate) enum QueuedCommand {
    /// A command as its Rust value, with the name of its type for error messages.
    Typed(Boxed, &'static str),
    Named(Order),
}

impl Orders {
    /// Gives `command` on behalf of `sender`.
    pub fn give<C: Payload>(&mut self, sender: Id, command: C) {
        self.given.push((sender, QueuedCommand::Typed(Box::new(command), type_name::<C>())));
    }

    /// Gives a command by name, such as `set` or `spawn`, on behalf of `sender`.
    pub fn give_order(&mut self, sender: Id, order: Order) {
        self.given.push((sender, QueuedCommand::Named(order.sent_by(sender))));
    }
}
