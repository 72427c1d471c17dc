//! An index's contents, and how entities come, move and go.

use bevy_ecs::entity::Entity;

use super::IndexSettings;
use super::Place;
use super::bricks::{Bricks, CellRef};
use super::carriers::Carriers;
use super::labels::{Labelling, Labels};
use super::lattice::{CellKey, Lattice};
use super::members::Members;
use crate::sim::Id;

/// A sparse grid that finds entities by place. It has them where they were at its latest update: before
/// [`Logic`](crate::sim::Phase::Logic), before [`AfterMotion`](crate::sim::Phase::AfterMotion), and at the
/// end of the tick.
///
/// It holds its own copy of the positions, so a system can query it while it moves things.
pub struct SpatialIndex {
    pub(super) lattice: Lattice,
    pub(super) bricks: Bricks,
    pub(super) members: Members,
    pub(super) labels: Option<Labels>,
    pub(super) carriers: Carriers,
    /// Cells that lost their last entity. One that holds a large partition together goes only once
    /// all have moved, so that a convoy does not fall apart and join up again.
    emptied: Vec<CellRef>,
    /// How many cells at the start of `emptied` have had their removal put off.
    undecided: usize,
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
            undecided: 0,
        }
    }

    fn labelling(&mut self) -> Option<Labelling<'_>> {
        let Self { labels, bricks, members, .. } = self;
        Some(Labelling { labels: labels.as_mut()?, bricks, members })
    }

    /// Adds an entity, or moves it.
    pub(super) fn insert(&mut self, entity: Entity, id: Id, place: Place) {
        let slot = self.members.slot_of(entity).filter(|slot| self.members.id(*slot) == id);
        let slot = slot.unwrap_or_else(|| {
            self.remove(entity);
            self.members.add(entity, id)
        });
        self.move_to(slot, self.locate(place));
    }

    #[inline]
    fn locate(&self, place: Place) -> (CellKey, [u128; 3]) {
        let (at, offset) = self.lattice.locate(place.position);
        (CellKey::new(place.frame, at), offset)
    }

    /// Moves a few entities, whose slots are likely to be far apart in memory.
    pub(super) fn move_all(&mut self, moves: impl Iterator<Item = (u32, Place)>) {
        let moves: Vec<_> = moves.map(|(slot, place)| (slot, self.locate(place))).collect();
        self.fetch(moves.iter().map(|(slot, (key, _))| (*slot, *key)));
        moves.into_iter().for_each(|(slot, to)| self.move_to(slot, to));
        // Removes emptied cells while they are still in the CPU cache. One that would take a long search
        // waits for `settle`.
        for cell in self.emptied.split_off(self.undecided) {
            if !self.vacate(cell, false) {
                self.emptied.push(cell);
            }
        }
        self.undecided = self.emptied.len();
    }

    fn move_to(&mut self, slot: u32, (key, offset): (CellKey, [u128; 3])) {
        let old = self.members.cell(slot);
        let (cell, is_new) = self.bricks.occupy(key, old, self.lattice);
        if let Some(mut labelling) = self.labelling().filter(|_| is_new) {
            labelling.join(cell);
        }
        if old != Some(cell) {
            let from = self.unlist(slot);
            let (occupied, lists) = self.bricks.edit_members(cell);
            self.members.records[slot].rank = occupied.members.len() as u32;
            lists.push(&mut occupied.members, slot);
            if let Some(labels) = self.labels.as_mut().filter(|_| from != Some(occupied.partition))
            {
                if let Some(from) = from {
                    labels.leave(slot, from, &mut self.members);
                }
                labels.enter(slot, occupied.partition, &mut self.members);
            }
        }
        self.members.set_place(slot, cell, offset, &self.bricks);
    }

    /// Removes whichever entity has the index of `entity`.
    pub(super) fn remove(&mut self, entity: Entity) {
        let Some(slot) = self.members.slot_at(entity) else { return };
        if let (Some(from), Some(labels)) = (self.unlist(slot), &mut self.labels) {
            labels.leave(slot, from, &mut self.members);
        }
        self.members.remove(entity);
    }

    /// Takes `slot` off the list of its cell, if it has one, and returns the cell's partition.
    fn unlist(&mut self, slot: u32) -> Option<u32> {
        let cell = self.members.cell(slot)?;
        let rank = self.members.records[slot].rank;
        let (occupied, lists) = self.bricks.edit_members(cell);
        if let Some(moved) = lists.swap_remove(&mut occupied.members, rank) {
            self.members.records[moved].rank = rank;
        } else if occupied.members.len() == 0 {
            self.emptied.push(cell);
        }
        Some(occupied.partition)
    }

    /// Removes `cell` if it exists and is empty. Returns `false` if that takes a long search and
    /// `may_search` is false.
    fn vacate(&mut self, cell: CellRef, may_search: bool) -> bool {
        if self.bricks.is_occupied(cell) && self.bricks.members(cell).is_empty() {
            match self.labelling() {
                Some(mut labelling) => return labelling.vacate(cell, may_search),
                None => self.bricks.vacate(cell),
            }
        }
        true
    }

    /// Finishes a batch of changes, so that the index can be queried.
    pub(super) fn settle(&mut self) {
        while let Some(cell) = self.emptied.pop() {
            self.vacate(cell, true);
        }
        self.undecided = 0;
        if let Some(mut labelling) = self.labelling() {
            labelling.rename();
        }
        if std::mem::take(&mut self.bricks.grids_changed) {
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
