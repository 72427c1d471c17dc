//! Who is in the game, and what they may do.

mod hooks;
mod join;
mod leave;
mod rights;
mod section;

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::join::{Join, Joined};
pub use self::leave::{Leave, Left};
pub(super) use self::leave::{absent_players, forget_absent};
pub(super) use self::rights::owner_of;
pub use self::rights::{OwnedBy, check_helm, check_owner};
pub(crate) use self::section::Players;

use crate::Error;
use crate::sim::{ById, Game, Id, Refusal, Sent, Trace};

/// What the names of players' entities start with, so that no player can take one of the game's.
const MARK: char = '@';

/// The component `session`: the entity is a player who has [joined](Join). Clients are shown the name.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
pub struct Session {
    player: String,
    operator: bool,
    client: bool,
    born: u64,
    done: u64,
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

    /// The reverse of that.
    #[doc(hidden)]
    pub fn player_of(entity_name: &str) -> Option<&str> {
        entity_name.strip_prefix(MARK).filter(|player| Self::check_name(player).is_ok())
    }

    /// The names of the entity and of the vessel that a new player gets.
    pub(crate) fn names(player: &str) -> [String; 2] {
        [Self::entity_name(player), format!("{MARK}{player}/vessel")]
    }

    /// Whether no more players can join.
    #[doc(hidden)]
    pub fn is_full(world: &World) -> bool {
        let session = world.component_id::<Self>();
        let holders =
            world.archetypes().iter().filter(|all| session.is_some_and(|id| all.contains(id)));
        let count: u32 = holders.map(|all| all.len()).sum();
        world.get_resource::<Players>().is_none_or(|players| count >= players.most)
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
    #[doc(hidden)]
    pub fn is_client(&self) -> bool {
        self.client
    }

    /// The tick on which the player first joined, or joined again after being despawned.
    #[doc(hidden)]
    pub fn born(&self) -> u64 {
        self.born
    }

    /// The number of the player's latest command that a tick has taken.
    #[doc(hidden)]
    pub fn done(&self) -> u64 {
        self.done
    }
}

/// The command `received`: for some players, the number of their last command in this tick.
///
/// As the numbers are state, a command is in a save or a store exactly when its number is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
#[doc(hidden)]
pub struct Received(pub BTreeMap<Id, u64>);

fn receive(In(sent): In<Sent<Received>>, mut sessions: ById<&mut Session>) -> Result<(), Refusal> {
    check_is_from_host(&sent)?;
    for (&player, &number) in &sent.0 {
        sessions.get_mut(player).into_iter().for_each(|mut it| it.done = it.done.max(number));
    }
    Ok(())
}

pub(super) fn check_is_from_host<C>(sent: &Sent<C>) -> Result<(), Refusal> {
    sent.sender().map_or(Ok(()), |_| Err("only the server gives this command".into()))
}

pub(super) fn feature(game: &mut Game) {
    game.component::<Session>("session").read_only::<Session>().trace("session.done", Trace::Never);
    game.trace("session.client", Trace::Never);
    game.show(false, |session: &Session| Some(session.player().into()));
    game.command("received", receive).add(section::feature).add(hooks::feature);
    game.add(join::feature).add(leave::feature).add(rights::feature);
}
