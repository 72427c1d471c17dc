//! Cubes of space that load around observers, and that a game's generator fills with entities. A game adds
//! this [`feature`] by name.
//!
//! An entity that is as it was generated is not stored: it is generated again. One that has changed is put
//! away with the sector that it is in, and one that was destroyed stays so.

mod generator;
mod grid;
mod interest;
mod members;
mod record;
mod settings;
mod strays;
mod streaming;
mod transfer;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::generator::{SectorContents, SectorGenerator};
pub use self::grid::{SectorCoord, SectorGrid};
pub use self::members::SectorMember;
use super::{Lifecycle, LoadState};
use crate::sim::{Events, Game, Phase, SummedMap, Trace};

/// The resource `sectors`: which sectors are loaded. It is state.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
pub struct Sectors {
    lifecycle: Lifecycle<SectorCoord>,
    /// How many entities the generators have made for each loaded sector.
    generated: SummedMap<SectorCoord, u32>,
}

impl Sectors {
    /// The state of one sector.
    pub fn state(&self, at: SectorCoord) -> LoadState {
        self.lifecycle.state(&at)
    }

    /// Every sector that is not unloaded, in order.
    pub fn iter(&self) -> impl Iterator<Item = (SectorCoord, LoadState)> {
        self.lifecycle.iter().map(|(at, state)| (*at, state))
    }

    /// How many are loaded.
    pub fn loaded(&self) -> u64 {
        self.lifecycle.loaded()
    }
}

/// The event `sector`: a sector has changed state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SectorChanged {
    /// Which one.
    pub at: SectorCoord,
    /// Its new state. Its entities are in the world while that is `Active`.
    pub state: LoadState,
}

/// The feature that streams sectors. It is idle until the section `sectors` is given.
pub fn feature(game: &mut Game) {
    game.add(super::feature).library(register);
}

fn register(game: &mut Game) {
    game.internal_resource::<Sectors>("sectors").event::<SectorChanged>("sector");
    game.component::<SectorMember>("sector_member").trace("sector_member", Trace::Never);
    game.always_run_hooks::<SectorMember>().cache::<members::Members>();
    game.section("sectors", settings::load).entity_tables("sectors.spawn");
    game.cache::<generator::Factories>()
        .cache::<streaming::Backlog>()
        .cache::<transfer::Transfers>();
    game.cache_component::<SectorGrid>().on_shift(grid::move_by);
    let systems = (members::assign_sectors, streaming::stream_sectors, transfer::transfer_entities);
    game.system(Phase::Streaming, systems.run_if(resource_exists::<SectorGrid>));
    game.on_restore((members::start_over, streaming::start_over));
    game.waits_while(streaming::is_late);
    game.world_reading("loaded_sectors", |world| {
        world.contains_resource::<SectorGrid>().then(|| world.resource::<Sectors>().loaded())
    });
    let changes = |world: &World| {
        let changes = world.resource::<Events<SectorChanged>>().all().iter();
        changes.map(|change| (change.at, change.state)).collect()
    };
    game.streamed_kind(
        "legal sector steps",
        |world| &world.resource::<Sectors>().lifecycle,
        changes,
    );
}
