//! The command `leave`.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Session, absent, absent_riders, hooks};
use crate::shard::{AreaUpdate, SendQueue};
use crate::sim::{Game, Id, Ids, Refusal, Sent, get, label};

/// The command `leave`. The player is archived until the next [`Join`](super::Join), with what they own
/// that has no position or [leaves with them](Game::leaves_with_owner), and all that those entities carry.
///
/// Other players and their property stay in the world.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Leave {
    /// The player's entity.
    pub player: Id,
}

impl Leave {
    /// Takes `player` out of the game.
    pub fn new(player: Id) -> Self {
        Self { player }
    }
}

/// The event `left`: a player is leaving the game.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Left {
    /// The player's entity.
    pub player: Id,
}

pub(super) fn feature(game: &mut Game) {
    game.command("leave", leave).event::<Left>("left");
}

fn leave(In(sent): In<Sent<Leave>>, world: &mut World) -> Result<(), Refusal> {
    let player = sent.player;
    let session = get::<Session>(world, player);
    let session = session.ok_or_else(|| format!("{} has not joined", label(world, player)))?;
    let name = session.player.clone();
    hooks::announce(world, &Left { player });
    // A hook may despawn the player, so that nothing is kept.
    if world.resource::<Ids>().entity(player).is_none() {
        return Ok(());
    }
    let carrier = absent::put_player_away(world, player, &name)?;
    absent_riders::note(world, carrier, &name);
    SendQueue::broadcast(world, AreaUpdate::Left { player });
    Ok(())
}
