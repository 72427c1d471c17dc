//! One tick of the areas: finish, decide, start; then borders and crossings.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::*;

use super::commands::{drop_leavers, edit};
use super::index::AreaIndex;
use super::membership::AreaMembership;
use super::prediction::{Observers, PredictedObserver};
use super::state::AreaName;
use super::{Area, AreaChanged, AreaSettings, Areas, load, scene};
use crate::math::Square;
use crate::sim::{Clock, Events, Report};
use crate::stream::{LoadState, Shard};

pub(super) fn stream_areas(world: &mut World, observers: &mut QueryState<Observers>) {
    load::free_failed_scenes(world);
    if world.resource::<Areas>().defined.len() == 0 {
        return;
    }
    let clock = world.resource::<Clock>();
    let settings = world.resource::<AreaSettings>().clone();
    let tick = clock.tick();
    let interval = clock.ticks_in(settings.interval);
    finish(world, tick);

    // A scene that has just come may have observers of its own.
    let sources = PredictedObserver::all(world, observers.iter(world));
    let membership = AreaMembership::of(world, &sources, observers);
    if (tick - 1).is_multiple_of(interval) {
        // An area server cannot see observers coming, so its own area is always wanted.
        let mut wanted = membership.bordering.clone();
        wanted.extend(world.resource::<Shard>().own_area().map(|area| area.name.clone()));
        let (released, queue) = decide(world.resource(), world.resource(), &sources, &wanted);
        for name in released {
            release(world, name);
        }
        if world.resource::<Areas>().queue != queue {
            world.resource_mut::<Areas>().queue = queue.into();
        }
    }
    start(world, settings.max_concurrent_loads, tick.saturating_add(settings.load_ticks.into()));
    mark_borders(world, &membership.bordering);
    if !world.resource::<Areas>().leaving.is_empty() {
        edit(world, drop_leavers);
    }
    membership.announce(world);
    let loaded = world.resource::<Areas>().lifecycle.loaded();
    world.resource_mut::<Report>().peak("peak areas loaded", loaded);
}

fn emit(world: &mut World, name: AreaName, state: LoadState) {
    if state == LoadState::Unloaded {
        load::free(world, &name);
    }
    let contents = world.resource::<Areas>().contents(&name);
    let reason = contents.and_then(|contents| contents.failure.clone());
    world.resource_mut::<Events<AreaChanged>>().emit(AreaChanged { name, state, reason });
}

fn finish(world: &mut World, tick: u64) {
    if !world.resource::<Areas>().lifecycle.is_due(tick) {
        return;
    }
    let mut lifecycle = world.resource::<Areas>().lifecycle.clone();
    let mut members = scene::members_of(world, lifecycle.unloading());
    let changes = lifecycle.finish(tick, |name, leaving| match leaving {
        LoadState::Loading => load::arrive(world, name),
        _ => scene::depart(world, name, &members.remove(name).unwrap_or_default()),
    });
    world.resource_mut::<Areas>().lifecycle = lifecycle;
    for (name, state) in changes {
        emit(world, name, state);
    }
}

/// An area that is to be kept: how near it is to an observer, and whether it should also start to load.
struct Interest<'a> {
    area: &'a Area,
    /// The squared distance to the nearest observer. `None` without any observer.
    distance: Option<Square>,
    is_wanted: bool,
}

/// The areas to let go of, and the new queue.
fn decide(
    areas: &Areas,
    index: &AreaIndex,
    sources: &[PredictedObserver],
    wanted: &BTreeSet<AreaName>,
) -> (Vec<AreaName>, Vec<AreaName>) {
    let mut kept = BTreeMap::<&str, Interest>::new();
    for source in sources {
        index.areas.visit(source.surroundings(), |area| {
            let distance = source.distance_to(area);
            let reach = area.reach(source.radii);
            if distance <= Square::of(reach.unload) {
                let new = Interest { area, distance: Some(distance), is_wanted: false };
                let interest = kept.entry(&area.name).or_insert(new);
                interest.distance = interest.distance.min(Some(distance));
                interest.is_wanted |= distance <= Square::of(reach.load);
            }
        });
    }
    for area in index.always_loaded.union(wanted).filter_map(|name| areas.defined.get(name)) {
        let waits = areas.state(&area.name) == LoadState::Unloaded;
        let distance =
            sources.iter().take_while(|_| waits).map(|source| source.distance_to(area)).min();
        kept.insert(&area.name, Interest { area, distance, is_wanted: true });
    }
    for name in &areas.leaving {
        kept.remove(&**name);
    }

    let released =
        areas.lifecycle.iter().map(|(name, _)| name).filter(|name| !kept.contains_key(&***name));
    let released = released.cloned().collect();
    let mut queue: Vec<Interest> = kept.into_values().collect();
    queue.retain(|one| one.is_wanted && areas.state(&one.area.name) == LoadState::Unloaded);
    if sources.iter().any(|source| source.radii != sources[0].radii) {
        // The nearest observer may then be one that does not keep it.
        for one in &mut queue {
            one.distance = sources.iter().map(|source| source.distance_to(one.area)).min();
        }
    }
    queue.sort_by_key(|one| (Reverse(one.area.priority), one.distance));
    (released, queue.into_iter().map(|one| one.area.name.clone()).collect())
}

fn release(world: &mut World, name: AreaName) {
    let mut areas = world.resource_mut::<Areas>();
    let Some(state) = areas.lifecycle.release(&name) else { return };
    if state == LoadState::Unloaded {
        areas.contents.remove(&name);
    }
    emit(world, name, state);
}

fn start(world: &mut World, most_in_flight: u64, due: u64) {
    let mut started = 0;
    // Checking through a shared borrow leaves the resource unchanged on a quiet tick, so it is not hashed
    // again.
    let is_ready =
        |areas: &Areas| !areas.queue.is_empty() && areas.lifecycle.in_flight() < most_in_flight;
    while is_ready(world.resource())
        && let Some(name) = world.resource_mut::<Areas>().queue.pop_front()
    {
        world.resource_mut::<Areas>().lifecycle.start_loading(name.clone(), due);
        load::begin(world, &name);
        emit(world, name, LoadState::Loading);
        started += 1;
    }
    world.resource_mut::<Report>().add("area loads", started);
}

fn mark_borders(world: &mut World, bordering: &BTreeSet<AreaName>) {
    let is_wrong = |(name, state): &(&AreaName, LoadState)| {
        state.is_loaded() && bordering.contains(*name) != (*state == LoadState::Border)
    };
    let wrong = world.resource::<Areas>().lifecycle.iter().filter(is_wrong);
    for name in Vec::from_iter(wrong.map(|(name, _)| name.clone())) {
        let state =
            world.resource_mut::<Areas>().lifecycle.set_border(&name, bordering.contains(&name));
        if let Some(state) = state {
            emit(world, name, state);
        }
    }
}
