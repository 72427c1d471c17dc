//! Fills one octave of a strip of columns, a row at a time, hashing each corner once.

use super::blend::{Column, Edge, Span, Weights, flatten};
use super::lanes::{LANES, Vector, selector};
use super::lattice::{Place, gradient};

/// The vectors across the widest strip.
pub(super) const MAX_VECTORS: usize = 8;
/// The most lattice corners along a strip. There is at most one for every two samples, and the last
/// vector reads a whole table from its first corner on.
const MAX_CORNERS: usize = MAX_VECTORS * LANES / 2 + LANES;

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
            corners: x.crossings(N * LANES - 1) + 2,
            keys: [0; MAX_CORNERS],
            gradients: [[0; MAX_CORNERS]; D],
        };
        for vector in 0..N {
            let start = vector * LANES;
            let first = x.crossings(start);
            let mut selectors = [0; LANES];
            for (lane, slot) in selectors.iter_mut().enumerate() {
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
                let table = self.gradients[axis][self.first_corners[vector]..]
                    .first_chunk()
                    .expect("there is room for a table after every corner");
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
        rows.sweep(&mut Plane { strip: self, y: rows.y }, out);
    }
}

impl<V: Vector, const N: usize> Strip<V, N, 3> {
    #[inline(always)]
    pub(super) fn fill(&mut self, rows: Rows, mut z: Place, out: &mut [i16]) {
        let mut lines = vec![[[[V::splat(0); 3]; N]; 2]; rows.y.crossings(rows.depth - 1) + 2];
        self.climb(&mut lines, &rows.y, z.key(0));
        let mut new_cell = true;
        for out in out.chunks_exact_mut(rows.width * rows.depth) {
            if new_cell {
                self.climb(&mut lines, &rows.y, z.key(1));
            }
            let weights = Weights::at(V::splat(z.fraction(0)));
            rows.sweep(&mut Layer { lines: &lines, z: weights }, out);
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
    fn sweep<V: Vector, const N: usize>(self, lines: &mut impl Lines<V, N>, out: &mut [i16]) {
        let mut y = self.y;
        let mut row = 0;
        let mut weights = RowWeights::default();
        let mut far = lines.edges(0);
        for line in 1..y.crossings(self.depth - 1) + 2 {
            let near = far;
            far = lines.edges(line);
            let mut spans = [Span::between(near[0], far[0]); N];
            for vector in 1..N {
                spans[vector] = Span::between(near[vector], far[vector]);
            }
            loop {
                if row % LANES == 0 {
                    weights.prepare::<V>(&y);
                }
                let weights = weights.splat::<V>(row % LANES);
                let samples = &mut out[row * self.width + self.left..][..N * LANES];
                let vectors = spans.iter().zip(samples.as_chunks_mut().0);
                if self.overwrite {
                    for (span, samples) in vectors {
                        span.at(weights).store(samples);
                    }
                } else {
                    for (span, samples) in vectors {
                        span.at(weights).add(V::load(samples)).store(samples);
                    }
                }
                row += 1;
                if y.advance() || row == self.depth {
                    break;
                }
            }
        }
    }
}

/// The y weights of [`LANES`] rows. As one vector, they cost no more to compute than one row's.
#[derive(Default)]
struct RowWeights {
    fade: [i16; LANES],
    near: [i16; LANES],
    far: [i16; LANES],
}

impl RowWeights {
    #[inline(always)]
    fn prepare<V: Vector>(&mut self, first: &Place) {
        let weights = Weights::<V>::at(fractions(first, 0));
        weights.fade.store(&mut self.fade);
        weights.near.store(&mut self.near);
        weights.far.store(&mut self.far);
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
    let mut lanes = [0; LANES];
    for (lane, fraction) in lanes.iter_mut().enumerate() {
        *fraction = place.fraction(skip + lane);
    }
    V::load(&lanes)
}
