//! An area's scene file: spawning its entities when the area loads, and archiving them when it unloads.

use std::collections::BTreeSet;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::state::AreaName;
use super::{Area, Areas};
use crate::format::binary::check_version;
use crate::format::{Value, toml_text};
use crate::math::Position;
use crate::sim::{
    Archive, Clock, Id, Ids, Notice, Report, archive_entities, discard_entities, spawn_tables,
};
use crate::space::{Family, Parent, Poses, pack_entities, unpack_entities};
use crate::stream::Shard;
use crate::{Error, profile};

const MAX_ENTITIES: usize = 1_000_000;
const VERSION: u64 = 1;

/// The component `scene`: the name of the area whose scene the entity came from.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[component(immutable, summary_tick)]
#[serde(transparent)]
pub struct FromScene(Arc<str>);

impl FromScene {
    /// The area's name.
    pub fn area(&self) -> &str {
        &self.0
    }
}

/// A parsed scene file: the paths of its assets, and its `[[spawn]]` tables.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Scene {
    #[serde(rename = "format")]
    _format: Option<u64>,
    pub(super) assets: Vec<String>,
    spawn: Vec<Value>,
}

impl Scene {
    pub(super) const MAX_BYTES: u64 = 8 << 20;

    pub(super) fn parse(path: &str, bytes: &[u8]) -> Result<Self, Error> {
        let _zone = profile::zone(profile::Work::Job, "parse scene");
        let text = &toml_text::text(bytes).map_err(|error| error.in_file(path))?;
        let scene = toml_text::parse(text).and_then(|value| {
            if let Some(format) = value.get("format") {
                let version = format.decode().and_then(|it| check_version("scene", it, VERSION));
                version.map_err(|error| error.under("format"))?;
            }
            value.decode()
        });
        scene.map_err(|error| toml_text::locate(error, path, text))
    }
}

/// The path of its scene, unless that is another area server's.
pub(super) fn scene_of<'a>(area: &'a Area, world: &World) -> Option<&'a String> {
    area.scene.as_ref().filter(|_| world.resource::<Shard>().hosts(area))
}

pub(super) fn key(area: &Area) -> String {
    format!("farwater/scene/{}", area.name)
}

pub(super) fn warn(world: &mut World, area: &Area, cause: impl std::fmt::Display) {
    let warning =
        format!("tick {}: the area {} {cause}", world.resource::<Clock>().tick(), area.name);
    world.resource_mut::<Report>().notice(Notice::Warning(warning));
}

/// Spawns the entities of the scene at `path`. `bytes` are its text, for the line of an error.
pub(super) fn spawn(
    world: &mut World,
    area: &Area,
    path: &str,
    bytes: &[u8],
    scene: &Scene,
) -> Result<(), Error> {
    let locate = |error: Error| {
        toml_text::locate(error.under("spawn"), path, &toml_text::text(bytes).unwrap_or_default())
    };
    let id_of = |number: usize| Id::of(format!("{}/{number}", key(area)));
    let ids = spawn_tables(world, &scene.spawn, MAX_ENTITIES, id_of).map_err(locate)?;
    for id in &ids {
        if let Some(entity) = world.resource::<Ids>().entity(*id) {
            world.entity_mut(entity).insert(FromScene(area.name.clone()));
        }
    }
    // They were spawned around zero.
    let packed = pack_entities(world, &ids.iter().copied().collect(), Position::ZERO);
    let moved = packed.and_then(|packed| unpack_entities(world, &packed, area.origin()));
    moved.inspect_err(|_| discard_entities(world, &ids)).map_err(locate)?.spawn(world);
    Ok(())
}

/// An entity from a scene, and whether it is in a frame.
type Member = (Id, bool);

/// The living entities of each of `areas`, in one pass for all of them.
pub(super) fn members_of(world: &mut World, areas: &[AreaName]) -> HashMap<AreaName, Vec<Member>> {
    let mut members: HashMap<_, _> = areas.iter().map(|name| (name.clone(), Vec::new())).collect();
    if !areas.is_empty() {
        for (id, from, is_carried) in world.query::<(&Id, &FromScene, Has<Parent>)>().iter(world) {
            if let Some(own) = members.get_mut(&from.0) {
                own.push((*id, is_carried));
            }
        }
    }
    members
}

/// Archives the entities of an area that has unloaded. If that fails, they stay in the world.
pub(super) fn depart(world: &mut World, name: &AreaName, members: &[Member]) -> bool {
    world.resource_mut::<Areas>().contents.remove(name);
    let area = world.resource::<Areas>().defined.get(name).cloned();
    let Some(area) = area.filter(|area| scene_of(area, world).is_some()) else { return true };
    let mut leaving = leavers(world, &area, members);
    let packed = pack_entities(world, &leaving, area.position).or_else(|error| {
        warn(world, &area, format_args!("leaves its entities in the world: {error}"));
        leaving.clear();
        pack_entities(world, &leaving, area.position)
    });
    match packed.and_then(|packed| Archive::write_value(world, &key(&area), Some(&packed))) {
        Ok(()) => archive_entities(world, &Vec::from_iter(leaving)),
        Err(error) => warn(world, &area, format_args!("leaves its entities in the world: {error}")),
    }
    true
}

/// The entities to archive. A frame and its descendants go together, and only if all are from the area's
/// scene and within its box.
fn leavers(world: &World, area: &Area, members: &[Member]) -> BTreeSet<Id> {
    let is_inside =
        |id: Id| world.pose_in(id, None).is_none_or(|pose| area.contains(pose.position));
    let free: BTreeSet<Id> =
        members.iter().map(|(id, _)| *id).filter(|id| is_inside(*id)).collect();
    let mut leaving = BTreeSet::new();
    for &(root, _) in members.iter().filter(|(_, is_carried)| !is_carried) {
        let tree = world.resource::<Family>().descendants([root], |_| true);
        if tree.iter().all(|id| free.contains(id)) {
            leaving.extend(tree);
        }
    }
    leaving
}
