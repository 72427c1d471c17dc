//! Queries by distance. Each finds entities in any frame of the same space.

use super::Place;
use super::SpatialIndex;
use super::ball::Slots;
use super::bricks::EVERYWHERE;
use crate::math::{Distance, Fixed, Position, Square, Vector};
use crate::sim::Id;
use crate::space::Poses;

impl SpatialIndex {
    /// The entities at most `radius` from `centre`, in id order.
    pub fn within(&self, centre: impl Into<Place>, radius: impl Into<Fixed>) -> Vec<Id> {
        let centre = centre.into();
        let radius = radius.into();
        if radius < Fixed::ZERO {
            return Vec::new();
        }
        let mut slots = Slots::new();
        if let Some(grid) = self.bricks.grid_of(centre.frame) {
            self.ball(grid, centre.position, radius, &mut slots);
        }
        self.visit_other_frames(centre, Some(radius), |slot, position| {
            if position.is_within(centre.position, radius) {
                slots.push(slot);
            }
        });
        self.sorted_ids(&slots)
    }

    /// The entities from `low` to `high`, both included, in the axes of `frame`, in id order.
    pub fn in_box(&self, frame: Option<Id>, low: Position, high: Position) -> Vec<Id> {
        let from = low.to_bits();
        let to = high.to_bits();
        let mut slots = Vec::new();
        let mut take = |slot: u32, position: Position| {
            let at = position.to_bits();
            if (0..3).all(|a| (from[a]..=to[a]).contains(&at[a])) {
                slots.push(slot);
            }
        };
        if let Some(grid) = self.bricks.grid_of(frame) {
            self.visit_entities(grid, [low, high].map(|end| self.lattice.locate(end).0), &mut take);
        }
        let middle = low.interpolate(high, 1, 2);
        let radius = middle.distance(high).to_fixed().and_then(|r| r.checked_add(Fixed::ONE));
        self.visit_other_frames(Place::new(frame, middle), radius, take);
        self.sorted_ids(&slots)
    }

    /// The `count` entities nearest to `centre`, by distance and then by id.
    pub fn nearest(&self, centre: impl Into<Place>, count: usize) -> Vec<(Id, Distance)> {
        let centre = centre.into();
        let mut found: Vec<(Square, Id)> = Vec::new();
        // Doubles the search radius, until one pass over everything is cheaper.
        let widths = (0..40).map(|power| 1_u128 << power);
        let widths =
            widths.take_while(|cells| (2 * cells + 1).pow(3) <= self.cell_count() as u128 / 2);
        let radii = widths.map_while(|cells| self.cell_size().mul_ratio(cells as i128, 1));
        for radius in radii.map(Some).chain([None]) {
            found.clear();
            let mut take = |slot: u32, position: Position| {
                let away = (position - centre.position).length_squared();
                if radius.is_none_or(|radius| away <= Square::of(radius)) {
                    found.push((away, self.members.id(slot)));
                }
            };
            if let Some(grid) = self.bricks.grid_of(centre.frame) {
                self.visit_entities(grid, self.cells_around(centre.position, radius), &mut take);
            }
            self.visit_other_frames(centre, radius, take);
            if found.len() >= count.min(self.entity_count()) {
                break;
            }
        }
        if count < found.len() {
            found.select_nth_unstable(count);
            found.truncate(count);
        }
        found.sort_unstable();
        found.into_iter().map(|(away, id)| (id, away.root())).collect()
    }

    /// The lowest and highest cell within `radius` of `centre`. Without a radius it is every cell.
    pub(super) fn cells_around(&self, centre: Position, radius: Option<Fixed>) -> [[i128; 3]; 2] {
        let Some(radius) = radius else { return EVERYWHERE };
        [-radius, radius]
            .map(|by| self.lattice.locate(centre.saturating_add(Vector::new(by, by, by))).0)
    }

    fn visit_entities(
        &self,
        grid: u32,
        cells: [[i128; 3]; 2],
        mut visit: impl FnMut(u32, Position),
    ) {
        self.bricks.visit_box(grid, cells, |cell| {
            let at = self.bricks.at(cell);
            for &slot in self.bricks.members(cell) {
                visit(slot, self.members.position(slot, at));
            }
        });
    }

    /// Visits at least those entities of other frames that are within `radius`, each with its
    /// position in the frame of `centre`.
    fn visit_other_frames(
        &self,
        centre: Place,
        radius: Option<Fixed>,
        mut visit: impl FnMut(u32, Position),
    ) {
        if self.bricks.grids().all(|grid| self.bricks.grid(grid).frame == centre.frame) {
            return;
        }
        let reach = radius.map_or(u128::MAX, |radius| radius.to_bits().unsigned_abs());
        let Some(ours) = self.carriers.anchor(centre, reach) else { return };
        let Some(grids) = self.carriers.anchors(&self.bricks, self.lattice).get(&ours.space) else {
            return;
        };
        grids.visit(ours.surroundings(reach), |&(grid, slack)| {
            let frame = self.bricks.grid(grid).frame;
            if frame == centre.frame {
                return;
            }
            let Some(back) = self.carriers.frames.route(frame, centre.frame) else { return };
            let there = self.carriers.frames.route(centre.frame, frame);
            let there = there.and_then(|route| route.carry_position(centre.position));
            let radius = i128::try_from(reach.saturating_add(ours.slack + slack))
                .ok()
                .and_then(Fixed::from_bits);
            let cells = there.map_or(EVERYWHERE, |there| self.cells_around(there, radius));
            self.visit_entities(grid, cells, |slot, position| {
                if let Some(here) = back.carry_position(position) {
                    visit(slot, here);
                }
            });
        });
    }

    /// Whether queries can be made in the axes of `frame`: the root, or an entity with a `Frame`.
    pub(crate) fn knows_frame(&self, frame: Option<Id>) -> bool {
        frame.is_none_or(|frame| self.carriers.frames.local_pose(frame).is_some())
    }
}
