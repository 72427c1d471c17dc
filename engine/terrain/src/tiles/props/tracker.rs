//! Props as clients get them: the objects of a chunk of tiles.

use std::collections::BTreeSet;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::world::WorldId;
use farwater_core::Error;
use farwater_core::math::Position;
use farwater_core::net::{ChunkKey, ChunkObject, ChunkObjects, ObjectRecipe, ObjectTracker};
use farwater_core::sim::{ArchiveView, CachedQuery, DecodedEntities, Events, Id, Ids};
use farwater_core::space::{EntityUnpacker, Parent, Poses};
use farwater_core::stream::{ChunkChanged, ChunkCoord, ChunkSettings, Chunks};
use foldhash::HashMap;

use super::Prop;
use super::chunk::{PropChunk, PropGenerator};

/// A prop that is in the world, as the latest update found it.
struct LiveProp {
    object: ChunkObject,
    chunk: ChunkCoord,
}

/// The world's props, by the chunk that they are in now, wherever they grew.
#[derive(Default)]
struct LiveProps {
    by_id: HashMap<Id, LiveProp>,
    by_chunk: BTreeSet<(ChunkCoord, Id)>,
    /// The chunks that have gained, lost or changed a prop since the last update.
    changed: BTreeSet<ChunkCoord>,
}

