//! What a player may do with the engine's own commands.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::Session;
use super::session::MARK;
use crate::sim::{Game, Id, Ids, Refusal, get, label};
use crate::stream::Focus;

/// The component `owned_by`: the entity belongs to this player. Clients are shown it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(summary_tick)]
#[serde(transparent)]
pub struct OwnedBy(pub Id);

/// The player that owns `entity`, or `entity` itself if it has no owner.
pub(in crate::net) fn owner_of(entity: Id, world: &World) -> Id {
    get::<OwnedBy>(world, entity).map_or(entity, |owner| owner.0)
}

/// A rule for [`Game::open`]: `entity` must be the player, or be [`OwnedBy`] them.
pub fn check_owner(entity: Id, player: Id, world: &World) -> Result<(), Refusal> {
    if entity != player && owner_of(entity, world) != player {
        let entity = label(world, entity);
        let player = label(world, player);
        return Err(format!("{entity} does not belong to {player}").into());
    }
    Ok(())
}

/// A player may focus only on what they own. Any other target would show them what they are not near.
fn check_focus(focus: &Focus, player: Id, world: &World) -> Result<(), Refusal> {
    check_owner(focus.player, player, world)?;
    focus.on.map_or(Ok(()), |on| check_owner(on, player, world))
}

/// Whether `sender` is limited to the commands that are open to players. Any entity with a player's name
/// counts as a player, so that losing a session gains no right.
fn is_restricted(sender: Id, world: &World) -> bool {
    let is_named_so =
        || world.resource::<Ids>().name(sender).is_some_and(|it| it.starts_with(MARK));
    get::<Session>(world, sender).map_or_else(is_named_so, |session| !session.operator)
}

pub(super) fn feature(game: &mut Game) {
    game.component::<OwnedBy>("owned_by").show_to_all::<OwnedBy>().restrict(is_restricted);
    game.open(check_focus);
}
