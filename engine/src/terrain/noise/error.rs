//! Why noise could not be made.

use std::fmt;

use super::Noise;

/// Settings that [`Noise::new`] refuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoiseError {
    /// The wavelength is out of range.
    Wavelength(u32),
    /// The number of octaves is out of range.
    Octaves(u8),
    /// The last octave would have fewer than two samples to a lattice cell.
    TooFine {
        /// The wavelength of the first octave.
        wavelength: u32,
        /// The number of octaves asked for.
        octaves: u8,
    },
}

impl fmt::Display for NoiseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Wavelength(wavelength) => write!(
                f,
                "the wavelength must be from {} to {}, not {wavelength}",
                Noise::MIN_WAVELENGTH,
                Noise::MAX_WAVELENGTH
            ),
            Self::Octaves(octaves) => write!(
                f,
                "the number of octaves must be from 1 to {}, not {octaves}",
                Noise::MAX_OCTAVES
            ),
            Self::TooFine { wavelength, octaves } => write!(
                f,
                "{octaves} octaves are too fine to sample at a wavelength of {wavelength}: \
                 use at most {}, or a wavelength of at least {}",
                wavelength.max(1).ilog2(),
                2_u32.saturating_pow(octaves.into())
            ),
        }
    }
}

impl std::error::Error for NoiseError {}
