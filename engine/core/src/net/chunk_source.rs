//! Where the chunks of clients come from, and which ones a client may have.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Chunk, ChunkKey, ObjectTracker};
use crate::Error;
use crate::math::{Fixed, Position};
use crate::sim::{ArchiveView, Game, Id, Ids};
use crate::space::Poses;
use crate::stream::{CameraOn, Detail, Observer};

/// The work that makes a chunk. It needs no world, so any thread can do it.
pub type ChunkRecipe = Box<dyn FnOnce() -> Result<Chunk, Error> + Send>;

/// The work that reads a chunk's edits, on any thread. It may hold a snapshot of the archive, which keeps a
/// store's old blobs on disk, so a host runs it soon and keeps only the recipe.
pub type ChunkRead = Box<dyn FnOnce() -> Result<ChunkRecipe, Error> + Send>;

/// How far a chunk is from an observer, and how far that observer reaches. All three are in chunks.
#[derive(Clone, Copy, Debug)]
pub struct ChunkDistance {
    away: u128,
    load_radius: u32,
    unload_radius: u32,
}

impl ChunkDistance {
    /// A client may ask for a chunk within the load radius, and keeps it within the unload radius.
    pub fn new(away: u128, [load_radius, unload_radius]: [u32; 2]) -> Self {
        Self { away, load_radius, unload_radius }
    }
}

/// A chunk that an observer sees, and that its client is sent without asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChunkInView {
    /// Which chunk.
    pub key: ChunkKey,
    /// How well it is seen.
    pub detail: Detail,
    /// About how many cells it has at that detail. A host paces what it sends by this and by `objects`.
    pub cells: usize,
    /// About how many objects it is generated with.
    pub objects: usize,
}

impl ChunkInView {
    /// A chunk in view with these four fields.
    pub fn new(key: ChunkKey, detail: Detail, cells: usize, objects: usize) -> Self {
        Self { key, detail, cells, objects }
    }
}

/// Where a chunk lies in the root. A client needs it to draw the chunk, as it does not know the world's grids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChunkPlace {
    /// Which chunk.
    pub key: ChunkKey,
    /// The lowest corner of its first cell.
    pub corner: Position,
    /// The edge of one of its cells, at full [detail](Chunk::detail).
    pub cell_size: Fixed,
}

impl ChunkPlace {
    /// A place with these three fields.
    pub fn new(key: ChunkKey, corner: Position, cell_size: Fixed) -> Self {
        Self { key, corner, cell_size }
    }
}

/// Serves one kind of [`ChunkKey`] to clients. [`Game::serve_chunks`] adds one.
///
/// It suits content that is large and seldom changes: the server makes each chunk off the tick's
/// thread, and sends only the edits afterwards. For anything else use a [`Channel`](super::Channel).
///
/// With only the required methods, clients ask for each chunk, and get its cells and no objects.
pub trait ChunkSource: Send + Sync + 'static {
    /// A chunk's place, as its key gives it.
    type Place;

    /// The place that `key` names, or `None` if it is of another kind.
    fn place_of(key: ChunkKey) -> Option<Self::Place>;

    /// How far the chunk is from an observer at `eye`. It fails if there is no such chunk. A client can
    /// ask for any place, so it must not panic.
    fn distance(
        at: Self::Place,
        eye: Position,
        observer: &Observer,
        world: &World,
    ) -> Result<ChunkDistance, Error>;

    /// Whether the latest tick may have edited it, as [`ArchiveView::written_keys`] shows.
    fn is_edited(at: Self::Place, world: &World) -> bool;

    /// Reads the chunk's edits as they are now, and returns the rest of the work. It need not be loaded.
    fn recipe(at: Self::Place, world: &World) -> Result<ChunkRecipe, Error>;

    /// Like [`recipe`](Self::recipe), but it may leave the reading to another thread too, with an
    /// [`ArchiveView::snapshot`]. A server calls this one, so that its tick never waits for the store.
    fn read_later(at: Self::Place, world: &World) -> Result<ChunkRead, Error> {
        let recipe = Self::recipe(at, world)?;
        Ok(Box::new(|| Ok(recipe)))
    }

    /// The nearest `most` chunks that an observer at `eye` sees, nearest first. Each is within its load
    /// radius, and has the level that [`detail`](Self::detail) gives.
    fn in_view(
        _eye: Position,
        _observer: &Observer,
        _most: usize,
        _world: &World,
    ) -> Vec<ChunkInView> {
        Vec::new()
    }

    /// The places of the nearest `most` chunks that an observer at `eye` sees or may ask for, nearest first.
    fn list(_eye: Position, _observer: &Observer, _most: usize, _world: &World) -> Vec<ChunkPlace> {
        Vec::new()
    }

    /// The level of detail at which a chunk is seen from `eye`, or `None` if it is out of view.
    fn detail(_at: Self::Place, _eye: Position, _world: &World) -> Option<Detail> {
        None
    }

    /// Whether a client at `eye` keeps a chunk that it has seen. Leave a margin beyond the view, or a player
    /// who steps to and fro is sent the chunks at its edge again and again.
    fn stays_in_view(at: Self::Place, eye: Position, world: &World) -> bool {
        Self::detail(at, eye, world).is_some()
    }

    /// A new tracker of the objects in these chunks, if they have any.
    fn object_tracker(_world: &World) -> Option<Box<dyn ObjectTracker>> {
        None
    }
}

