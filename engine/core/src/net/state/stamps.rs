//! Finding the entities whose shown components have been written, so that no others are packed again.

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::world::WorldId;

use super::codec::Codecs;
use crate::sim::Moment;

/// Stands for the writes to an entity's shown components. While it stays the same, so do they.
pub(super) type Stamp = u64;

/// Gives entities their stamps, for one world at a time.
#[derive(Default)]
pub(super) struct Stamper {
    pub(super) codecs: Codecs,
    /// The shown components of each archetype.
    by_archetype: Vec<Vec<ComponentId>>,
    latest: Option<(WorldId, Moment)>,
    /// It is in every stamp, and changes when change ticks cannot be trusted.
    epoch: u64,
}

impl Stamper {
    /// Gets ready to read `world` as it is now.
    pub(super) fn start(&mut self, world: &World) {
        let now = Moment::of(world);
        let earlier = self.latest.replace((world.id(), now)).filter(|(id, _)| *id == world.id());
        if earlier.is_none() {
            self.codecs = Codecs::of(world);
            self.by_archetype.clear();
        }
        if !earlier.is_some_and(|(_, earlier)| now.has_no_restore_since(earlier)) {
            self.epoch += 1;
        }
        for archetype in world.archetypes().iter().skip(self.by_archetype.len()) {
            let shown =
                self.codecs.slots().filter_map(|(_, it)| world.components().get_id(it.type_id));
            self.by_archetype.push(shown.filter(|id| archetype.contains(*id)).collect());
        }
    }

    #[inline]
    pub(super) fn stamp(&self, entity: EntityRef) -> Stamp {
        let mix = |stamp: u64, part: u64| {
            (stamp ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
        };
        let archetype = entity.location().archetype_id.index();
        let written =
            self.by_archetype[archetype].iter().filter_map(|id| entity.get_change_ticks_by_id(*id));
        let start = mix(mix(0, self.epoch), archetype as u64);
        written.fold(start, |stamp, ticks| mix(stamp, ticks.changed.get().into()))
    }
}
