//! The hook through which commands leave for other areas of a cluster, and arrive from them.

use std::any::Any;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::format::Value;
use crate::sim::state::registry::CommandType;
use crate::sim::{Id, Order, Refusal, Refused};

/// Where a command comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    /// A system or a handler has given it.
    System,
    /// The host or an operator has sent it.
    Unrestricted,
    /// A player has sent it, and needs the command's right.
    Player,
    /// Another area has forwarded it.
    OtherArea,
}

/// Where a command belongs, if that is not in this area.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Destination {
    /// The area with this number. The command does not run here.
    Area(usize),
    /// Whichever area has this entity. The command goes there only if it is refused here.
    Entity(Id),
}

/// A command that may have to be forwarded.
pub(crate) struct Route {
    pub(crate) destination: Destination,
    pub(crate) order: Order,
}

/// The sender of a forwarded command. It stands as a table in [`Order::sender`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RemoteSender {
    /// `None` for the host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) entity: Option<Id>,
    /// Whether the command came from outside the simulation, so that its sender is told of a refusal.
    pub(crate) is_from_outside: bool,
    /// For a player whose right must still be checked: the packed state that the rule may read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) state: Option<Value>,
}

/// A command's rule, which is given the player and the world.
pub(crate) type CheckRight<'a> = &'a dyn Fn(Id, &World) -> Result<(), Refusal>;

/// Carries commands between areas.
pub(crate) trait Router: Send + Sync {
    /// Fails if the sender of a command from outside may be in another area, which alone knows its rights.
    fn check_sender(&self, sender: Id, world: &World) -> Result<(), Refusal>;

    /// `None` if the command belongs here.
    fn route(&self, kind: &CommandType, command: &dyn Any, world: &World) -> Option<Route>;

    fn forward(
        &self,
        route: Route,
        sender: Id,
        source: Source,
        world: &mut World,
    ) -> Result<(), Refusal>;

    /// Runs `check` for the sender of a forwarded command, if that is a player who needs the right.
    fn check_right(
        &self,
        sender: &RemoteSender,
        check: CheckRight,
        world: &mut World,
    ) -> Result<(), Refusal>;

    /// Tells the sender of a forwarded command that it has been refused here.
    fn report(&self, sender: &RemoteSender, refused: Refused, world: &mut World);
}
