//! Queries by cell. Each stays in one frame.

use bevy_ecs::entity::Entity;
use foldhash::HashSet;

use super::Place;
use super::SpatialIndex;
use super::bricks::{CellRef, EVERYWHERE};
use super::lattice::CellKey;
use crate::math::Fixed;
use crate::sim::Id;

impl SpatialIndex {
    /// The edge of a cell.
    pub fn cell_size(&self) -> Fixed {
        Fixed::from_bits_unchecked(self.lattice.size() as i128)
    }

    /// How many entities it holds.
    pub fn entity_count(&self) -> usize {
        self.members.len()
    }

    /// How many cells are occupied.
    pub fn cell_count(&self) -> usize {
        self.bricks.cell_count()
    }

    /// The cell that holds a place, whether or not it is occupied.
    pub fn cell_at(&self, place: impl Into<Place>) -> CellKey {
        let Place { frame, position } = place.into();
        CellKey::new(frame, self.lattice.locate(position).0)
    }

    /// Where the index has `entity`.
    pub fn place_of(&self, entity: Entity) -> Option<Place> {
        let slot = self.members.slot_of(entity)?;
        let CellKey { frame, at } = self.bricks.key(self.members.cell(slot)?);
        Some(Place::new(frame, self.members.position(slot, at)))
    }

    /// The cell in which the index has `entity`. [`Ids::entity`](crate::sim::Ids::entity) finds that of an id.
    pub fn cell_of(&self, entity: Entity) -> Option<CellKey> {
        Some(self.bricks.key(self.members.cell(self.members.slot_of(entity)?)?))
    }

    /// Every occupied cell, in order.
    pub fn cells(&self) -> Vec<CellKey> {
        let mut cells = Vec::with_capacity(self.cell_count());
        for grid in self.bricks.grids() {
            self.bricks.visit_box(grid, EVERYWHERE, |cell| cells.push(cell));
        }
        self.keys(&cells)
    }

    /// The entities in one cell, in id order.
    pub fn in_cell(&self, cell: CellKey) -> Vec<Id> {
        self.entities(self.bricks.find(cell).as_slice())
    }

    /// The entities in the 26 cells that touch `cell`, in id order.
    pub fn in_neighbours(&self, cell: CellKey) -> Vec<Id> {
        let mut cells = self.cube(cell, 1);
        let centre = self.bricks.find(cell);
        cells.retain(|cell| Some(*cell) != centre);
        self.entities(&cells)
    }

    /// The entities up to `reach` cells from `centre` along each axis, in id order.
    pub fn in_cube(&self, centre: CellKey, reach: u64) -> Vec<Id> {
        self.entities(&self.cube(centre, reach))
    }

    /// The occupied cells up to `reach` cells from `centre` along each axis, in order.
    pub fn cells_in_cube(&self, centre: CellKey, reach: u64) -> Vec<CellKey> {
        self.keys(&self.cube(centre, reach))
    }

    /// The entities of [`cells_in_flood`](Self::cells_in_flood), in id order.
    pub fn in_flood(&self, start: CellKey, reach: u64) -> Vec<Id> {
        self.entities(&self.bounded_flood(start, reach))
    }

    /// The cells that a path of touching, occupied cells leads to from `start` without going more
    /// than `reach` cells from it along any axis, in order. There are none if `start` is empty.
    pub fn cells_in_flood(&self, start: CellKey, reach: u64) -> Vec<CellKey> {
        self.keys(&self.bounded_flood(start, reach))
    }

    fn cube(&self, centre: CellKey, reach: u64) -> Vec<CellRef> {
        let bounds =
            [-1, 1].map(|sign: i128| centre.at.map(|at| at.saturating_add(sign * reach as i128)));
        let mut cells = Vec::new();
        if let Some(grid) = self.bricks.grid_of(centre.frame) {
            self.bricks.visit_box(grid, bounds, |cell| cells.push(cell));
        }
        cells
    }

    fn bounded_flood(&self, start: CellKey, reach: u64) -> Vec<CellRef> {
        let is_near = |cell: CellRef| {
            let at = self.bricks.at(cell);
            (0..3).all(|axis| at[axis].abs_diff(start.at[axis]) <= u128::from(reach))
        };
        self.bricks.find(start).map_or_else(Vec::new, |start| self.flood(start, is_near))
    }

    pub(super) fn flood(&self, start: CellRef, is_open: impl Fn(CellRef) -> bool) -> Vec<CellRef> {
        let mut found = vec![start];
        let mut next = 0;
        let mut seen: HashSet<CellRef> = HashSet::from_iter([start]);
        while let Some(&cell) = found.get(next) {
            next += 1;
            let neighbours = self.bricks.neighbours(cell).into_iter();
            found.extend(neighbours.filter(|cell| is_open(*cell) && seen.insert(*cell)));
        }
        found
    }

    pub(super) fn keys(&self, cells: &[CellRef]) -> Vec<CellKey> {
        let mut keys: Vec<CellKey> = cells.iter().map(|cell| self.bricks.key(*cell)).collect();
        keys.sort_unstable();
        keys
    }

    pub(super) fn entities(&self, cells: &[CellRef]) -> Vec<Id> {
        let slots = cells.iter().flat_map(|cell| self.bricks.members(*cell));
        let mut ids: Vec<Id> = slots.map(|slot| self.members.id(*slot)).collect();
        ids.sort_unstable();
        ids
    }
}
