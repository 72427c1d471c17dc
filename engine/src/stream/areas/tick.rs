//! One tick of the areas: finish, decide, start; then borders and crossings.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::*;

use super::atlas::Atlas;
use super::commands::{drop_leavers, edit};
use super::eye::{Eye, Observers};
use super::{Area, AreaChanged, AreaSettings, Areas, Crossed, Name, scene};
use crate::math::{Position, Square};
use crate::sim::{Clock, Events, Id, Report};
use crate::space::Bounds;
use crate::stream::{LoadState, Observer};

pub(super) fn stream_areas(world: &mut World, observers: &mut QueryState<Observers>) {
    if world.resource::<Areas>().defined.len() == 0 {
        return;
    }
    let (clock, settings) = (world.resource::<Clock>(), world.resource::<AreaSettings>().clone());
    let (tick, interval) = (clock.tick(), clock.ticks_in(settings.interval));
    let mut changes = finish(world, tick);

    // A scene that has just come may have observers of its own.
    let eyes = Eye::all(world, observers.iter(world));
    let (areas, atlas) = (world.resource::<Areas>(), world.resource::<Atlas>());
    let (mut bordering, mut whereabouts) = (BTreeSet::new(), Vec::new());
    for eye in &eyes {
        let Some((id, entity)) = eye.observer else { continue };
        let in_border = find_borders(areas, atlas, eye.position, &mut bordering);
        let was_in = world.get::<Observer>(entity).and_then(|observer| observer.area.as_ref());
        whereabouts.push((
            id,
            entity,
            eye.position,
            current_area(areas, atlas, eye.position, was_in),
            in_border,
        ));
    }
    let decision =
        (tick - 1).is_multiple_of(interval).then(|| decide(areas, atlas, &eyes, &bordering));

    let mut areas = world.resource_mut::<Areas>();
    let areas_now = areas.bypass_change_detection();
    let mut is_changed = false;
    if let Some((released, queue)) = decision {
        for name in released {
            let state = areas_now.lifecycle.release(&name);
            if state == Some(LoadState::Unloaded) {
                areas_now.contents.remove(&name);
            }
            changes.extend(state.map(|state| AreaChanged { name, state, reason: None }));
        }
        is_changed = areas_now.queue != queue;
        areas_now.queue = queue.into();
    }
    let started = start(areas_now, &settings, tick);
    changes.extend(started.iter().map(|name| AreaChanged {
        name: name.clone(),
        state: LoadState::Loading,
        reason: None,
    }));
    let is_off = |(name, state): &(&Name, LoadState)| {
        bordering.contains(*name) != (*state == LoadState::Border)
    };
    for name in
        Vec::from_iter(areas_now.lifecycle.iter().filter(is_off).map(|(name, _)| name.clone()))
    {
        let state = areas_now.lifecycle.set_border(&name, bordering.contains(&name));
        changes.extend(state.map(|state| AreaChanged { name, state, reason: None }));
    }
    if is_changed || !changes.is_empty() {
        areas.set_changed();
    }
    if !areas.leaving.is_empty() {
        edit(world, drop_leavers);
    }

    started.iter().for_each(|name| {
        scene::begin(world, name, tick.saturating_add(settings.load_ticks.into()))
    });
    let loaded = world.resource::<Areas>().lifecycle.loaded();
    let mut report = world.resource_mut::<Report>();
    report.add("area loads", started.len() as u64);
    report.peak("peak areas loaded", loaded);
    let mut events = world.resource_mut::<Events<AreaChanged>>();
    changes.into_iter().for_each(|change| events.emit(change));
    place_observers(world, observers, whereabouts);
}

fn finish(world: &mut World, tick: u64) -> Vec<AreaChanged> {
    if !world.resource::<Areas>().lifecycle.is_due(tick) {
        return Vec::new();
    }
    let mut lifecycle = world.resource::<Areas>().lifecycle.clone();
    let mut members = scene::members_of(world, lifecycle.unloading());
    let changes = lifecycle.finish(tick, |name, leaving| match leaving {
        LoadState::Loading => scene::arrive(world, name),
        _ => scene::depart(world, name, &members.remove(name).unwrap_or_default()),
    });
    let mut areas = world.resource_mut::<Areas>();
    areas.lifecycle = lifecycle;
    let with_reason = |(name, state): (Name, LoadState)| {
        let reason = areas.contents(&name).and_then(|contents| contents.failure.clone());
        AreaChanged { name, state, reason }
    };
    changes.into_iter().map(with_reason).collect()
}

/// Adds the areas of the borders that `position` is in, and says whether there are any.
fn find_borders(
    areas: &Areas,
    atlas: &Atlas,
    position: Position,
    found: &mut BTreeSet<Name>,
) -> bool {
    let mut is_in_one = false;
    atlas.borders.visit(Bounds::between(position, position), |border| {
        if border
            .boxes
            .iter()
            .all(|one| one.distance_to(position) <= Square::of(border.half_overlap))
            && !border.names.iter().any(|name| areas.leaving.contains(name))
        {
            found.extend(border.names.clone());
            is_in_one = true;
        }
    });
    is_in_one
}