/// A [`ChunkSource`] with its type erased. Each function returns `None` for a key of another kind.
struct SourceType {
    distance: fn(ChunkKey, &Reach) -> Option<Result<ChunkDistance, Error>>,
    is_edited: fn(ChunkKey, &World) -> Option<bool>,
    recipe: fn(ChunkKey, &World) -> Option<Result<ChunkRecipe, Error>>,
    read_later: fn(ChunkKey, &World) -> Option<Result<ChunkRead, Error>>,
    in_view: fn(&Reach, usize) -> Vec<ChunkInView>,
    list: fn(&Reach, usize) -> Vec<ChunkPlace>,
    detail: fn(ChunkKey, &Reach) -> Option<Detail>,
    stays_in_view: fn(ChunkKey, &Reach) -> Option<bool>,
    object_tracker: fn(ChunkKey, &World) -> Option<Box<dyn ObjectTracker>>,
}

/// The chunk sources that [`Game::serve_chunks`] has registered.
#[derive(Resource, Default)]
struct Sources(Vec<SourceType>);

/// The answer of the first source that has one.
fn ask_sources<T>(world: &World, ask: impl Fn(&SourceType) -> Option<T>) -> Option<T> {
    world.get_resource::<Sources>()?.0.iter().find_map(ask)
}

fn no_source() -> Error {
    Error::input("this world has no chunks of that kind")
}

impl Game {
    /// Serves the chunks of `S` to clients.
    pub fn serve_chunks<S: ChunkSource>(&mut self) -> &mut Self {
        self.cache_mut::<Sources>().0.push(SourceType {
            distance: |key, Reach { world, eye, observer }| {
                Some(S::distance(S::place_of(key)?, *eye, observer, world))
            },
            is_edited: |key, world| Some(S::is_edited(S::place_of(key)?, world)),
            recipe: |key, world| Some(S::recipe(S::place_of(key)?, world)),
            read_later: |key, world| Some(S::read_later(S::place_of(key)?, world)),
            in_view: |reach, most| S::in_view(reach.eye, &reach.observer, most, reach.world),
            list: |reach, most| S::list(reach.eye, &reach.observer, most, reach.world),
            detail: |key, reach| S::detail(S::place_of(key)?, reach.eye, reach.world),
            stays_in_view: |key, reach| {
                Some(S::stays_in_view(S::place_of(key)?, reach.eye, reach.world))
            },
            object_tracker: |key, world| S::place_of(key).and_then(|_| S::object_tracker(world)),
        });
        self
    }
}

impl ChunkKey {
    /// Whether the latest tick may have edited it.
    pub fn is_edited(self, world: &World) -> bool {
        !ArchiveView::of(world).written_keys().is_empty()
            && ask_sources(world, |source| (source.is_edited)(self, world)) == Some(true)
    }

