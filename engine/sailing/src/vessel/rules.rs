//! The checks that refuse invalid spawns and edits of vessels.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::math::Position;
use farwater_core::sim::{Edit, Id, Refusal, WorldById};
use farwater_core::space::{Family, Parent, Poses};

use super::Vessel;
use super::surroundings::Surroundings;
use crate::capacity::check_room_for_vessels;
use crate::lookup::{first_of, label, parent_of};
use crate::tile::tile_of;
use crate::{Actor, Collision};

/// The vessels that carry whatever is in `parent`, the nearest first.
fn carriers(world: &World, parent: Option<Id>) -> impl Iterator<Item = Id> {
    parent
        .into_iter()
        .flat_map(|parent| Family::ancestors(world, parent))
        .filter(|id| world.find_component::<Vessel>(*id).is_some())
}

/// How many vessels deep the hierarchy from `entity` down is, counting `entity` itself.
fn tiers(world: &World, entity: Id, depth: usize) -> usize {
    let children = world.resource::<Family>().children(entity).take_while(|_| depth > 0);
    let below = children.map(|child| tiers(world, child, depth - 1)).max().unwrap_or(0);
    below + usize::from(world.find_component::<Vessel>(entity).is_some())
}

/// Fails if vessels nested `tiers` deep cannot be put in `parent`.
fn check_depth(world: &World, parent: Option<Id>, tiers: usize) -> Result<(), String> {
    match Vec::from_iter(carriers(world, parent).take(2))[..] {
        [rider, _] if tiers > 0 => {
            Err(format!("{} rides on a vessel, so it cannot carry one", label(world, rider)))
        }
        [carrier] if tiers > 1 => {
            Err(format!("a vessel that carries one cannot ride on {}", label(world, carrier)))
        }
        _ => Ok(()),
    }
}

pub(super) fn is_on_land(vessel: &Vessel, world: Collision, position: Position) -> bool {
    let (land, at) = Surroundings::of(world, position);
    vessel.hull.is_some_and(|hull| hull.strikes(&land, at, vessel.angle, [0, 0]))
}

/// Whether a vessel without a hull is beyond the edge of the deck that it is on.
pub(super) fn is_off_deck(vessel: &Vessel, world: Collision, position: Position) -> bool {
    vessel.hull.is_none() && !world.holds(tile_of(position))
}

/// Fails if a teleport would take a vessel without a hull over the edge of its carrier's deck.
fn check_on_deck(entity: EntityRef, position: Position, world: &World) -> Result<(), String> {
    let Some(vessel) = entity.get::<Vessel>() else { return Ok(()) };
    let Some(carrier) = parent_of(entity) else { return Ok(()) };
    if is_off_deck(vessel, Collision::of(world, Some(carrier), vessel.level), position) {
        return Err(format!("that is off the deck of {}", label(world, carrier)));
    }
    Ok(())
}

/// Fails if a vessel in the root would overlap land. On a deck, a vessel may be stowed on the floor,
/// where it cannot move.
fn check_afloat(entity: EntityRef, position: Position, world: &World) -> Result<(), Error> {
    let vessel = entity.get::<Vessel>().filter(|_| parent_of(entity).is_none());
    vessel.map_or(Ok(()), |vessel| check_afloat_in_root(vessel, position, world))
}

fn check_afloat_in_root(vessel: &Vessel, position: Position, world: &World) -> Result<(), Error> {
    if is_on_land(vessel, Collision::of(world, None, vessel.level), position) {
        return Err(Error::input("the hull would overlap land there"));
    }
    Ok(())
}

/// Fails if `fields` give a vessel a hull or a level that overlaps land. Invalid fields are refused
/// elsewhere.
fn check_refit(entity: EntityRef, fields: Option<&Value>, world: &World) -> Result<(), Error> {
    let is_refit = first_of(fields, &["hull", "level"]).is_some() && parent_of(entity).is_none();
    let (Some(old), Some(position), true) = (entity.get::<Vessel>(), entity.get(), is_refit) else {
        return Ok(());
    };
    let field = |key| fields.and_then(|fields| fields.get(key));
    let hull = field("hull").and_then(|hull| hull.decode().ok()).unwrap_or(old.hull);
    let level = field("level").and_then(|level| level.decode().ok()).unwrap_or(old.level);
    let new = Vessel { hull, level, ..old.clone() };
    new.check(world).map_or(Ok(()), |()| check_afloat_in_root(&new, *position, world))
}