type PropRow = (Ref<'static, Id>, Ref<'static, Prop>, Ref<'static, Position>, Has<Parent>);

/// Keeps [`LiveProps`] up to date. An update compares every prop's change ticks, and looks up only those that
/// have been written or are carried.
#[derive(Default)]
pub(in crate::tiles) struct PropTracker {
    query: CachedQuery<PropRow>,
    live: LiveProps,
    /// The props that were in a frame at the last update. They move without being written.
    carried: Vec<Id>,
    /// The world of the last update, and its change tick then.
    last_update: Option<(WorldId, Tick)>,
}

/// A prop as it is now. `None` if it has gone, is no longer a prop, or has no place in the root.
fn find_prop(id: Id, world: &World) -> Option<ChunkObject> {
    let entity = world.entity(world.resource::<Ids>().entity(id)?);
    let kind = entity.get::<Prop>()?.kind.clone();
    let mut position = *entity.get::<Position>()?;
    if entity.contains::<Parent>() {
        position = world.pose_in(id, None)?.position;
    }
    Some(ChunkObject::new(id, kind, position))
}

impl LiveProps {
    /// Matches one prop to the world, and says whether it is there.
    fn refresh(&mut self, id: Id, world: &World) -> bool {
        let found = find_prop(id, world);
        if self.by_id.get(&id).map(|known| &known.object) == found.as_ref() {
            return found.is_some();
        }
        if let Some(old) = self.by_id.remove(&id) {
            self.by_chunk.remove(&(old.chunk, id));
            self.changed.insert(old.chunk);
        }
        let Some(object) = found else { return false };
        let chunk = world.resource::<ChunkSettings>().chunk_at(object.position);
        self.by_id.insert(id, LiveProp { object, chunk });
        self.by_chunk.insert((chunk, id));
        self.changed.insert(chunk);
        true
    }

    /// Forgets the props that have left the world, or have lost their `Prop` or `Position`.
    fn remove_gone(&mut self, world: &World) {
        let ids = world.resource::<Ids>();
        let is_prop =
            |entity: EntityRef| entity.contains::<Prop>() && entity.contains::<Position>();
        let is_there = |id| ids.entity(id).is_some_and(|entity| is_prop(world.entity(entity)));
        for (id, gone) in self.by_id.extract_if(|id, _| !is_there(*id)) {
            self.by_chunk.remove(&(gone.chunk, id));
            self.changed.insert(gone.chunk);
        }
    }

    fn ids_in(&self, at: ChunkCoord) -> impl Iterator<Item = Id> {
        let here = (at, Id::from_bits(0))..=(at, Id::from_bits(u128::MAX));
        self.by_chunk.range(here).map(|(_, id)| *id)
    }
}

/// The props among the entities that were archived with a chunk.
fn archived_props(entities: &DecodedEntities) -> Vec<ChunkObject> {
    let (Some((ids, props)), Some((placed, positions))) =
        (entities.column::<Prop>(), entities.column::<Position>())
    else {
        return Vec::new();
    };
    let object = |(id, prop): (&Id, &Prop)| {
        let position = *positions.get(placed.binary_search(id).ok()?)?;
        Some(ChunkObject::new(*id, prop.kind.clone(), position))
    };
    ids.iter().zip(props).filter_map(object).collect()
}

impl ObjectTracker for PropTracker {
    /// A chunk may load, lose a prop and unload again between two updates.
    fn listen(&mut self, world: &World) {
        let changes = world.resource::<Events<ChunkChanged>>().all();
        self.live.changed.extend(changes.iter().map(|change| change.at));
    }

    fn update(&mut self, world: &World) -> Vec<ChunkKey> {
        if !world.contains_resource::<ChunkSettings>() {
            return Vec::new();
        }
        let now = world.read_change_tick();
        let last_update = self.last_update.replace((world.id(), now));
        let since = last_update.filter(|(known, _)| *known == world.id()).map(|(_, tick)| tick);
        let age = |tick: Tick| now.get().wrapping_sub(tick.get());
        // A write just after the last update has that update's own change tick.
        let is_new = |tick: Tick| since.is_none_or(|since| age(tick) <= age(since));

        let Self { query, live, carried, .. } = self;
        // A prop that leaves its frame need not be written.
        for id in carried.drain(..) {
            live.refresh(id, world);
        }
        let mut count = 0;
        query.each(world, |(id, prop, position, is_carried)| {
            if is_carried {
                carried.push(*id);
            }
            let ticks = [id.last_changed(), prop.last_changed(), position.last_changed()];
            let may_differ = is_carried || ticks.into_iter().any(is_new);
            if !may_differ || live.refresh(*id, world) {
                count += 1;
            }
        });
        // Every prop that was counted is now in `live`, new ones too, so any others there have gone.
        if live.by_id.len() != count {
            live.remove_gone(world);
        }
        std::mem::take(&mut live.changed).into_iter().map(ChunkKey::Tiles).collect()
    }

    fn count(&self, key: ChunkKey) -> usize {
        if let ChunkKey::Tiles(at) = key { self.live.ids_in(at).count() } else { 0 }
    }

    fn recipe(&self, key: ChunkKey, world: &World) -> Result<ObjectRecipe, Error> {
        let ChunkKey::Tiles(at) = key else {
            return Err(Error::input("only chunks of tiles have props"));
        };
        let live =
            Vec::from_iter(self.live.ids_in(at).map(|id| self.live.by_id[&id].object.clone()));
        let is_loaded = world.resource::<Chunks>().state(at).is_loaded();
        let unloaded = PropChunk::of(world, at).filter(|_| !is_loaded);
        let (Some(chunk), Some(generator)) = (unloaded, PropGenerator::of(world)) else {
            return Ok(Box::new(|| Ok(ChunkObjects::new(live))));
        };
        let archive = ArchiveView::of(world);
        // Only the view can read a partial archive.
        let read_now = archive.is_partial().then(|| archive.value(&chunk.key));
        let snapshot = archive.snapshot();
        let unpacker = EntityUnpacker::of(world);
        Ok(Box::new(move || {
            let stored = read_now.unwrap_or_else(|| snapshot.value(&chunk.key))?;
            let stored = chunk.decode(stored, &unpacker)?;
            let untouched = generator.grow(&chunk).into_iter().filter(|it| stored.is_untouched(it));
            let untouched = untouched.map(|it| ChunkObject::new(it.id, it.prop.kind, it.position));
            let archived = stored.put_away.iter().flat_map(archived_props);
            Ok(ChunkObjects::new(untouched.chain(archived).chain(live)))
        }))
    }
}
