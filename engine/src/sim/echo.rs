//! Commands whose effect every area of a shared-out world must have, as each has all the terrain.

use std::any::Any;

use bevy_ecs::prelude::*;

use super::{Game, Id, Order, Payload};
use crate::format::Value;

/// Those that the latest tick has carried out. It is `None` in a world that is whole.
#[derive(Resource, Default)]
pub(crate) struct Echoes(pub(crate) Option<Vec<Order>>);

impl Echoes {
    /// The sender of a command that another area has carried out first.
    pub(crate) const SENDER: Id = Id::from_bits(u128::MAX);
}

pub(super) type Describe = fn(&dyn Any) -> Option<Value>;

impl Game {
    /// Has the other areas repeat the command `C` on the next tick.
    pub(crate) fn echo<C: Payload>(&mut self) -> &mut Self {
        if let Some(command) = self.command_type::<C>() {
            command.echo = Some(|command| Value::of(command.downcast_ref::<C>()?).ok());
        }
        self
    }
}
