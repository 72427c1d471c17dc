//! The areas and borders by where they are.

use std::collections::BTreeSet;
use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::settings::AreaRadii;
use super::state::AreaName;
use super::{Area, AreaSettings, Areas};
use crate::math::Fixed;
use crate::space::{Bounds, Boxes};
use crate::stream::Observer;

/// A border, with the boxes of its areas.
pub(super) struct IndexedBorder {
    pub(super) names: [AreaName; 2],
    pub(super) boxes: [Bounds; 2],
    pub(super) overlap: Fixed,
}

/// A spatial index of the areas and borders. It is a cache, derived from the definitions in [`Areas`].
#[derive(Resource)]
pub(super) struct AreaIndex {
    /// Each area by its box, grown by its own unload distance if it has one.
    pub(super) areas: Boxes<Arc<Area>>,
    pub(super) borders: Boxes<IndexedBorder>,
    pub(super) always_loaded: BTreeSet<AreaName>,
    /// The areas that the latest tick has added, removed or given a border.
    pub(super) redefined: Vec<AreaName>,
    /// The hashes of the definitions that it was built from, to tell whether a restore needs a rebuild.
    pub(super) holds: [u128; 2],
}

fn zone(area: &Area) -> Bounds {
    area.bounds().grown(area.reach(AreaRadii { load: Fixed::ZERO, unload: Fixed::ZERO }).unload)
}

impl Default for AreaIndex {
    fn default() -> Self {
        Self::new(&AreaSettings::default())
    }
}

impl AreaIndex {
    pub(super) fn new(settings: &AreaSettings) -> Self {
        let areas = Boxes::for_queries_of(settings.radii_of(&Observer::default()).unload);
        Self {
            areas,
            borders: Boxes::default(),
            always_loaded: BTreeSet::new(),
            redefined: Vec::new(),
            holds: [0; 2],
        }
    }

    pub(super) fn add_area(&mut self, area: &Arc<Area>) {
        self.areas.insert(zone(area), area.clone());
        if area.always_loaded {
            self.always_loaded.insert(area.name.clone());
        }
    }

    pub(super) fn remove_area(&mut self, area: &Area) {
        self.areas.remove(zone(area), |other| other.name == area.name);
        self.always_loaded.remove(&area.name);
    }

    fn indexed_border(mut areas: [&Area; 2], overlap: Fixed) -> (Bounds, IndexedBorder) {
        areas.sort_by_key(|area| &area.name);
        let boxes = areas.map(Area::bounds);
        let names = areas.map(|area| area.name.clone());
        (boxes[0].grown(Bounds::half_of(overlap)), IndexedBorder { names, boxes, overlap })
    }

    pub(super) fn add_border(&mut self, areas: [&Area; 2], overlap: Fixed) {
        let (zone, indexed_border) = Self::indexed_border(areas, overlap);
        self.borders.insert(zone, indexed_border);
    }

    pub(super) fn remove_border(&mut self, areas: [&Area; 2], overlap: Fixed) {
        let (zone, indexed_border) = Self::indexed_border(areas, overlap);
        self.borders.remove(zone, |other| other.names == indexed_border.names);
    }
}

impl Areas {
    pub(super) fn definitions(&self) -> [u128; 2] {
        [self.defined.sum(), self.borders.sum()]
    }
}

/// Builds the index again if a restore has changed the definitions.
pub(super) fn rebuild(world: &mut World) {
    if world.resource::<AreaIndex>().holds != world.resource::<Areas>().definitions() {
        world.insert_resource(build(world.resource(), world.resource()));
    }
}

pub(super) fn build(areas: &Areas, settings: &AreaSettings) -> AreaIndex {
    let mut index = AreaIndex { holds: areas.definitions(), ..AreaIndex::new(settings) };
    areas.defined.range(..).for_each(|(_, area)| index.add_area(&area.0));
    for ((one, other), overlap) in areas.borders.range(..).filter(|((one, other), _)| one < other) {
        if let (Ok(one), Ok(other)) = (areas.get(one), areas.get(other)) {
            index.add_border([one, other], *overlap);
        }
    }
    index
}
