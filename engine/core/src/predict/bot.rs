//! What bots do in a game, to load its server.

use std::sync::Arc;

use bevy_ecs::prelude::*;

use crate::math::{Position, Rng, Velocity};
use crate::net::state::Codecs;
use crate::net::{OwnedBy, StateMirror};
use crate::sim::{
    Builder, Corpus, Game, Id, Order, Payload, Registry, ValueGenerator, catch_panic,
};

/// How many random values are tried for a command, as its type may refuse some.
const TRIES: usize = 16;

/// The function of [`Game::bot`].
#[derive(Resource, Default)]
struct OwnBehaviour(Option<fn(&mut Bot)>);

impl Game {
    /// Has `farwater bots` call `play` for each bot after each update. Without it, bots send the game's
    /// [open](Self::open) commands with random values.
    pub fn bot(&mut self, play: fn(&mut Bot)) -> &mut Self {
        self.library(|game| game.cache_mut::<OwnBehaviour>().0 = Some(play))
    }
}

/// One bot on one tick: what it sees, and the commands that it sends.
pub struct Bot<'a> {
    policy: &'a BotPolicy,
    mirror: &'a StateMirror,
    player: Id,
    rng: &'a mut Rng,
    orders: Vec<Order>,
}

impl Bot<'_> {
    /// The bot's entity.
    pub fn player(&self) -> Id {
        self.player
    }

    /// Its own random numbers.
    pub fn rng(&mut self) -> &mut Rng {
        self.rng
    }

    /// An entity's position in its parent.
    pub fn position(&self, entity: Id) -> Option<Position> {
        self.mirror.position(entity)
    }

    /// An entity's velocity in its parent.
    pub fn velocity(&self, entity: Id) -> Option<Velocity> {
        self.mirror.velocity(entity)
    }

    /// A component that the game shows.
    pub fn get<T: Component + Payload>(&self, entity: Id) -> Option<T> {
        self.mirror.component(entity, &self.policy.codecs)
    }

    /// The entities in view that have such a component, each with it.
    pub fn all_with<T: Component + Payload>(&self) -> Vec<(Id, T)> {
        self.mirror.all_with(&self.policy.codecs).collect()
    }

    /// Sends a command.
    ///
    /// # Panics
    /// If it is not one of the game's.
    #[track_caller]
    pub fn send<C: Payload>(&mut self, command: &C) {
        match self.policy.registry.order(command) {
            Ok(order) => self.orders.push(order),
            Err(error) => panic!("{error}"),
        }
    }

    /// Sends an open command with random values. Most of the entities in it are the bot's own.
    fn send_at_random(&mut self) {
        let open = self.policy.open_commands();
        let Some(&index) = self.rng.pick(&open) else { return };
        let owned =
            self.all_with::<OwnedBy>().into_iter().filter(|(_, owner)| owner.0 == self.player);
        let mut ids = Vec::from_iter(owned.map(|(id, _)| id).chain([self.player]));
        if self.rng.chance(1, 4) {
            ids.extend(self.rng.pick(&Vec::from_iter(self.mirror.entities())));
        }
        let places = self.position(self.player).into_iter().collect();
        let corpus = Corpus { ids, places, ..Corpus::default() };
        let command = &self.policy.registry.commands[index];
        let draw = |_| {
            let mut generator = ValueGenerator::new(self.rng, &corpus).without_extremes();
            catch_panic(|| (command.arbitrary)(&mut generator)).ok()?.ok()
        };
        let value = (0..TRIES).find_map(draw);
        self.orders.extend(value.map(|value| Order::new(command.name, value)));
    }
}

/// How the bots of one game play. Clones share it.
#[derive(Clone)]
pub struct BotPolicy {
    registry: Arc<Registry>,
    codecs: Codecs,
    own: Option<fn(&mut Bot)>,
}

impl std::fmt::Debug for BotPolicy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BotPolicy").finish_non_exhaustive()
    }
}

impl BotPolicy {
    /// That of the game of `builder`. No world is built, so it needs no file.
    pub fn of(builder: Builder) -> Self {
        let Game { world, registry, .. } = builder.game;
        let own = world.get_resource::<OwnBehaviour>().and_then(|own| own.0);
        Self { registry: Arc::new(registry), codecs: Codecs::of(&world), own }
    }

    /// The game's own open commands, or if it has none, those of its libraries.
    fn open_commands(&self) -> Vec<usize> {
        let commands = self.registry.commands.iter().enumerate();
        let open = commands.filter(|(_, command)| command.right.is_some());
        let (own, others): (Vec<_>, Vec<_>) =
            open.partition(|(_, command)| !command.is_from_library);
        if own.is_empty() { others } else { own }.into_iter().map(|(index, _)| index).collect()
    }

    /// Whether the game has a [function](Game::bot) for bots, or has opened a command of its own.
    pub fn is_games_own(&self) -> bool {
        let is_own = |index: &usize| !self.registry.commands[*index].is_from_library;
        self.own.is_some() || self.open_commands().iter().any(is_own)
    }

    /// Whether players may give the command with this name.
    pub fn is_open(&self, command: &str) -> bool {
        self.registry
            .command(command)
            .is_ok_and(|index| self.registry.commands[index].right.is_some())
    }

    /// The commands that `player` gives on seeing `mirror`. It fails if the server has another build of the game.
    pub fn play(
        &self,
        mirror: &StateMirror,
        player: Id,
        rng: &mut Rng,
    ) -> Result<Vec<Order>, crate::Error> {
        mirror.header().map_or(Ok(()), |header| header.check(&self.codecs))?;
        let mut bot = Bot { policy: self, mirror, player, rng, orders: Vec::new() };
        let played = catch_panic(|| self.own.unwrap_or(|bot| bot.send_at_random())(&mut bot));
        played.map_err(|cause| crate::Error::failure(format_args!("the bot {cause}")))?;
        Ok(bot.orders)
    }
}
