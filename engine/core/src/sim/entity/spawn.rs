//! Spawning during a tick.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use foldhash::HashMap;

use crate::sim::{Clock, Id, Ids};

/// How many entities each spawner has made this tick.
#[derive(Resource, Default)]
pub(crate) struct SpawnCounters {
    made: HashMap<Id, u64>,
    /// The number of this area, in a world that is sharded into areas.
    pub(crate) area: Option<u64>,
}

impl SpawnCounters {
    pub(crate) fn clear(&mut self) {
        self.made.clear();
    }

    /// The id of the next entity from `spawner`. A spawner that is not an entity of this area may be
    /// spawning in every area, so each area then counts in a range of its own.
    pub(crate) fn next_id(
        &mut self,
        spawner: Id,
        tick: u64,
        lives_here: impl FnOnce() -> bool,
    ) -> Id {
        let first = self.area.filter(|_| !lives_here()).map_or(0, |area| (area + 1) << 48);
        let made = self.made.entry(spawner).or_default();
        *made += 1;
        Id::spawned_by(spawner, tick, first + *made - 1)
    }
}

/// A system parameter that spawns entities with ids.
///
/// A new id depends on the spawner, the tick and how many that spawner has made this tick, so
/// it is the same in whatever order a query finds the spawners.
#[derive(SystemParam)]
pub struct Spawner<'w, 's> {
    commands: Commands<'w, 's>,
    ordinals: ResMut<'w, SpawnCounters>,
    clock: Res<'w, Clock>,
    ids: Res<'w, Ids>,
}

impl Spawner<'_, '_> {
    /// Spawns `bundle` when the system ends. `by` is the entity that causes it, or any fixed
    /// id such as `Id::of("weather")`.
    pub fn spawn(&mut self, by: Id, bundle: impl Bundle) -> Id {
        let id = self.ordinals.next_id(by, self.clock.tick(), || self.ids.entity(by).is_some());
        self.commands.spawn((id, bundle));
        id
    }
}
