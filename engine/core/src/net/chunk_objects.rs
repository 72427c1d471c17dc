//! The objects that stand in a chunk, as a client gets them: a list, and later its changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::ChunkKey;
use crate::Error;
use crate::math::{Fixed, Position, Vector};
use crate::sim::Id;

/// Something that stands in a chunk and seldom changes, such as a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChunkObject {
    /// Its entity, which a command can name while that is in the world.
    pub id: Id,
    /// What it is.
    pub kind: Arc<str>,
    /// Where it is, in the root.
    pub position: Position,
}

impl ChunkObject {
    /// An object with these three fields.
    pub fn new(id: Id, kind: Arc<str>, position: Position) -> Self {
        Self { id, kind, position }
    }
}

/// The work that lists a chunk's objects. It needs no world, so any thread can do it.
pub type ObjectRecipe = Box<dyn FnOnce() -> Result<ChunkObjects, Error> + Send>;

/// Follows the objects in the chunks of one [`ChunkSource`](super::ChunkSource). A host keeps it only while
/// a client watches, so a world without clients pays nothing.
pub trait ObjectTracker: Send + Sync {
    /// Hears of every tick, for what only that tick shows, such as its events.
    fn listen(&mut self, world: &World);

    /// Catches up with the world, and returns the chunks whose objects may have changed since the last call.
    fn update(&mut self, world: &World) -> Vec<ChunkKey>;

    /// How many of a chunk's objects are in the world. A host paces what it sends by this.
    fn count(&self, key: ChunkKey) -> usize;

    /// Takes what it needs of a chunk from the world, loaded or not, and returns the rest of the work. No
    /// tick has run since the last [`update`](Self::update). A host tries again if either part fails.
    fn recipe(&self, key: ChunkKey, world: &World) -> Result<ObjectRecipe, Error>;
}

/// The objects of one chunk, by id.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChunkObjects(BTreeMap<Id, ChunkObject>);

/// What has changed among [`ChunkObjects`], in a compact form: each kind is spelt once, and positions
/// count from a nearby origin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ObjectChanges {
    /// The chunk that holds them.
    pub key: ChunkKey,
    /// What the offsets count from.
    pub origin: Position,
    /// The kinds that `placed` refers to.
    pub kinds: Vec<Arc<str>>,
    /// The objects that have gone, or have left this chunk.
    pub removed: Vec<Id>,
    /// The objects that are new or have changed, each as its id, the index of its kind, and its offset.
    pub placed: Vec<(Id, u32, [Fixed; 3])>,
}

impl ObjectChanges {
    /// Whether nothing has changed.
    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.placed.is_empty()
    }
}

fn offset(origin: Position, to: Position) -> Option<[Fixed; 3]> {
    Some([to.x.checked_sub(origin.x)?, to.y.checked_sub(origin.y)?, to.z.checked_sub(origin.z)?])
}

/// An origin near `objects`, and each one's offset from it. The origin is zero if they are too far apart.
fn offsets(objects: &[&ChunkObject]) -> (Position, Vec<[Fixed; 3]>) {
    let origin = objects.first().map_or(Position::ZERO, |first| first.position);
    match objects.iter().map(|object| offset(origin, object.position)).collect() {
        Some(offsets) => (origin, offsets),
        None => {
            let positions = objects.iter().map(|object| object.position);
            (Position::ZERO, positions.map(|at| [at.x, at.y, at.z]).collect())
        }
    }
}

impl ChunkObjects {
    /// The most objects that a chunk has.
    pub const MAX: usize = 8192;

    /// Of two objects with one id the later counts. Over [`MAX`](Self::MAX), the lowest ids stay.
    pub fn new(objects: impl IntoIterator<Item = ChunkObject>) -> Self {
        let mut by_id = BTreeMap::new();
        for object in objects {
            by_id.insert(object.id, object);
            if by_id.len() > Self::MAX {
                by_id.pop_last();
            }
        }
        Self(by_id)
    }

    /// The object with this id.
    pub fn get(&self, id: Id) -> Option<&ChunkObject> {
        self.0.get(&id)
    }

    /// Every object, in id order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &ChunkObject> {
        self.0.values()
    }

    /// The changes that turn these objects of the chunk `key` into `newer`.
    pub fn changes_to(&self, newer: &Self, key: ChunkKey) -> ObjectChanges {
        let removed = self.0.keys().copied().filter(|id| newer.get(*id).is_none()).collect();
        let changed = Vec::from_iter(newer.iter().filter(|new| self.get(new.id) != Some(*new)));
        let mut kinds = Vec::from_iter(changed.iter().map(|object| object.kind.clone()));
        kinds.sort_unstable();
        kinds.dedup();
        let (origin, offsets) = offsets(&changed);
        let mut placed = Vec::new();
        for (object, offset) in changed.into_iter().zip(offsets) {
            let kind = kinds.partition_point(|kind| *kind < object.kind);
            placed.push((object.id, kind as u32, offset));
        }
        ObjectChanges { key, origin, kinds, removed, placed }
    }

    /// Applies changes. It fails on ones that no server sends, and then changes nothing.
    pub fn apply(&mut self, changes: &ObjectChanges) -> Result<(), Error> {
        let mut objects = self.0.clone();
        for id in &changes.removed {
            objects.remove(id);
        }
        for &(id, kind, [x, y, z]) in &changes.placed {
            let kind = changes.kinds.get(kind as usize);
            let kind = kind.ok_or_else(|| Error::input("an object's kind is not in the list"))?;
            let position = changes.origin.checked_add(Vector { x, y, z });
            let position = position.ok_or_else(|| Error::input("an object is out of range"))?;
            objects.insert(id, ChunkObject::new(id, kind.clone(), position));
        }
        if objects.len() > Self::MAX {
            return Err(Error::input(format_args!("a chunk has at most {} objects", Self::MAX)));
        }
        self.0 = objects;
        Ok(())
    }
}
