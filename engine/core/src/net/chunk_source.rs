//! Where the chunks that clients ask for come from, and which ones a client may have.

use bevy_ecs::prelude::*;

use super::{Chunk, ChunkKey};
use crate::Error;
use crate::math::Position;
use crate::sim::{ArchiveView, Game, Id, Ids};
use crate::space::Poses;
use crate::stream::{CameraOn, Observer};

/// The work that makes a chunk. It needs no world, so any thread can do it.
pub type ChunkRecipe = Box<dyn FnOnce() -> Result<Chunk, Error> + Send>;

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

/// Serves one kind of [`ChunkKey`] to the clients that ask. [`Game::serve_chunks`] adds one.
///
/// It suits content that is large and seldom changes: the server makes each chunk off the tick's
/// thread, and sends only the edits afterwards. For anything else use a [`Channel`](super::Channel).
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
}

/// A [`ChunkSource`] with its type erased. Each function returns `None` for a key of another kind.
struct SourceType {
    distance: fn(ChunkKey, &Reach) -> Option<Result<ChunkDistance, Error>>,
    is_edited: fn(ChunkKey, &World) -> Option<bool>,
    recipe: fn(ChunkKey, &World) -> Option<Result<ChunkRecipe, Error>>,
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
    /// Lets clients ask for the chunks of `S`.
    pub fn serve_chunks<S: ChunkSource>(&mut self) -> &mut Self {
        self.cache_mut::<Sources>().0.push(SourceType {
            distance: |key, Reach { world, eye, observer }| {
                Some(S::distance(S::place_of(key)?, *eye, observer, world))
            },
            is_edited: |key, world| Some(S::is_edited(S::place_of(key)?, world)),
            recipe: |key, world| Some(S::recipe(S::place_of(key)?, world)),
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

    /// Whether the chunk is within the unload radius.
    pub fn keeps(&self, key: ChunkKey) -> bool {
        self.distance(key).is_ok_and(|distance| distance.away <= u128::from(distance.unload_radius))
    }
}
