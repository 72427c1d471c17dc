//! Loading an area. A job reads and decodes its files while ticks run, and the tick that is due takes them.
//!
//! The job only fills caches. That tick asks for every file again, and does whatever the job has not, so the
//! result is the same without a job.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::scene::{self, Scene, scene_of, warn};
use super::state::AreaName;
use super::{Area, AreaContents, Areas};
use crate::format::Value;
use crate::sim::{
    ArchiveSnapshot, ArchiveView, AssetCache, AssetHandle, Clock, DecodedEntities, Files, Game,
    InputUpgrade, Job, ReadAhead, Report, Workers,
};
use crate::space::EntityUnpacker;
use crate::stream::LoadState;
use crate::{Error, profile};

const MAX_ASSETS: usize = 100_000;
const MAX_ASSET_BYTES: u64 = 1 << 30;

/// A cache with the jobs of the areas that are loading, and the files that loaded areas keep in memory.
#[derive(Resource, Default)]
struct Loads {
    /// Each job with the definition that it began from.
    jobs: HashMap<AreaName, (Arc<Area>, Job<Prefetched>)>,
    /// Each area's files with the contents that list them.
    held: HashMap<AreaName, (Arc<AreaContents>, Vec<AssetHandle>)>,
    /// The scenes that have failed on the latest tick. They stay until a recording has taken them.
    failed_scenes: Vec<AssetHandle>,
}

/// What the job of a load has prepared.
#[derive(Default)]
struct Prefetched {
    /// They keep the scene and the assets in memory until the area holds them.
    handles: Vec<AssetHandle>,
    /// The bytes of the scene, and what they parse to.
    scene: Option<(Arc<[u8]>, Result<Scene, Error>)>,
    /// The entities that were put away when the area last unloaded.
    put_away: Option<ReadAhead<Option<DecodedEntities>>>,
}

/// All that the job of a load needs of the world.
struct Prefetch {
    area: Arc<Area>,
    has_scene: bool,
    assets: Arc<AssetCache>,
    archive: ArchiveSnapshot,
    unpacker: EntityUnpacker,
}

impl Prefetch {
    fn run(self) -> Prefetched {
        let _zone = profile::zone(profile::Work::Job, "load area");
        let mut done = Prefetched::default();
        if let Some(path) = self.area.scene.as_ref().filter(|_| self.has_scene) {
            let handle = self.assets.prefetch(path, Scene::MAX_BYTES);
            let read = handle.as_ref().and_then(AssetHandle::get);
            done.scene = read.map(|it| (it.bytes.clone(), Scene::parse(path, &it.bytes)));
            done.handles.extend(handle);
            let unpack = |packed| unpack(&self.unpacker, packed, &self.area);
            done.put_away = Some(self.archive.read(&scene::key(&self.area), unpack));
        }
        let listed = match &done.scene {
            Some((_, Ok(scene))) => &scene.assets[..],
            Some((_, Err(_))) => return done,
            None => &[],
        };
        let mut room = MAX_ASSET_BYTES;
        for path in self.area.assets.iter().chain(listed).take(MAX_ASSETS) {
            let Some(handle) = self.assets.prefetch(path, room) else { continue };
            let len = handle.get().map_or(0, |asset| asset.digest.len);
            room = room.checked_sub(len).unwrap_or(room);
            done.handles.push(handle);
        }
        done
    }
}

fn unpack(
    unpacker: &EntityUnpacker,
    packed: Option<Value>,
    area: &Area,
) -> Result<Option<DecodedEntities>, Error> {
    packed.map(|packed| unpacker.unpack(&packed, area.position)).transpose()
}

pub(super) fn feature(game: &mut Game) {
    game.cache::<Loads>().on_restore(follow_restore).waits_while(|world| {
        let next = world.resource::<Clock>().tick().saturating_add(1);
        let jobs = &world.resource::<Loads>().jobs;
        let is_late = |name| jobs.get(name).is_some_and(|(_, job)| job.is_late());
        world.resource::<Areas>().lifecycle.due(next).any(is_late)
    });
}

/// The definition of an area, if it has any file to load.
fn with_files(world: &World, name: &str) -> Option<Arc<Area>> {
    let area = &world.resource::<Areas>().defined.get(name)?.0;
    (area.scene.is_some() || !area.assets.is_empty()).then(|| area.clone())
}

/// Starts the job of an area that has begun to load.
pub(super) fn begin(world: &mut World, name: &AreaName) {
    let Some(area) = with_files(world, name) else { return };
    let prefetch = Prefetch {
        area: area.clone(),
        has_scene: scene_of(&area, world).is_some(),
        assets: world.resource::<Files>().assets.clone(),
        archive: ArchiveView::of(world).snapshot(),
        unpacker: EntityUnpacker::of(world),
    };
    let job = world.resource::<Workers>().start_io(move || prefetch.run());
    world.resource_mut::<Loads>().jobs.insert(name.clone(), (area, job));
}

