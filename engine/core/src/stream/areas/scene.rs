//! An area's scene file: spawning its entities when the area loads, and archiving them when it unloads.

use std::collections::BTreeSet;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::state::AreaName;
use super::{Area, Areas};
use crate::format::{Value, toml_text};
use crate::math::Position;
use crate::sim::{
    Archive, ArchiveView, Clock, Files, Game, Id, Ids, InputUpgrade, Job, Notice, Report, Workers,
    archive_entities, discard_entities, spawn_tables,
};
use crate::space::{Family, Parent, Poses, pack_entities, unpack_entities};
use crate::stream::{AreaContents, Shard};
use crate::{Error, profile};

const MAX_SCENE_BYTES: u64 = 8 << 20;
const MAX_ENTITIES: usize = 1_000_000;
const MAX_ASSETS: usize = 100_000;
const MAX_ASSET_BYTES: u64 = 1 << 30;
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
struct Scene {
    #[serde(rename = "format")]
    _format: Option<u64>,
    assets: Vec<String>,
    spawn: Vec<Value>,
}

/// Scenes that workers are parsing, each with the tick that needs it.
#[derive(Resource, Default)]
struct Parsing(HashMap<AreaName, (u64, Job<Result<Scene, Error>>)>);

pub(super) fn feature(game: &mut Game) {
    game.cache::<Parsing>().on_restore(|mut parsing: ResMut<Parsing>| parsing.0.clear());
    game.waits_while(|world| {
        let next = world.resource::<Clock>().tick().saturating_add(1);
        world.resource::<Parsing>().0.values().any(|(due, job)| *due <= next && job.is_late())
    });
}

fn read(world: &World, path: &str) -> Result<Arc<[u8]>, Error> {
    let bytes = world.resource::<Files>().read_confined(path, MAX_SCENE_BYTES)?;
    Ok(InputUpgrade::entities_in_file(world, path, "spawn", bytes))
}

fn parse(path: &str, bytes: &[u8]) -> Result<Scene, Error> {
    let _zone = profile::zone(profile::Work::Job, "parse scene");
    let text = &toml_text::text(bytes).map_err(|error| error.in_file(path))?;
    let scene = toml_text::parse(text).and_then(|value| {
        if let Some(format) = value.get("format") {
            let version = format
                .decode()
                .and_then(|found| crate::format::binary::check_version("scene", found, VERSION));
            version.map_err(|error| error.under("format"))?;
        }
        value.decode()
    });
    scene.map_err(|error| toml_text::locate(error, path, text))
}

/// The path of its scene, unless that is another area server's.
fn scene_of<'a>(area: &'a Area, world: &World) -> Option<&'a String> {
    area.scene.as_ref().filter(|_| world.resource::<Shard>().hosts(area))
}

/// Hands the scene of an area that starts to load to a worker.
pub(super) fn begin(world: &mut World, name: &AreaName, due: u64) {
    let path =
        world.resource::<Areas>().defined.get(name).and_then(|area| scene_of(area, world).cloned());
    if let Some((Ok(bytes), path)) = path.map(|path| (read(world, &path), path)) {
        let job = world.resource::<Workers>().start(move || parse(&path, &bytes));
        world.resource_mut::<Parsing>().0.insert(name.clone(), (due, job));
    }
}

fn key(area: &Area) -> String {
    format!("farwater/scene/{}", area.name)
}

fn warn(world: &mut World, area: &Area, cause: impl std::fmt::Display) {
    let warning =
        format!("tick {}: the area {} {cause}", world.resource::<Clock>().tick(), area.name);
    world.resource_mut::<Report>().notice(Notice::Warning(warning));
}

/// Ends the load of an area, and says whether it worked.
pub(super) fn arrive(world: &mut World, name: &AreaName) -> bool {
    let area = world.resource::<Areas>().defined.get(name).cloned();
    let Some(area) = area.filter(|area| area.scene.is_some() || !area.assets.is_empty()) else {
        return true;
    };
    let contents = match bring_scene(world, &area) {
        Ok(listed) => read_assets(world, &area, listed),
        Err(error) => {
            warn(world, &area, format_args!("failed: {error}"));
            AreaContents { failure: Some(error.to_string()), ..AreaContents::default() }
        }
    };
    let is_loaded = contents.failure.is_none();
    world.resource_mut::<Areas>().contents.insert(name.clone(), Arc::new(contents));
    is_loaded
}

/// Spawns the scene's entities, or restores them from the archive. Returns the paths of the scene's assets.
fn bring_scene(world: &mut World, area: &Area) -> Result<Vec<String>, Error> {
    let Some(path) = scene_of(area, world) else { return Ok(Vec::new()) };
    let job = world.resource_mut::<Parsing>().0.remove(&area.name);
    let bytes = read(world, path)?;
    world
        .resource_mut::<Report>()
        .add("stalls", job.as_ref().is_some_and(|(_, job)| job.is_late()).into());
    let scene = job.map_or_else(|| parse(path, &bytes), |(_, job)| job.finish())?;
    if let Some(packed) = ArchiveView::of(world).value(&key(area))? {
        unpack_entities(world, &packed, area.position)?.spawn(world);
        return Ok(scene.assets);
    }
    let locate = |error: Error| {
        toml_text::locate(error.under("spawn"), path, &toml_text::text(&bytes).unwrap_or_default())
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
    let moved = packed.and_then(|packed| unpack_entities(world, &packed, area.position));
    moved.inspect_err(|_| discard_entities(world, &ids)).map_err(locate)?.spawn(world);
    Ok(scene.assets)
}

fn read_assets(world: &mut World, area: &Area, listed: Vec<String>) -> AreaContents {
    let count = area.assets.len() + listed.len();
    let mut room = MAX_ASSET_BYTES;
    let mut contents = AreaContents::default();
    if count > MAX_ASSETS {
        warn(
            world,
            area,
            format_args!("lists {count} assets; all after the first {MAX_ASSETS} are left out"),
        );
    }
    for path in area.assets.iter().cloned().chain(listed).take(MAX_ASSETS) {
        match world.resource::<Files>().read_confined(&path, room) {
            Ok(bytes) => {
                room -= bytes.len() as u64;
                contents.assets.push(path);
            }
            Err(error) => contents.refused.push((path, error.message().to_owned())),
        }
    }
    if let Some((_, first)) = contents.refused.first() {
        let count = contents.refused.len();
        warn(world, area, format_args!("does without {count} of its assets; the first: {first}"));
    }
    contents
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
