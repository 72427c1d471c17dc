//! What lies under the entities of a page. Each frame draws only the places that have changed.

use std::collections::BTreeSet;
use std::sync::Arc;

use farwater::bevy_ecs::world::World;
use farwater::sim::{Events, Payload};
use farwater::stream::sectors::{SectorChanged, SectorCoord, Sectors};
use farwater::stream::{AreaChanged, Areas, ChunkChanged, ChunkCoord, Chunks, LoadState};

use super::boxes::Boxes;
use super::notes::Notes;
use super::tracks::Tracks;

/// The places that have to be drawn again. Noting a tick's costs only as much as its streaming and its edits.
#[derive(Default)]
pub(super) struct Stale {
    pub(super) chunks: BTreeSet<ChunkCoord>,
    pub(super) sectors: BTreeSet<SectorCoord>,
    pub(super) areas: BTreeSet<Arc<str>>,
    #[cfg(feature = "terrain")]
    pub(super) terrain: super::terrain::StaleTerrain,
}

pub(super) fn events<E: Payload>(world: &World) -> &[E] {
    world.get_resource::<Events<E>>().map_or(&[], Events::all)
}

impl Stale {
    /// Adds what the latest tick has changed.
    pub(super) fn add_tick(&mut self, world: &World) {
        self.chunks.extend(events::<ChunkChanged>(world).iter().map(|change| change.at));
        self.sectors.extend(events::<SectorChanged>(world).iter().map(|change| change.at));
        self.areas.extend(events::<AreaChanged>(world).iter().map(|change| change.name.clone()));
        self.areas.extend(Areas::redefined(world).iter().cloned());
        #[cfg(feature = "terrain")]
        self.terrain.add_tick(world);
    }

    /// Adds every place, for the first frame. Of the unloaded areas it takes one more than can be shown.
    fn add_all(&mut self, world: &World) {
        let chunks = world.get_resource::<Chunks>().into_iter().flat_map(Chunks::iter);
        self.chunks.extend(chunks.map(|(at, _)| at));
        let sectors = world.get_resource::<Sectors>().into_iter().flat_map(Sectors::iter);
        self.sectors.extend(sectors.map(|(at, _)| at));
        if let Some(areas) = world.get_resource::<Areas>() {
            let names = areas.iter().map(|area| &area.name).enumerate();
            let is_wanted = |(number, name): &(usize, &Arc<str>)| {
                *number <= Boxes::MOST || areas.state(name) != LoadState::Unloaded
            };
            self.areas.extend(names.filter(is_wanted).map(|(_, name)| name.clone()));
        }
        #[cfg(feature = "terrain")]
        self.terrain.add_all(world);
    }
}

/// How much terrain a page keeps.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "terrain"), expect(dead_code))]
pub(super) struct TerrainLimits {
    /// The most text of voxels.
    pub(super) voxel_bytes: usize,
    /// Whether a picture stays once its chunk has unloaded.
    pub(super) keeps_unloaded: bool,
}

/// What a page has drawn under the entities.
pub(super) struct Ground {
    has_begun: bool,
    boxes: Boxes,
    #[cfg(feature = "terrain")]
    terrain: super::terrain::Terrain,
    #[cfg(feature = "sailing")]
    map: super::static_map::MapPictures,
}

impl Ground {
    pub(super) fn new(_limits: TerrainLimits) -> Self {
        Self {
            has_begun: false,
            boxes: Boxes::default(),
            #[cfg(feature = "terrain")]
            terrain: super::terrain::Terrain::new(_limits),
            #[cfg(feature = "sailing")]
            map: Default::default(),
        }
    }

    pub(super) fn draw(
        &mut self,
        world: &World,
        mut stale: Stale,
        tracks: &mut Tracks,
        notes: &mut Notes,
    ) {
        if !std::mem::replace(&mut self.has_begun, true) {
            stale.add_all(world);
            #[cfg(feature = "terrain")]
            super::terrain::draw_planet(world, tracks);
        }
        self.boxes.draw(world, &stale, tracks, notes);
        #[cfg(feature = "terrain")]
        self.terrain.draw(world, &stale, &mut self.boxes, tracks, notes);
        #[cfg(feature = "sailing")]
        self.map.draw(world, tracks, notes);
    }
}
