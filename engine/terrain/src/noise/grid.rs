//! Cuts a grid of any width into strips of whole vectors.

use super::lanes::Vector;
use super::octave::Octave;
use super::strip::{MAX_VECTORS, Rows, Strip};

/// A request for a regular grid of noise samples in `D` dimensions, starting at `corner`.
#[derive(Clone, Copy)]
pub(super) struct Grid<'a, const D: usize> {
    pub(super) octaves: &'a [Octave],
    pub(super) corner: [i128; D],
    /// Samples in a row.
    pub(super) width: usize,
    /// Rows in a layer.
    pub(super) depth: usize,
}

impl<const D: usize> Grid<'_, D> {
    /// Fills `out`, which holds one or more whole layers.
    #[inline(always)]
    pub(super) fn fill<V: Vector>(self, out: &mut [i16]) {
        if self.width >= V::LANES {
            return self.fill_strips::<V>(out);
        }
        let mut padded = vec![0; out.len() / self.width * V::LANES];
        Self { width: V::LANES, ..self }.fill_strip::<V, 1>(0, &mut padded);
        for (row, padded) in out.chunks_exact_mut(self.width).zip(padded.chunks_exact(V::LANES)) {
            row.copy_from_slice(&padded[..self.width]);
        }
    }

    #[inline(always)]
    fn fill_strips<V: Vector>(self, out: &mut [i16]) {
        let mut done = 0;
        while done < self.width {
            done = match (self.width - done) / V::LANES {
                MAX_VECTORS.. => self.fill_strip::<V, MAX_VECTORS>(done, out),
                2.. => self.fill_strip::<V, 2>(done, out),
                // The last strip may overlap the one before, and writes the same values there.
                _ => self.fill_strip::<V, 1>(done.min(self.width - V::LANES), out),
            };
        }
    }

    /// Fills `N` vectors of every row from column `left` on, and returns the column after them.
    #[inline(always)]
    fn fill_strip<V: Vector, const N: usize>(self, left: usize, out: &mut [i16]) -> usize {
        for (index, octave) in self.octaves.iter().enumerate() {
            let x = octave.axes[0].place(self.corner[0], left);
            let rows = Rows {
                y: octave.axes[1].place(self.corner[1], 0),
                depth: self.depth,
                width: self.width,
                left,
                overwrite: index == 0,
            };
            let amplitude = octave.amplitude::<D>();
            match self.corner.get(2) {
                None => Strip::<V, N, 2>::new(x, amplitude).fill(rows, out),
                Some(&z) => {
                    let z = octave.axes[2].place(z, 0);
                    Strip::<V, N, 3>::new(x, amplitude).fill(rows, z, out);
                }
            }
        }
        left + N * V::LANES
    }
}
