//! The rule that a client which applies its messages holds what the server says it sees.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;

use super::{Client, Feed, Mirror};
use crate::sailing::{ActorKind, Census};
use crate::sim::{Id, Ids};

/// So many players are followed: those with the lowest ids.
const MOST_FOLLOWED: usize = 16;

pub(super) fn mirrors_match() -> impl Fn(&World) -> Result<(), crate::sim::Refusal> + Send + Sync {
    let kept = Mutex::new((Feed::default(), BTreeMap::<Id, (Client, Mirror)>::new()));
    move |world| {
        if world.resource::<Census>().count(ActorKind::Player) == 0 {
            return Ok(());
        }
        let (feed, ends) = &mut *kept.lock().unwrap_or_else(PoisonError::into_inner);
        let bulletin = feed.update(world);
        let mut players =
            Vec::from_iter(bulletin.tables.players.all().flatten().map(|player| player.id));
        players.sort_unstable();
        players.truncate(MOST_FOLLOWED);
        ends.retain(|player, _| players.contains(player));
        players
            .into_iter()
            .try_for_each(|player| {
                let (client, mirror) =
                    ends.entry(player).or_insert_with(|| (Client::new(player), Mirror::default()));
                let applied =
                    bulletin.messages(client).iter().try_for_each(|message| mirror.apply(message));
                let name = || world.resource::<Ids>().label(player);
                applied.map_err(|error| format!("for {}, {error}", name()))?;
                if *mirror.scene() != bulletin.scene(player) {
                    return Err(format!("the mirror of {} differs from the server", name()));
                }
                Ok(())
            })
            .map_err(Into::into)
    }
}
