//! Commands from other threads.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::command::{MAX_PENDING, too_many_commands};
use crate::Error;
use crate::sim::state::registry::Registry;
use crate::sim::{Id, Order, Payload};

/// The queue of commands that a simulation shares with its [`Mailbox`]es.
pub(crate) type Mail = Mutex<VecDeque<Order>>;

/// Sends commands to a simulation from any thread. Made by
/// [`Simulation::mailbox`](crate::sim::Simulation::mailbox); clones share it.
///
/// The next tick to begin takes what has arrived, in that order, after the commands that were
/// sent to the simulation itself. A recording holds that order. Up to a million can wait.
#[derive(Clone)]
pub struct Mailbox {
    pub(crate) mail: Weak<Mail>,
    pub(crate) registry: Arc<Registry>,
}

impl Mailbox {
    /// Sends a command from the host.
    pub fn send<C: Payload>(&self, command: &C) -> Result<(), Error> {
        self.send_order(self.registry.order(command)?)
    }

    /// Sends a command from `sender`.
    pub fn send_from<C: Payload>(&self, sender: Id, command: &C) -> Result<(), Error> {
        self.send_order(self.registry.order(command)?.sent_by(sender))
    }

    /// Sends a command by name. It fails once the simulation has been dropped.
    pub fn send_order(&self, order: Order) -> Result<(), Error> {
        self.registry.command(&order.name)?;
        let mail = self.mail.upgrade().ok_or_else(|| Error::input("the simulation has ended"))?;
        let mut mail = mail.lock().unwrap_or_else(PoisonError::into_inner);
        if mail.len() == MAX_PENDING {
            return Err(too_many_commands());
        }
        mail.push_back(order);
        Ok(())
    }
}
