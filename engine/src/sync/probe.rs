//! The probe `sees`.

use serde::{Deserialize, Serialize};

use super::{Feed, Scene, Seen};
use crate::sim::{Game, Id};

pub(super) fn feature(game: &mut Game) {
    game.probe("sees", |viewer: Id, world| {
        world.resource::<crate::sim::Ids>().living(viewer).map_err(crate::Error::input)?;
        Ok(Sighted::of(&Feed::default().update(world).scene(viewer)))
    });
}

/// The answer of the probe `sees`, with each list in id order.
#[derive(Clone, Serialize, Deserialize)]
struct Sighted {
    players: Vec<Id>,
    npcs: Vec<Id>,
    vessels: Vec<Id>,
    zones: Vec<Id>,
    entities: Vec<Id>,
}

impl Sighted {
    fn of(scene: &Scene) -> Self {
        fn sorted<'a, T: Seen>(all: impl Iterator<Item = &'a T>) -> Vec<Id> {
            let mut ids = Vec::from_iter(all.map(T::id));
            ids.sort_unstable();
            ids
        }
        let worlds = || scene.worlds.values();
        Self {
            players: sorted(worlds().flat_map(|world| world.players.values())),
            npcs: sorted(worlds().flat_map(|world| world.npcs.values())),
            vessels: sorted(scene.vessels.values()),
            zones: sorted(worlds().flat_map(|world| world.zones.values())),
            entities: sorted(scene.entities.values()),
        }
    }
}
