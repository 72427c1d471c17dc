//! Fills one octave of a strip of columns, a row at a time, hashing each corner once.

use smallvec::SmallVec;

use super::blend::{Column, Edge, Span, Weights, flatten};
use super::lanes::{MOST_LANES, Vector, selector};
use super::lattice::{Place, gradient};

/// The vectors across the widest strip.
pub(super) const MAX_VECTORS: usize = 8;
/// The most lattice corners along a strip. There is at most one for every two samples, and the last
/// vector reads a whole table from its first corner on.
const MAX_CORNERS: usize = MAX_VECTORS * MOST_LANES / 2 + MOST_LANES;

/// The part of each layer that a strip covers.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    /// The place of the first row.
    pub(super) y: Place,
    /// Rows in a layer.
    pub(super) depth: usize,
    /// Samples in a whole row of the grid.
    pub(super) width: usize,
    /// The strip's first column.
    pub(super) left: usize,
    /// Whether to replace what is there, as the first octave does, or add to it.
    pub(super) overwrite: bool,
}

/// A band of the grid, `N` vectors wide, in `D` dimensions. It holds all that depends on x alone, so that
/// every row reuses it.
pub(super) struct Strip<V, const N: usize, const D: usize> {
    columns: [Column<V>; N],
    /// The corner before each vector's first lane.
    first_corners: [usize; N],
    /// The corner before each lane, counted from its vector's first.
    selectors: [V; N],
    corners: usize,
    keys: [u64; MAX_CORNERS],
    /// The gradients along one lattice line, a component at a time.
    gradients: [[i8; MAX_CORNERS]; D],
}

impl<V: Vector, const N: usize, const D: usize> Strip<V, N, D> {
    #[inline(always)]
    pub(super) fn new(x: Place, amplitude: i16) -> Self {
        let mut strip = Self {
            columns: [Column::at(V::splat(0), 0); N],
            first_corners: [0; N],
            selectors: [V::splat(0); N],
            corners: x.crossings(N * V::LANES - 1) + 2,
            keys: [0; MAX_CORNERS],
            gradients: [[0; MAX_CORNERS]; D],
        };
        for vector in 0..N {
            let start = vector * V::LANES;
            let first = x.crossings(start);
            let mut selectors = [0; MOST_LANES];
            for (lane, slot) in selectors[..V::LANES].iter_mut().enumerate() {
                *slot = selector((x.crossings(start + lane) - first) as i16);
            }
            strip.columns[vector] = Column::at(fractions(&x, start), amplitude);
            strip.first_corners[vector] = first;
            strip.selectors[vector] = V::load(&selectors);
        }
        for (corner, key) in strip.keys[..strip.corners].iter_mut().enumerate() {
            *key = x.key(corner);
        }
        strip
    }

    /// The edges along the lattice line with this key.
    #[inline(always)]
    fn edges(&mut self, line: u64) -> [Edge<V, D>; N] {
        for (corner, key) in self.keys[..self.corners].iter().enumerate() {
            let gradient = gradient::<D>(line ^ key);
            for (components, component) in self.gradients.iter_mut().zip(gradient) {
                components[corner] = component;
            }
        }
        let mut edges = [[V::splat(0); D]; N];
        for (vector, edge) in edges.iter_mut().enumerate() {
            let mut near = [self.selectors[vector]; D];
            let mut far = [self.selectors[vector].add(V::splat(selector(1) - selector(0))); D];
            for axis in 0..D {
                let table = &self.gradients[axis][self.first_corners[vector]..];
                near[axis] = near[axis].select(table);
                far[axis] = far[axis].select(table);
            }
            *edge = self.columns[vector].edge(near, far);
        }
        edges
    }
}

impl<V: Vector, const N: usize> Strip<V, N, 2> {
    #[inline(always)]
    pub(super) fn fill(&mut self, rows: Rows, out: &mut [i16]) {
        rows.sweep(&RowPlan::of::<V>(&rows), &mut Plane { strip: self, y: rows.y }, out);
    }
}

impl<V: Vector, const N: usize> Strip<V, N, 3> {
    #[inline(always)]
    pub(super) fn fill(&mut self, rows: Rows, mut z: Place, out: &mut [i16]) {
        let mut lines = vec![[[[V::splat(0); 3]; N]; 2]; rows.y.crossings(rows.depth - 1) + 2];
        self.climb(&mut lines, &rows.y, z.key(0));
        let plan = RowPlan::of::<V>(&rows);
        let mut new_cell = true;
        for out in out.chunks_exact_mut(rows.width * rows.depth) {
            if new_cell {
                self.climb(&mut lines, &rows.y, z.key(1));
            }
            let weights = Weights::at(V::splat(z.fraction(0)));
            rows.sweep(&plan, &mut Layer { lines: &lines, z: weights }, out);
            new_cell = z.advance();
        }
    }

    /// Moves `lines` up by a cell, to have the lattice plane with this key above them.
    #[inline(always)]
    fn climb(&mut self, lines: &mut [Stacked<V, N>], y: &Place, plane: u64) {
        for (line, [below, above]) in lines.iter_mut().enumerate() {
            *below = *above;
            *above = self.edges(y.key(line) ^ plane);
        }
    }
}

