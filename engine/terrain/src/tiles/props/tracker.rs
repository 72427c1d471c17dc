//! Props as clients get them: the objects of a chunk of tiles.

use std::collections::BTreeSet;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::math::Position;
use farwater_core::net::{ChunkKey, ChunkObject, ChunkObjects, ObjectRecipe, ObjectTracker};
use farwater_core::sim::{ArchiveView, CachedQuery, DecodedEntities, Events, Id};
use farwater_core::space::{EntityUnpacker, Parent, Poses};
use farwater_core::stream::{ChunkChanged, ChunkCoord, ChunkSettings, Chunks};
use foldhash::HashMap;

use super::Prop;
use super::chunk::{PropChunk, PropGenerator};

/// A prop that is in the world, as the latest update found it.
struct LiveProp {
    object: ChunkObject,
    chunk: ChunkCoord,
    /// The number of the latest update that found it.
    found_in: u64,
}

/// Sorts the world's props by the chunk that they are in now, wherever they grew. An update compares each
/// prop with what it was, so it sees a change that any system has made.
#[derive(Default)]
pub(in crate::tiles) struct PropTracker {
    query: CachedQuery<(&'static Id, &'static Prop, &'static Position, Has<Parent>)>,
    live: HashMap<Id, LiveProp>,
    /// The chunk and the id of each of `live`.
    by_chunk: BTreeSet<(ChunkCoord, Id)>,
    changed: BTreeSet<ChunkCoord>,
    updates: u64,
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
        self.changed.extend(changes.iter().map(|change| change.at));
    }

    fn update(&mut self, world: &World) -> Vec<ChunkKey> {
        let Some(settings) = world.get_resource::<ChunkSettings>() else { return Vec::new() };
        self.updates += 1;
        let found_in = self.updates;
        let Self { query, live, by_chunk, changed, .. } = self;
        query.each(world, |(&id, prop, &local, is_carried)| {
            let position = match is_carried {
                true => world.pose_in(id, None).map(|pose| pose.position),
                false => Some(local),
            };
            let Some(position) = position else { return };
            if let Some(known) = live.get_mut(&id)
                && known.object.position == position
                && known.object.kind == prop.kind
            {
                known.found_in = found_in;
                return;
            }
            let chunk = settings.chunk_at(position);
            let object = ChunkObject::new(id, prop.kind.clone(), position);
            if let Some(old) = live.insert(id, LiveProp { object, chunk, found_in }) {
                by_chunk.remove(&(old.chunk, id));
                changed.insert(old.chunk);
            }
            by_chunk.insert((chunk, id));
            changed.insert(chunk);
        });
        for (id, gone) in live.extract_if(|_, prop| prop.found_in != found_in) {
            by_chunk.remove(&(gone.chunk, id));
            changed.insert(gone.chunk);
        }
        std::mem::take(changed).into_iter().map(ChunkKey::Tiles).collect()
    }

    fn recipe(&self, key: ChunkKey, world: &World) -> Result<ObjectRecipe, Error> {
        let ChunkKey::Tiles(at) = key else {
            return Err(Error::input("only chunks of tiles have props"));
        };
        let here = self.by_chunk.range((at, Id::from_bits(0))..=(at, Id::from_bits(u128::MAX)));
        let live = Vec::from_iter(here.map(|(_, id)| self.live[id].object.clone()));
        let is_loaded = world.resource::<Chunks>().state(at).is_loaded();
        let unloaded = PropChunk::of(world, at).filter(|_| !is_loaded);
        let (Some(chunk), Some(generator)) = (unloaded, PropGenerator::of(world)) else {
            return Ok(Box::new(|| Ok(ChunkObjects::new(live))));
        };
        let stored = ArchiveView::of(world).value(&chunk.key)?;
        let unpacker = EntityUnpacker::of(world);
        Ok(Box::new(move || {
            let stored = chunk.decode(stored, &unpacker)?;
            let untouched = generator.grow(&chunk).into_iter().filter(|it| stored.is_untouched(it));
            let untouched = untouched.map(|it| ChunkObject::new(it.id, it.prop.kind, it.position));
            let archived = stored.put_away.iter().flat_map(archived_props);
            Ok(ChunkObjects::new(untouched.chain(archived).chain(live)))
        }))
    }
}
