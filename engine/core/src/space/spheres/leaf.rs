//! A few spheres that lie close together, with f32 copies that are tested four at a time.

use glam::{Vec3, Vec4};

use crate::math::{Fixed, Position, Square, Vector, bits};
use crate::space::Bounds;

/// A bound on the rounding of the f32 tests, as a share of the lengths in them.
pub(super) const SLACK: f32 = 1.0 / (1 << 19) as f32;

/// A sphere in the root of its space. It fills one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Sphere {
    pub(super) centre: Position,
    /// It is not negative.
    pub(super) radius: Fixed,
}

impl Sphere {
    #[inline]
    pub(super) fn bounds(&self) -> Bounds {
        let centre = self.centre.to_bits();
        Bounds { low: centre, high: centre }.grown(self.radius)
    }

    #[inline]
    pub(super) fn touches(&self, other: &Self) -> bool {
        let reach = Square::of_sum(self.radius, other.radius);
        (self.centre - other.centre).length_squared() <= reach
    }
}

/// Four spheres. A lane without one has NaN, which fails every comparison.
#[derive(Clone, Copy)]
struct Lanes {
    centre: [Vec4; 3],
    radius: Vec4,
}

/// The spheres of one leaf of a tree.
#[derive(Default)]
pub(super) struct Leaf {
    pub(super) slots: Vec<u32>,
    /// The same spheres, measured from `corner`.
    lanes: Vec<Lanes>,
    /// The lowest corner of their bounds.
    corner: Position,
    /// The edges of their bounds.
    pub(super) size: Vec3,
}

impl Leaf {
    /// Copies the spheres again, and returns their bounds. There must be at least one.
    pub(super) fn refit(&mut self, spheres: &[Sphere]) -> Bounds {
        let sphere = |slot: &u32| &spheres[*slot as usize];
        let first = sphere(&self.slots[0]).bounds();
        let bounds = self.slots.iter().fold(first, |all, slot| all.union(&sphere(slot).bounds()));
        let [low, high] = bounds.corners();
        self.corner = low;
        self.size = (high - low).to_f32();
        self.lanes.clear();
        for slots in self.slots.chunks(4) {
            let mut lanes = [[f32::NAN; 4]; 4];
            for (lane, sphere) in slots.iter().map(sphere).enumerate() {
                let centre = (sphere.centre - low).to_f32();
                lanes[0][lane] = centre.x;
                lanes[1][lane] = centre.y;
                lanes[2][lane] = centre.z;
                lanes[3][lane] = sphere.radius.to_f32();
            }
            let [x, y, z, radius] = lanes.map(Vec4::from_array);
            self.lanes.push(Lanes { centre: [x, y, z], radius });
        }
        bounds
    }

    /// `position` as the f32 copies measure it.
    #[inline]
    pub(super) fn localise(&self, position: Position) -> Vec3 {
        (position - self.corner).to_f32()
    }

    /// Visits the rank of each sphere, from `first` on, whose copy comes within `reach` of `point`.
    #[inline]
    pub(super) fn visit_near(
        &self,
        point: Vec3,
        reach: f32,
        first: usize,
        mut visit: impl FnMut(usize),
    ) {
        for (group, lanes) in self.lanes.iter().enumerate().skip(first / 4) {
            let [x, y, z] = [0, 1, 2].map(|axis| lanes.centre[axis] - point[axis]);
            let limit = lanes.radius + reach;
            let near = (x * x + y * y + z * z).cmple(limit * limit).bitmask();
            for rank in bits(near.into()).map(|lane| 4 * group + lane as usize) {
                if rank >= first {
                    visit(rank);
                }
            }
        }
    }

    #[inline]
    fn copy(&self, rank: usize) -> (Vec3, f32) {
        let lanes = &self.lanes[rank / 4];
        (Vec3::from_array(lanes.centre.map(|axis| axis[rank % 4])), lanes.radius[rank % 4])
    }

    /// Visits the slots of at least every touching pair of its own spheres, once each.
    pub(super) fn visit_own_pairs(&self, visit: &mut impl FnMut(u32, u32)) {
        let slack = 2.0 * SLACK * self.size.max_element();
        for (rank, &slot) in self.slots.iter().enumerate() {
            let (centre, radius) = self.copy(rank);
            self.visit_near(centre, radius + slack, rank + 1, |other| {
                visit(slot, self.slots[other])
            });
        }
    }

    /// The same for pairs of one of its spheres and one of `other`, whose bounds must touch its own. It is
    /// quickest if `other` is the smaller.
    pub(super) fn visit_pairs_with(&self, other: &Self, visit: &mut impl FnMut(u32, u32)) {
        let slack = SLACK * (self.size.max_element() + other.size.max_element());
        let corner = self.localise(other.corner);
        let half = 0.5 * other.size;
        let middle = corner + half;
        for (group, lanes) in self.lanes.iter().enumerate() {
            let [x, y, z] = [0, 1, 2].map(|axis| {
                (lanes.centre[axis] - middle[axis]).abs().cmple(lanes.radius + (half[axis] + slack))
            });
            for rank in bits((x & y & z).bitmask().into()).map(|lane| 4 * group + lane as usize) {
                let (centre, radius) = self.copy(rank);
                other.visit_near(centre - corner, radius + slack, 0, |near| {
                    visit(self.slots[rank], other.slots[near]);
                });
            }
        }
    }
}

/// A bound on each axis of `step`.
pub(super) fn reach_of(step: Vector) -> f32 {
    step.x.abs().max(step.y.abs()).max(step.z.abs()).to_f32() * (1.0 + SLACK)
}
