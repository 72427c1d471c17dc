//! Perlin gradient noise in integer arithmetic, with the same bits on every CPU.
//!
//! `blend` holds the formulas, written once for single numbers and for vectors. `octave` applies
//! them to a point and `strip` to many columns at a time. An instruction set supplies nothing but
//! the few operations in `lanes`.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod blend;
mod grid;
mod instruction_set;
mod lanes;
mod lattice;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
mod octave;
mod strip;
#[cfg(test)]
mod tests;

use farwater_core::Error;
use grid::Grid;
pub use instruction_set::InstructionSet;
use octave::Octave;

/// Seeded Perlin noise with octaves, sampled at whole coordinates.
///
/// Values span about −1 to 1, in units of [`Noise::ONE`], with a standard deviation near 0.3
/// however many octaves there are. They are not clamped, which would flatten the peaks: fewer
/// than one in a thousand lies beyond ±1.
///
/// Every bit of a coordinate counts, so the noise is as good at the ends of `i128` as at zero.
#[derive(Clone, Debug)]
pub struct Noise {
    octaves: Vec<Octave>,
    instruction_set: InstructionSet,
}

impl Noise {
    /// The value that stands for 1.
    pub const ONE: i16 = 1 << 13;
    /// The shortest wavelength of any octave, in samples.
    pub(crate) const MIN_WAVELENGTH: u32 = 2;
    /// The longest wavelength, in samples.
    pub(crate) const MAX_WAVELENGTH: u32 = 1 << 16;
    /// The most octaves. Further ones would be too faint to survive rounding.
    pub(crate) const MAX_OCTAVES: u8 = 12;

    /// Makes noise whose first octave has `wavelength` samples to a lattice cell. Each further
    /// octave has half the wavelength and half the amplitude of the one before.
    ///
    /// # Errors
    /// If the wavelength is not from 2 to 65,536 or the octaves from 1 to 12, or the last octave would be too fine to sample.
    pub fn new(seed: u64, wavelength: u32, octaves: u8) -> Result<Self, Error> {
        if !(Self::MIN_WAVELENGTH..=Self::MAX_WAVELENGTH).contains(&wavelength) {
            return Err(Error::input(format_args!(
                "the wavelength must be from {} to {}, not {wavelength}",
                Self::MIN_WAVELENGTH,
                Self::MAX_WAVELENGTH
            )));
        }
        if !(1..=Self::MAX_OCTAVES).contains(&octaves) {
            return Err(Error::input(format_args!(
                "the number of octaves must be from 1 to {}, not {octaves}",
                Self::MAX_OCTAVES
            )));
        }
        if u32::from(octaves) > wavelength.ilog2() {
            return Err(Error::input(format_args!(
                "{octaves} octaves are too fine to sample at a wavelength of {wavelength}: \
                 use at most {}, or a wavelength of at least {}",
                wavelength.ilog2(),
                1_u32 << octaves
            )));
        }
        Ok(Self {
            octaves: Octave::series(seed, wavelength, octaves),
            instruction_set: InstructionSet::best(),
        })
    }

    /// Returns this noise with grids filled by `instruction_set`. `None` if this CPU lacks it.
    #[cfg(test)]
    fn with_instruction_set(self, instruction_set: InstructionSet) -> Option<Self> {
        instruction_set.is_available().then_some(Self { instruction_set, ..self })
    }

    /// The value at a point of the plane.
    pub fn sample2(&self, at: [i128; 2]) -> i16 {
        self.octaves.iter().map(|octave| octave.sample2(at)).sum()
    }

    /// The value at a point of space.
    pub fn sample3(&self, at: [i128; 3]) -> i16 {
        self.octaves.iter().map(|octave| octave.sample3(at)).sum()
    }

    /// Fills `out` with rows of `width` samples from `corner` on: x first, then y.
    ///
    /// The values are those of [`Noise::sample2`]. Past `i128::MAX` they carry on smoothly.
    ///
    /// # Panics
    /// If `out` is not a whole number of rows.
    pub fn fill2(&self, corner: [i128; 2], width: usize, out: &mut [i16]) {
        assert!(
            out.len().is_multiple_of(width),
            "{} samples do not make whole rows of {width}",
            out.len()
        );
        self.fill(corner, width, out.len() / width.max(1), out);
    }

    /// Fills `out` with layers of `width` by `depth` samples from `corner` on: x first, then y,
    /// then z.
    ///
    /// The values are those of [`Noise::sample3`]. Past `i128::MAX` they carry on smoothly.
    ///
    /// # Panics
    /// If `out` is not a whole number of layers.
    pub fn fill3(&self, corner: [i128; 3], width: usize, depth: usize, out: &mut [i16]) {
        assert!(
            out.len().is_multiple_of(width.saturating_mul(depth)),
            "{} samples do not make whole layers of {width} by {depth}",
            out.len()
        );
        self.fill(corner, width, depth, out);
    }

    fn fill<const D: usize>(&self, corner: [i128; D], width: usize, depth: usize, out: &mut [i16]) {
        if !out.is_empty() {
            let grid = Grid { octaves: &self.octaves, corner, width, depth };
            self.instruction_set.fill(grid, out);
        }
    }
}
