//! Adding and removing areas and borders, from a scenario or while running.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::index::AreaIndex;
use super::state::AreaName;
use super::stored::{self, StoredArea};
use super::{Area, AreaSettings, Areas, Border};
use crate::Error;
use crate::error::not_negative;
use crate::sim::{Game, Ids, Refusal, Sent, Setup};
use crate::stream::{LoadState, Observer};

/// The command `remove_area`. The area and its borders go at the end of the tick, or once it has
/// unloaded.
///
/// Its archived entities are kept, for a later area of the same name.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RemoveArea {
    /// Which area.
    pub name: Arc<str>,
}

impl RemoveArea {
    /// Removes the area with this name.
    pub fn new(name: &str) -> Self {
        Self { name: name.into() }
    }
}

pub(super) fn feature(game: &mut Game) {
    game.validate(check_area).validate(check_border);
    game.section("area", |areas: Vec<Area>, setup| {
        // A scene may name any entity, and is not read until it loads.
        let has_scenes = areas.iter().any(|area| area.scene.is_some());
        setup.world_mut().resource_mut::<Ids>().is_open_ended |= has_scenes;
        add_all(areas, setup, check_area, add_area)
    });
    game.section("border", |borders, setup| add_all(borders, setup, check_border, add_border));
    game.command("add_area", |In(sent): In<Sent<Area>>, world: &mut World| {
        Ok(add_area(sent.into_inner(), world)?)
    });
    game.version::<Area>(2, stored::from_version_1);
    game.command("add_border", |In(sent): In<Sent<Border>>, world: &mut World| {
        Ok(add_border(sent.into_inner(), world)?)
    });
    game.command("remove_area", remove_area);
    game.registry.tick_resets.push(|world| world.resource_mut::<AreaIndex>().redefined.clear());
}

impl Areas {
    /// The names of the areas that the latest tick has added, removed or given a border.
    pub fn redefined(world: &World) -> &[Arc<str>] {
        world.get_resource::<AreaIndex>().map_or(&[], |index| &index.redefined)
    }
}

fn add_all<T>(
    all: Vec<T>,
    setup: &mut Setup,
    check: fn(&T, &World) -> Result<(), Error>,
    add: fn(T, &mut World) -> Result<(), Error>,
) -> Result<(), Error> {
    all.into_iter().enumerate().try_for_each(|(index, one)| {
        let added = check(&one, setup.world()).and_then(|()| add(one, setup.world_mut()));
        added.map_err(|error| error.at_index(index))
    })
}

fn check_area(area: &Area, world: &World) -> Result<(), Error> {
    area.check(world.resource::<AreaSettings>().radii_of(&Observer::default()))
}

fn check_border(border: &Border, _: &World) -> Result<(), Error> {
    not_negative(border.overlap, "overlap")?;
    Error::require(border.between[0] != border.between[1], "between", || {
        "a border is between two areas".into()
    })
}

/// Changes the definitions and the index together.
pub(super) fn edit<T>(
    world: &mut World,
    change: impl FnOnce(&mut Areas, &mut AreaIndex) -> T,
) -> T {
    let mut index = std::mem::take(&mut *world.resource_mut::<AreaIndex>());
    let mut areas = world.resource_mut::<Areas>();
    let outcome = change(&mut areas, &mut index);
    index.holds = areas.definitions();
    *world.resource_mut::<AreaIndex>() = index;
    outcome
}

fn add_area(area: Area, world: &mut World) -> Result<(), Error> {
    edit(world, |areas, index| {
        let is_free = areas.defined.get(&area.name).is_none();
        Error::require(is_free, "name", || format!("an area is already named `{}`", area.name))?;
        Error::require(areas.defined.len() < Areas::MAX, "name", || {
            format!("there are at most {} areas", Areas::MAX)
        })?;
        let area = Arc::new(area);
        index.add_area(&area);
        index.redefined.push(area.name.clone());
        areas.defined.insert(area.name.clone(), StoredArea(area));
        Ok(())
    })
}

fn add_border(
    Border { between: [one, other], overlap }: Border,
    world: &mut World,
) -> Result<(), Error> {
    edit(world, |areas, index| {
        let get = |name: &str| areas.get(name).map_err(|error| error.under("between"));
        let pair = [get(&one)?, get(&other)?];
        let key = (one.clone(), other.clone());
        Error::require(areas.borders.get(&key).is_none(), "between", || {
            "these two already have a border".into()
        })?;
        Error::require(areas.borders.len() < 2 * Areas::MAX, "between", || {
            format!("there are at most {} borders", Areas::MAX)
        })?;
        index.add_border(pair, overlap);
        index.redefined.extend([one.clone(), other.clone()]);
        areas.borders.insert(key, overlap);
        areas.borders.insert((other, one), overlap);
        Ok(())
    })
}

fn remove_area(In(sent): In<Sent<RemoveArea>>, world: &mut World) -> Result<(), Refusal> {
    world.resource::<Areas>().get(&sent.name)?;
    let mut areas = world.resource_mut::<Areas>();
    areas.queue.retain(|name| *name != sent.name);
    areas.leaving.insert(sent.name.clone());
    Ok(())
}

/// Forgets the areas that are leaving and have unloaded.
pub(super) fn drop_leavers(areas: &mut Areas, index: &mut AreaIndex) {
    let is_gone = |name: &AreaName| areas.lifecycle.state(name) == LoadState::Unloaded;
    let gone: Vec<AreaName> = areas.leaving.extract_if(.., is_gone).collect();
    for area in gone.iter().filter_map(|name| areas.defined.get(name).cloned()).collect::<Vec<_>>()
    {
        for Border { between: [_, other], overlap } in Vec::from_iter(areas.borders_of(&area.name))
        {
            if let Ok(other) = areas.get(&other) {
                index.remove_border([&area, other], overlap);
            }
            areas.borders.remove(&(area.name.clone(), other.clone()));
            areas.borders.remove(&(other, area.name.clone()));
        }
        index.remove_area(&area);
        index.redefined.push(area.name.clone());
        areas.defined.remove(&area.name);
    }
}
