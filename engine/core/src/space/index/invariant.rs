//! The invariant that the index agrees with a plain scan of the world.

use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;

use super::{Index, IndexFilter, Place};
use crate::math::Position;
use crate::sim::{Clock, Id, Ids};
use crate::space::{Independent, Parent};

/// How many entities are compared on one tick. A larger world is covered over several ticks.
const SAMPLE: usize = 256;

pub(super) fn agrees_with_scan<F: IndexFilter>()
-> impl Fn(&World) -> Result<(), crate::sim::Refusal> {
    /// A query for the entities that the index with the filter `F` should hold.
    type Members<F> = crate::sim::CachedQuery<
        (&'static Position, Option<&'static Parent>),
        (F, With<Id>, Without<Independent>),
    >;
    let members = Mutex::<Members<F>>::default();
    move |world| {
        let Some(index) = world.get_resource::<Index<F>>() else { return Ok(()) };
        let mut members = members.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(members) = members.of(world) else { return Ok(()) };
        let scanned = members.iter(world).len();
        let indexed = index.entity_count();
        if scanned != indexed {
            return Err(format!("`{}` holds {indexed} of {scanned} entities", index.name).into());
        }
        let records = index.members.records.all();
        let turn = world.resource::<Clock>().tick() % records.len().div_ceil(SAMPLE).max(1) as u64;
        let slots = (0..).zip(records).skip(turn as usize * SAMPLE).take(SAMPLE);
        let mut wrong = slots.filter(|(slot, record)| {
            let Some(cell) = index.members.cell(*slot) else { return false };
            let Some(entity) = world.resource::<Ids>().entity(record.id) else { return true };
            let scanned = members.get(world, entity).ok();
            let scanned = scanned.map(|(at, parent)| Place::new(parent.map(|p| p.0), *at));
            scanned != index.place_of(entity)
                || index.bricks.members(cell).get(record.rank as usize) != Some(slot)
        });
        wrong.next().map_or(Ok(()), |(_, record)| {
            let label = world.resource::<Ids>().label(record.id);
            Err(format!(
                "`{}` has {label} in another place; did a write bypass change detection?",
                index.name
            )
            .into())
        })
    }
}
