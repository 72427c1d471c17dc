//! A few spheres that lie close together, with f32 copies that are tested many at a time.

use glam::Vec3A;

use crate::math::{Fixed, Position, Square, bits, prefetch};
use crate::space::Bounds;

/// A bound on the rounding of the f32 tests, as a share of the lengths in them.
pub(super) const SLACK: f32 = 1.0 / (1 << 19) as f32;

/// How many spheres are tested together.
const BLOCK: usize = 32;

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

/// The f32 copies of [`BLOCK`] spheres, in the form that vectorises. A place without a sphere has NaN, which fails
/// every comparison.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Block {
    centres: [[f32; BLOCK]; 3],
    radii: [f32; BLOCK],
}

impl Block {
    const EMPTY: Self = Self { centres: [[f32::NAN; BLOCK]; 3], radii: [f32::NAN; BLOCK] };

    /// A bit for each sphere that passes `test`, which gets its offset from `point` and its radius. All are
    /// tested, which costs less than a mispredicted branch.
    #[inline(always)]
    fn passing(&self, point: Vec3A, test: impl Fn([f32; 3], f32) -> bool) -> u64 {
        let [x, y, z] = &self.centres;
        let point = point.to_array();
        let mut mask = 0_u32;
        for index in 0..BLOCK {
            let offset = [x[index] - point[0], y[index] - point[1], z[index] - point[2]];
            mask |= u32::from(test(offset, self.radii[index])) << index;
        }
        mask.into()
    }

    #[inline(always)]
    fn get(&self, index: usize) -> (Vec3A, f32) {
        let [x, y, z] = &self.centres;
        (Vec3A::new(x[index], y[index], z[index]), self.radii[index])
    }

    #[inline(always)]
    fn set(&mut self, index: usize, centre: Vec3A, radius: f32) {
        let [x, y, z] = &mut self.centres;
        [x[index], y[index], z[index]] = centre.to_array();
        self.radii[index] = radius;
    }
}

/// The spheres of one leaf of a tree.
#[derive(Default)]
pub(super) struct Leaf {
    pub(super) slots: Vec<u32>,
    /// The same spheres, measured from `anchor`.
    blocks: Vec<Block>,
    /// The centre of one of them.
    pub(super) anchor: Position,
    /// The middle of their bounds, from `anchor`.
    middle: Vec3A,
    /// The edges of their bounds.
    pub(super) size: Vec3A,
}

impl Leaf {
    /// Starts to load what [`refit`](Self::refit) will need.
    #[inline]
    pub(super) fn prefetch(&self, spheres: &[Sphere]) {
        self.slots.iter().for_each(|slot| prefetch(&spheres[*slot as usize]));
    }

    /// Copies the spheres again, and returns bounds that hold them. There must be at least one.
    pub(super) fn refit(&mut self, spheres: &[Sphere]) -> Bounds {
        let anchor = spheres[self.slots[0] as usize].centre;
        let mut low = Vec3A::ZERO;
        let mut high = Vec3A::ZERO;
        self.blocks.clear();
        self.blocks.reserve_exact(self.slots.len().div_ceil(BLOCK));
        self.blocks.resize(self.slots.len().div_ceil(BLOCK), Block::EMPTY);
        for (block, slots) in self.blocks.iter_mut().zip(self.slots.chunks(BLOCK)) {
            for (index, slot) in slots.iter().enumerate() {
                let sphere = &spheres[*slot as usize];
                let centre = Vec3A::from((sphere.centre - anchor).to_f32());
                let radius = sphere.radius.to_f32();
                low = low.min(centre - radius);
                high = high.max(centre + radius);
                block.set(index, centre, radius);
            }
        }
        self.anchor = anchor;
        self.middle = 0.5 * (low + high);
        self.size = high - low;
        let slack = 0.25 * SLACK * self.size.max_element();
        Bounds { low: beyond(anchor, low - slack), high: beyond(anchor, high + slack) }
    }

    /// `position` as the f32 copies measure it.
    #[inline]
    pub(super) fn localise(&self, position: Position) -> Vec3A {
        (position - self.anchor).to_f32().into()
    }

    /// Visits the rank of each sphere, from `first` on, whose copy comes within `reach` of `point`.
    #[inline(always)]
    pub(super) fn visit_near(
        &self,
        point: Vec3A,
        reach: f32,
        first: usize,
        mut visit: impl FnMut(usize),
    ) {
        let mut wanted = u64::MAX << (first % BLOCK);
        for number in first / BLOCK..self.blocks.len() {
            let near = self.blocks[number].passing(point, |[x, y, z], radius| {
                x * x + y * y + z * z <= (radius + reach) * (radius + reach)
            });
            for index in bits(near & wanted) {
                visit(number * BLOCK + index as usize);
            }
            wanted = u64::MAX;
        }
    }

    /// Visits the slots of at least every touching pair of its own spheres, once each.
    #[inline(always)]
    pub(super) fn visit_own_pairs(&self, visit: &mut impl FnMut(u32, u32)) {
        let slack = 2.0 * SLACK * self.size.max_element();
        for (rank, &slot) in self.slots.iter().enumerate() {
            let (centre, radius) = self.blocks[rank / BLOCK].get(rank % BLOCK);
            self.visit_near(centre, radius + slack, rank + 1, |other| {
                visit(slot, self.slots[other])
            });
        }
    }

    /// The same for pairs of one of its spheres and one of `other`, whose bounds must touch its own. It is
    /// quickest if `other` is the smaller.
    #[inline(always)]
    pub(super) fn visit_pairs_with(&self, other: &Self, visit: &mut impl FnMut(u32, u32)) {
        let slack = SLACK * (self.size.max_element() + other.size.max_element());
        let anchor = self.localise(other.anchor);
        let half = (0.5 * other.size + slack).to_array();
        for (block, slots) in self.blocks.iter().zip(self.slots.chunks(BLOCK)) {
            let in_bounds = block.passing(anchor + other.middle, |[x, y, z], radius| {
                (x.abs() <= radius + half[0])
                    & (y.abs() <= radius + half[1])
                    & (z.abs() <= radius + half[2])
            });
            for index in bits(in_bounds).map(|index| index as usize) {
                let (centre, radius) = block.get(index);
                other.visit_near(centre - anchor, radius + slack, 0, |near| {
                    visit(slots[index], other.slots[near])
                });
            }
        }
    }
}

/// A point, in steps, that is at least `offset` from `anchor` along each axis, or else at the end of the range.
fn beyond(anchor: Position, offset: Vec3A) -> [i128; 3] {
    // The whole offset may not fit a number, so it is added in two halves.
    let halves = offset.to_array().map(|length| {
        let half = f64::from(length) * f64::from(1_u32 << 31);
        let half = half + half.signum();
        if half.abs() < i64::MAX as f64 { (half as i64).into() } else { half as i128 }
    });
    let anchor = anchor.to_bits();
    [0, 1, 2].map(|axis| anchor[axis].saturating_add(halves[axis]).saturating_add(halves[axis]))
}
