//! A player who is in the game.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::net::PlayerSettings;
use crate::sim::{ById, Id, Refusal, Sent};

/// What the names of players' entities start with, so that no player can take one of the game's.
pub(super) const MARK: char = '@';

/// The component `session`: the entity is a player who has [joined](super::Join). Clients are shown the
/// name.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
pub struct Session {
    pub(super) player: String,
    pub(super) operator: bool,
    pub(super) client: bool,
    pub(super) born: u64,
    pub(super) done: u64,
}

impl Session {
    /// The longest name of a player.
    pub const MAX_NAME_BYTES: usize = 64;

    /// Fails unless `player` can be a player's name.
    pub fn check_name(player: &str) -> Result<(), Error> {
        let is_plain = |sign: char| sign.is_alphanumeric() || matches!(sign, '_' | '-' | '.');
        if !(1..=Self::MAX_NAME_BYTES).contains(&player.len()) || !player.chars().all(is_plain) {
            return Err(Error::input(format_args!(
                "a player's name has 1 to {} bytes of letters, digits, `_`, `-` and `.`",
                Self::MAX_NAME_BYTES
            )));
        }
        Ok(())
    }

    /// The name of a player's entity: `@ada` for `ada`.
    pub fn entity_name(player: &str) -> String {
        format!("{MARK}{player}")
    }

    /// The player whose entity has this name, if it is a player's.
    pub fn player_of(entity_name: &str) -> Option<&str> {
        entity_name.strip_prefix(MARK).filter(|player| Self::check_name(player).is_ok())
    }

    /// Whether no more players can join.
    pub fn is_full(world: &World) -> bool {
        let session = world.component_id::<Self>();
        let holders =
            world.archetypes().iter().filter(|all| session.is_some_and(|id| all.contains(id)));
        let count: u32 = holders.map(|all| all.len()).sum();
        world.get_resource::<PlayerSettings>().is_none_or(|players| count >= players.most)
    }

    /// The player's name.
    pub fn player(&self) -> &str {
        &self.player
    }

    /// Whether the player may give any command.
    pub fn is_operator(&self) -> bool {
        self.operator
    }

    /// Whether a client has joined as this player, and not just a scenario or the host.
    pub fn is_client(&self) -> bool {
        self.client
    }

    /// The tick on which the player first joined, or joined again after being despawned.
    pub fn joined_tick(&self) -> u64 {
        self.born
    }

    /// The number of the player's latest command that a tick has taken.
    pub fn last_acked(&self) -> u64 {
        self.done
    }
}

/// The command `received`: for some players, the number of their last command in this tick.
///
/// As the numbers are state, a command is in a save or a store exactly when its number is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Received(pub BTreeMap<Id, u64>);

pub(super) fn receive(
    In(sent): In<Sent<Received>>,
    mut sessions: ById<&mut Session>,
) -> Result<(), Refusal> {
    check_is_from_host(&sent)?;
    for (&player, &number) in &sent.0 {
        if let Ok(mut session) = sessions.get_mut(player) {
            session.done = session.done.max(number);
        }
    }
    Ok(())
}

pub(crate) fn check_is_from_host<C>(sent: &Sent<C>) -> Result<(), Refusal> {
    sent.sender().map_or(Ok(()), |_| Err("only the server gives this command".into()))
}
