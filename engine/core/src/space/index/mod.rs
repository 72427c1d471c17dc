//! The spatial index: who is near a place, and which groups stand apart.
//!
//! It is a cache. Handles and hash tables in it vary with history, so every query sorts what it
//! returns, and a partition is known only by its lowest id.

mod ball;
mod brick;
mod bricks;
mod carriers;
mod cells;
mod fetch;
mod invariant;
mod labels;
mod lattice;
mod lineage;
mod lists;
mod members;
mod metric;
mod nearby;
mod partitions;
mod pool;
mod regions;
mod sort;
mod store;
mod sync;

use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::Deref;

use bevy_ecs::prelude::*;
use bevy_ecs::query::ArchetypeFilter;
pub use lattice::CellKey;
pub use lineage::{PartitionSplit, PartitionsMerged};
pub use nearby::Nearby;
pub use partitions::Partition;
use serde::{Deserialize, Serialize};
pub use store::SpatialIndex;

use super::Place;
use crate::Error;
use crate::error::not_negative;
use crate::math::{Fixed, Position};
use crate::sim::{Game, Id, Phase, Setup, Slot};

/// The settings of a spatial index: the section `space`, or that of an index that a game
/// [adds](Index::add).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct IndexSettings {
    /// The edge of a cell, from 2⁻¹⁶. The default is 100.
    pub cell: Fixed,
    /// Whether to keep partitions, as it does by default.
    pub partitions: bool,
}

impl Default for IndexSettings {
    fn default() -> Self {
        Self::new(100)
    }
}

impl IndexSettings {
    /// Cells with this edge, and partitions.
    pub fn new(cell: impl Into<Fixed>) -> Self {
        Self { cell: cell.into(), partitions: true }
    }

    /// Turns partitions off, which saves the cost of keeping them.
    #[must_use]
    pub fn without_partitions(self) -> Self {
        Self { partitions: false, ..self }
    }
}

/// What an [`Index`] can be limited by: `With`, `Without`, and tuples and `Or`s of them.
pub trait IndexFilter: ArchetypeFilter + 'static {}

impl<F: ArchetypeFilter + 'static> IndexFilter for F {}

/// A resource that indexes the entities that have a position and match `F`. Its queries are those
/// of [`SpatialIndex`].
///
/// The main one, `Index`, exists where the section `space` is given.
#[derive(Resource)]
pub struct Index<F: IndexFilter = ()> {
    spatial: SpatialIndex,
    name: &'static str,
    /// How far it has read the journal of entities that came, went or changed shape.
    cursor: Option<u64>,
    filter: PhantomData<fn() -> F>,
}

/// The cell size of every index.
#[derive(Resource, Default)]
pub(crate) struct CellSizes(pub(crate) Vec<Fixed>);

impl<F: IndexFilter> Index<F> {
    /// The part of [`add`](Self::add) that comes after the feature `space`.
    pub(super) fn add_to_space(game: &mut Game, name: &'static str, settings: IndexSettings) {
        if (name, TypeId::of::<F>()) != (MAIN, TypeId::of::<()>()) {
            game.library(|game| Self::register(game, name));
        }
        game.on_setup(move |setup| Self::install(name, settings, setup));
    }

    fn register(game: &mut Game, name: &'static str) {
        game.section(name, move |settings, setup| Self::install(name, settings, setup));
        game.cache_component::<Self>().public_section(name).predicted(|game| {
            game.system_at(Phase::Logic, Slot::First, sync::update_index::<F>);
            game.system_at(Phase::AfterMotion, Slot::First, sync::update_index::<F>);
            game.system_at(Phase::Streaming, Slot::Last, sync::close_index::<F>);
        });
        game.emits::<PartitionsMerged, _>(sync::close_index::<F>);
        game.emits::<PartitionSplit, _>(sync::close_index::<F>);
        game.on_start_and_restore(Slot::First, sync::update_index::<F>);
        game.on_start_and_restore(Slot::Last, sync::restart_index::<F>);
        game.registry.rebaselines.push(sync::restart_index::<F>);
        game.invariant("the index agrees with a scan", invariant::agrees_with_scan::<F>());
    }

    /// Inserts the index's resource. If it exists already, its earlier settings are kept.
    fn install(
        name: &'static str,
        settings: IndexSettings,
        setup: &mut Setup,
    ) -> Result<(), Error> {
        if settings.cell < lattice::Lattice::LEAST {
            return Err(Error::input("a cell's edge must be at least 2^-16").under("cell"));
        }
        match setup.world().get_resource::<Self>() {
            Some(other) if other.name != name => {
                let cause = format!("the indexes `{}` and `{name}` have one filter", other.name);
                return Err(Error::failure(cause));
            }
            Some(_) => return Ok(()),
            None => {}
        }
        let spatial = SpatialIndex::new(&settings);
        setup.insert_resource(Self { spatial, name, cursor: None, filter: PhantomData });
        setup.world_mut().get_resource_or_init::<CellSizes>().0.push(settings.cell);
        Ok(())
    }
}

impl<F: IndexFilter> Deref for Index<F> {
    type Target = SpatialIndex;

    fn deref(&self) -> &SpatialIndex {
        &self.spatial
    }
}

const MAIN: &str = "space";

/// The arguments of the probe `near`: a ball, in a frame or in the root.
#[derive(Deserialize)]
struct Near {
    position: Position,
    radius: Fixed,
    frame: Option<Id>,
}

/// The answer of the probe `near`: the entities in the ball, in id order.
#[derive(Clone, Serialize, Deserialize)]
struct Found {
    entities: Vec<Id>,
}

pub(super) fn feature(game: &mut Game) {
    game.event::<PartitionsMerged>("partitions_merged").event::<PartitionSplit>("partition_split");
    Index::<()>::register(game, MAIN);
    game.world_reading("partitions", |world| {
        let index = world.get_resource::<Index>().filter(|index| index.labels.is_some());
        index.map(|index| index.partition_count() as u64)
    });
    game.probe("near", |near: Near, world| {
        let index = index_of(world)?;
        if !index.knows_frame(near.frame) {
            return Err(Error::input("this is not a frame").under("frame"));
        }
        not_negative(near.radius, "radius")?;
        Ok(Found { entities: index.within(Place::new(near.frame, near.position), near.radius) })
    });
    game.probe_needs("near", |world| index_of(world).map(drop));
}

fn index_of(world: &World) -> Result<&Index, Error> {
    world.get_resource().ok_or_else(|| Error::input("this needs the section `[space]`"))
}
