//! Interpolating transforms between two ticks, with the same bits on any CPU.

use glam::{DQuat, DVec2, DVec3};

use super::snapshot::Track;
use crate::space::LocalTransform;

/// A [`LocalTransform`] in f64.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct WideTransform {
    /// From the view's origin.
    pub translation: DVec3,
    /// In the view's axes.
    pub rotation: DQuat,
}

impl WideTransform {
    #[inline(always)]
    pub(super) fn narrow(self) -> LocalTransform {
        LocalTransform {
            translation: self.translation.as_vec3(),
            rotation: self.rotation.as_quat(),
        }
    }
}

/// The series of [`Fraction::rotation`] at least halves with each term, so these are enough for any angle.
const TERMS: usize = 56;
/// 1 / (i (2i + 1)), for the terms i from 1.
const TERM_SCALES: [f64; TERMS] = {
    let mut scales = [0.0; TERMS];
    let mut i = 1;
    while i <= TERMS {
        scales[i - 1] = 1.0 / (i * (2 * i + 1)) as f64;
        i += 1;
    }
    scales
};

/// A point of time from the tick before the latest, at 0, to the latest, at 1.
#[derive(Clone, Copy)]
pub(super) struct Fraction(f64);

impl Fraction {
    /// A number outside the range is taken as the nearer end, and NaN as 0.
    pub(super) fn new(fraction: f64) -> Self {
        Self(if fraction > 0.0 { fraction.min(1.0) } else { 0.0 })
    }

    #[inline(always)]
    pub(super) fn transform(self, track: Track) -> WideTransform {
        WideTransform {
            translation: self.translation(track.translations),
            rotation: self.rotation(track.rotations),
        }
    }

    #[inline(always)]
    fn translation(self, [from, to]: [DVec3; 2]) -> DVec3 {
        // It starts at the nearer end, so that both ends are exact.
        if self.0 < 0.5 { from + (to - from) * self.0 } else { to + (from - to) * (1.0 - self.0) }
    }

    /// Spherical interpolation the short way round.
    ///
    /// The weights sin(tθ) / sin θ come from their power series in cos θ − 1, as a platform's own sine
    /// would give other bits on another. A tick's turn needs about three terms.
    #[inline(always)]
    fn rotation(self, [from, to]: [DQuat; 2]) -> DQuat {
        if from == to || self.0 == 1.0 {
            return to;
        }
        let cosine = from.dot(to);
        let step = cosine.abs() - 1.0;
        let shares = DVec2::new(1.0 - self.0, self.0);
        let mut term = shares;
        let mut weights = shares;
        let mut index = 0.0;
        for scale in TERM_SCALES {
            index += 1.0;
            term *= (shares * shares - index * index) * (scale * step);
            weights += term;
            if term.x + term.y < 1e-13 {
                break;
            }
        }
        from * weights.x + to * weights.y.copysign(cosine)
    }
}