/// Ends the load of an area, and says whether it worked.
pub(super) fn arrive(world: &mut World, name: &AreaName) -> bool {
    let Some(area) = with_files(world, name) else { return true };
    let job = world.resource_mut::<Loads>().jobs.remove(name).map(|(_, job)| job);
    world.resource_mut::<Report>().add("stalls", job.as_ref().is_some_and(Job::is_late).into());
    let mut prefetched = job.map(Job::finish).unwrap_or_default();
    let mut handles = Vec::from_iter(hold_scene(world, &area));
    let contents = match bring_scene(world, &area, &mut prefetched) {
        Ok(listed) => read_assets(world, &area, listed, &mut handles),
        Err(error) => {
            world.resource_mut::<Loads>().failed_scenes.append(&mut handles);
            warn(world, &area, format_args!("failed: {error}"));
            AreaContents { failure: Some(error.to_string()), ..AreaContents::default() }
        }
    };
    let is_loaded = contents.failure.is_none();
    let contents = Arc::new(contents);
    world.resource_mut::<Loads>().held.insert(name.clone(), (contents.clone(), handles));
    world.resource_mut::<Areas>().contents.insert(name.clone(), contents);
    is_loaded
}

fn hold_scene(world: &World, area: &Area) -> Option<AssetHandle> {
    world.resource::<Files>().assets.hold(scene_of(area, world)?)
}

/// Spawns the scene's entities, or restores them from the archive. Returns the paths of the scene's assets.
fn bring_scene(
    world: &mut World,
    area: &Area,
    prefetched: &mut Prefetched,
) -> Result<Vec<String>, Error> {
    let Some(path) = scene_of(area, world) else { return Ok(Vec::new()) };
    let bytes = world.resource::<Files>().read_confined(path, Scene::MAX_BYTES)?;
    let bytes = InputUpgrade::entities_in_file(world, path, "spawn", bytes);
    let parsed = prefetched.scene.take().filter(|(read, _)| Arc::ptr_eq(read, &bytes));
    let scene = parsed.map_or_else(|| Scene::parse(path, &bytes), |(_, scene)| scene)?;

    let archive = ArchiveView::of(world);
    let read_now = || unpack(&EntityUnpacker::of(world), archive.value(&scene::key(area))?, area);
    let read_ahead = prefetched.put_away.take().and_then(|read| read.take(archive));
    match read_ahead.unwrap_or_else(read_now)? {
        Some(entities) => entities.spawn(world),
        None => scene::spawn(world, area, path, &bytes, &scene)?,
    }
    Ok(scene.assets)
}

fn read_assets(
    world: &mut World,
    area: &Area,
    listed: Vec<String>,
    handles: &mut Vec<AssetHandle>,
) -> AreaContents {
    let count = area.assets.len() + listed.len();
    if count > MAX_ASSETS {
        let cause = format!("lists {count} assets; all after the first {MAX_ASSETS} are left out");
        warn(world, area, cause);
    }
    let files = world.resource::<Files>();
    let mut room = MAX_ASSET_BYTES;
    let mut contents = AreaContents::default();
    for path in area.assets.iter().cloned().chain(listed).take(MAX_ASSETS) {
        handles.extend(files.assets.hold(&path));
        match files.measure_confined(&path, room) {
            Ok(len) => {
                room -= len;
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

/// Lets go of the files of an area that has unloaded.
pub(super) fn free(world: &mut World, name: &AreaName) {
    if let Some(held) = world.resource_mut::<Loads>().held.remove(name) {
        // Giving a large file's memory back to the system takes milliseconds.
        world.resource::<Workers>().detach_io(move || drop(held));
    }
}

/// Lets go of the scenes that failed on the tick before.
pub(super) fn free_failed_scenes(world: &mut World) {
    if !world.resource::<Loads>().failed_scenes.is_empty() {
        world.resource_mut::<Loads>().failed_scenes.clear();
    }
}

/// Matches the jobs and the held files to a restored state. Those that still apply are kept, so that a
/// rollback reads nothing again.
fn follow_restore(world: &mut World) {
    let mut earlier = std::mem::take(&mut *world.resource_mut::<Loads>());
    let states = world.resource::<Areas>().lifecycle.iter();
    for (name, state) in Vec::from_iter(states.map(|(name, state)| (name.clone(), state))) {
        let Some(area) = with_files(world, &name) else { continue };
        if state == LoadState::Loading {
            match earlier.jobs.remove(&name).filter(|(began_from, _)| *began_from == area) {
                Some(job) => _ = world.resource_mut::<Loads>().jobs.insert(name.clone(), job),
                None => begin(world, &name),
            }
            // After a rollback to before its arrival, the files are still in memory for the job to find.
            world.resource_mut::<Loads>().held.extend(earlier.held.remove_entry(&name));
        } else if let Some(contents) = world.resource::<Areas>().contents.get(&name).cloned() {
            let handles = match earlier.held.get(&name) {
                Some((listed, handles)) if Arc::ptr_eq(listed, &contents) => handles.clone(),
                _ => hold_contents(world, &area, &contents),
            };
            world.resource_mut::<Loads>().held.insert(name, (contents, handles));
        }
    }
}

/// Holds the files of a restored area, and reads its assets in the background.
fn hold_contents(world: &World, area: &Area, contents: &AreaContents) -> Vec<AssetHandle> {
    let cache = &world.resource::<Files>().assets;
    let assets = contents.assets.iter().filter_map(|path| cache.hold(path));
    let handles = assets.chain(hold_scene(world, area)).collect();
    if !contents.assets.is_empty() {
        let cache = cache.clone();
        let paths = contents.assets.clone();
        world.resource::<Workers>().detach_io(move || {
            paths.iter().for_each(|path| drop(cache.prefetch(path, Files::MAX_BYTES)));
        });
    }
    handles
}
