//! The entities that come and go with a sector, and which sector each is in.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use serde::{Deserialize, Serialize};

use super::{SectorCoord, SectorGrid};
use crate::math::{Position, Vector};
use crate::sim::{ChangedRows, Id};
use crate::space::Parent;
use crate::space::orbits::OrbitOffset;

/// The component `sector_member`: the entity is put away when the sector that it is in unloads, or when it enters
/// one that is not loaded. It comes back with that sector.
///
/// Generated entities have it. Give the default to any other that should stay where it is left, such as a wreck.
/// A member that is carried goes with its carrier. One that carries an entity without this stays in the world.
/// One that orbits is in the sector of the nearest of its bodies that does not.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(immutable, summary_tick, on_insert = list, on_discard = unlist)]
#[require(Position)]
pub struct SectorMember {
    /// `None` while it has a parent, and until its first tick has ended.
    pub(super) sector: Option<SectorCoord>,
    pub(super) generated: Option<AsGenerated>,
}

/// What an entity was when it was generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct AsGenerated {
    /// Its place among the entities of its sector.
    pub(super) number: u32,
    /// Its [`entity_digest`](crate::space::entity_digest) then.
    pub(super) digest: u64,
}

/// A cache with the members of each sector.
#[derive(Resource, Default)]
pub(super) struct Members {
    by_sector: BTreeMap<SectorCoord, BTreeSet<Id>>,
    /// At least all the sectors that have members and are not loaded.
    pub(super) maybe_unloaded: BTreeSet<SectorCoord>,
    /// Whether a failure to put members away has been reported. It is tried again on each tick.
    pub(super) has_warned: bool,
    /// Whether a restore has made change detection useless for one tick.
    must_scan_all: bool,
}

impl Members {
    /// The members that are in the sector `at` and have no parent, in id order.
    pub(super) fn of(&self, at: SectorCoord) -> Vec<Id> {
        self.by_sector.get(&at).into_iter().flatten().copied().collect()
    }
}

fn sector_and_id(world: &DeferredWorld, context: HookContext) -> Option<(SectorCoord, Id)> {
    Some((world.get::<SectorMember>(context.entity)?.sector?, *world.get::<Id>(context.entity)?))
}

fn list(mut world: DeferredWorld, context: HookContext) {
    if let Some((at, id)) = sector_and_id(&world, context) {
        let mut members = world.resource_mut::<Members>();
        members.by_sector.entry(at).or_default().insert(id);
        members.maybe_unloaded.insert(at);
    }
}

fn unlist(mut world: DeferredWorld, context: HookContext) {
    let Some((at, id)) = sector_and_id(&world, context) else { return };
    let by_sector = &mut world.resource_mut::<Members>().into_inner().by_sector;
    let members = by_sector.entry(at).or_default();
    members.remove(&id);
    if members.is_empty() {
        by_sector.remove(&at);
    }
}

pub(super) fn start_over(mut members: ResMut<Members>) {
    members.must_scan_all = true;
    members.maybe_unloaded = members.by_sector.keys().copied().collect();
}

/// Tells each member that has moved which sector it is in now.
pub(super) fn assign_sectors(
    entities: Query<(Entity, Ref<Position>, Ref<SectorMember>, Option<Ref<Parent>>)>,
    orbits: Query<&OrbitOffset>,
    mut orphaned: RemovedComponents<Parent>,
    mut derailed: RemovedComponents<OrbitOffset>,
    grid: Res<SectorGrid>,
    mut members: ResMut<Members>,
    mut commands: Commands,
) -> Result {
    let must_scan_all = std::mem::take(&mut members.must_scan_all);
    let mut moved = Vec::from_iter(orphaned.read().chain(derailed.read()));
    for (table, positions, marks, parents) in entities.contiguous_iter()? {
        if must_scan_all {
            moved.extend(table);
        } else {
            let columns = [
                ChangedRows::of(&positions),
                ChangedRows::of(&marks),
                parents.as_ref().and_then(ChangedRows::of),
            ];
            moved.extend(ChangedRows::in_any(&columns).into_iter().map(|row| table[row]));
        }
    }
    for (entity, position, member, parent) in
        moved.into_iter().filter_map(|it| entities.get(it).ok())
    {
        let offset = orbits.get(entity).map_or(Vector::ZERO, |offset| offset.from_centre);
        let sector = parent.is_none().then(|| grid.sector_at(position.saturating_add(-offset)));
        if sector != member.sector {
            commands.entity(entity).insert(SectorMember { sector, ..*member });
        }
    }
    Ok(())
}