fn current_area(
    areas: &Areas,
    atlas: &Atlas,
    position: Position,
    was_in: Option<&Name>,
) -> Option<Name> {
    let holds = |area: &&Area| area.contains(position) && !areas.leaving.contains(&area.name);
    let mut best =
        was_in.and_then(|name| areas.defined.get(name)).map(|area| &**area).filter(holds);
    if best.is_none() {
        atlas.areas.visit(Bounds::between(position, position), |area| {
            let rivals = best.into_iter().chain(Some(&**area).filter(holds));
            best = rivals.min_by_key(|area| (Reverse(area.priority), &area.name));
        });
    }
    best.map(|area| area.name.clone())
}

struct Interest<'a> {
    area: &'a Area,
    /// `None` without any observer.
    distance: Option<Square>,
    is_wanted: bool,
}

/// The areas to let go of, and the new queue.
fn decide(
    areas: &Areas,
    atlas: &Atlas,
    eyes: &[Eye],
    bordering: &BTreeSet<Name>,
) -> (Vec<Name>, Vec<Name>) {
    let mut kept = BTreeMap::<&str, Interest>::new();
    for eye in eyes {
        atlas.areas.visit(eye.surroundings(), |area| {
            let (distance, reach) = (eye.distance_to(area), area.reach(eye.radii));
            if distance <= Square::of(reach.unload) {
                let new = Interest { area, distance: Some(distance), is_wanted: false };
                let interest = kept.entry(&area.name).or_insert(new);
                interest.distance = interest.distance.min(Some(distance));
                interest.is_wanted |= distance <= Square::of(reach.load);
            }
        });
    }
    for area in atlas.always_loaded.union(bordering).filter_map(|name| areas.defined.get(name)) {
        let waits = areas.state(&area.name) == LoadState::Unloaded;
        let distance = eyes.iter().take_while(|_| waits).map(|eye| eye.distance_to(area)).min();
        kept.insert(&area.name, Interest { area, distance, is_wanted: true });
    }
    areas.leaving.iter().for_each(|name| _ = kept.remove(&**name));

    let released =
        areas.lifecycle.iter().map(|(name, _)| name).filter(|name| !kept.contains_key(&***name));
    let released = released.cloned().collect();
    let mut queue: Vec<Interest> = kept.into_values().collect();
    queue.retain(|one| one.is_wanted && areas.state(&one.area.name) == LoadState::Unloaded);
    if eyes.iter().any(|eye| eye.radii != eyes[0].radii) {
        // The nearest observer may then be one that does not keep it.
        for one in &mut queue {
            one.distance = eyes.iter().map(|eye| eye.distance_to(one.area)).min();
        }
    }
    queue.sort_by_key(|one| (Reverse(one.area.priority), one.distance));
    (released, queue.into_iter().map(|one| one.area.name.clone()).collect())
}

fn start(areas: &mut Areas, settings: &AreaSettings, tick: u64) -> Vec<Name> {
    let mut started = Vec::new();
    while areas.lifecycle.in_flight() < settings.max_concurrent_loads
        && let Some(name) = areas.queue.pop_front()
    {
        areas
            .lifecycle
            .start_loading(name.clone(), tick.saturating_add(settings.load_ticks.into()));
        started.push(name);
    }
    started
}

type Whereabouts = (Id, Entity, Position, Option<Name>, bool);

fn place_observers(
    world: &mut World,
    observers: &mut QueryState<Observers>,
    mut placed: Vec<Whereabouts>,
) {
    if placed.len() < observers.iter(world).len() {
        // Those in another space are in no area.
        let is_placed = |id| placed.binary_search_by_key(id, |one| one.0).is_ok();
        let others = observers.iter(world).filter(|(id, ..)| !is_placed(id));
        let others = Vec::from_iter(
            others.map(|(id, entity, _)| (*id, entity.id(), Position::ZERO, None, false)),
        );
        placed.extend(others);
    }
    let mut stranded = 0;
    for (id, entity, position, area, in_border) in placed {
        let is_loaded = area.as_ref().map(|name| world.resource::<Areas>().state(name).is_loaded());
        stranded += u64::from(is_loaded == Some(false));
        let Some(mut observer) = world.get_mut::<Observer>(entity) else { continue };
        if observer.in_border != in_border {
            observer.in_border = in_border;
        }
        if observer.area != area {
            let from = std::mem::replace(&mut observer.area, area.clone());
            if let (Some(to), Some(seamless)) = (area, is_loaded) {
                world.resource_mut::<Events<Crossed>>().emit(Crossed {
                    entity: id,
                    from,
                    to,
                    position,
                    seamless,
                });
            }
        }
    }
    world.resource_mut::<Report>().add("ticks in unloaded areas", stranded);
}
