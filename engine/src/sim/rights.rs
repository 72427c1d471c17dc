//! Which commands players may give.

use std::any::{TypeId, type_name};

use bevy_ecs::prelude::*;

use super::registry::CommandType;
use super::{Game, Id, Order, Payload, Refusal, Simulation};
use crate::Error;

pub(super) fn closed(command: &str) -> Error {
    Error::input(format_args!("`{command}` needs the operator's right"))
}

impl Simulation {
    /// Fails if `order` is sure to be refused to a player, whatever the state: if it is not
    /// [open](Game::open), or is not of its command's type. A server need not record such a one.
    #[doc(hidden)]
    pub fn check_is_open(&self, order: &Order) -> Result<(), Error> {
        let command = &self.registry.commands[self.registry.command(&order.name)?];
        command.right.as_ref().ok_or_else(|| closed(command.name))?;
        let read = super::schedule::contain(|| (command.decode)(&order.value, &|_| Ok(0)));
        read.map_err(Error::input)?.map(drop)
    }
}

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
        self.command_type::<C>().into_iter().for_each(|command| command.right = None);
        self
    }

    /// Says which senders are players.
    pub(crate) fn restrict(&mut self, is_restricted: fn(Id, &World) -> bool) -> &mut Self {
        self.registry.is_restricted = Some(is_restricted);
        self
    }

    pub(super) fn command_type<C: Payload>(&mut self) -> Option<&mut CommandType> {
        let index = self.registry.command_of(TypeId::of::<C>());
        if index.is_none() {
            self.mistake(format!("`{}` must first be a command", type_name::<C>()));
        }
        self.registry.commands.get_mut(index?)
    }

    /// The name of a component or an event. It is a mistake to ask before it has one.
    pub(crate) fn name_of<T: 'static>(&mut self) -> Option<&'static str> {
        let registry = &self.registry;
        let components = registry.components().iter().map(|it| (it.part.type_id, it.name));
        let events = registry.events.iter().map(|it| (it.type_id, it.name));
        let found = components.chain(events).find(|it| it.0 == TypeId::of::<T>());
        if found.is_none() {
            self.mistake(format!("`{}` must be registered first", type_name::<T>()));
        }
        found.map(|(_, name)| name)
    }
}
