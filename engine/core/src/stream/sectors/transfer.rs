//! Bringing a sector's entities into the world, and taking them out.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::*;

use super::generator::{GeneratedEntity, generated_id};
use super::members::{AsGenerated, Members};
use super::record::Record;
use super::{
    SectorChanged, SectorContents, SectorCoord, SectorGrid, SectorMember, Sectors, strays,
};
use crate::Error;
use crate::math::Position;
use crate::sim::{
    DecodedEntities, Events, Id, Ids, Notice, Report, announce_arrival, archive_entities,
    discard_entities, get, out_of_play,
};
use crate::space::{Family, Parent, entity_digest, pack_entities};
use crate::stream::{LoadState, Shard};

/// A sector's [`Record`], with its entities decoded.
pub(super) struct Stored {
    pub(super) changed: Vec<u32>,
    pub(super) put_away: Vec<DecodedEntities>,
}

/// The entities of a sector whose load has ended.
pub(super) struct Arrival {
    pub(super) contents: SectorContents,
    pub(super) stored: Stored,
    pub(super) strays: Vec<DecodedEntities>,
}

/// What the earlier systems of this tick have left for [`transfer_entities`].
#[derive(Resource, Default)]
pub(super) struct Transfers {
    pub(super) arriving: BTreeMap<SectorCoord, Arrival>,
}

pub(super) fn transfer_entities(world: &mut World) -> Result {
    let Transfers { mut arriving } = std::mem::take(&mut *world.resource_mut());
    for SectorChanged { at, state } in world.resource::<Events<SectorChanged>>().all().to_vec() {
        if state == LoadState::Active
            && let Some(arrival) = arriving.remove(&at)
        {
            arrive(world, arrival).map_err(|error| format!("the sector {at:?}: {error}"))?;
        } else if state == LoadState::Unloading {
            depart(world, at).map_err(|error| format!("the sector {at:?}: {error}"))?;
        } else if state == LoadState::Unloaded {
            world.resource_mut::<Members>().maybe_unloaded.insert(at);
        }
    }
    for at in std::mem::take(&mut world.resource_mut::<Members>().maybe_unloaded) {
        if world.resource::<Sectors>().state(at) == LoadState::Unloaded
            && let Err(error) = put_away_strays(world, at)
            && !std::mem::replace(&mut world.resource_mut::<Members>().has_warned, true)
        {
            let warning = format!("what has entered the sector {at:?} stays in the world: {error}");
            world.resource_mut::<Report>().notice(Notice::Warning(warning));
        }
    }
    Ok(())
}

fn arrive(world: &mut World, Arrival { contents, stored, strays }: Arrival) -> Result<(), Error> {
    let at = contents.at();
    let corner = contents.corner();
    world.resource_mut::<Sectors>().generated.insert(at, contents.entities.len() as u32);
    let mut spawned = Vec::new();
    let mut outcome = Ok(());
    out_of_play(world, |world| {
        outcome = (0..).zip(contents.entities).try_for_each(|(number, entity)| {
            if stored.changed.binary_search(&number).is_err() && belongs_here(&entity, world) {
                spawned.push(entity.id);
                spawn(world, entity, number, corner)?;
            }
            Ok(())
        });
    });
    announce_arrival(world, &spawned);
    stored.put_away.into_iter().for_each(|entities| entities.spawn(world));
    outcome.and_then(|()| strays::bring_back(world, at, strays))
}

/// Whether to spawn a generated entity. In a cluster, each area spawns those that lie in it.
fn belongs_here(entity: &GeneratedEntity, world: &World) -> bool {
    let ids = world.resource::<Ids>();
    let is_placed = match entity.parent {
        Some(parent) => ids.entity(parent).is_some(),
        None => world.resource::<Shard>().owns(entity.position),
    };
    is_placed && ids.entity(entity.id).is_none()
}

fn spawn(
    world: &mut World,
    generated: GeneratedEntity,
    number: u32,
    corner: Position,
) -> Result<(), Error> {
    let GeneratedEntity { id, parent, position, fill } = generated;
    let sector = parent.is_none().then(|| world.resource::<SectorGrid>().sector_at(position));
    let mut entity = world.spawn(id);
    fill(&mut entity)?;
    entity.insert(position);
    if let Some(parent) = parent {
        entity.insert(Parent(parent));
    }
    let digest = entity_digest::<SectorMember>(entity.as_readonly(), entity.world(), corner)?;
    entity.insert(SectorMember { sector, generated: Some(AsGenerated { number, digest }) });
    Ok(())
}

/// `member` and all that it carries, unless one of those is no member.
fn family_of(member: Id, world: &World) -> Option<BTreeSet<Id>> {
    let family = world.resource::<Family>().descendants([member], |_| true);
    family.iter().all(|id| get::<SectorMember>(world, *id).is_some()).then_some(family)
}

/// The number of `id` in the sector `at`, if that sector has generated it just as it is now.
fn number_if_untouched(id: Id, at: SectorCoord, corner: Position, world: &World) -> Option<u32> {
    let entity = world.entity(world.resource::<Ids>().entity(id)?);
    let AsGenerated { number, digest } = entity.get::<SectorMember>()?.generated?;
    let is_untouched = id == generated_id(at, number)
        && entity_digest::<SectorMember>(entity, world, corner) == Ok(digest);
    is_untouched.then_some(number)
}

/// Removes the members of an unloading sector, and stores how it differs from what was generated.
fn depart(world: &mut World, at: SectorCoord) -> Result<(), Error> {
    let Some(corner) = world.resource::<SectorGrid>().corner(at) else { return Ok(()) };
    let count = world.resource_mut::<Sectors>().generated.remove(&at).unwrap_or_default();
    let mut untouched_numbers = BTreeSet::new();
    let mut untouched = Vec::new();
    let mut changed = BTreeSet::new();
    for family in
        world.resource::<Members>().of(at).into_iter().filter_map(|id| family_of(id, world))
    {
        let numbers = family.iter().map(|id| number_if_untouched(*id, at, corner, world));
        match numbers.collect::<Option<Vec<u32>>>() {
            Some(numbers) => {
                untouched_numbers.extend(numbers);
                untouched.extend(family);
            }
            None => changed.extend(family),
        }
    }
    let mut record = Record::default();
    record.changed.extend((0..count).filter(|number| !untouched_numbers.contains(number)));
    if !changed.is_empty() {
        record.put_away.push(pack_entities(world, &changed, corner)?);
    }
    record.write(at, world)?;
    discard_entities(world, &untouched);
    archive_entities(world, &Vec::from_iter(changed));
    Ok(())
}

/// Puts away the members of a sector that is not loaded. Any that cannot go yet are tried again on the next tick.
fn put_away_strays(world: &mut World, at: SectorCoord) -> Result<(), Error> {
    let Some(corner) = world.resource::<SectorGrid>().corner(at) else { return Ok(()) };
    let members = world.resource::<Members>().of(at);
    if !members.is_empty() {
        world.resource_mut::<Members>().maybe_unloaded.insert(at);
    }
    let leaving =
        BTreeSet::from_iter(members.into_iter().filter_map(|id| family_of(id, world)).flatten());
    if leaving.is_empty() { Ok(()) } else { strays::put_away(world, at, corner, leaving) }
}