    /// Reads the edits as they are now, and returns the rest of the work. The chunk need not be
    /// loaded, but it must be in a viewer's [`Reach`].
    pub fn recipe(self, world: &World) -> Result<ChunkRecipe, Error> {
        ask_sources(world, |source| (source.recipe)(self, world)).ok_or_else(no_source)?
    }

    /// Like [`recipe`](Self::recipe), but it may leave the reading to another thread too.
    pub fn read_later(self, world: &World) -> Result<ChunkRead, Error> {
        ask_sources(world, |source| (source.read_later)(self, world)).ok_or_else(no_source)?
    }

    /// A new tracker of the objects in this chunk and in all others of its kind, if they have any.
    pub fn object_tracker(self, world: &World) -> Option<Box<dyn ObjectTracker>> {
        ask_sources(world, |source| (source.object_tracker)(self, world))
    }

    /// Whether two keys are of one kind, and so have one [`ChunkSource`].
    pub fn is_same_kind(self, other: Self) -> bool {
        match (self, other) {
            (Self::Custom(kind, _), Self::Custom(other_kind, _)) => kind == other_kind,
            _ => std::mem::discriminant(&self) == std::mem::discriminant(&other),
        }
    }
}

/// The chunks around a viewer's camera: those that its [`Observer`] loads, or the default one would.
pub struct Reach<'a> {
    world: &'a World,
    eye: Position,
    observer: Observer,
}

impl<'a> Reach<'a> {
    /// The reach of `viewer`. It fails for a viewer that has no place in the root.
    pub fn of(viewer: Id, world: &'a World) -> Result<Self, Error> {
        let find = || {
            let entity = world.entity(world.resource::<Ids>().entity(viewer)?);
            let observer = entity.get::<Observer>().cloned().unwrap_or_default();
            let eye = world.pose_in(CameraOn::eye_of(entity, world)?, observer.frame)?.position;
            Some(Self { world, eye, observer })
        };
        find().ok_or_else(|| Error::input("the player has no place among the chunks"))
    }

    fn distance(&self, key: ChunkKey) -> Result<ChunkDistance, Error> {
        ask_sources(self.world, |source| (source.distance)(key, self)).ok_or_else(no_source)?
    }

    /// Fails unless the chunk is within the load radius.
    pub fn check(&self, key: ChunkKey) -> Result<(), Error> {
        let ChunkDistance { away, load_radius, .. } = self.distance(key)?;
        if away > u128::from(load_radius) {
            let cause = format!("it is {away} chunks away, and the range is {load_radius}");
            return Err(Error::input(cause));
        }
        Ok(())
    }

    /// The chunks that the viewer sees: at most `most` of each kind, nearest first.
    pub fn in_view(&self, most: usize) -> Vec<ChunkInView> {
        let sources = self.world.get_resource::<Sources>().into_iter().flat_map(|all| &all.0);
        sources.flat_map(|source| (source.in_view)(self, most)).collect()
    }

    /// The places of the chunks that the viewer sees or may ask for: at most `most` from each source.
    pub fn list(&self, most: usize) -> Vec<ChunkPlace> {
        let sources = self.world.get_resource::<Sources>().into_iter().flat_map(|all| &all.0);
        sources.flat_map(|source| (source.list)(self, most)).collect()
    }

    /// The level of detail at which the viewer sees a chunk, or `None` if it is out of view.
    pub fn detail(&self, key: ChunkKey) -> Option<Detail> {
        ask_sources(self.world, |source| (source.detail)(key, self))
    }

    /// Whether the chunk is in view, or so nearly that a client keeps it.
    pub fn stays_in_view(&self, key: ChunkKey) -> bool {
        ask_sources(self.world, |source| (source.stays_in_view)(key, self)) == Some(true)
    }

    /// Whether the chunk is within the unload radius.
    pub fn keeps(&self, key: ChunkKey) -> bool {
        self.distance(key).is_ok_and(|distance| distance.away <= u128::from(distance.unload_radius))
    }
}
