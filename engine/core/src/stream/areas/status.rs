//! What expectations and `inspect` can ask about streaming.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::Areas;
use super::prediction::{Observers, PredictedObserver};
use super::state::AreaName;
use crate::Error;
use crate::math::{Position, Velocity};
use crate::sim::{Game, Id};
use crate::stream::{Chunks, LoadState, Observer, chunks};

/// The most observers that the status lists.
const MOST_OBSERVERS: usize = 16;

/// The answer of the probe `area`: one area's state, and the outcome of its load.
#[derive(Clone, Serialize, Deserialize)]
struct AreaReading {
    state: LoadState,
    reason: Option<String>,
    assets: u64,
    refused_assets: u64,
}

/// One observer, as the reading `streaming` lists it.
#[derive(Clone, Serialize, Deserialize)]
struct ObserverStatus {
    entity: Id,
    area: Option<AreaName>,
    position: Position,
    velocity: Velocity,
}

/// The reading `streaming`: what is loaded, queued and loading, and where the observers are.
#[derive(Clone, Serialize, Deserialize)]
struct Status {
    areas: u64,
    loaded: Vec<AreaName>,
    queued: Vec<AreaName>,
    in_flight: Vec<AreaName>,
    chunks_queued: u64,
    chunks_in_flight: u64,
    observers: Vec<ObserverStatus>,
}

pub(super) fn feature(game: &mut Game) {
    game.probe("area", read_area).world_reading("streaming", status);
}

fn read_area(name: String, world: &World) -> Result<AreaReading, Error> {
    let areas = world.resource::<Areas>();
    areas.get(&name)?;
    let contents = areas.contents(&name);
    Ok(AreaReading {
        state: areas.state(&name),
        reason: contents.and_then(|contents| contents.failure.clone()),
        assets: contents.map_or(0, |contents| contents.assets.len() as u64),
        refused_assets: contents.map_or(0, |contents| contents.refused.len() as u64),
    })
}

fn status(world: &World) -> Status {
    let areas = world.resource::<Areas>();
    let named = |is_wanted: fn(LoadState) -> bool| {
        let found = areas.lifecycle.iter().filter(|(_, state)| is_wanted(*state));
        found.map(|(name, _)| name.clone()).collect()
    };
    let mut observers = world.try_query::<Observers>();
    let sources =
        PredictedObserver::all(world, observers.iter_mut().flat_map(|query| query.iter(world)));
    let observers = sources.iter().take(MOST_OBSERVERS).filter_map(|source| {
        let (entity, own) = source.observer?;
        let area = world.get::<Observer>(own)?.area.clone();
        Some(ObserverStatus { entity, area, position: source.position, velocity: source.velocity })
    });
    let chunks_queued = chunks::queued(world);
    let chunks_in_flight = world.resource::<Chunks>().in_flight();
    Status {
        areas: areas.defined.len() as u64,
        loaded: named(LoadState::is_loaded),
        queued: areas.queue.iter().cloned().collect(),
        in_flight: named(|state| state == LoadState::Loading),
        chunks_queued,
        chunks_in_flight,
        observers: observers.collect(),
    }
}