pub(crate) fn check_spawned(entity: EntityRef, world: &World) -> Result<(), Error> {
    let Some(position) = entity.get().filter(|_| entity.contains::<Vessel>()) else {
        return Ok(());
    };
    if entity.contains::<Actor>() {
        return Err(Error::input("an entity cannot be both a vessel and an actor"));
    }
    check_depth(world, parent_of(entity), 1)
        .map_err(|cause| Error::input(cause).under("parent"))?;
    check_afloat(entity, *position, world).map_err(|error| error.under("vessel"))
}

pub(super) fn first_too_deep<'a>(
    world: &World,
    carried: impl Iterator<Item = (&'a Id, &'a Parent)>,
) -> Result<(), String> {
    let faults =
        carried.filter_map(|(id, on)| Some((*id, check_depth(world, Some(on.0), 1).err()?)));
    faults.min().map_or(Ok(()), |(id, cause)| Err(format!("{}: {cause}", label(world, id))))
}

/// Fails if vessels are nested too deep. This is needed because systems can insert a [`Parent`] without
/// any command's checks.
pub(super) fn check_nesting(carried: Query<(&Id, &Parent), With<Vessel>>, world: &World) -> Result {
    Ok(first_too_deep(world, carried.iter())?)
}

fn check_marks(components: &Value) -> Result<(), String> {
    let mark = first_of(Some(components), &["stationary", "independent"]);
    mark.map_or(Ok(()), |mark| Err(format!("a vessel cannot be {mark}")))
}

pub(super) fn guard(edit: &Edit, world: &World) -> Result<(), Refusal> {
    let helms_own = match *edit {
        Edit::Spawn { components, .. } if components.get("vessel").is_some() => {
            check_marks(components)?;
            let scatters_speed = first_of(components.get("scatter"), &["speed"]);
            first_of(Some(components), &["velocity", "rotation", "spin"]).or(scatters_speed)
        }
        Edit::Set { entity, components, .. } if entity.contains::<Vessel>() => {
            check_marks(components)?;
            if let Some(key) = first_of(components.get("vessel"), &["deck", "teleports"]) {
                return Err(format!("a vessel's `{key}` cannot be set").into());
            }
            check_refit(entity, components.get("vessel"), world)?;
            first_of(Some(components), &["position", "velocity", "rotation", "spin"])
                .or_else(|| first_of(components.get("vessel"), &["angle", "speed", "backing"]))
        }
        Edit::Set { components, .. } if components.get("vessel").is_some() => {
            return Err("nothing becomes a vessel; spawn one instead".into());
        }
        Edit::Teleport { entity, position, .. } => {
            check_on_deck(entity, position, world)?;
            return Ok(check_afloat(entity, position, world)?);
        }
        Edit::Reparent { entity, parent, .. } => {
            let is_new = parent != parent_of(entity) && entity.contains::<Vessel>();
            if is_new {
                check_room_for_vessels(world, parent, 1)?;
            }
            let launched =
                entity.get().zip(entity.get::<Id>()).filter(|_| is_new && parent.is_none());
            if let Some((vessel, id)) = launched
                && let Some(pose) = world.pose_in(*id, None)
            {
                check_afloat_in_root(vessel, pose.position, world)?;
            }
            let id = entity.get().filter(|_| carriers(world, parent).next().is_some());
            let tiers = id.map_or(0, |id| tiers(world, *id, Family::MAX_DEPTH));
            return Ok(check_depth(world, parent, tiers)?);
        }
        Edit::Remove { component: "vessel", .. } => {
            return Err("a vessel stays a vessel; despawn it instead".into());
        }
        _ => None,
    };
    helms_own.map_or(Ok(()), |key| {
        Err(format!("the helm sets a vessel's {key}; use `steer` or `teleport`").into())
    })
}
