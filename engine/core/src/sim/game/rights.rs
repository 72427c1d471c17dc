//! Which commands players may give.

use std::any::{TypeId, type_name};

use bevy_ecs::prelude::*;

use crate::sim::state::registry::CommandType;
use crate::sim::{Game, Id, Payload, Refusal, Router};

impl Game {
    /// Lets players give the command `C` whenever `rule` agrees. It gets the command, the player
    /// and the world as the command finds it. A later call replaces the rule.
    ///
    /// Until it is opened, a command is for the host, the game's systems and operators alone.
    pub fn open<C: Payload>(
        &mut self,
        rule: impl Fn(&C, Id, &World) -> Result<(), Refusal> + Send + Sync + 'static,
    ) -> &mut Self {
        if let Some(command) = self.command_type::<C>() {
            command.right = Some(Box::new(move |command, player, world| {
                rule(command.downcast_ref().expect("rules are looked up by type"), player, world)
            }));
        }
        self
    }

    /// Takes the command `C` away from players again.
    pub fn close<C: Payload>(&mut self) -> &mut Self {
        if let Some(command) = self.command_type::<C>() {
            command.right = None;
        }
        self
    }

    /// Says which senders are players, whose commands must be [open](Self::open). A later call
    /// replaces the rule.
    pub fn restrict(&mut self, is_restricted: fn(Id, &World) -> bool) -> &mut Self {
        self.registry.is_restricted = Some(is_restricted);
        self
    }

    pub(crate) fn set_router(&mut self, router: &'static dyn Router) {
        self.runner.router = Some(router);
    }

    pub(crate) fn command_type<C: Payload>(&mut self) -> Option<&mut CommandType> {
        let index = self.registry.command_of(TypeId::of::<C>());
        if index.is_none() {
            self.registration_error(format!("`{}` must first be a command", type_name::<C>()));
        }
        self.registry.commands.get_mut(index?)
    }
}
