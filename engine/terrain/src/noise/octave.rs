//! One octave: its lattice, its amplitude, and its value at a point.

use super::Noise;
use super::blend::{Column, Edge, Span, Weights, flatten};
use super::lattice::{Axis, GRADIENT_LENGTH, Place, gradient};

/// What unit gradients are scaled by in the plane, in thousandths. It makes a lone octave peak
/// at 1.
const GAIN_2D: i64 = 1414;
/// The gain in three dimensions, chosen to give values the spread that they have in the plane.
const GAIN_3D: i64 = 1600;

/// One frequency of a [`Noise`]: a lattice and an amplitude. The noise is the sum of its octaves.
#[derive(Clone, Debug)]
pub(super) struct Octave {
    pub(super) axes: [Axis; 3],
    /// In two dimensions, then in three.
    amplitudes: [i16; 2],
}

impl Octave {
    /// All the octaves of one noise, coarsest first.
    pub(super) fn series(seed: u64, wavelength: u32, count: u8) -> Vec<Self> {
        // Octaves are independent, so their variances add. Dividing by the sum of the amplitudes
        // instead would squeeze the values toward zero.
        let variance: i64 = (0..count).map(|index| 1 << (40 - 2 * index)).sum();
        let divisor = variance.isqrt() * 1000 * GRADIENT_LENGTH;
        let rounded = |dividend: i64, divisor: i64| (dividend + divisor / 2) / divisor;
        let octave = |index: u8| {
            let step = rounded(1 << (32 + index), wavelength.into()) as u32;
            // A gradient's components count as 128ths.
            let scale = (i64::from(Noise::ONE) * 128) << (20 - index);
            Self {
                axes: [0, 1, 2].map(|axis| Axis::new(seed, 3 * index + axis, step)),
                amplitudes: [GAIN_2D, GAIN_3D].map(|gain| rounded(gain * scale, divisor) as i16),
            }
        };
        (0..count).map(octave).collect()
    }

    #[inline(always)]
    pub(super) fn amplitude<const D: usize>(&self) -> i16 {
        self.amplitudes[D - 2]
    }

    pub(super) fn sample2(&self, at: [i128; 2]) -> i16 {
        let [x, y] = [0, 1].map(|axis| self.axes[axis].place(at[axis], 0));
        let edge = self.edges_at(x);
        Span::between(edge(y.key(0)), edge(y.key(1))).at(Weights::at(y.fraction(0)))
    }

    pub(super) fn sample3(&self, at: [i128; 3]) -> i16 {
        let [x, y, z] = [0, 1, 2].map(|axis| self.axes[axis].place(at[axis], 0));
        let edge = self.edges_at(x);
        let below = z.key(0);
        let above = z.key(1);
        let height = Weights::at(z.fraction(0));
        let flat = |key: u64| flatten(edge(key ^ below), edge(key ^ above), height);
        Span::between(flat(y.key(0)), flat(y.key(1))).at(Weights::at(y.fraction(0)))
    }

    /// Returns a function from a lattice line's key to that line's edge at `x`.
    fn edges_at<const D: usize>(&self, x: Place) -> impl Fn(u64) -> Edge<i16, D> {
        let column = Column::at(x.fraction(0), self.amplitude::<D>());
        let near = x.key(0);
        let far = x.key(1);
        let corner = |key| gradient(key).map(|component| i16::from(component) << 8);
        move |line| column.edge(corner(line ^ near), corner(line ^ far))
    }
}