/// The edges on a lattice line below a layer, and those on the line above it.
type Stacked<V, const N: usize> = [[Edge<V, 3>; N]; 2];

/// A source of the lattice lines that a layer's rows lie between, so that 2D and 3D noise share one row
/// loop.
trait Lines<V, const N: usize> {
    /// The edges on a line, counted from the one before the first row.
    fn edges(&mut self, line: usize) -> [Edge<V, 2>; N];
}

/// The [`Lines`] of two-dimensional noise, which has only one layer.
struct Plane<'a, V, const N: usize> {
    strip: &'a mut Strip<V, N, 2>,
    y: Place,
}

impl<V: Vector, const N: usize> Lines<V, N> for Plane<'_, V, N> {
    #[inline(always)]
    fn edges(&mut self, line: usize) -> [Edge<V, 2>; N] {
        self.strip.edges(self.y.key(line))
    }
}

/// The [`Lines`] of one layer of three-dimensional noise.
struct Layer<'a, V, const N: usize> {
    lines: &'a [Stacked<V, N>],
    z: Weights<V>,
}

impl<V: Vector, const N: usize> Lines<V, N> for Layer<'_, V, N> {
    #[inline(always)]
    fn edges(&mut self, line: usize) -> [Edge<V, 2>; N] {
        let [below, above] = &self.lines[line];
        let mut edges = [[V::splat(0); 2]; N];
        for (vector, edge) in edges.iter_mut().enumerate() {
            *edge = flatten(below[vector], above[vector], self.z);
        }
        edges
    }
}

impl Rows {
    /// Writes the strip's part of every row of one layer.
    #[inline(always)]
    fn sweep<V: Vector, const N: usize>(
        self,
        plan: &RowPlan,
        lines: &mut impl Lines<V, N>,
        out: &mut [i16],
    ) {
        let mut first = 0;
        let mut far = lines.edges(0);
        for (line, &end) in (1..).zip(&plan.cell_ends) {
            let near = far;
            far = lines.edges(line);
            let mut spans = [Span::between(near[0], far[0]); N];
            for vector in 1..N {
                spans[vector] = Span::between(near[vector], far[vector]);
            }
            for row in first..end {
                let weights = plan.weights[row / V::LANES].splat::<V>(row % V::LANES);
                let samples = &mut out[row * self.width + self.left..][..N * V::LANES];
                let vectors = spans.iter().zip(samples.chunks_exact_mut(V::LANES));
                if self.overwrite {
                    for (span, samples) in vectors {
                        span.at(weights).store(samples);
                    }
                } else {
                    for (span, samples) in vectors {
                        span.at(weights).add(V::load(samples)).store(samples);
                    }
                }
            }
            first = end;
        }
    }
}

/// All that depends on y alone, so that every layer reuses it.
struct RowPlan {
    weights: SmallVec<[RowWeights; 4]>,
    /// For each lattice cell along y, the row after its last.
    cell_ends: SmallVec<[usize; 16]>,
}

impl RowPlan {
    #[inline(always)]
    fn of<V: Vector>(rows: &Rows) -> Self {
        let mut plan = Self { weights: SmallVec::new(), cell_ends: SmallVec::new() };
        plan.weights.reserve(rows.depth.div_ceil(V::LANES));
        for first in (0..rows.depth).step_by(V::LANES) {
            plan.weights.push(RowWeights::of::<V>(&rows.y, first));
        }
        for crossings in 1..=rows.y.crossings(rows.depth - 1) {
            plan.cell_ends.push(rows.y.samples_until(crossings));
        }
        plan.cell_ends.push(rows.depth);
        plan
    }
}

/// The y weights of a vector's worth of rows. As one vector, they cost no more to compute than one row's.
#[derive(Default)]
struct RowWeights {
    fade: [i16; MOST_LANES],
    near: [i16; MOST_LANES],
    far: [i16; MOST_LANES],
}

impl RowWeights {
    #[inline(always)]
    fn of<V: Vector>(y: &Place, first: usize) -> Self {
        let mut rows = Self::default();
        let weights = Weights::<V>::at(fractions(y, first));
        weights.fade.store(&mut rows.fade);
        weights.near.store(&mut rows.near);
        weights.far.store(&mut rows.far);
        rows
    }

    #[inline(always)]
    fn splat<V: Vector>(&self, row: usize) -> Weights<V> {
        Weights {
            fade: V::splat(self.fade[row]),
            near: V::splat(self.near[row]),
            far: V::splat(self.far[row]),
        }
    }
}

/// The fractions of a vector's worth of samples, from `skip` samples after `place` on.
#[inline(always)]
fn fractions<V: Vector>(place: &Place, skip: usize) -> V {
    let mut lanes = [0; MOST_LANES];
    for (lane, fraction) in lanes[..V::LANES].iter_mut().enumerate() {
        *fraction = place.fraction(skip + lane);
    }
    V::load(&lanes)
}
