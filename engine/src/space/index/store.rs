//! An index's contents, and how entities come, move and go.

use bevy_ecs::entity::Entity;

use super::IndexSettings;
use super::bricks::{Bricks, CellRef};
use super::carriers::Carriers;
use super::labels::{Labelling, Labels};
use super::lattice::{CellKey, Lattice, Place};
use super::members::Members;
use crate::sim::Id;

/// Where entities were when the index was last brought up to date: before
/// [`Logic`](crate::sim::Phase::Logic), before [`AfterMotion`](crate::sim::Phase::AfterMotion),
/// and at the end of the tick.
///
/// It holds its own copy of the positions, so a system can query it while it moves things.
pub struct SpatialIndex {
    pub(super) lattice: Lattice,
    pub(super) bricks: Bricks,
    pub(super) members: Members,
    pub(super) labels: Option<Labels>,
    pub(super) carriers: Carriers,
    /// Cells that lost their last entity. They go only once all have moved, so that a convoy
    /// does not fall apart and join up again.
    emptied: Vec<CellRef>,
}

impl SpatialIndex {
    pub(super) fn new(settings: &IndexSettings) -> Self {
        let lattice = Lattice::new(settings.cell);
        Self {
            lattice,
            bricks: Bricks::default(),
            members: Members::new(lattice),
            labels: settings.partitions.then(Labels::default),
            carriers: Carriers::default(),
            emptied: Vec::new(),
        }
    }

    fn labelling(&mut self) -> Option<Labelling<'_>> {
        let Self { labels, bricks, members, .. } = self;
        Some(Labelling { labels: labels.as_mut()?, bricks, members })
    }

    /// Adds an entity, or moves it.
    pub(super) fn insert(&mut self, entity: Entity, id: Id, place: Place) {
        let mut slot = self.members.slot_at(entity);
        let is_other = |slot: &mut u32| {
            (self.members.records[*slot].entity, self.members.id(*slot)) != (entity, id)
        };
        slot.take_if(is_other).into_iter().for_each(|slot| self.remove(slot));
        let slot = slot.unwrap_or_else(|| self.members.add(entity, id));
        self.move_to(slot, place);
    }

    pub(super) fn move_to(&mut self, slot: u32, place: Place) {
        let (at, offset) = self.lattice.locate(place.position);
        let (cell, is_new) = self.bricks.occupy(CellKey::new(place.frame, at), self.lattice);
        if let Some(mut labelling) = self.labelling().filter(|_| is_new) {
            labelling.join(cell);
        }
        if self.members.cell(slot) != Some(cell) {
            let (from, occupied) = (self.unlist(slot), &mut self.bricks[cell]);
            self.members.records[slot].rank = occupied.members.len() as u32;
            occupied.members.push(slot);
            if let Some(labels) = self.labels.as_mut().filter(|_| from != Some(occupied.partition))
            {
                from.into_iter().for_each(|from| labels.leave(slot, from, &mut self.members));
                labels.enter(slot, occupied.partition, &mut self.members);
            }
        }
        self.members.set_place(slot, cell, at, offset);
    }

    pub(super) fn remove(&mut self, slot: u32) {
        if let (Some(from), Some(labels)) = (self.unlist(slot), &mut self.labels) {
            labels.leave(slot, from, &mut self.members);
        }
        self.members.remove(slot);
    }

    /// Takes `slot` off the list of its cell, if it has one, and returns the cell's partition.
    fn unlist(&mut self, slot: u32) -> Option<u32> {
        let (cell, rank) = (self.members.cell(slot)?, self.members.records[slot].rank);
        let occupied = &mut self.bricks[cell];
        occupied.members.swap_remove(rank as usize);
        if let Some(&moved) = occupied.members.get(rank as usize) {
            self.members.records[moved].rank = rank;
        } else if occupied.members.is_empty() {
            self.emptied.push(cell);
        }
        Some(occupied.partition)
    }

    /// Makes it fit to be queried after a batch of changes.
    pub(super) fn settle(&mut self) {
        while let Some(cell) = self.emptied.pop() {
            if self.bricks.is_occupied(cell) && self.bricks[cell].members.is_empty() {
                match self.labelling() {
                    Some(mut labelling) => labelling.vacate(cell),
                    None => self.bricks.vacate(cell),
                }
            }
        }
        self.labelling().into_iter().for_each(|mut labelling| labelling.rename());
        if std::mem::take(&mut self.bricks.has_other_grids) {
            self.carriers.forget_anchors();
        }
    }

    pub(super) fn end_tick(&mut self) {
        if let Some(Labels { lineage, groups, .. }) = &mut self.labels {
            lineage.forget(groups, &mut self.members);
        }
        self.members.end_tick();
    }
}
