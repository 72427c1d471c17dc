//! Exact distances to boxes.

use ethnum::I256;

use crate::math::{Fixed, Position, Square, Vector};

/// An axis-aligned bounding box, in steps of 2⁻³², clamped to the range of positions.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub(crate) low: [i128; 3],
    pub(crate) high: [i128; 3],
}

impl Bounds {
    pub(crate) const ALL: Self = Self { low: [-i128::MAX; 3], high: [i128::MAX; 3] };

    pub(crate) fn around(centre: Position, size: Vector) -> Self {
        let centre = centre.to_bits();
        let size = (Position::ZERO + size).to_bits();
        let low = [0, 1, 2].map(|a| centre[a].saturating_sub(size[a] / 2).max(-i128::MAX));
        Self { low, high: [0, 1, 2].map(|a| centre[a].saturating_add(size[a] - size[a] / 2)) }
    }

    pub(crate) fn between(one: Position, other: Position) -> Self {
        let [low, high] = [i128::min, i128::max]
            .map(|pick| [0, 1, 2].map(|a| pick(one.to_bits()[a], other.to_bits()[a])));
        Self { low, high }
    }

    #[inline]
    pub(crate) fn union(self, other: &Self) -> Self {
        Self {
            low: [0, 1, 2].map(|a| self.low[a].min(other.low[a])),
            high: [0, 1, 2].map(|a| self.high[a].max(other.high[a])),
        }
    }

    /// The lowest corner and the highest.
    #[inline]
    pub(crate) fn corners(&self) -> [Position; 2] {
        [self.low, self.high].map(|corner| {
            let [x, y, z] = corner.map(Fixed::saturating_from_bits);
            Position { x, y, z }
        })
    }

    #[inline]
    pub(crate) fn grown(self, by: Fixed) -> Self {
        let by = by.to_bits().max(0);
        Self {
            low: self.low.map(|at| at.saturating_sub(by)),
            high: self.high.map(|at| at.saturating_add(by)),
        }
    }

    #[inline]
    pub(crate) fn touches(&self, other: &Self) -> bool {
        // One branch on the whole answer is mispredicted less often than one on each face.
        let along = |a: usize| (self.low[a] <= other.high[a]) & (other.low[a] <= self.high[a]);
        along(0) & along(1) & along(2)
    }

    pub(crate) fn holds(self, position: Position) -> bool {
        (0..3).all(|a| (self.low[a]..self.high[a]).contains(&position.to_bits()[a]))
    }

    pub(crate) fn distance_to(self, position: Position) -> Square {
        let nearest = |a: usize| {
            Fixed::from_bits_unchecked(position.to_bits()[a].max(self.low[a]).min(self.high[a]))
        };
        (position - Position::new(nearest(0), nearest(1), nearest(2))).length_squared()
    }

    /// Whether `position` is within half of `overlap` of both boxes.
    pub(crate) fn is_in_border(boxes: [Self; 2], overlap: Fixed, position: Position) -> bool {
        let half = Self::half_of(overlap);
        let point = Self::between(position, position);
        boxes.iter().all(|one| one.grown(half).touches(&point))
            && boxes.iter().all(|one| one.distance_to(position) <= Square::of(half))
    }

    pub(crate) fn half_of(overlap: Fixed) -> Fixed {
        Fixed::from_bits_unchecked(overlap.to_bits() / 2)
    }

    /// The squared distance to the nearer of `from` and `to`, or zero if the line between them meets the
    /// box. They must be less than 2¹²⁰ steps apart.
    pub(crate) fn distance_to_path(self, from: Position, to: Position) -> Square {
        if self.is_met(from, to) {
            Square::default()
        } else {
            self.distance_to(from).min(self.distance_to(to))
        }
    }

    fn is_met(self, from: Position, to: Position) -> bool {
        let path = Self::between(from, to);
        if !self.touches(&path) {
            return false;
        }
        // The slab test. Along each axis the line is within the box for an interval, kept as two numerators
        // over a length. It meets the box unless it leaves one interval before it enters another.
        let stretches = [0, 1, 2].map(|a| {
            let start = from.to_bits()[a];
            let length = path.high[a] - path.low[a];
            let faces = [self.low[a].max(path.low[a]), self.high[a].min(path.high[a])];
            let [one, other] = faces.map(|face| (face - start).abs());
            if length == 0 { [0, 1, 1] } else { [one.min(other), one.max(other), length] }
                .map(I256::new)
        });
        stretches.iter().all(|[enters, _, over]| {
            stretches.iter().all(|[_, leaves, under]| enters * under <= leaves * over)
        })
    }
}
