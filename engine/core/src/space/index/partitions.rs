//! Reading partitions.

use bevy_ecs::entity::Entity;

use super::SpatialIndex;
use super::bricks::CellRef;
use super::labels::Group;
use super::lattice::CellKey;
use crate::sim::Id;

/// A connected component of the index: occupied cells of one frame that touch by face, edge or corner.
#[derive(Clone, Copy)]
pub struct Partition<'a> {
    index: &'a SpatialIndex,
    group: &'a Group,
}

impl Partition<'_> {
    /// Its lowest entity id.
    pub fn name(&self) -> Id {
        self.index.members.id(self.group.namer)
    }

    /// How many cells it has.
    pub fn cell_count(&self) -> usize {
        self.group.cells as usize
    }

    /// How many entities it has.
    pub fn entity_count(&self) -> usize {
        self.group.entities as usize
    }

    /// Its cells, in order.
    pub fn cells(&self) -> Vec<CellKey> {
        self.index.keys(&self.flood())
    }

    /// Its entities, in id order.
    pub fn entities(&self) -> Vec<Id> {
        self.index.entities(&self.flood())
    }

    /// The lowest and the highest cell of the least box around it.
    pub fn bounds(&self) -> [CellKey; 2] {
        let seed = self.index.bricks.key(self.group.seed);
        let cells = self.flood();
        [i128::min, i128::max].map(|pick| {
            let places = cells.iter().map(|cell| self.index.bricks.at(*cell));
            let at = places.fold(seed.at, |most, at| [0, 1, 2].map(|a| pick(most[a], at[a])));
            CellKey::new(seed.frame, at)
        })
    }

    fn flood(&self) -> Vec<CellRef> {
        self.index.flood(self.group.seed, |_| true)
    }
}

/// An index that keeps no partitions has none.
impl SpatialIndex {
    /// How many partitions there are.
    pub fn partition_count(&self) -> usize {
        self.labels.as_ref().map_or(0, |labels| labels.count)
    }

    /// Every partition, in the order of their names.
    pub fn partitions(&self) -> Vec<Partition<'_>> {
        let groups = self.labels.iter().flat_map(|labels| labels.groups.all());
        let living = groups.filter(|group| group.cells > 0);
        let mut partitions: Vec<_> = living.map(|group| Partition { index: self, group }).collect();
        partitions.sort_by_cached_key(Partition::name);
        partitions
    }

    /// The partition of an occupied cell.
    pub fn partition_at(&self, cell: CellKey) -> Option<Partition<'_>> {
        let label = self.bricks[self.bricks.find(cell)?].partition;
        Some(Partition { index: self, group: &self.labels.as_ref()?.groups[label] })
    }

    /// The partition of an entity. [`Ids::entity`](crate::sim::Ids::entity) finds that of an id.
    pub fn partition_of(&self, entity: Entity) -> Option<Partition<'_>> {
        self.partition_at(self.cell_of(entity)?)
    }
}
