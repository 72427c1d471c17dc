//! What Tracy is told of each tick, beside its zones.

use bevy_ecs::prelude::*;

use super::{Areas, Chunks, Crossed, chunks};
use crate::profile::{message, plot};
use crate::sim::{Clock, Events, Ids, Report};
use crate::space::Rebased;

pub(super) fn tell_tracy(world: &World) {
    let ids = world.resource::<Ids>();
    let tick = world.resource::<Clock>().tick();
    let stalls = world.resource::<Report>().figures().iter().find(|(name, _)| *name == "stalls");
    plot("entities", ids.count() as u64);
    plot("loaded chunks", world.resource::<Chunks>().active());
    plot("load queue", chunks::queued(world) + world.resource::<Areas>().queued());
    plot("stalls", stalls.map_or(0, |(_, count)| *count));
    for Rebased { entity, offset, .. } in world.resource::<Events<Rebased>>().all() {
        message(format_args!("tick {tick}: {} rebased to {offset}", ids.label(*entity)));
    }
    for Crossed { entity, to, .. } in world.resource::<Events<Crossed>>().all() {
        message(format_args!("tick {tick}: {} crossed into {to}", ids.label(*entity)));
    }
}
