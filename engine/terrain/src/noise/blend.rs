//! Perlin's interpolation, one axis at a time: x, then z, then y.
//!
//! Along any axis, noise depends only on its value and slope at the two ends of the cell. So x is
//! settled once for each lattice line, which leaves three multiplications for each sample.
//! Fractions and weights are in units of 2⁻¹⁵.

use super::lanes::Arithmetic;

/// The interpolation weights of a lattice cell's two ends, at some fraction `t` of the way across.
#[derive(Clone, Copy)]
pub(super) struct Weights<T> {
    /// The far value's weight: 6t⁵ − 15t⁴ + 10t³.
    pub(super) fade: T,
    /// The near slope's weight: t (1 − fade).
    pub(super) near: T,
    /// The far slope's weight: (t − 1) fade.
    pub(super) far: T,
}

impl<T: Arithmetic> Weights<T> {
    #[inline(always)]
    pub(super) fn at(t: T) -> Self {
        // In u = 2t − 1 the fade is 1/2 + (15u − 10u³ + 3u⁵) / 16, whose coefficients all fit.
        // This u is odd, and so never `i16::MIN`.
        const SIXTEENTH: i16 = 1 << 11;
        let u = t.add(t).sub(T::splat(i16::MAX));
        let square = u.mul(u);
        let inner = square.mul(T::splat(3 * SIXTEENTH)).sub(T::splat(10 * SIXTEENTH));
        // Two less than the true coefficient, or rounding would carry the fade to 1, which wraps.
        let outer = square.mul(inner).add(T::splat(15 * SIXTEENTH - 2));
        let fade = u.mul(outer).add(T::splat(8 * SIXTEENTH));
        let product = t.mul(fade);
        Self { fade, near: t.sub(product), far: product.sub(fade) }
    }
}

/// The interpolation weights along x for a column of samples, with the octave's amplitude folded in. Each
/// pair is near, then far.
#[derive(Clone, Copy)]
pub(super) struct Column<T> {
    values: [T; 2],
    slopes: [T; 2],
}

impl<T: Arithmetic> Column<T> {
    #[inline(always)]
    pub(super) fn at(t: T, amplitude: i16) -> Self {
        let weights = Weights::at(t);
        let amplitude = T::splat(amplitude);
        let far = weights.fade.mul(amplitude);
        Self {
            values: [amplitude.sub(far), far],
            slopes: [weights.near.mul(amplitude), weights.far.mul(amplitude)],
        }
    }

    /// Blends the gradients at the two ends of an edge.
    #[inline(always)]
    pub(super) fn edge<const D: usize>(&self, near: [T; D], far: [T; D]) -> Edge<T, D> {
        let mut edge = near;
        for axis in 0..D {
            let weights = if axis == 0 { self.slopes } else { self.values };
            edge[axis] = near[axis].mul(weights[0]).add(far[axis].mul(weights[1]));
        }
        edge
    }
}

/// The noise on a lattice line that runs along x: its value, then its slopes along y and z.
pub(super) type Edge<T, const D: usize> = [T; D];

/// Blends two edges along z, which reduces 3D noise to the 2D case.
#[inline(always)]
pub(super) fn flatten<T: Arithmetic>(
    below: Edge<T, 3>,
    above: Edge<T, 3>,
    z: Weights<T>,
) -> Edge<T, 2> {
    [
        Span::between([below[0], below[2]], [above[0], above[2]]).at(z),
        below[1].add(above[1].sub(below[1]).mul(z.fade)),
    ]
}

/// The noise across a cell from one edge to the next, as the coefficients that [`Weights`] multiply.
#[derive(Clone, Copy)]
pub(super) struct Span<T> {
    start: T,
    rise: T,
    near_slope: T,
    far_slope: T,
}

impl<T: Arithmetic> Span<T> {
    #[inline(always)]
    pub(super) fn between(near: Edge<T, 2>, far: Edge<T, 2>) -> Self {
        Self { start: near[0], rise: far[0].sub(near[0]), near_slope: near[1], far_slope: far[1] }
    }

    #[inline(always)]
    pub(super) fn at(&self, weights: Weights<T>) -> T {
        let slopes = self.near_slope.mul(weights.near).add(self.far_slope.mul(weights.far));
        self.start.add(self.rise.mul(weights.fade)).add(slopes)
    }
}
