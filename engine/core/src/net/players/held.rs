//! Input that is held down: a command that repeats on each tick until its sender gives another.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::Joined;
use crate::sim::{Clock, EntityEdit, Events, Game, Id, Orders, Payload, Phase, Registry, Slot};

/// The component that keeps an entity's latest `C`.
#[derive(Component, Clone, Serialize, Deserialize)]
#[serde(bound = "")]
struct Held<C: Payload> {
    command: Option<C>,
    /// The tick on which it was given, and so needs no repeat.
    since: u64,
}

impl<C: Payload> Default for Held<C> {
    fn default() -> Self {
        Self { command: None, since: 0 }
    }
}

impl Game {
    /// Makes the command `C` held input. Once an entity has sent one that was not refused, it runs again at the
    /// start of every tick, until that entity sends another. So a client sends only changes.
    ///
    /// The sender keeps it in a component with this `name`. It is let go when its [rule](Self::open) no longer
    /// allows it, and when a player who had left joins again.
    #[track_caller]
    pub fn hold<C: Payload>(&mut self, name: &'static str) -> &mut Self {
        let Some(command) = self.command_type::<C>() else { return self };
        command.hold = Some(|command| keep::<C>(command.downcast_ref().cloned()));
        let is_predicted = command.is_predicted;
        self.component::<Held<C>>(name).read_only::<Held<C>>().show_to_owner::<Held<C>>();
        let was_predicted = std::mem::replace(&mut self.is_predicted, is_predicted);
        self.system_at(Phase::Logic, Slot::First, repeat_held::<C>);
        self.is_predicted = was_predicted;
        self
    }
}

fn keep<C: Payload>(command: Option<C>) -> EntityEdit {
    Box::new(move |sender| {
        let since = sender.resource::<Clock>().tick();
        sender.insert(Held { command: command.clone(), since });
    })
}

/// Whether `sender` could give `command` now.
fn is_allowed<C: Payload>(command: &C, sender: Id, world: &World) -> bool {
    let registry = Registry::of(world);
    let is_restricted =
        registry.is_restricted.is_some_and(|is_restricted| is_restricted(sender, world));
    let rule = registry
        .command_of(std::any::TypeId::of::<C>())
        .and_then(|it| registry.commands[it].right().ok());
    !is_restricted || rule.is_some_and(|rule| rule(command, sender, world).is_ok())
}

fn repeat_held<C: Payload>(
    holders: Query<(Entity, &Id, &Held<C>)>,
    world: &World,
    mut commands: Commands,
) {
    let tick = world.resource::<Clock>().tick();
    let joined = Events::<Joined>::of(world);
    for (entity, &sender, held) in holders.iter().filter(|(.., held)| held.since != tick) {
        let has_joined = joined.iter().any(|joined| joined.player == sender);
        match held.command.clone().filter(|it| !has_joined && is_allowed(it, sender, world)) {
            Some(command) => commands.queue(move |world: &mut World| {
                world.resource_mut::<Orders>().give(sender, command)
            }),
            None => _ = commands.entity(entity).remove::<Held<C>>(),
        }
    }
}
